//! A provider with one of everything, driven through the contract's exports.

mod apply;
mod conversions;
mod harness;
mod plan;
mod schema;
mod state;

use std::collections::BTreeMap;

use serde_json::json;
use tfbox_value::{Path, Step, Value, msgpack};

use crate::bindings::exports::tfbox::provider::provider::Guest;
use crate::bindings::types as wire;
use crate::*;

type Cloud = component::Component<Region>;

const UNKNOWN: &str = "<unknown>";

#[derive(Model)]
struct Region {
    name: Option<String>,
}

impl Provider for Region {
    type Config = Self;
    const NAME: &str = "cloud";
    const VERSION: &str = "1.2.3";

    fn register(registry: &mut Registry<Self>) {
        registry.resource::<Server>();
    }

    fn configure(config: Self) -> Result<Self> {
        Ok(config)
    }
}

/// A machine
/// for rent.
///
/// It costs money.
#[derive(Model)]
struct Server {
    #[tf(computed, keep)]
    id: String,
    #[tf(computed)]
    status: String,
    /// What it is called.
    name: String,
    #[tf(optional, computed, replace)]
    zone: Option<String>,
    #[tf(default = 22)]
    port: u16,
    #[tf(write_only, sensitive)]
    password: Option<String>,
    #[tf(deprecated = "Use `name`.", rename = "alias")]
    nickname: Option<String>,
    #[tf(block)]
    disk: Vec<Disk>,
    #[tf(block)]
    volume: Set<Disk>,
    mounts: Option<BTreeMap<String, Disk>>,
}

#[derive(Model)]
struct Disk {
    #[tf(computed)]
    serial: Option<String>,
    #[tf(replace)]
    r#type: String,
    size: Option<Number>,
}

impl Server {
    /// Fails before or after the checkpoint, if the server's name asks for that.
    fn write(mut self) -> Result<Self> {
        let fails = |when| if self.name == when { Err(Diagnostic::error(when)) } else { Ok(()) };
        let (early, late) = (fails("fails early"), fails("fails late"));
        early?;
        checkpoint(&self)?;
        late?;
        self.status = format!("up with {:?}", self.password);
        Ok(self)
    }
}

impl Resource for Server {
    type Provider = Region;
    const NAME: &str = "cloud_server";
    const VERSION: i64 = 2;

    fn create(self, _: &Region) -> Result<Self> {
        Self { id: "new".into(), ..self }.write()
    }

    fn read(self, _: &Region) -> Result<Option<Self>> {
        Ok((self.name != "gone").then(|| Self { status: "read".into(), ..self }))
    }

    fn update(self, _: Self, _: &Region) -> Result<Self> {
        self.write()
    }

    fn delete(self, _: &Region) -> Result<()> {
        match &*self.name {
            "fails early" => return Err(Diagnostic::error("in use")),
            "fails late" => Diagnostic::error("in use").report(),
            _ => {}
        }
        Ok(())
    }

    fn validate(config: &Partial) -> Result<()> {
        match config.get::<String>("name")? {
            Some(name) if name.is_empty() => Err(Diagnostic::error("Empty name").at("name")),
            _ => Ok(()),
        }
    }

    fn plan(plan: &mut Plan, prior: Option<&Self>, _: Option<&Region>) -> Result<()> {
        let name = plan.get::<String>("name")?;
        if name.zip(prior).is_some_and(|(name, prior)| name.eq_ignore_ascii_case(&prior.name)) {
            plan.keep("name")?;
        }
        Ok(())
    }

    fn upgrade(stored: &mut Stored) -> Result<()> {
        if stored.version() == 1 {
            let label: String = stored.take("label")?;
            stored.set("name", &label)?;
        }
        Ok(())
    }
}

fn value(json: serde_json::Value) -> Value {
    use serde_json::Value as Json;
    match json {
        Json::Null => Value::Null,
        Json::String(text) if text == UNKNOWN => Value::Unknown,
        Json::String(text) => text.into(),
        Json::Bool(flag) => flag.into(),
        Json::Number(number) => Value::Number(number.to_string().parse().unwrap()),
        Json::Array(elements) => Value::List(elements.into_iter().map(value).collect()),
        Json::Object(members) => Value::map(members.into_iter().map(|(k, v)| (k, value(v)))),
    }
}

/// Encodes a server as MessagePack. Its blocks are empty unless `json` sets them.
fn server(mut json: serde_json::Value) -> Vec<u8> {
    if let Some(members) = json.as_object_mut() {
        for block in ["disk", "volume"] {
            members.entry(block).or_insert(json!([]));
        }
    }
    msgpack::encode(&value(json), &Server::ty()).unwrap()
}

#[track_caller]
fn assert_server(actual: &[u8], expected: serde_json::Value) {
    let decode = |bytes| msgpack::decode(bytes, &Server::ty()).unwrap();
    assert_eq!(decode(actual), decode(&server(expected)));
}

fn object(json: serde_json::Value) -> wire::Object {
    wire::Object { state: server(json), private: Vec::new(), identity: None }
}

fn configure(name: &str) {
    let config = msgpack::encode(&value(json!({ "name": name })), &Region::ty()).unwrap();
    let features = wire::EngineFeatures::empty();
    let request = wire::ConfigureRequest { engine_version: "1.11.0".into(), config, features };
    assert!(Cloud::configure(request).is_empty());
}

fn path_text(path: &wire::Path) -> String {
    let step = |step: &wire::PathStep| match step.clone() {
        wire::PathStep::Attribute(name) => Step::Attribute(name),
        wire::PathStep::Key(key) => Step::Key(key),
        wire::PathStep::Index(index) => Step::Index(index as usize),
    };
    Path(path.iter().map(step).collect()).to_string()
}
