//! A fake API with one style of create, and one injected fault.

use std::time::Duration;

use serde_json::json;
use tfbox_tests::{Api, Reply, Request, Store};

/// The name in the configuration, which is also the id of an object that already exists.
pub const EARLIER: &str = "first";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Creates {
    /// The server answers 201 with a new object, or overwrites the existing one and answers 200.
    Post,
    /// The server answers 200, whether the object is new or not.
    PutToName,
    /// The server answers 200, and creates a new object each time.
    PutToCollection,
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    LostReply,
    ServerError { commits: bool },
    Redirect,
    Cancel { is_answered: bool },
    Kill { commits: bool },
}

pub const FAULTS: [Fault; 8] = [
    Fault::LostReply,
    Fault::ServerError { commits: false },
    Fault::ServerError { commits: true },
    Fault::Redirect,
    Fault::Cancel { is_answered: false },
    Fault::Cancel { is_answered: true },
    Fault::Kill { commits: false },
    Fault::Kill { commits: true },
];

#[derive(Clone, Copy, Debug)]
pub struct Server {
    pub creates: Creates,
    pub has_earlier: bool,
}

impl Server {
    /// Whether a create overwrites the existing object, which the configuration then manages.
    pub fn meets_earlier(self) -> bool {
        self.creates != Creates::PutToCollection
    }

    pub fn reset(self, api: &Api) {
        if self.has_earlier {
            let object = json!({ "id": EARLIER, "name": EARLIER, "colour": "green" });
            api.insert(&format!("/objects/{EARLIER}"), object);
        }
    }

    /// Starts serving. `fault` is the zero-based index of a request, and the fault to inject there.
    pub fn serve(self, api: &Api, fault: Option<(usize, Fault)>) {
        let mut numbers = 0..;
        api.behave();
        api.on("*", "/", move |request, store| {
            let number = numbers.next();
            let Some((_, fault)) = fault.filter(|(at, _)| Some(*at) == number) else {
                return self.carry_out(request, store);
            };
            let mut commit = |commits: bool| drop(commits.then(|| self.carry_out(request, store)));
            match fault {
                Fault::LostReply => {
                    commit(true);
                    Reply::disconnect()
                }
                Fault::ServerError { commits } => {
                    commit(commits);
                    Reply::new(if commits { 504 } else { 500 }, "something went wrong")
                }
                Fault::Redirect => {
                    Reply::empty(301).header("location", &format!("/v2{}", request.path))
                }
                Fault::Cancel { is_answered: true } => {
                    self.carry_out(request, store).after(Duration::from_millis(300))
                }
                Fault::Cancel { is_answered: false } => {
                    commit(true);
                    Reply::hang()
                }
                Fault::Kill { commits } => {
                    commit(commits);
                    Reply::hang()
                }
            }
        });
    }

    fn carry_out(self, request: &Request, store: &mut Store) -> Reply {
        let path = request.path.trim_start_matches("/v2");
        let earlier = format!("/objects/{EARLIER}");
        let as_request = |method: &str, path: &str| Request {
            method: method.into(),
            path: path.into(),
            ..request.clone()
        };
        match (self.creates, &*request.method) {
            (Creates::Post, "POST") if self.has_earlier => {
                store.serve(&as_request("PUT", &earlier))
            }
            (Creates::PutToName, "PUT") => {
                store.insert(path, json!({ "id": EARLIER }));
                store.serve(&as_request("PUT", path))
            }
            (Creates::PutToCollection, "PUT") if path == "/objects" => {
                let before = store.list(path);
                drop(store.serve(&as_request("POST", path)));
                let made = store.list(path).into_iter().find(|it| !before.contains(it));
                Reply::json(200, &made.unwrap())
            }
            (_, method) => store.serve(&as_request(method, path)),
        }
    }
}
