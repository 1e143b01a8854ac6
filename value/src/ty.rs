use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Error, Step};

/// A cty type. It serializes as the engine writes it, such as `["list", "string"]`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Type {
    /// Any type: each value carries its own.
    #[default]
    Dynamic,
    /// `bool`
    Bool,
    /// `number`
    Number,
    /// `string`
    String,
    /// `list(T)`
    List(Box<Type>),
    /// `set(T)`
    Set(Box<Type>),
    /// `map(T)`
    Map(Box<Type>),
    /// `tuple([A, B])`
    Tuple(Vec<Type>),
    /// `object({ a = A })`
    Object(BTreeMap<String, Type>),
}

impl Type {
    /// `list(element)`
    pub fn list(element: Type) -> Self {
        Self::List(Box::new(element))
    }

    /// `set(element)`
    pub fn set(element: Type) -> Self {
        Self::Set(Box::new(element))
    }

    /// `map(element)`
    pub fn map(element: Type) -> Self {
        Self::Map(Box::new(element))
    }

    /// An object with these attributes.
    pub fn object<K: Into<String>>(attributes: impl IntoIterator<Item = (K, Type)>) -> Self {
        Self::Object(attributes.into_iter().map(|(name, ty)| (name.into(), ty)).collect())
    }

    /// Whether any part is [`Type::Dynamic`].
    pub fn has_dynamic(&self) -> bool {
        match self {
            Self::Dynamic => true,
            Self::Bool | Self::Number | Self::String => false,
            Self::List(element) | Self::Set(element) | Self::Map(element) => element.has_dynamic(),
            Self::Tuple(elements) => elements.iter().any(Self::has_dynamic),
            Self::Object(attributes) => attributes.values().any(Self::has_dynamic),
        }
    }

    /// Returns the error for finding something else where a value of this type should be.
    pub(crate) fn mismatch(&self, found: &str) -> Error {
        Error::new(format_args!("expected {}, found {found}", self.noun()))
    }

    pub(crate) fn noun(&self) -> &'static str {
        match self {
            Self::Dynamic => "a value with its type",
            Self::Bool => "a bool",
            Self::Number => "a number",
            Self::String => "a string",
            Self::List(_) => "a list",
            Self::Set(_) => "a set",
            Self::Map(_) => "a map",
            Self::Tuple(_) => "a tuple",
            Self::Object(_) => "an object",
        }
    }

    /// Returns the type of each of `length` elements. Fails unless this is a list, a set or a tuple
    /// of that length.
    pub(crate) fn elements(&self, length: usize) -> Result<impl Iterator<Item = &Type>, Error> {
        let types = match self {
            Self::List(element) | Self::Set(element) => std::slice::from_ref(&**element),
            Self::Tuple(elements) if elements.len() == length => elements,
            Self::Tuple(elements) => return Err(Error::tuple_length(elements.len(), length)),
            _ => return Err(self.mismatch("a list")),
        };
        Ok(types.iter().cycle().take(length))
    }

    /// The type of a map's element or an object's attribute.
    pub(crate) fn member(&self, name: &str) -> Result<&Type, Error> {
        match self {
            Self::Map(element) => Ok(element),
            Self::Object(attributes) => {
                attributes.get(name).ok_or_else(|| Error::no_such_attribute(name))
            }
            _ => Err(self.mismatch("a map")),
        }
    }

    pub(crate) fn step_to(&self, name: &str) -> Step {
        match self {
            Self::Object(_) => Step::Attribute(name.into()),
            _ => Step::Key(name.into()),
        }
    }
}

/// Prints the engine's JSON form.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl Serialize for Type {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Dynamic => "dynamic".serialize(serializer),
            Self::Bool => "bool".serialize(serializer),
            Self::Number => "number".serialize(serializer),
            Self::String => "string".serialize(serializer),
            Self::List(element) => ("list", element).serialize(serializer),
            Self::Set(element) => ("set", element).serialize(serializer),
            Self::Map(element) => ("map", element).serialize(serializer),
            Self::Tuple(elements) => ("tuple", elements).serialize(serializer),
            Self::Object(attributes) => ("object", attributes).serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Type {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TypeVisitor)
    }
}

struct TypeVisitor;

impl<'de> Visitor<'de> for TypeVisitor {
    type Value = Type;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a type, such as "string" or ["list", "number"]"#)
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Type, E> {
        match name {
            "dynamic" => Ok(Type::Dynamic),
            "bool" => Ok(Type::Bool),
            "number" => Ok(Type::Number),
            "string" => Ok(Type::String),
            _ => Err(E::invalid_value(de::Unexpected::Str(name), &self)),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut parts: A) -> Result<Type, A::Error> {
        fn next<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(parts: &mut A) -> Result<T, A::Error> {
            parts.next_element()?.ok_or_else(|| de::Error::custom("a type is cut short"))
        }
        let kind: String = next(&mut parts)?;
        match kind.as_str() {
            "list" => next(&mut parts).map(Type::List),
            "set" => next(&mut parts).map(Type::Set),
            "map" => next(&mut parts).map(Type::Map),
            "tuple" => next(&mut parts).map(Type::Tuple),
            "object" => {
                let attributes = next(&mut parts)?;
                // The names of optional attributes may follow. They matter only to conversion,
                // which the engine does.
                parts.next_element::<IgnoredAny>()?;
                Ok(Type::Object(attributes))
            }
            _ => Err(de::Error::invalid_value(de::Unexpected::Str(&kind), &self)),
        }
    }
}
