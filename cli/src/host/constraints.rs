//! Checks each component against the configuration's version constraints. The engine ignores the
//! constraints of a provider that it doesn't install, and with a mirror it sees only the package's
//! version label.

use anyhow::{Result, bail};
use tfbox_engine::{Backend, Requirements, Version};
use tfbox_runtime::{Provider, text};

use super::Loaded;
use crate::folders::FILE_NAME;
use crate::project::component::Component;
use crate::project::config::Sandboxed;
use crate::project::package;
use crate::ui::say;

pub fn check(providers: &[Loaded], requirements: &Requirements) -> Result<()> {
    providers.iter().try_for_each(|(entry, provider)| check_one(entry, provider, requirements))
}

/// Like [`check`], but also asks the engine for the constraints in files that tfbox can't parse. If
/// the engine can't parse them either, it reports the error itself later.
pub async fn check_installed(
    providers: &[Loaded],
    requirements: &Requirements,
    backend: &Backend,
) -> Result<()> {
    check(providers, requirements)?;
    if requirements.is_partial
        && !providers.is_empty()
        && let Some(listed) = ask_engine(backend).await
    {
        check(providers, &listed)?;
    }
    Ok(())
}

/// Returns the constraints that the engine lists, unless it fails.
pub async fn ask_engine(backend: &Backend) -> Option<Requirements> {
    let tree = backend.output("providers -no-color").await.ok()?;
    Some(Requirements::listed(&String::from_utf8_lossy(&tree)))
}

/// Returns the release that a drop-in replaces, or else the component's own version, if any.
pub fn version_of(entry: &Sandboxed, provider: &Provider) -> Option<Version> {
    own_version(provider).filter(|_| subset(entry).is_none())
}

pub fn own_version(provider: &Provider) -> Option<Version> {
    let manifest = provider.manifest();
    let version = manifest.replaces.as_ref().map_or(&manifest.version, |it| &it.version);
    Version::parse(version).filter(Version::is_specified)
}

/// Returns the name of a bundled subset that is configured with the full provider's source. A
/// subset matches none of that provider's releases.
fn subset(entry: &Sandboxed) -> Option<&'static str> {
    let Component::Bundled(bundled) = entry.component else { return None };
    let is_subset = bundled.drop_in_for.is_none()
        && entry.source.short().to_string() == format!("hashicorp/{}", bundled.name);
    is_subset.then_some(bundled.name)
}

fn check_one(entry: &Sandboxed, provider: &Provider, requirements: &Requirements) -> Result<()> {
    let Sandboxed { source, component, name, .. } = entry;
    let constraints = requirements.constraints_on(source);
    let Some(first) = constraints.clone().next() else { return Ok(()) };
    let Some(version) = version_of(entry, provider) else {
        match subset(entry) {
            Some(subset) => bail!(
                "{first}, but {component} is a subset of it, and none of its releases.\n\
                 Give the subset the source \"tfbox/{subset}\" and no version, there and in {FILE_NAME}. Or keep {source} native."
            ),
            None => bail!(
                "{first}, but {component} has no known version.\n\
                 If it is a port, port it again with --provider-version X.Y.Z, naming the release that it is made from. \
                 Otherwise its author must put a version in its manifest."
            ),
        }
    };
    if version.is_allowed_by(constraints.clone().map(|it| it.text.as_str())) {
        return Ok(());
    }
    let is = if provider.manifest().replaces.is_some() { "behaves as" } else { "is" };
    let found = format!("{component} {is} version {version}");
    let remedy = format!("Change the constraint, or the component in [providers.{name}].");
    match constraints.map(|it| (it, version.meets(&it.text))).find(|it| it.1 != Some(true)) {
        Some((unread, None)) => bail!("{unread}, which is not a version constraint"),
        Some((unmet, _)) => bail!("{unmet}, but {found}.\n{remedy}"),
        None => bail!(
            "{first}, but {found}. A prerelease is taken only if a constraint names it exactly.\n{remedy}"
        ),
    }
}

/// Warns if the lock file pins a native version that differs from the component's. This is not an
/// error: the lock file applies to runs without tfbox, and `tfbox.toml` chooses the component.
pub fn warn_of_locked(providers: &[Loaded], requirements: &Requirements) {
    for (entry, provider) in providers {
        let Some(version) = version_of(entry, provider) else { continue };
        let mut native = requirements.locked(&entry.source).filter(|it| package::is_native(it));
        if let Some(locked) = native.find(|it| Version::parse(&it.version) != Some(version.clone()))
        {
            say::warning(format_args!(
                ".terraform.lock.hcl has version {} of the native {}, but {} runs in its place as version {version}",
                text::line(&locked.version, 100),
                entry.source,
                entry.component,
            ));
        }
    }
}
