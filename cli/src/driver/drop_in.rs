//! Catches the ways in which a stand-in could silently differ from the native provider.

use anyhow::{Result, bail};
use serde_json::Value;
use tfbox_runtime::Provider;
use tfbox_runtime::value::Type;

use super::state::State;
use super::{Backend, Loaded, Requirements, versions};
use crate::component::Component;
use crate::config::{FILE_NAME, Sandboxed};
use crate::folders::variable;
use crate::say;

/// A variable that the native provider would have read, such as one that hides secrets, must not
/// just go missing. Only a bundled provider may insist, since any other could ask for anything.
pub fn check_variables(providers: &[Loaded]) -> Result<()> {
    providers.iter().try_for_each(|(entry, provider)| check_variables_of(entry, provider))
}

fn check_variables_of(entry: &Sandboxed, provider: &Provider) -> Result<()> {
    let granted = &entry.policy.allow_env;
    let asked = provider.manifest().asks.env.iter().filter(|name| !name.contains(['=', '\0']));
    // The host uses these on the provider's behalf.
    let credentials = entry.policy.credential_variables();
    let asked = asked.filter(|name| !credentials.contains(&name.as_str()));
    let withheld: Vec<_> =
        asked.filter(|name| !granted.contains(name) && variable(name).is_some()).cloned().collect();
    if withheld.is_empty() {
        return Ok(());
    }
    let message = format!(
        "provider {0} reads {1}, which is set but not granted. Unset it, or write in [providers.{0}] of {FILE_NAME}:\n  allow_env = {2:?}",
        entry.name,
        withheld.join(", "),
        [granted.as_slice(), &withheld].concat()
    );
    match entry.component {
        Component::Bundled(_) => bail!(message),
        Component::File(_) | Component::Oci(_) => say::warning(message),
    }
    Ok(())
}

/// The engine ignores the version constraints of a provider that it doesn't install.
pub fn check_pins(providers: &[Loaded], requirements: &Requirements) {
    for (entry, provider) in providers {
        let Some(replaces) = &provider.manifest().replaces else { continue };
        let pins = requirements.of(&entry.source);
        let mut pins =
            pins.filter_map(|requirement| Some((requirement.version.as_ref()?, &requirement.file)));
        if let Some((pin, file)) =
            pins.find(|(pin, _)| versions::satisfies(&replaces.version, pin) == Some(false))
        {
            say::warning(format_args!(
                "{} pins {} to version {pin:?}, but {} behaves as version {}",
                file.strip_prefix(".").unwrap_or(file).display(),
                replaces.source,
                entry.component,
                replaces.version
            ));
        }
    }
}

/// The engine drops the attributes that a schema lacks before a provider sees stored state, so
/// only the driver can tell that something would be lost. Returns the state, if it read it.
pub async fn check_state(providers: &[Loaded], backend: &Backend) -> Result<Option<State>> {
    let drop_ins: Vec<_> =
        providers.iter().filter(|(_, provider)| provider.manifest().replaces.is_some()).collect();
    if drop_ins.is_empty() {
        return Ok(None);
    }
    let unread = |cause: &_| {
        say::warning(format_args!(
            "could not check that the state suits the drop-in providers: {cause:#}"
        ))
    };
    let Ok(state) = backend.read().await.inspect_err(unread) else { return Ok(None) };
    drop_ins
        .into_iter()
        .try_for_each(|(entry, provider)| check_preserved(entry, provider, &state))?;
    Ok(Some(state))
}

fn check_preserved(entry: &Sandboxed, provider: &Provider, state: &State) -> Result<()> {
    for resource in state.managed() {
        let Some(schema) = provider.schema().resource_schemas.get(&resource.type_name) else {
            continue;
        };
        let ty = schema.block.implied_type();
        let is_ours = |it: &&_| resource.source(it).is_some_and(|it| it.meets(&entry.source));
        for instance in resource.instances.iter().filter(is_ours) {
            let problem = match instance.schema_version.cmp(&schema.version) {
                std::cmp::Ordering::Less => None,
                std::cmp::Ordering::Equal => stranger(&instance.attributes, &ty)
                    .map(|path| format!("a value for {path}, which")),
                std::cmp::Ordering::Greater => {
                    Some(format!("schema version {}, which", instance.schema_version))
                }
            };
            if let Some(problem) = problem {
                bail!(
                    "the state of {} has {problem} {} doesn't know and would lose. Nothing was changed.\n\
                     Another version of {} wrote it. Keep that provider native, or change the object with it first.",
                    resource.address(instance),
                    entry.component,
                    entry.source
                );
            }
        }
    }
    Ok(())
}

/// The path of an attribute that holds something and that `ty` lacks.
fn stranger(stored: &Value, ty: &Type) -> Option<String> {
    match (stored, ty) {
        (Value::Object(members), Type::Object(attributes)) => {
            members.iter().find_map(|(name, member)| match attributes.get(name) {
                Some(ty) => stranger(member, ty).map(|rest| format!("{name}.{rest}")),
                None => (!member.is_null()).then(|| name.clone()),
            })
        }
        (Value::Object(members), Type::Map(element)) => {
            members.values().find_map(|member| stranger(member, element))
        }
        (Value::Array(elements), Type::List(ty) | Type::Set(ty)) => {
            elements.iter().find_map(|element| stranger(element, ty))
        }
        _ => None,
    }
}
