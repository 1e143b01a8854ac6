//! Resource tags. `tags` holds the tags in the resource's block. `tags_all` adds the provider's
//! `default_tags`, and matches what AWS stores.

use std::collections::BTreeMap;

use tfbox_sdk::{Plan, Result};

use crate::Aws;
use crate::xml::Xml;

pub type Tags = BTreeMap<String, String>;

pub fn plan(plan: &mut Plan, aws: Option<&Aws>) -> Result<()> {
    let (Some(own), Some(aws)) = (plan.get::<Tags>("tags")?, aws) else {
        return plan.set_unknown("tags_all");
    };
    let mut all = aws.default_tags.clone();
    all.extend(own);
    plan.set("tags_all", &all)
}

/// Parses a list of tags, whose fields are `key` and `value` in EC2 and capitalized elsewhere.
pub fn listed(items: &[Xml]) -> Tags {
    let pair =
        |tag: &Xml| (tag.text("Key") + &tag.text("key"), tag.text("Value") + &tag.text("value"));
    items.iter().map(pair).collect()
}

/// Derives `tags` and `tags_all` from the live tags.
pub fn split(mut live: Tags, written: &Tags, aws: &Aws) -> (Tags, Tags) {
    live.retain(|key, _| !is_reserved(key));
    let mut own = live.clone();
    own.retain(|key, value| written.contains_key(key) || aws.default_tags.get(key) != Some(value));
    (own, live)
}

/// Whether the tag is one that AWS sets itself and that users can't remove.
pub fn is_reserved(key: &str) -> bool {
    key.starts_with("aws:")
}

/// Calls `remove` with the keys to drop and `add` with the tags to set, if there are any.
pub fn update<A, B>(
    (old, new): (&Tags, &Tags),
    remove: impl FnOnce(Vec<&String>) -> Result<A>,
    add: impl FnOnce(Tags) -> Result<B>,
) -> Result<()> {
    let removed: Vec<_> = old.keys().filter(|key| !new.contains_key(*key)).collect();
    if !removed.is_empty() {
        remove(removed)?;
    }
    let mut added = new.clone();
    added.retain(|key, value| old.get(key) != Some(value));
    if !added.is_empty() {
        add(added)?;
    }
    Ok(())
}
