//! Spares a create the host's read of its object, once enough objects like it have been found.
//!
//! An object is unreadable because of the settings that say where it is read from, or because of its
//! id. So objects are alike if they have a plain id, and differ only in what was sent to one URL.

use std::collections::HashMap;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tfbox_value::Value;

use crate::ledger::Exchange;

/// How many objects must have been found at the first try.
const ENOUGH: u32 = 10;
const MAX_KINDS: usize = 1000;
const LONGEST_ID: usize = 128;

/// What objects that are alike have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Kind([u8; 32]);

/// How many of each kind were found, or `None` once one was not.
#[derive(Default)]
pub(super) struct Siblings(Mutex<HashMap<Kind, Option<u32>>>);

impl Kind {
    /// `write` must be the create's only request. Returns `None` for an object that is like no other.
    pub(super) fn of(type_name: &str, planned: &Value, id: &str, write: &Exchange) -> Option<Self> {
        let Value::Map(attributes) = planned else { return None };
        let is_plain = (1..=LONGEST_ID).contains(&id.len())
            && id.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_".contains(&c));
        let is_in_reply = write.received.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c));
        (is_plain && { is_in_reply }.any(|word| word.eq_ignore_ascii_case(id))).then_some(())?;

        // A value that the body has as a field's name is a setting, and not content.
        let was_sent = |text: String| {
            !text.is_empty()
                && write.sent.contains(&text)
                && !write.sent.contains(&format!("\"{text}\":"))
        };
        let mut kind =
            Sha256::new_with_prefix(format!("{type_name} {} {}", write.summary, write.status));
        for value in attributes.values() {
            match value {
                Value::String(text) if was_sent(text.to_lowercase()) => kind.update("sent"),
                other => kind.update(format!("{other:?}")),
            }
        }
        Some(Self(kind.finalize().into()))
    }
}

impl Siblings {
    pub(super) fn are_readable(&self, kind: Kind) -> bool {
        self.0.lock().get(&kind).is_some_and(|found| found.is_some_and(|it| it >= ENOUGH))
    }

    pub(super) fn add(&self, kind: Kind, was_found: bool) {
        let mut kinds = self.0.lock();
        if kinds.len() < MAX_KINDS || kinds.contains_key(&kind) {
            let found = kinds.entry(kind).or_insert(Some(0));
            *found = found.filter(|_| was_found).map(|it| it + 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::Role;

    fn kind(url: &str, name: &str, setting: &str, id: &str) -> Option<Kind> {
        let write = Exchange {
            role: Role::Write,
            summary: format!("POST {url}"),
            status: 201,
            path: url.into(),
            sent: format!(r#"{url} {{"name":"{name}"}}"#),
            received: r#"{"id":"12","other":"a/b"}"#.into(),
            makes_new: true,
            says_absent: false,
            is_upsert: false,
            is_put_to_a_name: false,
            is_delete: false,
        };
        let planned =
            [("name", name), ("setting", setting)].map(|(key, it)| (key, Value::String(it.into())));
        Kind::of("thing", &Value::map(planned), id, &write)
    }

    #[test]
    fn objects_are_alike_only_if_they_differ_in_nothing_but_their_content() {
        let first = kind("/things", "one", "id", "12").unwrap();
        assert_eq!(kind("/things", "two", "id", "12"), Some(first));
        assert_ne!(kind("/things/", "two", "id", "12"), Some(first));
        for setting in ["/elsewhere/{id}", "name", ""] {
            assert_ne!(kind("/things", "two", setting, "12"), Some(first));
        }
        for id in ["a/b", "1", "1.2e1", ""] {
            assert_eq!(kind("/things", "two", "id", id), None, "{id}");
        }
    }

    #[test]
    fn a_kind_is_trusted_after_ten_are_found_and_never_after_a_miss() {
        let (siblings, kind) = (Siblings::default(), Kind([0; 32]));
        for _ in 0..ENOUGH {
            assert!(!siblings.are_readable(kind));
            siblings.add(kind, true);
        }
        assert!(siblings.are_readable(kind));
        siblings.add(kind, false);
        (0..ENOUGH).for_each(|_| siblings.add(kind, true));
        assert!(!siblings.are_readable(kind));
    }
}
