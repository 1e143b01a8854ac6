//! The engine's rules for a valid plan, given the configuration.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use tfbox_runtime::value::schema::{Attribute, Block, NestedBlock, Nesting};
use tfbox_runtime::value::{Value, difference};

/// The configured, prior and planned values at one attribute path.
type Place<'a> = [&'a Value; 3];

pub fn check(block: &Block, place: Place) -> Result<()> {
    object("", &block.attributes, &block.block_types, place)
}

fn object(
    at: &str,
    attributes: &BTreeMap<String, Attribute>,
    blocks: &BTreeMap<String, NestedBlock>,
    place: Place,
) -> Result<()> {
    for (name, attribute) in attributes {
        let (at, place) = (format!("{at}{name}"), member(place, name));
        let [config, prior, planned] = place;
        let is = |expected| difference(expected, planned, &attribute.implied_type()).is_none();
        if attribute.write_only {
            ensure!(planned.is_null(), "the plan holds the write-only `{at}`");
        } else if config.is_null() {
            let may_be_set = attribute.computed || planned.is_null();
            ensure!(may_be_set, "the plan sets `{at}`, which is neither configured nor computed");
        } else if !prior.is_null() && is(prior) {
            // A provider may keep the prior value if the configured one is equivalent.
        } else if let Some(nested) = &attribute.nested_type {
            objects(&at, nested.nesting_mode, &nested.attributes, &BTreeMap::new(), place)?;
        } else {
            ensure!(
                is(config),
                "the plan's `{at}` is neither the configured value nor the prior one"
            );
        }
    }
    blocks.iter().try_for_each(|(name, NestedBlock { nesting_mode, block, .. })| {
        let at = format!("{at}{name}");
        objects(&at, *nesting_mode, &block.attributes, &block.block_types, member(place, name))
    })
}

fn objects(
    at: &str,
    nesting: Nesting,
    attributes: &BTreeMap<String, Attribute>,
    blocks: &BTreeMap<String, NestedBlock>,
    place: Place,
) -> Result<()> {
    let inner = |at: String, place| object(&at, attributes, blocks, place);
    match (nesting, place) {
        // The elements of a set or a dynamic value can't be paired.
        (Nesting::Set, _) | (_, [Value::Dynamic(_), ..]) => Ok(()),
        (_, [Value::Null, _, Value::Null]) => Ok(()),
        (Nesting::Single | Nesting::Group, [Value::Map(_), _, Value::Map(_)]) => {
            inner(format!("{at}."), place)
        }
        (Nesting::List, [Value::List(config), _, Value::List(planned)])
            if config.len() == planned.len() =>
        {
            (0..config.len()).try_for_each(|index| {
                let place = place.map(|value| match value {
                    Value::List(elements) => elements.get(index).unwrap_or(&Value::Null),
                    _ => &Value::Null,
                });
                inner(format!("{at}[{index}]."), place)
            })
        }
        (Nesting::Map, [Value::Map(config), _, Value::Map(planned)])
            if config.keys().eq(planned.keys()) =>
        {
            config.keys().try_for_each(|key| inner(format!("{at}[{key:?}]."), member(place, key)))
        }
        _ => anyhow::bail!("the plan doesn't have the objects that are configured in `{at}`"),
    }
}

fn member<'a>(place: Place<'a>, name: &str) -> Place<'a> {
    place.map(|value| value.get(name).unwrap_or(&Value::Null))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_may_hold_the_configured_value_or_the_prior_one_and_no_other() {
        let block = r#"{"attributes": {"name": {"type": "string", "optional": true}}}"#;
        let block = serde_json::from_str(block).unwrap();
        let [a, b, c, unset] =
            ["a".into(), "b".into(), "c".into(), Value::Null].map(|it| Value::map([("name", it)]));
        let allowed = [[&a, &b, &a], [&a, &b, &b], [&a, &b, &c], [&unset, &b, &c]];
        assert_eq!(allowed.map(|place| check(&block, place).is_ok()), [true, true, false, false]);
    }
}
