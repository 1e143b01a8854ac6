//! The engines' `http` backend, whose lock outlives the process that took it.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::{Api, Project, Reply};

/// A server that keeps one state at `/state`, and its lock at `/lock`.
pub struct HttpBackend {
    /// To wait for a request, or to script an answer.
    pub api: Api,
}

impl HttpBackend {
    /// Starts a server with no state.
    pub fn start() -> Self {
        let (api, state) = (Api::start(), Arc::new(Mutex::new(None)));
        let stored = Arc::clone(&state);
        api.on("POST", "/state", move |request, _| {
            *stored.lock().unwrap() = Some(request.body.clone());
            Reply::empty(200)
        });
        api.on("GET", "/state", move |_, _| {
            state.lock().unwrap().clone().map_or(Reply::empty(404), |json| Reply::new(200, json))
        });
        api.on("LOCK", "/lock", |request, store| match store.get("/lock") {
            Some(holder) => Reply::json(423, holder),
            None => {
                store.insert("/lock", request.json().unwrap());
                Reply::empty(200)
            }
        });
        api.on("UNLOCK", "/lock", |_, store| {
            store.remove("/lock");
            Reply::empty(200)
        });
        Self { api }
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
        let state = saved.and_then(|request| request.json()).unwrap_or_default();
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        list(&state["resources"]).iter().flat_map(|resource| list(&resource["instances"])).collect()
    }
}
