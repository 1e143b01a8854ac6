//! A fake REST API that records what it is sent, and misbehaves on request.

mod forward;
mod reply;
mod server;
mod store;
mod tls;

use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use bytes::Bytes;
use http::HeaderMap;
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

pub use reply::Reply;
pub use store::Store;
pub use tls::{Authority, KeyPair};

/// A server on a free loopback port. It serves a [`Store`] wherever no hook answers, and stops
/// when dropped.
pub struct Api {
    scheme: &'static str,
    address: SocketAddr,
    state: Arc<Mutex<State>>,
    runtime: Option<Runtime>,
}

/// A request that the server received in full.
#[derive(Clone, Debug)]
pub struct Request {
    /// The method, in upper case.
    pub method: String,
    /// The path as it was sent, without the query.
    pub path: String,
    /// The query string, without the `?`.
    pub query: Option<String>,
    /// Every header.
    pub headers: HeaderMap,
    /// The body, which is empty if there was none.
    pub body: Bytes,
    /// When the request's headers arrived.
    pub at: Instant,
    /// The connection that the request arrived on, as an index into [`Api::connections`].
    pub connection: usize,
}

#[derive(Default)]
struct State {
    store: Store,
    hooks: Vec<Hook>,
    connections: Vec<Instant>,
    requests: Vec<Request>,
}

struct Hook {
    method: String,
    prefix: String,
    answer: Box<Answer>,
}

type Answer = dyn FnMut(&Request, &mut Store) -> Reply + Send;

impl Api {
    /// Starts a server that speaks plain HTTP.
    pub fn start() -> Self {
        Self::listen(None)
    }

    /// Starts a server that speaks HTTPS, with a certificate from `authority`.
    pub fn start_tls(authority: &Authority) -> Self {
        Self::listen(Some(authority.acceptor(false)))
    }

    /// Like [`Api::start_tls`], but clients must also present a certificate from `authority`.
    pub fn start_mutual_tls(authority: &Authority) -> Self {
        Self::listen(Some(authority.acceptor(true)))
    }

    fn listen(tls: Option<TlsAcceptor>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a loopback port is free");
        let state = Arc::default();
        Self {
            scheme: if tls.is_some() { "https" } else { "http" },
            address: listener.local_addr().unwrap(),
            runtime: Some(server::spawn(listener, tls, Arc::clone(&state))),
            state,
        }
    }

    /// The address that the server listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The origin, such as `http://127.0.0.1:4321`.
    pub fn url(&self) -> String {
        format!("{}://{}", self.scheme, self.address)
    }

    /// Answers requests with `method` (or `*` for any) whose path starts with `prefix`. The
    /// latest matching hook wins, and can fall back on [`Store::serve`].
    ///
    /// A hook must not block: [`Reply::after`] and [`Reply::hang`] do the waiting.
    pub fn on(
        &self,
        method: &str,
        prefix: &str,
        answer: impl FnMut(&Request, &mut Store) -> Reply + Send + 'static,
    ) {
        self.state().hooks.push(Hook {
            method: method.to_owned(),
            prefix: prefix.to_owned(),
            answer: Box::new(answer),
        });
    }

    /// Removes every hook.
    pub fn behave(&self) {
        self.state().hooks.clear();
    }

    /// Reads or changes the stored objects directly, without a request.
    pub fn with_store<T>(&self, action: impl FnOnce(&mut Store) -> T) -> T {
        action(&mut self.state().store)
    }

    /// The object at a path such as `/objects/1`.
    pub fn object(&self, path: &str) -> Option<Value> {
        self.with_store(|store| store.get(path).cloned())
    }

    /// The objects in a collection such as `/objects`.
    pub fn objects(&self, collection: &str) -> Vec<Value> {
        self.with_store(|store| store.list(collection))
    }

    /// Stores an object at a path such as `/objects/1`.
    pub fn insert(&self, path: &str, object: Value) {
        self.with_store(|store| store.insert(path, object));
    }

    /// When each connection so far was accepted.
    pub fn connections(&self) -> Vec<Instant> {
        self.state().connections.clone()
    }

    /// Every request so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.state().requests.clone()
    }

    /// Returns every request so far, and clears the log.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state().requests)
    }

    /// The requests so far that aren't reads, each as `METHOD /path`.
    pub fn writes(&self) -> Vec<String> {
        let state = self.state();
        let writes = state.requests.iter().filter(|request| request.is_write());
        writes.map(Request::line).collect()
    }

    /// Waits for `count` requests that match as in [`Api::on`], and returns the last of them.
    #[track_caller]
    pub fn wait_for(&self, count: usize, method: &str, prefix: &str) -> Request {
        let found = crate::poll(|| {
            let state = self.state();
            let mut matching = state.requests.iter().filter(|r| r.matches(method, prefix));
            matching.nth(count - 1).cloned()
        });
        found.unwrap_or_else(|| panic!("fewer than {count} of `{method} {prefix}` came"))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no hook has panicked")
    }
}

impl Drop for Api {
    fn drop(&mut self) {
        // Dropping a runtime blocks, which would panic in an async test.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl State {
    fn answer(&mut self, request: Request) -> Reply {
        let mut hooks = self.hooks.iter_mut();
        let reply = match hooks.rfind(|hook| request.matches(&hook.method, &hook.prefix)) {
            Some(hook) => (hook.answer)(&request, &mut self.store),
            None => self.store.serve(&request),
        };
        self.requests.push(request);
        reply
    }
}

impl Request {
    /// The method, path and query, such as `GET /objects?page=2`.
    pub fn line(&self) -> String {
        match &self.query {
            Some(query) => format!("{} {}?{query}", self.method, self.path),
            None => format!("{} {}", self.method, self.path),
        }
    }

    /// A header's first value.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The body, if it is JSON. Numbers keep their digits.
    pub fn json(&self) -> Option<Value> {
        serde_json::from_slice(&self.body).ok()
    }

    /// Whether the method is one that may change something.
    pub fn is_write(&self) -> bool {
        !matches!(self.method.as_str(), "GET" | "HEAD" | "OPTIONS")
    }

    fn matches(&self, method: &str, prefix: &str) -> bool {
        (method == "*" || method == self.method) && self.path.starts_with(prefix)
    }
}
