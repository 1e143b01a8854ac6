//! The engine's rules for a schema. Rules whose violation would crash it are enforced at load time.

use std::collections::{BTreeMap, BTreeSet};

use tfbox_runtime::value::schema::{Attribute, Block, Nesting, ProviderSchema};

use super::report::Verdict;

const RESERVED: [&str; 7] =
    ["connection", "count", "depends_on", "for_each", "lifecycle", "provider", "provisioner"];
const RESERVED_IN_PROVIDER: [&str; 6] =
    ["alias", "count", "depends_on", "for_each", "source", "version"];

pub fn check(schema: &ProviderSchema) -> Verdict {
    let mut rules = Rules::default();
    rules.top_level("provider", &schema.provider.block, &RESERVED_IN_PROVIDER);
    let kinds =
        [&schema.resource_schemas, &schema.data_source_schemas, &schema.ephemeral_resource_schemas];
    for (name, schema) in kinds.into_iter().flatten() {
        rules.top_level(name, &schema.block, &RESERVED);
    }
    for name in schema.resource_identity_schemas.keys() {
        rules.require(
            schema.resource_schemas.contains_key(name),
            name,
            "has an identity and no schema",
        );
    }
    let names = kinds.into_iter().flat_map(BTreeMap::keys);
    let prefixes: BTreeSet<_> = names.filter_map(|name| name.split('_').next()).collect();
    if prefixes.len() > 1 {
        let prefixes = Vec::from_iter(prefixes).join(", ");
        rules
            .doubts
            .push(format!("type names start with {prefixes}, so some blocks need `provider =`"));
    }
    let [resources, data_sources, _] = kinds.map(BTreeMap::len);
    let summary = format!("resource types: {resources}, data sources: {data_sources}");
    Verdict::of(&rules.faults, &rules.doubts, summary)
}

#[derive(Default)]
struct Rules {
    faults: Vec<String>,
    doubts: Vec<String>,
}

impl Rules {
    fn top_level(&mut self, at: &str, block: &Block, reserved: &[&str]) {
        let settable = block.attributes.iter().filter(|(_, it)| it.required || it.optional);
        for name in settable.map(|(name, _)| name).chain(block.block_types.keys()) {
            let is_free = !reserved.contains(&name.as_str());
            self.require(is_free, &format!("{at}.{name}"), "has a name that the engine reserves");
        }
        self.block(at, block, false);
    }

    fn block(&mut self, at: &str, block: &Block, in_set: bool) {
        self.attributes(at, &block.attributes, in_set);
        for (name, nested) in &block.block_types {
            let at = self.enter(at, name);
            let (min, max) = (nested.min_items, nested.max_items);
            let fits = match nested.nesting_mode {
                Nesting::Single => min == max && (0..=1).contains(&min),
                Nesting::Group | Nesting::Map => min == 0 && max == 0,
                Nesting::List | Nesting::Set => min >= 0 && (max == 0 || min <= max),
            };
            self.require(fits, &at, "has a min_items and max_items that its nesting doesn't allow");
            self.block(&at, &nested.block, in_set || nested.nesting_mode == Nesting::Set);
        }
    }

    fn attributes(&mut self, at: &str, attributes: &BTreeMap<String, Attribute>, in_set: bool) {
        for (name, attribute) in attributes {
            let at = self.enter(at, name);
            if attribute.write_only {
                self.require(!attribute.computed, &at, "is both write-only and computed");
                self.require(!in_set, &at, "is write-only in a set");
            }
            if let Some(nested) = &attribute.nested_type {
                let is_set = nested.nesting_mode == Nesting::Set;
                let is_ambiguous = is_set && attribute.implied_type().has_dynamic();
                self.require(!is_ambiguous, &at, "is a set that holds a dynamic value");
                self.attributes(&at, &nested.attributes, in_set || is_set);
            }
        }
    }

    fn enter(&mut self, at: &str, name: &str) -> String {
        let at = format!("{at}.{name}");
        let is_valid = name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'));
        self.require(is_valid, &at, "may have only lower-case letters, digits and underscores");
        at
    }

    fn require(&mut self, holds: bool, at: &str, otherwise: &str) {
        if !holds {
            self.faults.push(format!("{at} {otherwise}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_broken_rule_is_named_with_its_place() {
        let json = r#"{"provider": {"block": {}}, "resource_schemas": {"a_b": {"block": {
            "attributes": {
                "count": {"type": "number", "optional": true},
                "Name": {"type": "string", "optional": true},
                "key": {"type": "string", "computed": true, "write_only": true}
            },
            "block_types": {"rule": {"nesting_mode": "set", "min_items": 2, "max_items": 1, "block": {
                "attributes": {"secret": {"type": "string", "optional": true, "write_only": true}}
            }}}
        }}}}"#;
        let Verdict::Fail(text) = check(&serde_json::from_str(json).unwrap()) else { panic!() };
        let places: Vec<_> = text.split("; ").filter_map(|it| it.split(' ').next()).collect();
        assert_eq!(places, ["a_b.count", "a_b.Name", "a_b.key", "a_b.rule", "a_b.rule.secret"]);
    }
}
