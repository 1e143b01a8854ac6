//! Answers a create or an update with the kind of bad state that the thing's `value` names.

use tfbox_test_guests::types::{ApplyRequest, Object};
use tfbox_test_guests::{Provider, Thing, export, object};
use tfbox_value::{Type, Value, msgpack};

struct MalformedValue;
export!(MalformedValue);

impl Provider for MalformedValue {
    fn write(request: ApplyRequest) -> Object {
        let Thing { value, .. } = Thing::decode(&request.planned.state);
        let id = match value.as_str() {
            // MessagePack never uses this byte.
            Some("not msgpack") => return object(vec![0xc1]),
            // The header of a map with four billion entries, and no entries after it.
            Some("cut short") => return object(vec![0xdf, 0xff, 0xff, 0xff, 0xff]),
            Some("wrong type") => return with_a_list_for_its_id(value),
            Some("still unknown") => Value::Unknown,
            _ => "1".into(),
        };
        Thing { id, value }.into_object()
    }
}

fn with_a_list_for_its_id(value: Value) -> Object {
    let ty = Type::object([("id", Type::list(Type::Bool)), ("value", Type::String)]);
    let state = Value::map([("id", Value::List(vec![true.into()])), ("value", value)]);
    object(msgpack::encode(&state, &ty).unwrap())
}
