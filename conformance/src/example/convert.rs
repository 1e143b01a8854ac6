//! Converts between HCL values and the values of a provider's schema.

use anyhow::{Context as _, Result, bail, ensure};
use hcl::eval::{Context, Evaluate};
use hcl::{Body, Map};
use serde_json::{Value as Json, json};
use tfbox_runtime::value::schema::{Block, Nesting};
use tfbox_runtime::value::{Type, Value};

use crate::requests;

/// The meta-arguments, which the engine doesn't pass to the provider.
const META: [&str; 6] =
    ["connection", "count", "depends_on", "for_each", "lifecycle", "provisioner"];

pub fn config(body: &Body, block: &Block, context: &Context) -> Result<Value> {
    let value = object(body, block, context, &META)?;
    requests::decode_config(&to_json(&value, &block.implied_type()).to_string(), block)
}

fn object(body: &Body, block: &Block, context: &Context, ignored: &[&str]) -> Result<hcl::Value> {
    let mut members = Map::<String, hcl::Value>::new();
    for attribute in body.attributes().filter(|it| !ignored.contains(&it.key())) {
        let name = attribute.key();
        members.insert(name.into(), attribute.expr.evaluate(context).context(name.to_owned())?);
    }
    for inner in body.blocks().filter(|it| !ignored.contains(&it.identifier())) {
        let name = inner.identifier();
        ensure!(name != "dynamic", "dynamic blocks are not supported");
        let nested =
            block.block_types.get(name).with_context(|| format!("there is no block {name}"))?;
        let value = object(&inner.body, &nested.block, context, &[]).context(name.to_owned())?;
        let slot = members.entry(name.into()).or_insert(hcl::Value::Null);
        match (nested.nesting_mode, slot, &inner.labels[..]) {
            (Nesting::Single | Nesting::Group, slot @ hcl::Value::Null, []) => *slot = value,
            (Nesting::List | Nesting::Set, hcl::Value::Array(all), []) => all.push(value),
            (Nesting::List | Nesting::Set, slot, []) => *slot = vec![value].into(),
            (Nesting::Map, hcl::Value::Object(all), [key]) => {
                drop(all.insert(key.as_str().into(), value))
            }
            (Nesting::Map, slot, [key]) => {
                *slot = Map::from([(key.as_str().to_owned(), value)]).into()
            }
            _ => bail!("the block {name} is repeated, or has the wrong number of labels"),
        }
    }
    Ok(members.into())
}

/// Encodes JSON as in a state file, where a dynamic value includes its type.
fn to_json(value: &hcl::Value, ty: &Type) -> Json {
    match (value, ty) {
        (hcl::Value::Null, _) => Json::Null,
        (_, Type::Dynamic) => json!({ "type": type_of(value), "value": value }),
        (hcl::Value::Array(all), Type::List(ty) | Type::Set(ty)) => {
            all.iter().map(|element| to_json(element, ty)).collect()
        }
        (hcl::Value::Object(all), Type::Map(ty)) => {
            all.iter().map(|(key, member)| (key.clone(), to_json(member, ty))).collect()
        }
        (hcl::Value::Object(all), Type::Object(types)) => {
            let convert = |name, member| to_json(member, types.get(name).unwrap_or(&Type::Dynamic));
            all.iter().map(|(name, member)| (name.clone(), convert(name, member))).collect()
        }
        _ => json!(value),
    }
}

fn type_of(value: &hcl::Value) -> Type {
    match value {
        hcl::Value::Null => Type::Dynamic,
        hcl::Value::Bool(_) => Type::Bool,
        hcl::Value::Number(_) => Type::Number,
        hcl::Value::String(_) => Type::String,
        hcl::Value::Array(all) => Type::Tuple(all.iter().map(type_of).collect()),
        hcl::Value::Object(all) => Type::object(all.iter().map(|(name, it)| (name, type_of(it)))),
    }
}

pub fn to_hcl(value: &Value) -> hcl::Value {
    match value {
        Value::Null | Value::Unknown => hcl::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), Into::into),
        Value::String(text) => text.as_str().into(),
        Value::List(all) => hcl::Value::Array(all.iter().map(to_hcl).collect()),
        Value::Map(all) => {
            hcl::Value::Object(all.iter().map(|(key, it)| (key.clone(), to_hcl(it))).collect())
        }
        Value::Dynamic(typed) => to_hcl(&typed.1),
    }
}
