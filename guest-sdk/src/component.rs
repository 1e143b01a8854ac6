//! Implements the contract's exports on top of a [`Provider`].

mod apply;
mod erased;
mod instance;
mod optional;
mod validate;

use std::marker::PhantomData;

use tfbox_value::schema::ProviderSchema;
use tfbox_value::{Value, msgpack};

pub(crate) use self::erased::{DataSourceType, ResourceType};
pub(crate) use self::instance::forget_configuration;
use crate::bindings::exports::tfbox::provider::provider::Guest;
use crate::bindings::types::{self as wire, Deferral, EngineFeatures};
use crate::diagnostic::wire_path;
use crate::operation::{self, run};
use crate::schema::schema;
use crate::shape::Shape;
use crate::stored::refusal;
use crate::walk::{adopt_computed, empty_absent_blocks};
use crate::{Diagnostic, Manifest, Model, Plan, Provider, Registry, Result, Stored};

/// Implements the component's exports for the provider `P`.
pub struct Component<P>(PhantomData<P>);

impl<P: Provider> Guest for Component<P> {
    fn manifest() -> String {
        operation::log_panics();
        let mut manifest = Manifest::default();
        (manifest.name, manifest.version) = (P::NAME.into(), P::VERSION.into());
        P::manifest(&mut manifest);
        serde_json::to_string(&manifest).expect("a manifest is plain data")
    }

    fn schema() -> Result<String, Vec<wire::Diagnostic>> {
        let (json, diagnostics) = run(|| {
            let registry = Registry::<P>::new();
            registry.check_names()?;
            let mut all = ProviderSchema::default();
            all.capabilities.resume_create = true;
            all.provider = schema(&P::Config::fields(), P::Config::DESCRIPTION, 0)?;
            for (name, ty) in registry.resources {
                let schema = schema(&(ty.fields)(), ty.description, ty.version)?;
                all.resource_schemas.insert(name.into(), schema);
            }
            for (name, ty) in registry.data_sources {
                let schema = schema(&(ty.fields)(), ty.description, 0)?;
                all.data_source_schemas.insert(name.into(), schema);
            }
            for (name, ty) in registry.ephemerals {
                let schema = schema(&(ty.fields)(), ty.description, 0)?;
                all.ephemeral_resource_schemas.insert(name.into(), schema);
            }
            for (name, function) in registry.functions {
                all.functions.insert(name.into(), (function.signature)());
            }
            Ok(serde_json::to_string(&all)?)
        });
        json.ok_or(diagnostics)
    }

    fn validate(request: wire::ValidateRequest) -> Vec<wire::Diagnostic> {
        run(|| validate::validate::<P>(&request)).1
    }

    fn configure(request: wire::ConfigureRequest) -> Vec<wire::Diagnostic> {
        run(|| instance::configure::<P>(&request.config)).1
    }

    fn upgrade_state(request: wire::UpgradeRequest) -> wire::UpgradeResponse {
        let (upgraded, diagnostics) = run(|| {
            let resource = ResourceType::<P>::named(&request.type_name)?;
            let wire::StoredState::Json(json) = &request.stored else {
                return Err(refusal("It is in the form that Terraform wrote before 0.12."));
            };
            if request.version > resource.version {
                return Err(refusal(format!(
                    "A newer provider wrote it, with schema version {}. This one has version {}.",
                    request.version, resource.version
                )));
            }
            let mut stored = Stored::parse(request.version, json)?;
            (resource.upgrade)(&mut stored)?;
            let shape = Shape::of(resource.fields);
            let mut state = stored.into_value(&shape.ty)?;
            empty_absent_blocks(&shape.fields, &mut state);
            shape.encode_state(state)
        });
        wire::UpgradeResponse { upgraded: upgraded.unwrap_or_else(null), diagnostics }
    }

