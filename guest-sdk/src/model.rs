//! The description of a struct that the `Model` derive generates.

use std::collections::BTreeMap;

use tfbox_value::schema::Nesting;
use tfbox_value::{Error, Step, Type, Value};

use crate::attribute::{Attribute, expected};

/// A struct that is a block or an object. [Derive](macro@crate::Model) it.
pub trait Model: Attribute {
    #[doc(hidden)]
    const DESCRIPTION: &'static str;

    #[doc(hidden)]
    fn fields() -> Vec<Field>;
}

/// An empty block, for a provider that needs no configuration.
impl Model for () {
    const DESCRIPTION: &'static str = "";

    fn fields() -> Vec<Field> {
        Vec::new()
    }
}

impl Attribute for () {
    fn ty() -> Type {
        object_type(&[])
    }

    fn from_value(_: Value) -> Result<Self, Error> {
        Ok(())
    }

    fn to_value(&self) -> Value {
        object(Vec::new())
    }
}

/// One field of a model. Each method is the `#[tf]` option of the same name.
#[derive(Clone)]
pub struct Field {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    pub(crate) ty: Type,
    pub(crate) nested: Option<Box<Nested>>,
    /// Checks that a known value converts to the field's Rust type.
    pub(crate) check: fn(Value) -> Result<(), Error>,
    pub(crate) nullable: bool,
    pub(crate) optional: bool,
    pub(crate) computed: bool,
    pub(crate) sensitive: bool,
    pub(crate) write_only: bool,
    pub(crate) replace: bool,
    pub(crate) keep: bool,
    pub(crate) block: bool,
    pub(crate) deprecated: Option<&'static str>,
    pub(crate) default: Option<Box<Value>>,
}

macro_rules! flags {
    ($($flag:ident),*) => {$(
        #[inline(never)]
        pub fn $flag(self) -> Self {
            Self { $flag: true, ..self }
        }
    )*};
}

#[doc(hidden)]
impl Field {
    // Inlining would duplicate this code for every field of every model.
    #[inline(never)]
    pub fn new<T: Attribute>(name: &'static str, description: &'static str) -> Self {
        Self {
            name,
            description,
            ty: T::ty(),
            nested: T::nested().map(Box::new),
            check: |value| T::from_value(value).map(drop),
            nullable: T::NULLABLE,
            optional: false,
            computed: false,
            sensitive: false,
            write_only: false,
            replace: false,
            keep: false,
            block: false,
            deprecated: None,
            default: None,
        }
    }

    flags!(optional, computed, write_only, replace, keep, block);

    pub fn sensitive(self, sensitive: bool) -> Self {
        Self { sensitive, ..self }
    }

    pub fn deprecated(self, advice: &'static str) -> Self {
        Self { deprecated: Some(advice), ..self }
    }

    pub fn default(self, value: Value) -> Self {
        Self { default: Some(Box::new(value)), optional: true, computed: true, ..self }
    }

    /// Whether this field, or one nested in it, passes `test`.
    pub(crate) fn any(&self, test: fn(&Field) -> bool) -> bool {
        test(self) || self.nested.iter().flat_map(|nested| &nested.fields).any(|f| f.any(test))
    }
}

/// The model nested in a field, alone or in a collection.
#[derive(Clone)]
pub struct Nested {
    pub(crate) nesting: Nesting,
    pub(crate) fields: Vec<Field>,
}

impl Nested {
    #[doc(hidden)]
    pub fn single<M: Model>() -> Self {
        Self { nesting: Nesting::Single, fields: M::fields() }
    }

    /// Wraps the model in a collection. A schema allows one level of that, so anything deeper
    /// becomes a plain type.
    pub(crate) fn collected(self, nesting: Nesting) -> Option<Self> {
        (self.nesting == Nesting::Single).then_some(Self { nesting, ..self })
    }
}

/// An object's attributes, which are taken one by one to fill a model's fields.
pub struct Members(BTreeMap<String, Value>);

#[doc(hidden)]
impl Members {
    pub fn of(value: Value) -> Result<Self, Error> {
        match value {
            Value::Map(members) => Ok(Self(members)),
            other => Err(expected("an object", &other)),
        }
    }

    pub fn take<T: Attribute>(&mut self, name: &str) -> Result<T, Error> {
        let value = self.0.remove(name).unwrap_or_default();
        T::from_value(value).map_err(|error| error.within(Step::Attribute(name.into())))
    }

    pub fn take_or<T: Attribute>(&mut self, name: &str, absent: fn() -> T) -> Result<T, Error> {
        Ok(self.take::<Option<T>>(name)?.unwrap_or_else(absent))
    }
}

#[doc(hidden)]
pub fn object(members: Vec<(&str, Value)>) -> Value {
    let mut object = BTreeMap::new();
    object.extend(members.into_iter().map(|(name, value)| (name.to_owned(), value)));
    Value::Map(object)
}

#[doc(hidden)]
pub fn object_type(fields: &[Field]) -> Type {
    let mut attributes = BTreeMap::new();
    attributes.extend(fields.iter().map(|field| (field.name.to_owned(), field.ty.clone())));
    Type::Object(attributes)
}
