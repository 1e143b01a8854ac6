//! The simulated host for native builds. Each thread, and so each test, has its own.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use tfbox_value::{Type, Value, json};

use super::Exchange;
use crate::http::{Error, Request, Response};

/// True in a native build, where there is no real host to call.
pub(crate) const IS_SIMULATED: bool = cfg!(not(target_family = "wasm"));

/// The wall clock starts at 2030-01-01, so that tests are deterministic.
pub(crate) const EPOCH: Duration = Duration::from_secs(1_893_456_000);

#[derive(Default)]
pub(crate) struct World {
    pub script: VecDeque<Exchange>,
    pub env: BTreeMap<String, String>,
    pub shared: BTreeMap<String, Vec<u8>>,
    pub elapsed: Duration,
    pub operations: u64,
    pub was_interrupted: bool,
    pub seen: Seen,
}

/// What the latest operation did.
#[derive(Default)]
pub(crate) struct Seen {
    pub requests: Vec<Request>,
    pub checkpoints: Vec<serde_json::Value>,
    pub events: Vec<String>,
}

thread_local! {
    static WORLD: RefCell<World> = RefCell::default();
}

pub(crate) fn with<T>(action: impl FnOnce(&mut World) -> T) -> T {
    WORLD.with_borrow_mut(action)
}

pub(crate) fn note(kind: &str, text: &str) {
    with(|world| world.seen.events.push(format!("{kind}: {text}")));
}

/// Panics on a request that the script doesn't expect, since a provider could swallow an error.
pub(crate) fn exchange(request: &Request, path: &str) -> Result<Response, Error> {
    let next = with(|world| {
        world.seen.requests.push(request.clone());
        world.script.pop_front()
    });
    let sent = format!("{} {}", request.method, request.url);
    let Some(next) = next else { panic!("unexpected request {sent}: the script has no more") };
    if let Some(mismatch) = next.mismatch(request, path) {
        panic!("unexpected request {sent}: {mismatch}");
    }
    next.answer(request)
}

/// Converts a value to JSON as it would appear in state.
pub(crate) fn to_json(mut value: Value, ty: &Type) -> serde_json::Value {
    value.nullify_unknowns();
    let text = json::encode(&value, ty).expect("state can hold the value");
    serde_json::from_str(&text).expect("it was just encoded")
}
