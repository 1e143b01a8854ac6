//! Decides from a read of the object whether a write that got a 302 or a 303 took effect.

use std::collections::BTreeSet;

use serde_json::Value as Json;
use tfbox_value::Value;

/// Returns whether the object that was `found` has every value that the create was given.
pub(super) fn is_as_created(planned: &Value, found: &Value) -> bool {
    known(planned).filter(|(_, it)| **it != Value::Null).all(|(name, it)| {
        let Some(wanted) = document(Some(it)) else { return found.get(name) == Some(it) };
        let shown = fresh_copy(found, planned, &wanted).or(document(found.get(name)));
        signs(&Json::Null, &wanted, &shown.unwrap_or_default()).iter().all(|it| *it == Sign::Made)
    })
}

/// Returns what a read shows of each change in an update. The provider may only have echoed a
/// value, so a sign counts only if it is the `reliable` one or comes from the server's own copy.
pub(super) fn of_update(
    before: &Value,
    planned: &Value,
    found: &Value,
    reliable: Sign,
) -> Vec<Sign> {
    let mut all = Vec::new();
    for (name, it) in known(planned).filter(|(name, it)| before.get(name) != Some(it)) {
        let (was, is) = (before.get(name), found.get(name));
        let documents = document(was).zip(document(Some(it)));
        let copy = documents.as_ref().and_then(|(_, it)| fresh_copy(found, planned, it));
        let is_fresh = copy.is_some();
        let shown = match documents {
            Some((was, wanted)) => {
                signs(&was, &wanted, &copy.or_else(|| document(is)).unwrap_or_default())
            }
            None if is == was => vec![Sign::Unmade],
            None => vec![Sign::Made],
        };
        all.extend(shown.into_iter().filter(|sign| is_fresh || *sign == reliable));
    }
    all
}

/// Returns the planned attributes whose values are wholly known.
fn known(planned: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let members = if let Value::Map(members) = planned { Some(members) } else { None };
    let known = members.into_iter().flatten().filter(|(_, value)| value.is_wholly_known());
    known.map(|(name, value)| (&**name, value))
}

/// What a read shows of one change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sign {
    Made,
    Unmade,
    /// A new member is not there, or a removed one still is. The server may have its own reasons.
    Missing,
}

/// Parses an attribute that holds a JSON object as text.
fn document(value: Option<&Value>) -> Option<Json> {
    let Value::String(text) = value? else { return None };
    serde_json::from_str(text).ok().filter(Json::is_object)
}

/// Returns the server's copy of a document, which some providers keep in a computed attribute.
fn fresh_copy(found: &Value, planned: &Value, wanted: &Json) -> Option<Json> {
    let Value::Map(members) = found else { return None };
    let computed = members.iter().filter(|(name, _)| planned.get(name) == Some(&Value::Unknown));
    let mut copies = computed.filter_map(|(_, it)| document(Some(it)));
    copies.find(|copy| names(wanted).any(|name| copy.get(name).is_some()))
}

/// Returns a sign for each member that should change. The server may add, change or hide the rest.
fn signs(before: &Json, planned: &Json, found: &Json) -> Vec<Sign> {
    let mut all = Vec::new();
    for name in BTreeSet::from_iter(names(before).chain(names(planned))) {
        let (was, wanted, is) = (&before[name], &planned[name], &found[name]);
        match is {
            _ if was == wanted => {}
            _ if is == wanted => all.push(Sign::Made),
            Json::Object(_) if wanted.is_object() => all.extend(signs(was, wanted, is)),
            Json::Null if !was.is_null() => {}
            _ if is.is_null() || wanted.is_null() => all.push(Sign::Missing),
            _ if is == was || was.is_null() => all.push(Sign::Unmade),
            // The server has normalised the value.
            _ => all.push(Sign::Made),
        }
    }
    all
}

fn names(document: &Json) -> impl Iterator<Item = &String> {
    document.as_object().into_iter().flat_map(|members| members.keys())
}
