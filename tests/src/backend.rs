//! The engines' `http` backend, whose lock outlives the process that took it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use crate::{Api, Project, Reply};

/// A server that keeps one state at `/state`, and its lock at `/lock`.
pub struct HttpBackend {
    /// The server, for waiting on a request or scripting a reply.
    pub api: Api,
    latency: Arc<Mutex<Duration>>,
}

impl HttpBackend {
    /// Starts a server with no state.
    pub fn start() -> Self {
        let (api, latency) = (Api::start(), Arc::<Mutex<Duration>>::default());
        let (mut state, pause) = (None, latency.clone());
        api.on("*", "/", move |request, store| {
            let reply = match (&*request.method, store.get("/lock")) {
                _ if !["/state", "/lock"].contains(&&*request.path) => Reply::empty(404),
                ("GET", _) => state.clone().map_or(Reply::empty(404), |json| Reply::new(200, json)),
                ("LOCK", Some(holder)) => Reply::json(423, holder),
                (method, _) => {
                    match method {
                        "POST" => state = Some(request.body.clone()),
                        "LOCK" => store.insert("/lock", request.json().unwrap()),
                        _ => drop(store.remove("/lock")),
                    }
                    Reply::empty(200)
                }
            };
            reply.after(*pause.lock().unwrap())
        });
        Self { api, latency }
    }

    /// Delays every later reply by `latency`.
    pub fn answer_after(&self, latency: Duration) {
        *self.latency.lock().unwrap() = latency;
    }

    /// Writes `backend.tf.json`.
    pub fn serve(&self, project: &Project) {
        let (state, lock) = (self.api.url() + "/state", self.api.url() + "/lock");
        let settings = json!({ "address": state, "lock_address": lock, "unlock_address": lock });
        let file = json!({ "terraform": { "backend": { "http": settings } } });
        project.write("backend.tf.json", file.to_string());
    }

    /// Whether a run holds the lock.
    pub fn is_locked(&self) -> bool {
        self.api.object("/lock").is_some()
    }

    /// Does what `force-unlock` does.
    pub fn unlock(&self) {
        self.api.with_store(|store| store.remove("/lock"));
    }

    /// The instances in the state that was saved last.
    pub fn instances(&self) -> Vec<Value> {
        let saved = self.api.requests().into_iter().rfind(|request| request.method == "POST");
        instances_in(&saved.and_then(|request| request.json()).unwrap_or_default())
    }
}

pub(crate) fn instances_in(state: &Value) -> Vec<Value> {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    list(&state["resources"]).iter().flat_map(|resource| list(&resource["instances"])).collect()
}
