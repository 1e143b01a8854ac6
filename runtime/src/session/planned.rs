//! Compares a create's planned value with an object, and builds objects from it.

use tfbox_value::{Type, Value, msgpack};

use super::change::Change;
use crate::contract::Object;

/// Drops `timeouts`, so that a create keeps its identity when the user raises a timeout.
pub(super) fn without_timeouts(planned: &[u8]) -> Vec<u8> {
    let Ok(Some(mut fields)) = msgpack::split_fields(planned) else { return planned.into() };
    fields.retain(|(name, _)| *name != "timeouts");
    msgpack::join_fields(&fields).unwrap_or_else(|_| planned.into())
}

/// Returns what a read needs to find the object by its id alone.
pub(super) fn with_id(change: &Change<'_>, id: &str) -> Object {
    let id = match &change.resource.state {
        Type::Object(attributes) if attributes.get("id") == Some(&Type::Number) => {
            id.parse().map_or(Value::Null, Value::Number)
        }
        _ => id.into(),
    };
    let mut planned = change.decode(&change.request.planned);
    if let Value::Map(members) = &mut planned
        && let Some(slot) = members.get_mut("id")
    {
        *slot = id;
    }
    let private = change.request.planned.private.clone();
    Object { state: encode(planned, &change.resource.state), private, identity: None }
}

/// Returns the planned value, with its unknown parts taken from `found`.
pub(super) fn completed_by(change: &Change<'_>, found: &Object) -> Vec<u8> {
    let mut planned = change.decode(&change.request.planned);
    fill(&mut planned, &change.decode(found));
    encode(planned, &change.resource.state)
}

fn encode(mut value: Value, ty: &Type) -> Vec<u8> {
    value.nullify_unknowns();
    msgpack::encode(&value, ty).unwrap_or_else(|_| msgpack::NULL.into())
}

/// Fills in only the unknown parts, since the engine requires the known ones to match the plan. The
/// next refresh reports any difference.
fn fill(planned: &mut Value, found: &Value) {
    if let (Value::Map(members), Value::Map(_)) = (&mut *planned, found) {
        for (name, member) in members {
            fill(member, found.get(name).unwrap_or(&Value::Null));
        }
    } else if !planned.is_wholly_known() {
        // Sets don't pair up by position, so a list with any unknown part is taken whole.
        *planned = found.clone();
    }
}

/// Returns the first attribute of `new` that the engine will find inconsistent with the plan.
pub(super) fn first_difference(planned: &Value, new: &Value) -> Option<String> {
    let Value::Map(planned) = planned else { return None };
    planned.iter().find(|(name, it)| differs(it, new.get(name))).map(|(name, _)| name.clone())
}

/// The engine normalises text and numbers, and orders sets, so this skips whatever that could
/// affect.
fn differs(planned: &Value, new: Option<&Value>) -> bool {
    match (planned, new.unwrap_or(&Value::Null)) {
        (Value::String(planned), Value::String(new)) => {
            planned != new && planned.is_ascii() && new.is_ascii()
        }
        (Value::Bool(planned), Value::Bool(new)) => planned != new,
        (Value::Map(planned), new @ Value::Map(_)) => {
            planned.iter().any(|(name, it)| differs(it, new.get(name)))
        }
        (Value::Unknown | Value::Dynamic(_), _) | (_, Value::Dynamic(_)) => false,
        (planned, new) => (*planned == Value::Null) != (*new == Value::Null),
    }
}
