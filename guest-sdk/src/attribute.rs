//! Conversions between Rust's types and Terraform's.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use tfbox_value::schema::Nesting;
use tfbox_value::{Error, Number, Step, Type, Value};

use crate::model::Nested;

/// A Rust type that an attribute can have.
///
/// Implement it to give an attribute a type of your own, such as an enum that is written as a
/// string. An error from `from_value` is then a validation error at that attribute.
pub trait Attribute: Sized {
    /// Returns the attribute's type in the schema.
    fn ty() -> Type;

    /// Converts from a Terraform value of type `ty()` that contains no unknowns.
    fn from_value(value: Value) -> Result<Self, Error>;

    /// Converts to a Terraform value of type `ty()`.
    fn to_value(&self) -> Value;

    #[doc(hidden)]
    const NULLABLE: bool = false;

    #[doc(hidden)]
    fn nested() -> Option<Nested> {
        None
    }
}

/// A Terraform set. The order of its elements is not significant.
#[derive(Clone, Debug)]
pub struct Set<T>(pub Vec<T>);

/// A value of whatever type the configuration gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dynamic {
    /// The value's actual type.
    pub ty: Type,
    /// The value, of type `ty`.
    pub value: Value,
}

pub(crate) fn expected(what: &str, found: &Value) -> Error {
    Error::new(format!("expected {what}, found {}", found.noun()))
}

macro_rules! primitives {
    ($($rust:ty: $variant:ident, $noun:literal;)*) => {$(
        impl Attribute for $rust {
            fn ty() -> Type {
                Type::$variant
            }

            fn from_value(value: Value) -> Result<Self, Error> {
                match value {
                    Value::$variant(inner) => Ok(inner),
                    other => Err(expected($noun, &other)),
                }
            }

            fn to_value(&self) -> Value {
                Value::$variant(self.to_owned())
            }
        }
    )*};
}

primitives! {
    bool: Bool, "a bool";
    Number: Number, "a number";
    String: String, "a string";
}

macro_rules! integers {
    ($($rust:ty: $widest:ty, $convert:ident;)*) => {$(
        impl Attribute for $rust {
            fn ty() -> Type {
                Type::Number
            }

            fn from_value(value: Value) -> Result<Self, Error> {
                let whole = Number::from_value(value)?.$convert();
                whole.and_then(|whole| Self::try_from(whole).ok()).ok_or_else(|| {
                    let (least, most) = (Self::MIN, Self::MAX);
                    Error::new(format!("expected a whole number from {least} to {most}"))
                })
            }

            fn to_value(&self) -> Value {
                Value::Number(<$widest>::from(*self).into())
            }
        }
    )*};
}

integers! {
    i32: i64, as_i64;
    i64: i64, as_i64;
    u8: u64, as_u64;
    u16: u64, as_u64;
    u32: u64, as_u64;
    u64: u64, as_u64;
}

/// NaN, which Terraform doesn't have, becomes null.
impl Attribute for f64 {
    fn ty() -> Type {
        Type::Number
    }

    fn from_value(value: Value) -> Result<Self, Error> {
        Ok(Number::from_value(value)?.as_f64())
    }

    fn to_value(&self) -> Value {
        Number::from_f64(*self).map_or(Value::Null, Value::Number)
    }
}

impl Attribute for Dynamic {
    fn ty() -> Type {
        Type::Dynamic
    }

    fn from_value(value: Value) -> Result<Self, Error> {
        match value {
            Value::Dynamic(typed) => Ok(Self { ty: typed.0, value: typed.1 }),
            other => Err(expected("a value", &other)),
        }
    }

    fn to_value(&self) -> Value {
        Value::dynamic(self.ty.clone(), self.value.clone())
    }
}

impl<T: Attribute> Attribute for Option<T> {
    const NULLABLE: bool = true;

    fn ty() -> Type {
        T::ty()
    }

    fn from_value(value: Value) -> Result<Self, Error> {
        match value {
            Value::Null => Ok(None),
            value => T::from_value(value).map(Some),
        }
    }

    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::to_value)
    }

    fn nested() -> Option<Nested> {
        T::nested()
    }
}

impl<T: Attribute> Attribute for Vec<T> {
    fn ty() -> Type {
        Type::list(T::ty())
    }

    fn from_value(value: Value) -> Result<Self, Error> {
        let Value::List(elements) = value else { return Err(expected("a list", &value)) };
        let convert =
            |(index, element)| T::from_value(element).map_err(|e| e.within(Step::Index(index)));
        elements.into_iter().enumerate().map(convert).collect()
    }

    fn to_value(&self) -> Value {
        Value::List(self.iter().map(T::to_value).collect())
    }

    fn nested() -> Option<Nested> {
        T::nested()?.collected(Nesting::List)
    }
}

impl<T: Attribute> Attribute for Set<T> {
    fn ty() -> Type {
        Type::set(T::ty())
    }

    fn from_value(value: Value) -> Result<Self, Error> {
        // An attribute path can't point into a set, so the error's path is dropped.
        Vec::from_value(value).map(Self).map_err(|error| Error::new(error.message()))
    }

    fn to_value(&self) -> Value {
        self.0.to_value()
    }

    fn nested() -> Option<Nested> {
        T::nested()?.collected(Nesting::Set)
    }
}

impl<T: Attribute> Attribute for BTreeMap<String, T> {
    fn ty() -> Type {
        Type::map(T::ty())
    }

    fn from_value(value: Value) -> Result<Self, Error> {
        let Value::Map(members) = value else { return Err(expected("a map", &value)) };
        let mut converted = Self::new();
        for (key, member) in members {
            let member = T::from_value(member).map_err(|e| e.within(Step::Key(key.clone())))?;
            converted.insert(key, member);
        }
        Ok(converted)
    }

    fn to_value(&self) -> Value {
        let mut members = BTreeMap::new();
        members.extend(self.iter().map(|(key, member)| (key.clone(), member.to_value())));
        Value::Map(members)
    }

    fn nested() -> Option<Nested> {
        T::nested()?.collected(Nesting::Map)
    }
}

impl<T> Default for Set<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: PartialEq> PartialEq for Set<T> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().all(|mine| other.contains(mine)) && other.iter().all(|its| self.contains(its))
    }
}

impl<T> FromIterator<T> for Set<T> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Self(elements.into_iter().collect())
    }
}

impl<T> Deref for Set<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for Set<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}
