//! Checkpoints the id that it wants before the server has agreed, and then never returns.

use std::time::Duration;

use tfbox_test_guests::types::{ApplyRequest, Object};
use tfbox_test_guests::{Provider, Thing, export, host, server};

struct CheckpointsEarly;
export!(CheckpointsEarly);

impl Provider for CheckpointsEarly {
    fn write(_: ApplyRequest) -> Object {
        let wanted = Thing { id: "wanted".into(), value: "new".into() }.into_object();
        host::checkpoint(&wanted).unwrap();
        server::request("POST", "/things").body(r#"{"id": "wanted"}"#).send().unwrap();
        server::status("GET", "/waiting");
        tfbox_sdk::host::sleep(Duration::MAX);
        wanted
    }
}
