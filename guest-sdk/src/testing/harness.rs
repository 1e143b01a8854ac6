use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use tfbox_value::{Value, difference, json, msgpack};

use super::world::{self, Seen, World};
use super::{Exchange, Json};
use crate::bindings::exports::tfbox::provider::provider::Guest;
use crate::bindings::types::{self as wire, EngineFeatures, Subject};
use crate::component::{Component, forget_configuration, object};
use crate::http::Request;
use crate::walk::empty_absent_blocks;
use crate::{DataSource, Model, Provider, Resource};

const FEATURES: EngineFeatures = EngineFeatures::WRITE_ONLY_ATTRIBUTES;

/// Simulates the engine, the host and the server for one provider. A thread can use only one
/// harness at a time.
///
/// An operation returns the provider's errors as a [`Failure`]. It panics if a request doesn't
/// match the next exchange in the script, if an exchange is left unused, or if the result differs
/// from the plan.
pub struct Harness<P> {
    warnings: Vec<String>,
    /// The raw pointer makes the harness `!Send`, because the simulated host is thread-local.
    provider: PhantomData<*const P>,
}

/// The result of an operation that failed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Failure {
    /// Each error's summary and detail.
    pub errors: Vec<String>,
    /// The state left by a failed create, update or delete. After a create, the object is tainted.
    pub state: Json,
}

/// The result of planning a change.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Planned {
    /// The object, with null for whatever is unknown.
    pub state: Json,
    /// The attributes that are not wholly known until apply.
    pub unknown: Vec<String>,
    /// Whether the planned object differs from the prior state.
    pub changes: bool,
    /// Whether the change requires replacing the object.
    pub replaces: bool,
}

impl<P: Provider> Harness<P> {
    /// Creates a harness with an unconfigured provider and an empty script.
    pub fn new() -> Self {
        world::with(|world| *world = World::default());
        forget_configuration();
        Self { warnings: Vec::new(), provider: PhantomData }
    }

    /// Adds to the script of the next operation.
    pub fn expect(&mut self, exchange: Exchange) -> &mut Self {
        world::with(|world| world.script.push_back(exchange));
        self
    }

    /// Grants an environment variable. The provider sees none of the test process's variables.
    pub fn env(&mut self, name: &str, value: &str) -> &mut Self {
        world::with(|world| world.env.insert(name.into(), value.into()));
        self
    }

    /// Makes [`was_interrupted`](crate::host::was_interrupted) true in the next operation.
    pub fn interrupted(&mut self) -> &mut Self {
        world::with(|world| world.was_interrupted = true);
        self
    }

    /// Validates the `provider` block, and configures the provider with it.
    #[track_caller]
    pub fn configure(&mut self, config: Json) -> Result<(), Failure> {
        self.operate(|harness| {
            let config = harness.validate::<P::Config>(Subject::Provider, &config)?;
            let engine_version = String::new();
            let request = wire::ConfigureRequest { engine_version, config, features: FEATURES };
            harness.take(Component::<P>::configure(request))
        })
    }

    /// Plans the change to `config` from `prior`, which is null for a create.
    #[track_caller]
    pub fn plan<R: Resource<Provider = P>>(
        &mut self,
        prior: &Json,
        config: Json,
    ) -> Result<Planned, Failure> {
        self.operate(|harness| {
            let (_, plan) = harness.make_plan::<R>(prior, &config)?;
            let planned = decode::<R>(&plan.planned.state);
            let names = R::fields().into_iter().map(|field| field.name);
            let unknown =
                names.filter(|name| planned.get(name).is_some_and(|it| !it.is_wholly_known()));
            Ok(Planned {
                state: to_json::<R>(&plan.planned.state),
                unknown: unknown.map(Into::into).collect(),
                changes: difference(&decode::<R>(&encode::<R>(prior)), &planned, &R::ty())
                    .is_some(),
                replaces: !plan.requires_replace.is_empty(),
            })
        })
    }

    /// Plans and applies a create, and returns the new state.
    #[track_caller]
    pub fn create<R: Resource<Provider = P>>(&mut self, config: Json) -> Result<Json, Failure> {
        self.operate(|harness| harness.change::<R>(&Json::Null, &config, None))
    }