    fn read(request: wire::ReadRequest) -> wire::ReadResponse {
        let mut deferred = None;
        let (state, diagnostics) = run(|| {
            let resource = ResourceType::<P>::named(&request.type_name)?;
            let Some(provider) = instance::provider::<P>()? else {
                deferred = deferral(request.features);
                if deferred.is_none() {
                    Diagnostic::warning("Not refreshed").detail(instance::UNKNOWN).report();
                }
                return Ok(None);
            };
            let shape = Shape::of(resource.fields);
            match shape.decode(&request.current.state)? {
                Value::Null => Ok(None),
                state => shape.encode_state((resource.read)(state, &provider)?).map(Some),
            }
        });
        let state = state.flatten().unwrap_or(request.current.state);
        wire::ReadResponse { new: object(state), deferred, diagnostics }
    }

    fn plan(request: wire::PlanRequest) -> wire::PlanResponse {
        let (plan, diagnostics) = run(|| {
            let resource = ResourceType::<P>::named(&request.type_name)?;
            if request.proposed == msgpack::NULL {
                return Ok((null(), Vec::new()));
            }
            let shape = Shape::of(resource.fields);
            let prior = shape.decode(&request.prior.state)?;
            let config = shape.decode(&request.config)?;
            let mut plan = Plan::new(shape.clone(), config, prior.clone());
            (resource.plan)(&mut plan, prior, instance::provider::<P>()?.as_deref())?;
            let (planned, replace) = plan.finish();
            Ok((msgpack::encode(&planned, &shape.ty)?, replace))
        });
        let (planned, replace) = plan.unwrap_or((request.proposed, Vec::new()));
        wire::PlanResponse {
            planned: object(planned),
            requires_replace: replace.into_iter().map(wire_path).collect(),
            legacy_type_system: false,
            deferred: None,
            diagnostics,
        }
    }

    fn apply(request: wire::ApplyRequest) -> wire::ApplyResponse {
        let (state, diagnostics) = run(|| apply::apply::<P>(&request));
        let checkpoint = operation::end_write();
        let state = state.or(checkpoint).unwrap_or(request.prior);
        wire::ApplyResponse { new: object(state), legacy_type_system: false, diagnostics }
    }

    fn import_state(request: wire::ImportRequest) -> wire::ImportResponse {
        let (state, diagnostics) = run(|| {
            let resource = ResourceType::<P>::named(&request.type_name)?;
            let state = (resource.import)(&request.id, &*instance::known_provider::<P>()?)?;
            Shape::of(resource.fields).encode_state(state)
        });
        let type_name = request.type_name;
        let imported = state.map(|state| wire::ImportedObject { type_name, object: object(state) });
        wire::ImportResponse { imported: Vec::from_iter(imported), deferred: None, diagnostics }
    }

    fn read_data(request: wire::ReadDataRequest) -> wire::ReadDataResponse {
        let mut deferred = None;
        let (state, diagnostics) = run(|| {
            let source = DataSourceType::<P>::named(&request.type_name)?;
            let shape = Shape::of(source.fields);
            let mut config = shape.decode(&request.config)?;
            if instance::provider::<P>()?.is_none() {
                deferred = deferral(request.features);
            }
            if deferred.is_some() {
                let (planned, _) = Plan::new(shape.clone(), config, Value::Null).finish();
                return Ok(msgpack::encode(&planned, &shape.ty)?);
            }
            adopt_computed(&shape.fields, &mut config, &Value::Null);
            shape.encode_state((source.read)(config, &*instance::known_provider::<P>()?)?)
        });
        wire::ReadDataResponse { state: state.unwrap_or_else(null), deferred, diagnostics }
    }
}

fn deferral(features: EngineFeatures) -> Option<Deferral> {
    features.contains(EngineFeatures::DEFERRAL).then_some(Deferral::ProviderConfigUnknown)
}

pub(crate) fn object(state: Vec<u8>) -> wire::Object {
    wire::Object { state, private: Vec::new(), identity: None }
}

fn null() -> Vec<u8> {
    msgpack::NULL.to_vec()
}
