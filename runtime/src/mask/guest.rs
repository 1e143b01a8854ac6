//! The secrets that a guest knows, and may put in what tfbox prints or stores.

use std::collections::{BTreeMap, VecDeque};

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderMap;
use parking_lot::Mutex;
use tfbox_value::schema::{Attribute, Block, Nesting};
use tfbox_value::{Value, msgpack};

use super::{Cover, SHORTEST, json_strings, parts};

/// A header whose name contains one of these words may hold a credential.
const SECRET_WORDS: [&str; 7] = ["auth", "cookie", "key", "password", "secret", "session", "token"];

const MAX_VALUES: usize = 256;
const MAX_MEMBERS: usize = 2048;
const MAX_FROM_HEADERS: usize = 32;

/// Only this many bytes of a longer secret are remembered.
const LONGEST: usize = 16 * 1024;

pub(crate) fn may_hold_secret(header: &str) -> bool {
    SECRET_WORDS.iter().any(|word| header.contains(word))
}

/// A guest's secrets. The two lists have separate caps, so headers can't evict a configured
/// password.
#[derive(Default)]
pub(crate) struct GuestSecrets {
    values: Mutex<VecDeque<String>>,
    from_headers: Mutex<VecDeque<String>>,
}

impl GuestSecrets {
    /// Remembers the sensitive and write-only parts of an encoded block, decoding only those.
    pub(crate) fn learn(&self, block: &Block, encoded: &[u8]) {
        if !has_secrets(block) {
            return;
        }
        for (name, part) in msgpack::split_fields(encoded).ok().flatten().unwrap_or_default() {
            let ty = match (block.attributes.get(name), block.block_types.get(name)) {
                (Some(attribute), _) if holds_secret(attribute) => attribute.implied_type(),
                (_, Some(nested)) if has_secrets(&nested.block) => nested.implied_type(),
                _ => continue,
            };
            if let Ok(value) = msgpack::decode(part, &ty) {
                self.in_block(block, &Value::map([(name, value)]));
            }
        }
    }

    /// Remembers what a request's credential-like headers hold.
    pub(crate) fn learn_headers(&self, headers: &HeaderMap) {
        let remember = |secret: &str| remember(&self.from_headers, MAX_FROM_HEADERS, secret);
        for (name, value) in headers {
            if !may_hold_secret(name.as_str()) || name.as_str().contains("idempotency") {
                continue;
            }
            let value = String::from_utf8_lossy(value.as_bytes());
            if name == http::header::COOKIE {
                let cookies = value.split(';').filter_map(|cookie| cookie.split_once('='));
                cookies.for_each(|(_, secret)| remember(secret));
                continue;
            }
            let (scheme, secret) = match value.split_once(' ') {
                Some(parts) if name.as_str().ends_with("authorization") => parts,
                _ => ("", &*value),
            };
            remember(secret);
            if scheme.eq_ignore_ascii_case("basic") {
                let pair = BASE64_STANDARD.decode(secret.trim()).unwrap_or_default();
                let pair = String::from_utf8_lossy(&pair);
                pair.split_once(':').iter().for_each(|(_, password)| remember(password));
            }
        }
    }

    pub(super) fn hide(&self, cover: &mut Cover<'_>) {
        for secrets in [&self.values, &self.from_headers] {
            secrets.lock().iter().for_each(|secret| cover.hide(secret));
        }
    }

    /// Returns the strings inside each secret that is JSON, since a server may quote them
    /// separately.
    pub(crate) fn members(&self) -> Self {
        let members = Self::default();
        for secret in self.values.lock().iter() {
            let document = serde_json::from_str(secret).unwrap_or_default();
            json_strings(&document, &mut |text| remember(&members.values, MAX_MEMBERS, text));
        }
        members
    }

    fn in_block(&self, block: &Block, object: &Value) {
        self.in_attributes(&block.attributes, object);
        for (name, nested) in &block.block_types {
            let objects = object.get(name).map(|value| objects(nested.nesting_mode, value));
            objects.into_iter().flatten().for_each(|object| self.in_block(&nested.block, object));
        }
    }

