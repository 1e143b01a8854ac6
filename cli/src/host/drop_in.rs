//! Detects environment variables that the native provider would read, but its drop-in can't see.

use anyhow::{Result, bail, ensure};
use tfbox_engine::variable;
use tfbox_runtime::Provider;
use tfbox_runtime::policy::looks_secret;

use super::Loaded;
use crate::folders::FILE_NAME;
use crate::project::component::Component;
use crate::project::config::Sandboxed;
use crate::ui::{hint, say};

/// Reports variables that a manifest asks for and that are set but not granted, since one may
/// control something like redaction. This is an error only for a bundled provider, because any
/// other could ask for anything.
pub fn check_variables(providers: &[Loaded], is_recorded: bool) -> Result<()> {
    // Every provider is checked, so that one round of `allow` covers them all.
    let verdicts = providers.iter().map(|(entry, provider)| check_variables_of(entry, provider));
    let refusals = Vec::from_iter(verdicts.filter_map(|it| Some(it.err()?.to_string())));
    let first =
        if is_recorded { String::new() } else { format!("`{}` and then ", hint::tfbox("plan")) };
    ensure!(
        refusals.is_empty(),
        "{}\nTo review the change, run {first}`{}`.",
        refusals.join("\n"),
        hint::tfbox("allow")
    );
    Ok(())
}

fn check_variables_of(entry: &Sandboxed, provider: &Provider) -> Result<()> {
    let granted = &entry.policy.allow_env;
    let asked = provider.manifest().asks.env.iter().filter(|name| !name.contains(['=', '\0']));
    // The host reads credential variables on the provider's behalf.
    let credentials = entry.policy.credential_variables();
    let asked = asked.filter(|name| !credentials.contains(&name.as_str()));
    let asked = asked.filter(|name| !entry.policy.env.contains_key(*name));
    let asked = asked.filter(|name| !entry.policy.hide_env.contains(name));
    let withheld: Vec<_> =
        asked.filter(|name| !granted.contains(name) && variable(name).is_some()).cloned().collect();
    if withheld.is_empty() {
        return Ok(());
    }
    let is_secret = |name: &String| {
        variable(name).is_some_and(|value| looks_secret(name, &value.to_string_lossy()))
    };
    let remedy = match withheld.iter().any(is_secret) {
        true => "A secret belongs in a credential, which the provider can use and not see.".into(),
        false => format!(
            "To pass it on, write in [providers.{}] of {FILE_NAME}:\n  allow_env = {:?}",
            entry.name,
            [granted.as_slice(), &withheld].concat()
        ),
    };
    let message = format!(
        "provider {} reads {}, which you have set and the sandbox hides. {remedy}\n\
         To go on without it, name it in hide_env.",
        entry.name,
        withheld.join(", "),
    );
    match entry.component {
        Component::Bundled(_) => {
            withheld.iter().for_each(|name| provider.deny_variable(name));
            bail!(message)
        }
        Component::File(_) | Component::Oci(_) | Component::Git(_) => say::warning(message),
    }
    Ok(())
}
