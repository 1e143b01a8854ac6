use std::collections::BTreeMap;

use crate::{Number, Type};

/// A cty value. Its [`Type`] is kept separately, and says whether a `List` is a list, a set or a
/// tuple, and whether a `Map` is a map or an object.
///
/// `==` is structural: sets are compared in order, and an unknown equals an unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Value {
    /// Absent.
    #[default]
    Null,
    /// Known only after apply.
    Unknown,
    /// A bool.
    Bool(bool),
    /// A number.
    Number(Number),
    /// A string.
    String(String),
    /// A list, set or tuple.
    List(Vec<Value>),
    /// A map or object. An attribute that an object leaves out is encoded as null.
    Map(BTreeMap<String, Value>),
    /// A value where the schema says [`Type::Dynamic`], with its actual type.
    Dynamic(Box<(Type, Value)>),
}

impl Value {
    /// A map or object with these members.
    pub fn map<K: Into<String>>(members: impl IntoIterator<Item = (K, Value)>) -> Self {
        Self::Map(members.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }

    /// Pairs a value with its actual type, for use where the schema says [`Type::Dynamic`].
    pub fn dynamic(ty: Type, value: Value) -> Self {
        Self::Dynamic(Box::new((ty, value)))
    }

    /// Whether this is null, including a null inside a `Dynamic`.
    pub fn is_null(&self) -> bool {
        *self.untyped() == Self::Null
    }

    /// Whether no part is unknown.
    pub fn is_wholly_known(&self) -> bool {
        match self.untyped() {
            Self::Unknown => false,
            Self::List(elements) => elements.iter().all(Self::is_wholly_known),
            Self::Map(members) => members.values().all(Self::is_wholly_known),
            _ => true,
        }
    }

    /// Makes every unknown part null, as it must be in state.
    pub fn nullify_unknowns(&mut self) {
        match self {
            Self::Unknown => *self = Self::Null,
            Self::List(elements) => elements.iter_mut().for_each(Self::nullify_unknowns),
            Self::Map(members) => members.values_mut().for_each(Self::nullify_unknowns),
            Self::Dynamic(typed) => typed.1.nullify_unknowns(),
            _ => {}
        }
    }

    /// A map's element or an object's attribute.
    pub fn get(&self, name: &str) -> Option<&Value> {
        match self.untyped() {
            Self::Map(members) => members.get(name),
            _ => None,
        }
    }

    /// The text, if this is a string.
    pub fn as_str(&self) -> Option<&str> {
        match self.untyped() {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// Describes the kind of value for an error message, such as "a string" or "null".
    pub fn noun(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Unknown => "an unknown value",
            Self::Bool(_) => "a bool",
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
            Self::Dynamic(_) => "a value with its type",
        }
    }

    fn untyped(&self) -> &Value {
        match self {
            Self::Dynamic(typed) => typed.1.untyped(),
            _ => self,
        }
    }

    /// Returns an object's attributes or a map's elements with their types, sorted by name.
    pub(crate) fn members<'a>(
        members: &'a BTreeMap<String, Value>,
        ty: &'a Type,
    ) -> Result<Vec<(&'a str, &'a Value, &'a Type)>, crate::Error> {
        match ty {
            Type::Map(element) => {
                Ok(members.iter().map(|(key, value)| (&**key, value, &**element)).collect())
            }
            Type::Object(attributes) => {
                let mut given = members.iter().peekable();
                let all = attributes.iter().map(|(name, ty)| {
                    let member = given.next_if(|(next, _)| *next == name);
                    (&**name, member.map_or(&Value::Null, |(_, value)| value), ty)
                });
                let all = all.collect();
                // Both maps are sorted, so `given` stops at the first name that the type lacks.
                given.next().map_or(Ok(all), |(name, _)| Err(crate::Error::no_such_attribute(name)))
            }
            _ => Err(ty.mismatch("a map")),
        }
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<i64> for Value {
    fn from(integer: i64) -> Self {
        Self::Number(integer.into())
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}
