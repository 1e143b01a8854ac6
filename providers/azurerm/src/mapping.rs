//! Maps attributes to and from an object's JSON, so a resource lists them once for both directions.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tfbox_sdk::Set;

use crate::client::remove;
use crate::id::same;

pub type Tags = Option<BTreeMap<String, String>>;

/// The direction of a mapping. Paths are `/`-separated keys, relative to the object's `properties`.
pub enum Mapping<'a> {
    /// Sets attributes from the object. An attribute with an equivalent value keeps its spelling.
    Read(&'a Value),
    /// Sets the object's fields from the attributes, and leaves its other fields alone.
    Write(&'a mut Value),
}

impl Mapping<'_> {
    pub fn location_and_tags(&mut self, location: &mut String, tags: &mut Tags) {
        match self {
            Self::Read(object) => {
                let found = normal_location(&String::from_json(&object["location"]));
                if found != normal_location(location) {
                    *location = found;
                }
                read(&object["tags"], tags);
            }
            Self::Write(object) => {
                object["location"] = normal_location(location).into();
                object["tags"] = tags.clone().unwrap_or_default().to_json();
            }
        }
    }

    pub fn field(&mut self, path: &str, attribute: &mut impl Json) {
        match self {
            Self::Read(_) => read(self.at(path), attribute),
            Self::Write(object) => {
                let mut keys = path.split('/');
                let last = keys.next_back().unwrap_or(path);
                let holder = keys.fold(&mut object["properties"], |it, key| &mut it[key]);
                if holder.is_null() {
                    *holder = json!({});
                }
                match attribute.to_json() {
                    Value::Null => drop(remove(holder, last)),
                    Value::String(text) if text.is_empty() => drop(remove(holder, last)),
                    value => holder[last] = value,
                }
            }
        }
    }

    /// Maps a read-only field, which only Azure sets.
    pub fn computed(&mut self, path: &str, attribute: &mut impl Json) {
        if self.is_reading() {
            self.field(path, attribute);
        }
    }

    /// Maps one of `choices`, which Azure may return in another case. The first is the default.
    pub fn choice(&mut self, path: &str, attribute: &mut String, choices: &[&str]) {
        self.field(path, attribute);
        if let Some(choice) = choices.iter().find(|it| attribute.is_empty() || same(it, attribute))
        {
            *attribute = (*choice).into();
        }
    }

    /// Maps a flag that is true unless the field equals `off`. An update skips a flag that already
    /// matches, since Azure may refuse to set a flag that the object was created without.
    pub fn flag(&mut self, path: &str, attribute: &mut bool, on: Value, off: Value) {
        if self.is_updating() && (*self.at(path) != off) == *attribute {
            return;
        }
        let mut value = if *attribute { on } else { off.clone() };
        self.field(path, &mut value);
        *attribute = value != off;
    }

    /// Maps a list of objects identified by `key`. Items that remain keep their other fields.
    pub fn keyed(&mut self, path: &str, key: &str, attribute: &mut Option<Set<String>>) {
        let mut items = Vec::<Value>::from_json(self.at(path));
        let key_of = |item: &Value| String::from_json(&item[key]);
        let names = attribute.clone().unwrap_or_default();
        if self.is_reading() {
            let spelling =
                |found: String| names.iter().find(|it| same(it, &found)).cloned().unwrap_or(found);
            read(&items.iter().map(key_of).map(spelling).collect(), attribute);
        } else {
            let item = |name: &String| {
                let existing = items.iter().find(|item| same(&key_of(item), name));
                existing.cloned().unwrap_or_else(|| json!({ key: name }))
            };
            items = names.iter().map(item).collect();
            self.field(path, &mut (!items.is_empty()).then_some(items));
        }
    }

    pub fn is_reading(&self) -> bool {
        matches!(self, Self::Read(_))
    }

    /// Whether this mapping writes to an existing object.
    fn is_updating(&self) -> bool {
        matches!(self, Self::Write(object) if object["id"].is_string())
    }

    pub fn at(&self, path: &str) -> &Value {
        let object: &Value = match self {
            Self::Read(object) => object,
            Self::Write(object) => object,
        };
        path.split('/').fold(&object["properties"], |it, key| &it[key])
    }
}

/// Normalizes a location, such as `West Europe` to `westeurope`.
pub fn normal_location(location: &str) -> String {
    location.replace(' ', "").to_lowercase()
}

/// Reads a value. Azure treats null and empty alike, so the attribute keeps whichever it has.
fn read<T: Json>(found: &Value, attribute: &mut T) {
    if !is_blank(found) || !is_blank(&attribute.to_json()) {
        *attribute = T::from_json(found);
    }
}

fn is_blank(value: &Value) -> bool {
    [Value::Null, json!(""), json!([]), json!({})].contains(value)
}

/// Converts an attribute to and from JSON. A missing field is read as empty.
pub trait Json {
    fn from_json(value: &Value) -> Self;
    fn to_json(&self) -> Value;
}

impl Json for Value {
    fn from_json(value: &Value) -> Self {
        value.clone()
    }

    fn to_json(&self) -> Value {
        self.clone()
    }
}

macro_rules! with_serde {
    ($($ty:ty),*) => {$(
        impl Json for $ty {
            fn from_json(value: &Value) -> Self {
                serde_json::from_value(value.clone()).unwrap_or_default()
            }

            fn to_json(&self) -> Value {
                json!(self)
            }
        }
    )*};
}

with_serde!(String, u32, BTreeMap<String, String>);

impl<T: Json> Json for Vec<T> {
    fn from_json(value: &Value) -> Self {
        value.as_array().into_iter().flatten().map(T::from_json).collect()
    }

    fn to_json(&self) -> Value {
        self.iter().map(T::to_json).collect()
    }
}

impl Json for Set<String> {
    fn from_json(value: &Value) -> Self {
        Self(Vec::from_json(value))
    }

    fn to_json(&self) -> Value {
        self.0.to_json()
    }
}

impl<T: Json> Json for Option<T> {
    fn from_json(value: &Value) -> Self {
        (!is_blank(value)).then(|| T::from_json(value))
    }

    fn to_json(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::to_json)
    }
}
