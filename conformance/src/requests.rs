//! Builds a provider's requests from a configuration, as the engine does.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use tfbox_runtime::contract::{EngineFeatures, Object, PlanRequest};
use tfbox_runtime::value::schema::{Attribute, Block, NestedBlock, Nesting};
use tfbox_runtime::value::{Type, Value, json, msgpack};

pub const FEATURES: EngineFeatures = EngineFeatures::WRITE_ONLY_ATTRIBUTES;

/// Decodes a block's configuration, and fills in omitted nested blocks as empty.
pub fn decode_config(text: &str, block: &Block) -> Result<Value> {
    let mut value = json::decode(text, &block.implied_type())?;
    complete(&mut value, &block.attributes, &block.block_types)?;
    Ok(value)
}

fn complete(
    value: &mut Value,
    attributes: &BTreeMap<String, Attribute>,
    blocks: &BTreeMap<String, NestedBlock>,
) -> Result<()> {
    let Value::Map(members) = value else { return Ok(()) };
    for (name, attribute) in attributes {
        let member = members.entry(name.clone()).or_default();
        ensure!(!attribute.required || !member.is_null(), "{name} is required");
        ensure!(
            attribute.required || attribute.optional || member.is_null(),
            "{name} is the provider's to set"
        );
        if let Some(nested) = &attribute.nested_type {
            for object in objects(member, nested.nesting_mode) {
                complete(object, &nested.attributes, &BTreeMap::new()).context(name.clone())?;
            }
        }
    }
    for (name, nested) in blocks {
        let member = members.entry(name.clone()).or_default();
        if member.is_null() && nested.implied_type() != Type::Dynamic {
            *member = match nested.nesting_mode {
                Nesting::Single => Value::Null,
                Nesting::List | Nesting::Set => Value::List(Vec::new()),
                Nesting::Map | Nesting::Group => Value::Map(BTreeMap::new()),
            };
        }
        for object in objects(member, nested.nesting_mode) {
            complete(object, &nested.block.attributes, &nested.block.block_types)
                .context(name.clone())?;
        }
    }
    Ok(())
}

fn objects(value: &mut Value, nesting: Nesting) -> Vec<&mut Value> {
    match (nesting, value) {
        (Nesting::Single | Nesting::Group, object) => vec![object],
        (_, Value::List(objects)) => objects.iter_mut().collect(),
        (_, Value::Map(objects)) => objects.values_mut().collect(),
        _ => Vec::new(),
    }
}

pub fn encode(value: &Value, block: &Block) -> Result<Vec<u8>> {
    Ok(msgpack::encode(value, &block.implied_type())?)
}

pub fn plan_request(
    type_name: &str,
    prior: &Object,
    config: &Value,
    block: &Block,
) -> Result<PlanRequest> {
    let mut proposed = config.clone();
    let state = msgpack::decode(&prior.state, &block.implied_type())?;
    propose(&mut proposed, &state, &block.attributes, &block.block_types);
    Ok(PlanRequest {
        type_name: type_name.into(),
        prior: prior.clone(),
        proposed: encode(&proposed, block)?,
        config: encode(config, block)?,
        provider_meta: None,
        features: FEATURES,
    })
}

/// Turns `config` into the proposed new state: unset computed attributes keep their `prior` values.
/// Nested objects are paired by index or key, or in a set, if only those attributes differ.
fn propose(
    config: &mut Value,
    prior: &Value,
    attributes: &BTreeMap<String, Attribute>,
    blocks: &BTreeMap<String, NestedBlock>,
) {
    let Value::Map(members) = config else { return };
    for (name, member) in members {
        let Some(prior) = prior.get(name) else { continue };
        let no_blocks = BTreeMap::new();
        let (nesting, attributes, blocks) = match (attributes.get(name), blocks.get(name)) {
            (Some(attribute), _) if attribute.computed && member.is_null() => {
                *member = prior.clone();
                continue;
            }
            (Some(Attribute { nested_type: Some(nested), .. }), _) => {
                (nested.nesting_mode, &nested.attributes, &no_blocks)
            }
            (_, Some(nested)) => {
                (nested.nesting_mode, &nested.block.attributes, &nested.block.block_types)
            }
            _ => continue,
        };
        let pairs: Vec<_> = match (nesting, member, prior) {
            (Nesting::Single | Nesting::Group, object, prior) => vec![(object, prior)],
            (Nesting::List, Value::List(objects), Value::List(priors)) => {
                objects.iter_mut().zip(priors).collect()
            }
            (Nesting::Set, Value::List(objects), Value::List(priors)) => {
                let is_same = |object: &Value, prior: &Value| {
                    let mut proposed = object.clone();
                    propose(&mut proposed, prior, attributes, blocks);
                    proposed == *prior
                };
                let find = |object: &Value| priors.iter().find(|prior| is_same(object, prior));
                objects.iter_mut().filter_map(|it| find(it).map(|prior| (it, prior))).collect()
            }
            (Nesting::Map, Value::Map(objects), priors) => objects
                .iter_mut()
                .filter_map(|(key, object)| Some((object, priors.get(key)?)))
                .collect(),
            _ => continue,
        };
        pairs.into_iter().for_each(|(object, prior)| propose(object, prior, attributes, blocks));
    }
}