    /// Like `create`, but resumes from `existing`, the object that an interrupted run left.
    #[track_caller]
    pub fn resume<R: Resource<Provider = P>>(
        &mut self,
        existing: &Json,
        config: Json,
    ) -> Result<Json, Failure> {
        self.operate(|harness| harness.change::<R>(&Json::Null, &config, Some(existing)))
    }

    /// Refreshes `state`. The result is null if the object is gone.
    #[track_caller]
    pub fn read<R: Resource<Provider = P>>(&mut self, state: &Json) -> Result<Json, Failure> {
        self.operate(|harness| harness.refresh::<R>(object(encode::<R>(state))))
    }

    /// Plans and applies an update. Panics if the plan is a replacement.
    #[track_caller]
    pub fn update<R: Resource<Provider = P>>(
        &mut self,
        prior: &Json,
        config: Json,
    ) -> Result<Json, Failure> {
        self.operate(|harness| harness.change::<R>(prior, &config, None))
    }

    /// Deletes the object.
    #[track_caller]
    pub fn delete<R: Resource<Provider = P>>(&mut self, state: &Json) -> Result<(), Failure> {
        let null = || msgpack::NULL.to_vec();
        self.operate(|harness| harness.apply::<R>(state, null(), object(null()), None).map(drop))
    }

    /// Imports an object, and reads it.
    #[track_caller]
    pub fn import<R: Resource<Provider = P>>(&mut self, id: &str) -> Result<Json, Failure> {
        self.operate(|harness| {
            let (type_name, id) = (R::NAME.into(), id.into());
            let request = wire::ImportRequest { type_name, id, identity: None, features: FEATURES };
            let mut response = Component::<P>::import_state(request);
            harness.take(response.diagnostics)?;
            harness.refresh::<R>(response.imported.remove(0).object)
        })
    }

    /// Upgrades state that was stored under schema `version`.
    #[track_caller]
    pub fn upgrade<R: Resource<Provider = P>>(
        &mut self,
        version: i64,
        stored: Json,
    ) -> Result<Json, Failure> {
        self.operate(|harness| {
            let stored = wire::StoredState::Json(stored.to_string());
            let request = wire::UpgradeRequest { type_name: R::NAME.into(), version, stored };
            let response = Component::<P>::upgrade_state(request);
            harness.take(response.diagnostics).map(|()| to_json::<R>(&response.upgraded))
        })
    }

    /// Reads a data source.
    #[track_caller]
    pub fn read_data<D: DataSource<Provider = P>>(
        &mut self,
        config: Json,
    ) -> Result<Json, Failure> {
        self.operate(|harness| {
            let response = Component::<P>::read_data(wire::ReadDataRequest {
                type_name: D::NAME.into(),
                config: harness.validate::<D>(Subject::Data(D::NAME.into()), &config)?,
                provider_meta: None,
                features: FEATURES,
            });
            harness.take(response.diagnostics).map(|()| to_json::<D>(&response.state))
        })
    }

    /// The latest operation's checkpoints, oldest first.
    pub fn checkpoints(&self) -> Vec<Json> {
        world::with(|world| world.seen.checkpoints.clone())
    }

    /// The latest operation's requests.
    pub fn requests(&self) -> Vec<Request> {
        world::with(|world| world.seen.requests.clone())
    }

    /// The latest operation's other host calls, such as `progress: booting`, `lock: net1`,
    /// `in use: vm1` and `Warn: slow`.
    pub fn events(&self) -> Vec<String> {
        world::with(|world| world.seen.events.clone())
    }

    /// The latest operation's warnings.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The total simulated time that the provider has slept. No real time passes.
    pub fn slept(&self) -> Duration {
        world::with(|world| world.elapsed)
    }

    #[track_caller]
    fn operate<T>(&mut self, operation: impl FnOnce(&mut Self) -> T) -> T {
        self.warnings.clear();
        world::with(|world| {
            (world.seen, world.operations) = (Seen::default(), world.operations + 1)
        });
        let result = operation(self);
        world::with(|world| world.was_interrupted = false);
        assert_script_is_used();
        result
    }

    fn validate<M: Model>(&mut self, subject: Subject, config: &Json) -> Result<Vec<u8>, Failure> {
        let config = encode::<M>(config);
        let request = wire::ValidateRequest { subject, config: config.clone(), features: FEATURES };
        self.take(Component::<P>::validate(request)).map(|()| config)
    }

