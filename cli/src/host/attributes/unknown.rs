//! Finds the values in an instance's state that its schema doesn't define.

use std::collections::BTreeMap;

use serde_json::Value;
use tfbox_runtime::value::Type;

/// The JSON pointers of the values, by their attribute's path, such as `.ingress.ports`.
pub type Unknown = BTreeMap<String, Vec<String>>;

pub fn find(stored: &Value, ty: &Type) -> Unknown {
    let mut found = Unknown::new();
    walk(stored, ty, "", "", &mut found);
    found
}

fn walk(stored: &Value, ty: &Type, path: &str, pointer: &str, found: &mut Unknown) {
    let below = |key: &str| format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
    let has_parts = |value: &Value| value.is_object() || value.is_array();
    match (stored, ty) {
        (Value::Object(members), Type::Object(attributes)) => {
            for (name, member) in members {
                match attributes.get(name) {
                    Some(ty) if has_parts(member) => {
                        walk(member, ty, &format!("{path}.{name}"), &below(name), found);
                    }
                    None if !is_unset(member) => {
                        found.entry(format!("{path}.{name}")).or_default().push(below(name));
                    }
                    _ => {}
                }
            }
        }
        (Value::Object(members), Type::Map(ty)) => {
            for (key, member) in members.iter().filter(|(_, it)| has_parts(it)) {
                walk(member, ty, path, &below(key), found);
            }
        }
        (Value::Array(elements), Type::List(ty) | Type::Set(ty)) => {
            for (index, element) in elements.iter().enumerate().filter(|(_, it)| has_parts(it)) {
                walk(element, ty, path, &format!("{pointer}/{index}"), found);
            }
        }
        _ => {}
    }
}

/// A block that was left out is stored as an empty collection, or as an object of nulls.
fn is_unset(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(elements) => elements.is_empty(),
        Value::Object(members) => members.values().all(Value::is_null),
        _ => false,
    }
}
