//! Requests to the server that `report_to` names.

use tfbox_sdk::http::{Request, Response};
use tfbox_value::{Value, msgpack};

use crate::types::{ApplyRequest, Object};
use crate::{Thing, object};

/// A request for `path`.
pub fn request(method: &str, path: &str) -> Request {
    Request::new(method, format!("{}{path}", crate::exports::origin()))
}

/// Sends a request with no body, and returns the reply's status if there is one.
pub fn status(method: &str, path: &str) -> Option<u16> {
    request(method, path).send().ok().map(|reply| reply.status)
}

/// The request that creates the planned thing.
pub fn post(plan: &ApplyRequest) -> Request {
    let value = Thing::decode(&plan.planned.state).value;
    request("POST", "/things").body(serde_json::json!({ "value": value.as_str() }).to_string())
}

/// The thing that a reply to [`post`] describes.
pub fn created(reply: Response) -> Thing {
    let thing: serde_json::Value = serde_json::from_slice(&reply.body).unwrap();
    let text = |name: &str| thing[name].as_str().map_or(Value::Null, Value::from);
    Thing { id: text("id"), value: text("value") }
}

/// Returns `current`, or null if the server doesn't have the object.
pub fn read(current: Object) -> Object {
    let id = Thing::decode(&current.state).id;
    match status("GET", &format!("/things/{}", id.as_str().unwrap())) {
        Some(404) => object(msgpack::NULL.into()),
        _ => current,
    }
}
