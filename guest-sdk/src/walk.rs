//! Walks a value by its model's fields, in step with another value of the same model.

use tfbox_value::schema::Nesting;
use tfbox_value::{Path, Step, Type, Value};

use crate::model::{Field, Nested, object_type};

/// The attribute or block that is being visited.
pub(crate) struct Place<'a> {
    pub field: &'a Field,
    pub value: &'a mut Value,
    /// The matching attribute in the other value, if its parent object exists there.
    pub other: Option<&'a Value>,
    object_at: &'a Path,
    in_set: bool,
}

impl Place<'_> {
    /// Returns this place's path, which stops at a set because a path can't point into one.
    pub fn path(&self) -> Path {
        further(self.object_at, Step::Attribute(self.field.name.into()), self.in_set)
    }
}

/// Calls `visit` for each field. If `visit` returns true and leaves the value present, the walk
/// descends into the field's nested model.
pub(crate) fn walk(
    fields: &[Field],
    object: &mut Value,
    other: &Value,
    visit: &mut dyn FnMut(Place) -> bool,
) {
    Walk { visit }.object(fields, object, other, &Path::default(), false);
}

struct Walk<'a> {
    visit: &'a mut dyn FnMut(Place) -> bool,
}

impl Walk<'_> {
    fn object(&mut self, fields: &[Field], own: &mut Value, other: &Value, at: &Path, set: bool) {
        let Value::Map(members) = own else { return };
        for field in fields {
            let Some(value) = members.get_mut(field.name) else { continue };
            let other = other.get(field.name);
            if (self.visit)(Place { field, value, other, object_at: at, in_set: set })
                && let Some(nested) = &field.nested
            {
                let path = further(at, Step::Attribute(field.name.into()), set);
                self.nested(nested, value, other.unwrap_or(&Value::Null), &path, set);
            }
        }
    }

    fn nested(&mut self, nested: &Nested, own: &mut Value, other: &Value, at: &Path, set: bool) {
        let fields = &nested.fields;
        match (nested.nesting, own) {
            (Nesting::List, Value::List(own)) => {
                for (index, element) in own.iter_mut().enumerate() {
                    let other = elements(other).get(index).unwrap_or(&Value::Null);
                    self.object(fields, element, other, &further(at, Step::Index(index), set), set);
                }
            }
            (Nesting::Set, Value::List(own)) => {
                for (index, element) in own.iter_mut().enumerate() {
                    let other = counterpart(fields, element, index, elements(other));
                    self.object(fields, element, other.unwrap_or(&Value::Null), at, true);
                }
            }
            (Nesting::Map, Value::Map(own)) => {
                for (key, element) in own {
                    let other = other.get(key).unwrap_or(&Value::Null);
                    let path = further(at, Step::Key(key.clone()), set);
                    self.object(fields, element, other, &path, set);
                }
            }
            (_, own) => self.object(fields, own, other, at, set),
        }
    }
}

fn further(path: &Path, step: Step, in_set: bool) -> Path {
    Path(path.0.iter().cloned().chain((!in_set).then_some(step)).collect())
}

pub(crate) fn elements(value: &Value) -> &[Value] {
    match value {
        Value::List(elements) => elements,
        _ => &[],
    }
}

/// Finds the element of `others` that matches `element`. Set elements have no key, so the match is
/// the element that differs only in computed attributes.
fn counterpart<'a>(
    fields: &[Field],
    element: &Value,
    index: usize,
    others: &'a [Value],
) -> Option<&'a Value> {
    let ty = object_type(fields);
    // Try the same index first, since the match is nearly always there.
    others.get(index).into_iter().chain(others).find(|other| {
        let mut element = element.clone();
        adopt_computed(fields, &mut element, other);
        same(&ty, &element, other)
    })
}

/// Gives each computed attribute that is null or unknown its default, or its value in `source`.
pub(crate) fn adopt_computed(fields: &[Field], object: &mut Value, source: &Value) {
    walk(fields, object, source, &mut |Place { field, value, other, .. }| {
        let open = field.computed && (value.is_null() || *value == Value::Unknown);
        if open {
            *value = field.default.as_deref().or(other).cloned().unwrap_or_default();
        }
        !open
    });
}

pub(crate) fn has_write_only(fields: &[Field]) -> bool {
    fields.iter().any(|field| field.any(|inner| inner.write_only))
}

/// Gives each write-only attribute its value in `source`. A null `source` clears them.
pub(crate) fn set_write_only(fields: &[Field], object: &mut Value, source: &Value) {
    if !has_write_only(fields) {
        return;
    }
    walk(fields, object, source, &mut |Place { field, value, other, .. }| {
        if field.write_only {
            *value = other.cloned().unwrap_or_default();
        }
        !field.write_only && field.any(|inner| inner.write_only)
    });
}

/// Replaces null block collections with empty ones, as the engine expects. State written before a
/// block was added to the schema lacks that block.
pub(crate) fn empty_absent_blocks(fields: &[Field], object: &mut Value) {
    walk(fields, object, &Value::Null, &mut |Place { field, value, .. }| {
        if field.block && value.is_null() {
            match field.ty {
                Type::List(_) | Type::Set(_) => *value = Value::List(Vec::new()),
                Type::Map(_) => *value = Value::Map(Default::default()),
                _ => {}
            }
        }
        field.block
    });
}

/// Whether two values of type `ty` are equal, with sets in any order.
pub(crate) fn same(ty: &Type, a: &Value, b: &Value) -> bool {
    match (ty, a, b) {
        _ if a == b => true,
        (Type::Set(ty), Value::List(a), Value::List(b)) => {
            let covers = |a: &[Value], b: &[Value]| {
                a.iter().all(|mine| b.iter().any(|its| same(ty, mine, its)))
            };
            covers(a, b) && covers(b, a)
        }
        (Type::List(ty), Value::List(a), Value::List(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(ty, a, b))
        }
        (Type::Map(ty), Value::Map(a), Value::Map(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| same(ty, a, b))
        }
        (Type::Object(types), Value::Map(_), Value::Map(_)) => {
            types.iter().all(|(name, ty)| same(ty, member(a, name), member(b, name)))
        }
        _ => a.is_null() && b.is_null(),
    }
}

pub(crate) fn member<'a>(object: &'a Value, name: &str) -> &'a Value {
    object.get(name).unwrap_or(&Value::Null)
}
