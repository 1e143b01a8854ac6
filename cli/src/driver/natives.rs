//! Keeps the sandbox from failing open: no provider runs outside it unless the user meant that.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::{Backend, Invocation, Requirements, sockets};
use crate::address::Address;
use crate::component::{BUNDLED, Bundled};
use crate::config::Config;
use crate::folders::variable;
use crate::{hint, say};

/// Returns the providers that would run natively, unless one of them may not.
pub fn check(config: &Config, requirements: &Requirements) -> Result<BTreeSet<Address>> {
    let reattached =
        sockets::inherited()?.into_iter().filter_map(|(source, _)| source.parse().ok());
    let sources =
        requirements.mentions.iter().map(|mention| mention.source.clone()).chain(reattached);
    let sources: BTreeSet<Address> = sources.collect();
    let mut natives = BTreeSet::new();
    for source in sources
        .into_iter()
        .filter(|source| !source.is_built_in() && config.sandboxed(source).is_none())
    {
        let is_listed = config.native.iter().flatten().any(|listed| listed.meets(&source));
        let namesake = config.providers.iter().find(|entry| {
            // A table's name counts too, which catches a misspelt `source`.
            [&entry.source.type_name, &entry.name].contains(&&source.type_name)
        });
        let listed = config.native.iter().flatten().map(Address::to_string);
        let remedy = format!(
            "To run it natively all the same, put this at the top of {}:\n  native = {:?}",
            config.path.display(),
            listed.chain([source.short().to_string()]).collect::<Vec<_>>()
        );
        match namesake {
            _ if is_listed => {}
            Some(entry) => bail!(
                "{source} would run natively, outside the sandbox, while [providers.{}] stands in for {}.\n\
                 Give both the same source, here and in the required_providers of every module, and run `{}`.\n{remedy}",
                entry.name,
                entry.source,
                hint::tfbox("init")
            ),
            None if config.native.is_some() => {
                bail!(
                    "{} would run natively, outside the sandbox, and `native` doesn't list it.\n{remedy}",
                    source.short()
                );
            }
            None => {}
        }
        natives.insert(source.short());
    }
    Ok(natives)
}

pub fn announce(natives: &BTreeSet<Address>) {
    if !natives.is_empty() {
        let names: Vec<_> = natives.iter().map(with_drop_in).collect();
        say::note(format_args!("running natively, outside the sandbox: {}", names.join(", ")));
    }
}

fn with_drop_in(native: &Address) -> String {
    let replaces_it = |bundled: &&Bundled| {
        bundled.drop_in_for.and_then(|source| source.parse().ok()).as_ref() == Some(native)
    };
    match BUNDLED.iter().find(replaces_it) {
        Some(bundled) => format!("{native} (builtin:{} can stand in for it)", bundled.name),
        None => native.to_string(),
    }
}

/// Whether a `cloud` or `remote` backend executes remotely is a setting on its server, so only the
/// engine's own switch for local execution is proof that it won't.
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
