//! Computes the default plan, and lets a resource's `plan` hook adjust it.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::rc::Rc;

use tfbox_value::schema::Nesting;
use tfbox_value::{Path, Step, Value};

use crate::model::{Field, Nested};
use crate::shape::Shape;
use crate::walk::{Place, adopt_computed, elements, member, same, set_write_only, walk};
use crate::{Attribute, Partial, Result};

/// A create or update that is being planned.
///
/// [Reading](Partial::get) the plan gives the configuration, with each computed attribute at its
/// prior value. If the plan equals the prior state after [`Resource::plan`](crate::Resource::plan)
/// has run, nothing changes. Otherwise computed attributes become unknown, except those that are
/// marked `keep` or that the hook has set.
pub struct Plan {
    shape: Rc<Shape>,
    config: Value,
    prior: Value,
    proposed: Partial,
    decided: BTreeMap<String, Value>,
    replace: Vec<Path>,
}

impl Plan {
    pub(crate) fn new(shape: Rc<Shape>, mut config: Value, prior: Value) -> Self {
        set_write_only(&shape.fields, &mut config, &Value::Null);
        let mut proposed = config.clone();
        walk(&shape.fields, &mut proposed, &prior, &mut |Place { field, value, other, .. }| {
            let open = field.computed && value.is_null();
            if open {
                *value = field.default.as_deref().or(other).cloned().unwrap_or(Value::Unknown);
            }
            !open
        });
        let (decided, replace) = Default::default();
        Self { shape, config, prior, proposed: Partial(proposed), decided, replace }
    }

    /// Whether an attribute differs from its prior value, or may turn out to.
    pub fn changes(&self, name: &str) -> Result<bool> {
        let (now, before) = (self.member(name)?, member(&self.prior, name));
        Ok(self
            .shape
            .fields
            .iter()
            .any(|field| field.name == name && !same(&field.ty, now, before)))
    }

    /// Plans a value for a computed attribute.
    pub fn set(&mut self, name: &str, value: &impl Attribute) -> Result<()> {
        self.decide(name, value.to_value())
    }

    /// Plans a computed attribute as known only after apply, which makes the plan an update.
    pub fn set_unknown(&mut self, name: &str) -> Result<()> {
        self.decide(name, Value::Unknown)
    }

    /// Plans an attribute's prior value. If the configuration sets the attribute, this declares the
    /// two values equivalent. In a create there is no prior value, so this does nothing.
    pub fn keep(&mut self, name: &str) -> Result<()> {
        match self.prior.get(name) {
            Some(prior) => self.decide(name, prior.clone()),
            None => self.member(name).map(drop),
        }
    }

    /// Declares that changing this attribute requires replacing the object.
    pub fn require_replace(&mut self, name: &str) -> Result<()> {
        self.member(name)?;
        self.replace.push(Path(vec![Step::Attribute(name.into())]));
        Ok(())
    }

    fn decide(&mut self, name: &str, value: Value) -> Result<()> {
        self.member(name)?;
        if let Value::Map(members) = &mut self.proposed.0 {
            members.insert(name.into(), value.clone());
        }
        self.decided.insert(name.into(), value);
        Ok(())
    }

    /// Returns the planned state, and the attributes that require a replacement.
    pub(crate) fn finish(self) -> (Value, Vec<Path>) {
        let Self { shape, config: mut planned, prior, proposed, decided, mut replace } = self;
        if same(&shape.ty, &proposed.0, &prior) {
            return (prior, Vec::new());
        }
        if prior.is_null() {
            replace.clear();
        } else {
            replacements(&shape.fields, &proposed.0, &prior, &[], &mut replace);
        }
        walk(&shape.fields, &mut planned, &prior, &mut |Place { field, value, other, .. }| {
            let open = field.computed && value.is_null();
            if open {
                let kept = other.filter(|_| field.keep);
                *value = field.default.as_deref().or(kept).cloned().unwrap_or(Value::Unknown);
            }
            !open
        });
        if let Value::Map(members) = &mut planned {
            members.extend(decided);
        }
        (planned, replace)
    }
}

impl Deref for Plan {
    type Target = Partial;

    fn deref(&self) -> &Partial {
        &self.proposed
    }
}

/// Collects the paths of changed attributes that are marked `replace`.
fn replacements(fields: &[Field], new: &Value, old: &Value, at: &[Step], found: &mut Vec<Path>) {
    for field in fields.iter().filter(|field| field.any(|inner| inner.replace)) {
        let (new, old) = (member(new, field.name), member(old, field.name));
        let path = [at, &[Step::Attribute(field.name.into())]].concat();
        match &field.nested {
            _ if same(&field.ty, new, old) => {}
            Some(nested) if !field.replace && *new != Value::Unknown => {
                nested_replacements(nested, new, old, path, found);
            }
            _ => found.push(Path(path)),
        }
    }
}

fn nested_replacements(
    Nested { nesting, fields }: &Nested,
    new: &Value,
    old: &Value,
    at: Vec<Step>,
    found: &mut Vec<Path>,
) {
    let mut compare = |step, new: &Value, old: &Value| {
        let path = [&at[..], &[step]].concat();
        match new {
            Value::Unknown => found.push(Path(path)),
            _ => replacements(fields, new, old, &path, found),
        }
    };
    match nesting {
        Nesting::List => {
            let (new, old) = (elements(new), elements(old));
            for index in 0..new.len().max(old.len()) {
                let [new, old] = [new, old].map(|list| list.get(index).unwrap_or(&Value::Null));
                compare(Step::Index(index), new, old);
            }
        }
        Nesting::Map => {
            let removed = keys(old).filter(|key| new.get(key).is_none());
            for key in keys(new).chain(removed) {
                compare(Step::Key(key.clone()), member(new, key), member(old, key));
            }
        }
        Nesting::Set => {
            let agree = |new: &Value, old: &Value| {
                let (mut new, mut differences) = (new.clone(), Vec::new());
                adopt_computed(fields, &mut new, old);
                replacements(fields, &new, old, &[], &mut differences);
                differences.is_empty() && new != Value::Unknown
            };
            let (new, old) = (elements(new), elements(old));
            let none = [Value::Null];
            let added = new.iter().any(|new| !old.iter().chain(&none).any(|old| agree(new, old)));
            let removed = old.iter().any(|old| !new.iter().chain(&none).any(|new| agree(new, old)));
            if added || removed {
                found.push(Path(at));
            }
        }
        Nesting::Single | Nesting::Group => replacements(fields, new, old, &at, found),
    }
}

fn keys(map: &Value) -> impl Iterator<Item = &String> {
    let members = if let Value::Map(members) = map { Some(members) } else { None };
    members.into_iter().flat_map(BTreeMap::keys)
}
