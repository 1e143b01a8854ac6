//! An SDK guest that stores whatever it is given, of every type and every kind of nesting.

use std::collections::BTreeMap;

use tfbox_sdk::value::{Error, Type, Value};
use tfbox_sdk::{
    Attribute, DataSource, Dynamic, Model, Number, Provider, Registry, Resource, Result, Set,
    Stored,
};

#[derive(Model)]
struct Echo {
    /// Becomes the id of each new value.
    #[tf(default = "echo".to_owned())]
    label: String,
}

tfbox_sdk::export!(Echo);

impl Provider for Echo {
    type Config = Self;
    const NAME: &'static str = "echo";
    const VERSION: &'static str = "1.0.0";

    fn register(registry: &mut Registry<Self>) {
        registry.resource::<Everything>().data_source::<Text>();
    }

    fn configure(config: Self) -> Result<Self> {
        Ok(config)
    }
}

/// One of each type.
#[derive(Default, Model)]
struct Everything {
    #[tf(computed, keep)]
    id: String,
    /// What `text` was when the provider last wrote.
    #[tf(computed)]
    copy: Option<String>,
    text: Option<String>,
    flag: Option<bool>,
    numbers: Option<Vec<Number>>,
    list: Option<Vec<Option<String>>>,
    set: Option<Set<String>>,
    map: Option<BTreeMap<String, Vec<bool>>>,
    tuple: Option<Pair>,
    anything: Option<Dynamic>,
    #[tf(sensitive)]
    secret: Option<String>,
    #[tf(replace)]
    generation: Option<u8>,
    one: Option<Part>,
    part_list: Option<Vec<Part>>,
    part_set: Option<Set<Part>>,
    part_map: Option<BTreeMap<String, Part>>,
    #[tf(block)]
    single_block: Option<Part>,
    #[tf(block)]
    list_block: Vec<Part>,
    #[tf(block)]
    set_block: Set<Part>,
    #[tf(block)]
    map_block: BTreeMap<String, Part>,
}

#[derive(Model)]
struct Part {
    name: String,
    size: Option<u8>,
}

/// `tuple([string, bool])`
struct Pair(Value);

impl Attribute for Pair {
    fn ty() -> Type {
        Type::Tuple(vec![Type::String, Type::Bool])
    }

    fn from_value(value: Value) -> Result<Self, Error> {
        Ok(Self(value))
    }

    fn to_value(&self) -> Value {
        self.0.clone()
    }
}

impl Resource for Everything {
    type Provider = Echo;
    const NAME: &'static str = "echo_value";
    const VERSION: i64 = 1;

    fn create(self, echo: &Echo) -> Result<Self> {
        Ok(Self { id: echo.label.clone(), copy: self.text.clone(), ..self })
    }

    fn read(self, _: &Echo) -> Result<Option<Self>> {
        Ok(Some(self))
    }

    fn update(self, _: Self, _: &Echo) -> Result<Self> {
        Ok(Self { copy: self.text.clone(), ..self })
    }

    fn delete(self, _: &Echo) -> Result<()> {
        Ok(())
    }

    fn import(id: &str, _: &Echo) -> Result<Self> {
        Ok(Self { id: id.into(), text: Some(format!("imported {id}")), ..Self::default() })
    }

    /// Version 0 had a list of `words` in place of `text`.
    fn upgrade(stored: &mut Stored) -> Result<()> {
        if stored.version() == 0 {
            let words: Vec<String> = stored.take("words")?;
            stored.set("text", &words.join(" "))?;
        }
        Ok(())
    }
}

#[derive(Model)]
struct Text {
    text: String,
    #[tf(computed)]
    copy: String,
}

impl DataSource for Text {
    type Provider = Echo;
    const NAME: &'static str = "echo_text";

    fn read(self, _: &Echo) -> Result<Self> {
        Ok(Self { copy: self.text.clone(), ..self })
    }
}
