//! Decides which server-side changes show up in `data`. Paths here use dots: `meta.updated`.

use serde_json::{Map, Value};

use crate::json::members;

/// Returns the server's object, with each ignored path reset to its recorded value.
pub fn except_ignored(recorded: &Value, server: &Value, ignored: &[&str]) -> Value {
    if !recorded.is_object() || !server.is_object() {
        return server.clone();
    }
    let mut merged = Map::new();
    for (key, value) in members(server).filter(|(key, _)| !ignored.contains(&key.as_str())) {
        merged.insert(key.clone(), except_ignored(&recorded[key], value, &within(ignored, key)));
    }
    for (key, value) in members(recorded) {
        // The native provider records a removed key as null.
        let absent = if ignored.contains(&key.as_str()) { value.clone() } else { Value::Null };
        merged.entry(key).or_insert(absent);
    }
    Value::Object(merged)
}

/// Returns the recorded object, updated with the values that the server changed since `last_seen`.
///
/// Keys that the server adds don't count as changes. Neither do keys that it omits, such as a
/// password, or values that it has always formatted differently.
pub fn except_additions(
    recorded: &Value,
    last_seen: &Value,
    server: &Value,
    ignored: &[&str],
) -> Value {
    match (recorded, server) {
        _ if server == last_seen => recorded.clone(),
        (Value::Object(own), Value::Object(_)) => {
            let mut merged = own.clone();
            for (key, value) in &mut merged {
                if let Some(now) = server.get(key).filter(|_| !ignored.contains(&key.as_str())) {
                    *value = except_additions(value, &last_seen[key], now, &within(ignored, key));
                }
            }
            Value::Object(merged)
        }
        (Value::Array(own), Value::Array(now)) if own.len() == now.len() => (0..own.len())
            .map(|at| except_additions(&own[at], &last_seen[at], &now[at], &[]))
            .collect(),
        _ => server.clone(),
    }
}

/// Removes the null members of `wanted` that `server` omits, and returns whether there were any.
pub fn drop_omitted_nulls(wanted: &mut Value, server: &Value) -> bool {
    let (Value::Object(wanted), Value::Object(server)) = (wanted, server) else { return false };
    let mut dropped = false;
    wanted.retain(|key, value| {
        let is_omitted = value.is_null() && !server.contains_key(key);
        dropped |= is_omitted || server.get(key).is_some_and(|its| drop_omitted_nulls(value, its));
        !is_omitted
    });
    dropped
}

pub fn at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(value, |value, key| value.get(key))
}

fn within<'a>(paths: &[&'a str], key: &str) -> Vec<&'a str> {
    paths.iter().filter_map(|path| path.strip_prefix(key)?.strip_prefix('.')).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn ignored_paths_keep_their_recorded_value_or_stay_out() {
        let recorded = json!({ "a": 1, "b": 1, "gone": 1, "meta": { "at": 1, "by": 1 } });
        let server = json!({ "a": 2, "b": 2, "new": 2, "rev": 2, "meta": { "at": 2, "by": 2 } });
        assert_eq!(
            except_ignored(&recorded, &server, &["a", "rev", "meta.at"]),
            json!({ "a": 1, "b": 2, "gone": null, "new": 2, "meta": { "at": 1, "by": 2 } })
        );
    }

    #[test]
    fn without_additions_only_a_changed_value_is_drift() {
        let recorded = json!({ "size": 1, "port": "80", "password": "x", "rules": [{ "to": 1 }] });
        let seen = json!({ "size": 1, "port": 80, "rules": [{ "to": 1, "id": 7 }] });
        let server = json!({ "size": 2, "port": 80, "rules": [{ "to": 1, "id": 8 }], "at": 9 });
        let mut drifted = recorded.clone();
        drifted["size"] = json!(2);
        assert_eq!(except_additions(&recorded, &seen, &server, &[]), drifted);
        assert_eq!(except_additions(&recorded, &seen, &server, &["size"]), recorded);
    }

    #[test]
    fn only_nulls_that_the_server_omits_are_dropped() {
        let mut wanted = json!({ "a": null, "b": null, "c": { "d": null } });
        assert!(drop_omitted_nulls(&mut wanted, &json!({ "b": 1, "c": {} })));
        assert_eq!(wanted, json!({ "b": null, "c": {} }));
    }
}
