//! Decides which entries' objects are already in state.
//!
//! A plugin is never told an instance's address, so objects are matched by type and id. Ids repeat
//! across an API's collections and a provider's aliases. If that makes a match ambiguous, the entry
//! is marked as contested and the user decides.

use std::collections::{HashMap, HashSet};

use super::Held;
use super::entry::{Entries, Entry, Made, Standing};

pub(super) fn with_state(entries: &mut Entries, state: &[Held]) {
    let mut groups: HashMap<_, (Vec<&mut Entry>, Vec<&Held>)> = HashMap::new();
    for entry in entries.values_mut() {
        if let Some(made) = &entry.made {
            let has_its_id =
                |it: &&Held| it.type_name == entry.type_name && entry.has_id(it.id.as_deref());
            let id = match made.id_hash {
                Some(_) => {
                    state.iter().find(has_its_id).map_or(made.id_hash.clone(), |it| it.id.clone())
                }
                None => made.id.clone(),
            };
            groups.entry((entry.type_name.clone(), id)).or_default().0.push(entry);
        }
    }
    for instance in state {
        if let Some((_, instances)) =
            groups.get_mut(&(instance.type_name.clone(), instance.id.clone()))
        {
            instances.push(instance);
        }
    }
    let held: HashSet<_> =
        groups.into_values().flat_map(|(group, instances)| held_among(group, &instances)).collect();
    entries.retain(|id, _| !held.contains(id));
}

/// Contests each create whose object may have been imported, since a saved plan can put an import
/// into state at any later time. A create with no known id matches any import of its type.
pub(super) fn with_imports(entries: &mut Entries, imported: &HashSet<(String, String)>) {
    for entry in entries.values_mut().filter(|entry| entry.is_create()) {
        let known = entry.made.as_ref().and_then(|made| made.id.as_ref());
        let may_be_it = |(type_name, id): &(String, String)| {
            *type_name == entry.type_name && (known.is_none() || entry.has_id(Some(id)))
        };
        if imported.iter().any(may_be_it) {
            entry.standing = Standing::Contested;
        }
    }
}

/// Returns the ids of the entries that `instances` account for. All share one type and object id.
fn held_among(group: Vec<&mut Entry>, instances: &[&Held]) -> Vec<String> {
    let mut unexplained = instances.to_vec();
    let (mut held, mut unmatched) = (Vec::new(), Vec::new());
    for entry in group {
        let recorded = attributes(entry);
        let is_it =
            |instance: &&Held| may_be(entry, instance) && is_same(&recorded, &instance.attributes);
        match unexplained.iter().position(is_it) {
            Some(position) => held.push((entry, unexplained.swap_remove(position))),
            None => unmatched.push((entry, recorded)),
        }
    }

    let (rivals, mut ids) = (unmatched.len(), Vec::new());
    for (entry, recorded) in unmatched {
        // Two provider blocks made identical objects, and nothing shows which one is in state.
        let look_alikes = held.extract_if(.., |(other, instance)| {
            other.fingerprint != entry.fingerprint
                && may_be(entry, instance)
                && is_same(&recorded, &instance.attributes)
        });
        let has_look_alike =
            look_alikes.map(|(other, _)| other.standing = Standing::Contested).count() > 0;
        let candidates = unexplained.iter().filter(|instance| may_be(entry, instance)).count();
        let Some(made) = entry.made.as_mut().filter(|_| !has_look_alike) else {
            entry.standing = Standing::Contested;
            continue;
        };
        // A twin that is missing from its address may have been moved to a candidate's address.
        let present = Vec::from_iter(instances.iter().map(|it| made.twin(&it.address, &entry.key)));
        let is_certain = made.id.is_some() && made.twins.iter().all(|it| present.contains(it));
        match candidates {
            0 => made.twins = present,
            // A refresh, an update or an import has changed the attributes since.
            _ if is_certain && candidates >= rivals => ids.push(entry.id.clone()),
            _ => entry.standing = Standing::Contested,
        }
    }
    ids.extend(held.into_iter().map(|(entry, _)| entry.id.clone()));
    ids
}

fn may_be(entry: &Entry, instance: &Held) -> bool {
    entry.made.is_some() && !entry.has_twin(&instance.address)
}

fn attributes(entry: &Entry) -> serde_json::Value {
    let Some(Made { snapshot: Some(snapshot), .. }) = &entry.made else {
        return serde_json::Value::Null;
    };
    serde_json::from_str(&snapshot.state).unwrap_or_default()
}

/// Compares only the recorded attributes, since state also has the host's `timeouts` block.
fn is_same(recorded: &serde_json::Value, stored: &serde_json::Value) -> bool {
    recorded
        .as_object()
        .is_some_and(|recorded| recorded.iter().all(|(name, value)| stored[name] == *value))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// An entry for the object with id 1 under `path`, made through the provider block `alias`.
    fn entry(name: &str, alias: &str, path: &str, twins: &[&str]) -> (String, Entry) {
        let state = json!({ "id": "1", "path": path }).to_string();
        let snapshot = json!({ "state": state, "private": "", "identity": null, "finished": true });
        let entry = json!({
            "id": name, "at": "", "provider": "p", "type_name": "t", "operation": "", "standing": "open",
            "fingerprint": format!("{alias}{path}"), "idempotency_key": "", "writes": [],
            "made": { "id": "1", "twins": twins, "snapshot": snapshot },
        });
        (name.into(), serde_json::from_value(entry).unwrap())
    }

    fn instance(address: &str, path: &str) -> Held {
        Held::new(address.into(), "t".into(), json!({ "id": "1", "path": path, "timeouts": null }))
    }

    /// Lists the entries left, with `?` after contested ones. A second pass must change nothing.
    fn left<const N: usize>(entries: [(String, Entry); N], state: &[Held]) -> String {
        let mut entries = Entries::from(entries);
        let [first, second] = [(); 2].map(|()| {
            with_state(&mut entries, state);
            let mark = |entry: &Entry| if entry.standing == Standing::Contested { "?" } else { "" };
            entries.values().map(|entry| format!("{}{}", entry.id, mark(entry))).collect::<String>()
        });
        assert_eq!(first, second);
        first
    }

    #[test]
    fn an_entry_goes_once_state_holds_its_object_changed_or_not() {
        assert_eq!(left([entry("a", "", "/a", &[])], &[]), "a");
        assert_eq!(left([entry("a", "", "/a", &[])], &[instance("t.a", "/a")]), "");
        assert_eq!(left([entry("a", "", "/a", &[])], &[instance("t.a", "/changed")]), "");
    }

    #[test]
    fn an_id_that_repeats_in_another_collection_is_another_object() {
        assert_eq!(left([entry("b", "", "/b", &["t.a"])], &[instance("t.a", "/a")]), "b");
        assert_eq!(
            left([entry("a", "", "/a", &[]), entry("b", "", "/b", &[])], &[instance("t.a", "/a")]),
            "b"
        );
    }

    #[test]
    fn what_has_two_readings_is_left_to_the_user() {
        assert_eq!(left([entry("b", "", "/b", &["t.a"])], &[instance("t.moved", "/a")]), "b?");
        let aliases = [entry("a", "east", "/x", &[]), entry("b", "west", "/x", &[])];
        assert_eq!(left(aliases.clone(), &[instance("t.a", "/x")]), "a?b?");
        assert_eq!(left(aliases, &[instance("t.a", "/x"), instance("t.b", "/x")]), "");
        assert_eq!(
            left(
                [entry("a", "", "/a", &[]), entry("b", "", "/b", &[])],
                &[instance("t.a", "/changed")]
            ),
            "a?b?"
        );
    }
}