    fn in_attributes(&self, attributes: &BTreeMap<String, Attribute>, object: &Value) {
        for (name, attribute) in attributes {
            let Some(value) = object.get(name) else { continue };
            if attribute.sensitive || attribute.write_only {
                self.all_of(value);
            } else if let Some(nested) = &attribute.nested_type {
                for object in objects(nested.nesting_mode, value) {
                    self.in_attributes(&nested.attributes, object);
                }
            }
        }
    }

    fn all_of(&self, value: &Value) {
        match value {
            Value::String(text) => remember(&self.values, MAX_VALUES, text),
            Value::Number(number) => remember(&self.values, MAX_VALUES, &number.to_string()),
            _ => parts(value).into_iter().for_each(|part| self.all_of(part)),
        }
    }
}

/// Adds a secret, and evicts the oldest if there are already `most`.
fn remember(known: &Mutex<VecDeque<String>>, most: usize, secret: &str) {
    let secret = secret[..secret.floor_char_boundary(LONGEST)].trim();
    let mut known = known.lock();
    if secret.len() >= SHORTEST && !known.iter().any(|known| known == secret) {
        if known.len() == most {
            known.pop_front();
        }
        known.push_back(secret.into());
    }
}

fn has_secrets(block: &Block) -> bool {
    block.attributes.values().any(holds_secret)
        || block.block_types.values().any(|nested| has_secrets(&nested.block))
}

fn holds_secret(attribute: &Attribute) -> bool {
    let mut nested = attribute.nested_type.iter().flat_map(|nested| nested.attributes.values());
    attribute.sensitive || attribute.write_only || nested.any(holds_secret)
}

fn objects(nesting: Nesting, value: &Value) -> Vec<&Value> {
    match (nesting, value) {
        (Nesting::Single | Nesting::Group, _) => vec![value],
        (_, Value::Dynamic(typed)) => parts(&typed.1),
        _ => parts(value),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shown(secrets: &GuestSecrets, text: &str) -> String {
        Cover::new(text, 1000).hide_all(&[secrets], &Default::default(), true).shown()
    }

    #[test]
    fn sensitive_and_write_only_values_are_hidden_at_any_depth() {
        let attributes = json!({
            "name": { "type": "string" },
            "once": { "type": "string", "write_only": true },
            "keys": { "nested_type": { "nesting_mode": "map", "attributes": {
                "all": { "type": ["list", "string"], "sensitive": true },
            }}},
        });
        let block = json!({ "block_types": {
            "user": { "nesting_mode": "list", "block": { "attributes": attributes } },
        }});
        let block: Block = serde_json::from_value(block).unwrap();
        let user = json!({ "name": "public", "once": "hidden-1", "keys": { "a": { "all": ["hidden-2"] } } });
        let ty = block.implied_type();
        let value = tfbox_value::json::decode(&json!({ "user": [user] }).to_string(), &ty).unwrap();

        let secrets = GuestSecrets::default();
        secrets.learn(&block, &msgpack::encode(&value, &ty).unwrap());
        assert_eq!(shown(&secrets, "/public/hidden-1/hidden-2"), "/public/***/***");
    }

    #[test]
    fn the_secret_part_of_a_credential_like_header_is_hidden() {
        let headers = [
            ("authorization", "Basic dXNlcjpoaWRkZW4tMQ=="),
            ("cookie", "a=hidden-2; b=hidden-3"),
            ("x-api-key", "hidden-4"),
            ("idempotency-key", "public-1"),
            ("accept", "public-2"),
        ];
        let headers = headers.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let secrets = GuestSecrets::default();
        secrets.learn_headers(&HeaderMap::from_iter(headers));
        assert_eq!(
            shown(&secrets, "hidden-1 hidden-2 hidden-3 hidden-4 public-1 public-2"),
            "*** *** *** *** public-1 public-2"
        );
    }
}
