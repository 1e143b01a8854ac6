//! State as the engine stored it, possibly under a different schema.

use std::collections::BTreeMap;

use serde_json::value::{RawValue, to_raw_value};
use tfbox_value::{Step, Type, Value, json};

use crate::{Attribute, Diagnostic, Result};

type Members = BTreeMap<String, Box<RawValue>>;

/// A resource's stored state, which [`Resource::upgrade`](crate::Resource::upgrade) converts to the
/// current schema.
#[derive(Debug)]
pub struct Stored {
    version: i64,
    members: Members,
}

impl Stored {
    pub(crate) fn parse(version: i64, json: &str) -> Result<Self> {
        Ok(Self { version, members: serde_json::from_str(json).map_err(refusal)? })
    }

    /// Returns the schema version that the state was written with.
    pub fn version(&self) -> i64 {
        self.version
    }

    /// Removes an attribute and returns it as `T`, its old type. A missing attribute reads as null.
    pub fn take<T: Attribute>(&mut self, name: &str) -> Result<T> {
        let raw = self.members.remove(name);
        json::decode(raw.as_deref().map_or("null", RawValue::get), &T::ty())
            .and_then(T::from_value)
            .map_err(|error| refusal(error.within(Step::Attribute(name.into()))))
    }

    /// Sets an attribute.
    pub fn set<T: Attribute>(&mut self, name: &str, value: &T) -> Result<()> {
        let raw = RawValue::from_string(json::encode(&value.to_value(), &T::ty())?)?;
        self.members.insert(name.into(), raw);
        Ok(())
    }

    /// Decodes the state as `ty`. Fails on a non-null attribute that `ty` lacks.
    pub(crate) fn into_value(self, ty: &Type) -> Result<Value> {
        // Nearly all state has nothing to prune.
        json::decode(to_raw_value(&self.members)?.get(), ty).or_else(|_| {
            let json = prune_members(self.members, ty).map_err(refusal)?;
            json::decode(json.get(), ty).map_err(refusal)
        })
    }
}

pub(crate) fn refusal(reason: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error("The stored state can't be kept").detail(reason).detail(
        "This provider would lose part of it, so it changes nothing. \
         Use the provider that wrote this state, or import the object again.",
    )
}

/// Drops the null attributes that `ty` lacks, at any depth, since that loses no data.
fn prune(raw: Box<RawValue>, ty: &Type) -> serde_json::Result<Box<RawValue>> {
    match (ty, raw.get().bytes().next()) {
        (Type::Object(_) | Type::Map(_), Some(b'{')) => {
            prune_members(serde_json::from_str(raw.get())?, ty)
        }
        (Type::List(ty) | Type::Set(ty), Some(b'[')) => {
            let elements: Vec<Box<RawValue>> = serde_json::from_str(raw.get())?;
            let pruned = elements.into_iter().map(|element| prune(element, ty));
            to_raw_value(&pruned.collect::<Result<Vec<_>, _>>()?)
        }
        _ => Ok(raw),
    }
}

fn prune_members(members: Members, ty: &Type) -> serde_json::Result<Box<RawValue>> {
    let mut kept = Members::new();
    for (name, raw) in members {
        let member_type = match ty {
            Type::Map(element) => Some(&**element),
            Type::Object(attributes) => attributes.get(&name),
            _ => None,
        };
        match member_type {
            Some(ty) => kept.insert(name, prune(raw, ty)?),
            None if raw.get() == "null" => continue,
            None => kept.insert(name, raw),
        };
    }
    to_raw_value(&kept)
}
