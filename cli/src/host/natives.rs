//! Keeps the sandbox from failing open: no provider runs outside it without the user's consent.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use tfbox_engine::{Address, Backend, Invocation, Requirements, reattach, variable};

use crate::project::component::{BUNDLED, Bundled};
use crate::project::config::Config;
use crate::project::package;
use crate::ui::{hint, say};

/// Returns the providers that would run natively. Fails if `native` doesn't list one of them.
pub fn check(config: &Config, requirements: &Requirements) -> Result<BTreeSet<Address>> {
    let natives = unsandboxed(config, requirements)?;
    let is_listed = |source: &&Address| config.native.iter().any(|listed| listed.meets(source));
    let unlisted =
        BTreeSet::from_iter(natives.iter().filter(|it| !is_listed(it)).map(Address::short));
    if unlisted.is_empty() {
        return Ok(natives.iter().map(Address::short).collect());
    }
    let path = config.path.display();
    let to_allow = format!(
        "To let {} run natively, with all your variables and files, set `native` at the top of {path}:\n  {}",
        if unlisted.len() == 1 { "it" } else { "them" },
        line(config.native.iter().chain(&unlisted))
    );
    // Match the table's name too, to catch a misspelt `source`.
    let namesake = |source: &Address| {
        config
            .providers
            .iter()
            .find(|it| [&it.source.type_name, &it.name].contains(&&source.type_name))
    };
    if let Some((source, entry)) =
        natives.iter().filter(|it| !is_listed(it)).find_map(|it| Some((it, namesake(it)?)))
    {
        bail!(
            "{source} would run natively, outside the sandbox, while [providers.{}] stands in for {}.\n\
             Give both the same source, here and in the required_providers of every module, and run `{}`.\n{to_allow}",
            entry.name,
            entry.source,
            hint::tfbox("init")
        );
    }
    let names = Vec::from_iter(unlisted.iter().map(Address::to_string)).join(", ");
    bail!(
        "{names} would run natively, outside the sandbox, and `native` doesn't list {it}.\n\
         To sandbox {it}, run `{}`, or add this to {path}:\n{}{to_allow}",
        hint::tfbox(&format!("sandbox {}", if unlisted.len() == 1 { &names } else { "NAME" })),
        String::from_iter(unlisted.iter().map(table)),
        it = if unlisted.len() == 1 { "it" } else { "them" },
    )
}

/// Refuses a lock file that pins a sandboxed provider's native package. An engine that tfbox did
/// not start would run that package, whatever the policy says.
pub fn refuse_locked_natives(config: &Config, requirements: &Requirements) -> Result<()> {
    let mut sources = config.providers.iter().map(|entry| &entry.source);
    if let Some(source) = sources.find(|it| requirements.locked(it).any(package::is_native)) {
        bail!(
            "{source} would run natively, since .terraform.lock.hcl names its native package. Delete that \
             `provider` block there, and run `init` again."
        );
    }
    Ok(())
}

/// Returns the providers in use, apart from the engine's own.
pub fn in_use(requirements: &Requirements) -> Result<BTreeSet<Address>> {
    let reattached =
        reattach::inherited()?.into_iter().filter_map(|(source, _)| source.parse().ok());
    let sources =
        requirements.mentions.iter().map(|mention| mention.source.clone()).chain(reattached);
    Ok(sources.filter(|source| !source.is_built_in()).collect())
}

/// Returns the providers in use that `tfbox.toml` doesn't sandbox.
pub fn unsandboxed(config: &Config, requirements: &Requirements) -> Result<BTreeSet<Address>> {
    Ok(in_use(requirements)?.into_iter().filter(|it| config.sandboxed(it).is_none()).collect())
}

/// Formats a `native` key that lists `sources`.
pub fn line<'a>(sources: impl IntoIterator<Item = &'a Address>) -> String {
    format!("native = {:?}", Vec::from_iter(sources.into_iter().map(Address::to_string)))
}

fn table(source: &Address) -> String {
    let name = &source.type_name;
    let component = match drop_in(source) {
        Some(bundled) => format!("\"builtin:{}\"", bundled.name),
        None => match source.conventional_repository() {
            Some(url) => format!("\"git+{url}\"   # a guess: check that this is its source"),
            None => format!("\"{name}.wasm\"   # which `tfbox port` builds from its source"),
        },
    };
    format!("  [providers.{name}]\n  source = \"{source}\"\n  component = {component}\n")
}

pub fn drop_in(native: &Address) -> Option<&'static Bundled> {
    BUNDLED
        .iter()
        .find(|it| it.drop_in_for.and_then(|source| source.parse().ok()).as_ref() == Some(native))
}

pub fn announce(natives: &BTreeSet<Address>) {
    if !natives.is_empty() {
        let names: Vec<_> = natives.iter().map(with_drop_in).collect();
        say::note(format_args!("running natively, outside the sandbox: {}", names.join(", ")));
    }
}

fn with_drop_in(native: &Address) -> String {
    match drop_in(native) {
        Some(bundled) => format!("{native} (builtin:{} can stand in for it)", bundled.name),
        None => native.to_string(),
    }
}

/// Refuses a run that may execute remotely. For a `cloud` or `remote` backend that is a setting on
/// the server, so only `TF_FORCE_LOCAL_BACKEND` guarantees local execution.
pub fn refuse_remote_execution(invocation: &Invocation, backend: &Backend) -> Result<()> {
    if invocation.option("cloud-run").next().is_some() {
        bail!("-cloud-run would execute remotely, with native providers and no sandbox");
    }
    let may_be_remote =
        ["plan", "apply", "destroy", "refresh", "query"].contains(&invocation.command());
    if may_be_remote
        && ["cloud", "remote"].contains(&backend.kind.as_str())
        && variable("TF_FORCE_LOCAL_BACKEND").is_none()
    {
        bail!(
            "with the {} backend this run may execute remotely, with native providers and no sandbox.\n\
             Set TF_FORCE_LOCAL_BACKEND=1 to execute here and keep only the state there.",
            backend.kind
        );
    }
    Ok(())
}
