//! Refuses a run that would drop attributes from state. The engine removes attributes that a schema
//! lacks before the provider sees them, so this check has to read the stored state.

mod unknown;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::Value;
use tfbox_engine::state::{Instance, Resource};
use tfbox_engine::{Backend, Invocation, Requirements, State};
use tfbox_runtime::contract::{Diagnostic, StoredState, UpgradeRequest, UpgradeResponse};
use tfbox_runtime::value::{Type, msgpack};
use tfbox_runtime::{Provider, Session, text};

use super::Loaded;
use crate::folders::FILE_NAME;
use crate::project::config::Sandboxed;

/// The commands that save no state, or save it without a provider's schema.
const HARMLESS: [&str; 7] = ["console", "graph", "query", "show", "state", "taint", "untaint"];

/// Returns the state if it had to read it, so that the journal needn't read it again.
pub async fn check(
    invocation: &Invocation,
    providers: &[Loaded],
    requirements: &Requirements,
    backend: &Backend,
) -> Result<Option<State>> {
    let has_resources = providers.iter().any(|(_, it)| !it.schema().resource_schemas.is_empty());
    if !has_resources || HARMLESS.contains(&invocation.command()) {
        return Ok(None);
    }
    let state = backend.read_beside_engine().await.map_err(|cause| {
        anyhow!(
            "nothing was changed, since tfbox can't read the state to check that no attribute would \
             be lost: {cause:#}\nIf reading it takes a variable, give that with -var, -var-file or \
             TF_VAR_, and not at a prompt."
        )
    })?;
    for (entry, provider) in providers {
        let served = state.managed().flat_map(|resource| {
            let is_given = requirements.resources.may_give(&resource.block(), &entry.source);
            let is_served = move |it: &&Instance| {
                is_given || resource.source(it).is_some_and(|it| it.meets(&entry.source))
            };
            resource.instances.iter().filter(is_served).map(move |it| (resource, it))
        });
        refuse(entry, &losses(entry, provider, served).await?)?;
    }
    Ok(Some(state))
}

/// Returns the attributes that would be lost, named as in `drop_attributes`, each with the address
/// of an instance that has it.
async fn losses(
    entry: &Sandboxed,
    provider: &Provider,
    instances: impl Iterator<Item = (&Resource, &Instance)>,
) -> Result<BTreeMap<String, String>> {
    let schemas = &provider.schema().resource_schemas;
    let (mut lost, mut types, mut tried) = (BTreeMap::new(), BTreeMap::new(), BTreeSet::new());
    for (resource, instance) in instances {
        // The engine refuses a type that the provider doesn't have.
        let Some(schema) = schemas.get(&resource.type_name) else { continue };
        let address = || text::line(&resource.address(instance), 200);
        let stored = instance.schema_version;
        ensure!(
            stored <= schema.version,
            "the state of {} has schema version {stored}, and {} has only {}. Nothing was changed.\n\
             A later release wrote it. Use a component of that release, or keep {} native.",
            address(),
            entry.component,
            schema.version,
            entry.source
        );
        let ty = types.entry(&resource.type_name).or_insert_with(|| schema.block.implied_type());
        for (path, pointers) in unknown::find(&instance.attributes, ty) {
            let name = format!("{}{path}", resource.type_name);
            // An upgrade treats a zero value like a missing one, so it can't show a zero's loss.
            let is_zero = |at: &String| instance.attributes.pointer(at).is_some_and(is_zero);
            if entry.drop_attributes.contains(&name)
                || (stored < schema.version && pointers.iter().all(is_zero))
                || !tried.insert((name.clone(), stored))
            {
                continue;
            }
            if stored == schema.version
                || upgrade_ignores(&provider.session(), resource, instance, ty, &pointers).await
            {
                lost.insert(name, address());
            }
        }
    }
    Ok(lost)
}

/// Returns whether the schema upgrade drops the values at `pointers`. An upgrade may rename or
/// convert a value, so a value counts as dropped only if removing it doesn't change the result.
async fn upgrade_ignores(
    session: &Session,
    resource: &Resource,
    instance: &Instance,
    ty: &Type,
    pointers: &[String],
) -> bool {
    let upgrade = |attributes: &Value| {
        session.upgrade_state(UpgradeRequest {
            type_name: resource.type_name.clone(),
            version: instance.schema_version,
            stored: StoredState::Json(attributes.to_string()),
        })
    };
    // Compare decoded values, since one value has many encodings.
    let result = |it: UpgradeResponse| {
        msgpack::decode(&it.upgraded, ty).ok().filter(|_| !Diagnostic::any_error(&it.diagnostics))
    };
    let whole = match upgrade(&instance.attributes).await.map(result) {
        Ok(Some(whole)) => whole,
        // The provider refuses this state itself, and the engine will show why.
        Ok(None) => return false,
        // The upgrade may need configuration that only the engine has. Assume the value is lost.
        Err(_) => return true,
    };
    let mut without = instance.attributes.clone();
    for pointer in pointers {
        without.pointer_mut(pointer).map(Value::take);
    }
    upgrade(&without).await.ok().and_then(result) == Some(whole)
}

fn is_zero(value: &Value) -> bool {
    value == false || value == "" || value.as_f64() == Some(0.0)
}

fn refuse(entry: &Sandboxed, lost: &BTreeMap<String, String>) -> Result<()> {
    if lost.is_empty() {
        return Ok(());
    }
    let quoted = |name: &str| Value::from(name).to_string();
    let kept = entry.drop_attributes.iter().map(|name| format!("    {},\n", quoted(name)));
    let new = lost.iter().map(|(name, address)| format!("    {}, # in {address}\n", quoted(name)));
    let Sandboxed { component, source, name, .. } = entry;
    bail!(
        "the state has values that {component} doesn't know and would drop. Nothing was changed.\n\
         Another provider or release wrote them. Use a component that has them, or keep {source} native.\n\
         To let them go, as after an upgrade that removed them, write in [providers.{name}] of {FILE_NAME}:\n  \
         drop_attributes = [\n{}  ]",
        kept.chain(new).collect::<String>()
    )
}
