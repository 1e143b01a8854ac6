//! A test guest run through the library, where errors are typed and no engine has to start.

use std::path::Path;

use tfbox_runtime::contract::{
    ApplyRequest, ApplyResponse, ConfigureRequest, EngineFeatures, Object, ReadRequest,
    ReadResponse,
};
use tfbox_runtime::policy::Policy;
use tfbox_runtime::value::{Type, Value, msgpack};
use tfbox_runtime::{ApplyError, Error, Provider, Run, Runtime, Session};

use crate::Api;

const TYPE: &str = "test_thing";

/// A configured guest, in a run of its own.
pub struct Embedded(Session);

impl Embedded {
    /// Returns a runtime that shares its compile cache with the tests of the `tfbox` binary.
    pub fn runtime(tfbox: &str) -> Runtime {
        Runtime::with_cache(Path::new(tfbox).with_file_name("test-cache").join("compiled")).unwrap()
    }

    /// Loads `guest`, grants it access to `api`, and makes it misbehave `during` an operation.
    pub async fn start(
        runtime: &Runtime,
        guest: &str,
        api: &Api,
        during: &str,
        mut policy: Policy,
    ) -> Result<Self, Error> {
        policy.allow_hosts.push(api.url().parse().unwrap());
        let component = std::fs::read(guest).unwrap();
        let provider = Provider::load(runtime, &Run::new(), "test", component, policy).await?;
        Self::configure(&provider, api, during).await
    }

    /// Another configuration of the same provider, in the same run.
    pub async fn alias(&self, api: &Api, during: &str) -> Result<Self, Error> {
        Self::configure(self.0.provider(), api, during).await
    }

    async fn configure(provider: &Provider, api: &Api, during: &str) -> Result<Self, Error> {
        let config = Value::map([("during", during.into()), ("report_to", Value::from(api.url()))]);
        let ty = provider.schema().provider.block.implied_type();
        let request = ConfigureRequest {
            engine_version: String::new(),
            config: msgpack::encode(&config, &ty).unwrap(),
            features: EngineFeatures::empty(),
        };
        let session = provider.session();
        assert!(session.configure(request).await?.is_empty());
        Ok(Self(session))
    }

    /// The run that the guest belongs to.
    pub fn run(&self) -> &Run {
        self.0.provider().run()
    }

    /// Creates a thing with `value`.
    pub async fn create(&self, value: &str) -> Result<ApplyResponse, Box<ApplyError>> {
        self.apply(msgpack::NULL.into(), self.thing(Value::Unknown, value)).await
    }

    /// Reads the thing with the id 1.
    pub async fn read(&self) -> Result<ReadResponse, Error> {
        let request = ReadRequest {
            type_name: TYPE.into(),
            current: Object::new(self.thing("1".into(), "old")),
            provider_meta: None,
            features: EngineFeatures::empty(),
        };
        self.0.read(request).await
    }

    /// Deletes the thing with the id 1.
    pub async fn delete(&self) -> Result<ApplyResponse, Box<ApplyError>> {
        self.apply(self.thing("1".into(), "old"), msgpack::NULL.into()).await
    }

    /// A thing's id, or `None` if there is no thing.
    pub fn id(&self, thing: &Object) -> Option<String> {
        msgpack::decode(&thing.state, &self.ty()).unwrap().get("id")?.as_str().map(Into::into)
    }

    async fn apply(&self, prior: Vec<u8>, new: Vec<u8>) -> Result<ApplyResponse, Box<ApplyError>> {
        let request = ApplyRequest {
            type_name: TYPE.into(),
            prior,
            config: new.clone(),
            planned: Object::new(new),
            provider_meta: None,
            resume: None,
        };
        self.0.apply(request).await
    }

    fn thing(&self, id: Value, value: &str) -> Vec<u8> {
        msgpack::encode(&Value::map([("id", id), ("value", value.into())]), &self.ty()).unwrap()
    }

    fn ty(&self) -> Type {
        self.0.provider().schema().resource_schemas[TYPE].block.implied_type()
    }
}
