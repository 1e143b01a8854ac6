//! Implements the process contract by hand, and answers a read in the way that `during` names.

use std::hint::black_box;

use tfbox::process::calls::{self, Event, Request, Response};
use tfbox::provider::types::ReadResponse;
use tfbox_test_guests::{decode_strings, schema};

wit_bindgen::generate!({
    path: ["../../wit", "../../wit/process"],
    world: "tfbox:process/process",
    generate_all,
});

struct Serves;
// A native linker rejects the exports' names.
#[cfg(target_family = "wasm")]
export!(Serves);
const _: fn() = <Serves as exports::tfbox::process::server::Guest>::serve;

impl exports::tfbox::process::server::Guest for Serves {
    fn serve() {
        let (inbox, mut during) = (calls::subscribe(), String::new());
        loop {
            inbox.block();
            for event in calls::take_events() {
                let Event::Begin((call, request)) = event else { continue };
                calls::enter(call);
                let response = match request {
                    Request::Manifest => {
                        Response::Manifest(r#"{"name":"test","version":"1.0.0"}"#.into())
                    }
                    Request::Schema => Response::Schema(Ok(schema::basic().to_string())),
                    Request::Configure(request) => {
                        let [given, _] = decode_strings(&request.config, ["during", "report_to"]);
                        during = given.as_str().unwrap_or_default().into();
                        Response::Diagnostics(Vec::new())
                    }
                    Request::Read(_) if during == "return" => return,
                    Request::Read(request) if during != "mismatch" => {
                        let rounds = if during == "spin" { u64::MAX } else { 100_000 };
                        (0..rounds).for_each(|round| _ = black_box(round));
                        Response::Read(ReadResponse {
                            new: request.current,
                            deferred: None,
                            diagnostics: Vec::new(),
                        })
                    }
                    _ => Response::Diagnostics(Vec::new()),
                };
                // Only the first answer counts.
                let stray = |call| (call, Response::Crashed("stray".into()));
                calls::respond(&[(call, response), stray(call), stray(0), stray(call + 1000)]);
                calls::enter(0);
            }
        }
    }
}