    fn make_plan<R: Resource>(
        &mut self,
        prior: &Json,
        config: &Json,
    ) -> Result<(Vec<u8>, wire::PlanResponse), Failure> {
        let config = self.validate::<R>(Subject::Managed(R::NAME.into()), config)?;
        let mut plan = Component::<P>::plan(wire::PlanRequest {
            type_name: R::NAME.into(),
            prior: object(encode::<R>(prior)),
            // The SDK computes its own proposed state, and only checks whether this one is null.
            proposed: config.clone(),
            config: config.clone(),
            provider_meta: None,
            features: FEATURES,
        });
        self.take(std::mem::take(&mut plan.diagnostics)).map(|()| (config, plan))
    }

    fn change<R: Resource>(
        &mut self,
        prior: &Json,
        config: &Json,
        resume: Option<&Json>,
    ) -> Result<Json, Failure> {
        let (config, plan) = self.make_plan::<R>(prior, config)?;
        let planned = decode::<R>(&plan.planned.state);
        if !prior.is_null() {
            assert!(plan.requires_replace.is_empty(), "the plan is a replacement, not an update");
            if difference(&decode::<R>(&encode::<R>(prior)), &planned, &R::ty()).is_none() {
                return Ok(to_json::<R>(&plan.planned.state));
            }
        }
        let new = self.apply::<R>(prior, config, plan.planned, resume)?;
        if let Some(path) = difference(&planned, &decode::<R>(&new), &R::ty()) {
            panic!("the result departs from the plan at `{path}`, which the engine refuses");
        }
        Ok(to_json::<R>(&new))
    }

    fn apply<R: Resource>(
        &mut self,
        prior: &Json,
        config: Vec<u8>,
        planned: wire::Object,
        resume: Option<&Json>,
    ) -> Result<Vec<u8>, Failure> {
        let wire::ApplyResponse { new, diagnostics, .. } =
            Component::<P>::apply(wire::ApplyRequest {
                type_name: R::NAME.into(),
                prior: encode::<R>(prior),
                planned,
                config,
                provider_meta: None,
                resume: resume.map(|existing| object(encode::<R>(existing))),
            });
        self.take(diagnostics).map_err(|it| Failure { state: to_json::<R>(&new.state), ..it })?;
        Ok(new.state)
    }

    fn refresh<R: Resource>(&mut self, current: wire::Object) -> Result<Json, Failure> {
        let type_name = R::NAME.into();
        let request =
            wire::ReadRequest { type_name, current, provider_meta: None, features: FEATURES };
        let response = Component::<P>::read(request);
        self.take(response.diagnostics).map(|()| to_json::<R>(&response.new.state))
    }

    fn take(&mut self, diagnostics: Vec<wire::Diagnostic>) -> Result<(), Failure> {
        let mut errors = Vec::new();
        for wire::Diagnostic { severity, summary, detail, .. } in diagnostics {
            let text = if detail.is_empty() { summary } else { format!("{summary}: {detail}") };
            match severity {
                wire::Severity::Error => errors.push(text),
                wire::Severity::Warning => self.warnings.push(text),
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(Failure { errors, state: Json::Null }) }
    }
}

impl<P: Provider> Default for Harness<P> {
    fn default() -> Self {
        Self::new()
    }
}

impl<P> Drop for Harness<P> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_script_is_used();
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.errors.join("\n"))
    }
}

impl std::error::Error for Failure {}

#[track_caller]
fn assert_script_is_used() {
    let unused: Vec<_> =
        world::with(|world| world.script.drain(..).map(|it| it.to_string()).collect());
    assert!(unused.is_empty(), "the provider never sent {}", unused.join(", "));
}

fn encode<M: Model>(given: &Json) -> Vec<u8> {
    let encoded = json::decode(&given.to_string(), &M::ty()).and_then(|mut value| {
        empty_absent_blocks(&M::fields(), &mut value);
        msgpack::encode(&value, &M::ty())
    });
    encoded.unwrap_or_else(|error| panic!("{given} doesn't fit the schema: {error}"))
}

fn decode<M: Model>(bytes: &[u8]) -> Value {
    msgpack::decode(bytes, &M::ty()).expect("the SDK encodes by the schema")
}

fn to_json<M: Model>(bytes: &[u8]) -> Json {
    world::to_json(decode::<M>(bytes), &M::ty())
}
