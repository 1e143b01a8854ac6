//! Builds a Go provider as a component. The checkout is neither changed nor copied: the adapter,
//! the patches and the stubs are applied through Go's `-overlay` flag.

mod go;
mod overlay;
mod packages;
mod patches;
mod report;
mod tag;
mod wrap;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use include_dir::{Dir, include_dir};
use tfbox_engine::Version;
use tfbox_runtime::Run;

pub use packages::BuildError;
pub use report::{Event, Reporter, Step};

use go::Go;
use overlay::Overlay;
use packages::{Failure, Package, Packages};

static ADAPTER: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../guest-sdk/go");

/// Every Go provider imports this package to serve the plugin protocol.
const PLUGIN_PACKAGE: &str = "github.com/hashicorp/go-plugin";

const ENTRY: &str = "package main

import tfboxadapter \"tfbox/adapter\"

func init() { tfboxadapter.Main = main }
";

pub struct Options {
    pub folder: PathBuf,
    pub version: Option<String>,
    pub tags: String,
    pub stubs: Option<PathBuf>,
}

/// Builds the component, and returns its bytes. Cancelling `run` stops the build.
pub async fn build(options: &Options, run: &Run, reporter: &dyn Reporter) -> Result<Vec<u8>> {
    let scratch = tempfile::Builder::new().prefix("tfbox-port-").tempdir()?;
    let adapter = scratch.path().join("adapter");
    ADAPTER.extract(&adapter)?;

    let reading = reporter.start("reading the provider's packages");
    let go = Go::find(options, scratch.path(), run).await?;
    let mut overlay = Overlay::new(&go, scratch.path())?;
    let packages = Packages::list(&go, &overlay.flag()?).await?;
    let main = packages.main()?;
    ensure!(
        packages.get(PLUGIN_PACKAGE).is_some() || !packages.failures().is_empty(),
        "{} is not a provider: nothing in it imports {PLUGIN_PACKAGE}",
        main.import_path
    );
    overlay.add_to_library(&adapter)?;
    overlay.put(main, "zz_tfbox.go", ENTRY).await?;
    drop(reading);
    let version = match &options.version {
        Some(version) => Some(given_version(version, reporter)),
        None => tagged_version(&go, run, reporter).await?,
    };
    let mut port =
        Port { go: &go, overlay, adapter, options, reporter, version, stubbed: BTreeSet::new() };

    let core = port.build_module(&scratch.path().join("core.wasm")).await?;
    let wit = scratch.path().join("wit");
    let wrapped = tokio::task::spawn_blocking(move || wrap::as_component(core, &wit));
    wrapped.await?.context("can't make a component of Go's output")
}

/// A label such as "dev" is still passed to the provider, but can't be checked against constraints.
fn given_version(text: &str, reporter: &dyn Reporter) -> String {
    if !Version::parse(text).is_some_and(|it| it.is_specified()) {
        reporter.event(Event::NoVersion(&format!("{text} is not the number of a release")));
    }
    text.into()
}

async fn tagged_version(go: &Go<'_>, run: &Run, reporter: &dyn Reporter) -> Result<Option<String>> {
    let root = go.settings.module_file.with_file_name("");
    let found = tokio::select! {
        found = tag::version(&root) => found,
        () = run.cancelled() => bail!("cancelled"),
    };
    match &found {
        Ok(version) => reporter.event(Event::TaggedVersion(version)),
        Err(reason) => reporter.event(Event::NoVersion(&reason.to_string())),
    }
    Ok(found.ok())
}

/// Returns whether a version is safe to put in the linker's command line.
pub fn is_safe_version(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || ".+-_".contains(c))
}

struct Port<'a> {
    go: &'a Go<'a>,
    overlay: Overlay<'a>,
    adapter: PathBuf,
    options: &'a Options,
    reporter: &'a dyn Reporter,
    version: Option<String>,
    /// The packages that have already been stubbed.
    stubbed: BTreeSet<String>,
}

impl Port<'_> {
    /// Builds in rounds, each of which stubs at least one more package. A stub may add imports, and
    /// a package's errors appear only once its imports build.
    async fn build_module(&mut self, output: &Path) -> Result<Vec<u8>> {
        let mut patches = patches::Pending::read(&self.adapter.join("_patches"))?;
        loop {
            let packages = Packages::list(self.go, &self.overlay.flag()?).await?;
            if self.apply_users_stubs(&packages).await? {
                continue;
            }
            let mut failures = packages.failures();
            if failures.is_empty() {
                patches.apply(&packages, &mut self.overlay).await?;
                let flags = linker_flags(&packages.main()?.import_path, self.version.as_deref());
                failures = packages
                    .build(self.go, &self.overlay.flag()?, &flags, output, self.reporter)
                    .await?;
            }
            if failures.is_empty() {
                return Ok(std::fs::read(output)?);
            }
            self.stub_failures(&packages, &failures).await?;
        }
    }

    async fn apply_users_stubs(&mut self, packages: &Packages) -> Result<bool> {
        let Some(stubs) = &self.options.stubs else { return Ok(false) };
        let mut has_applied = false;
        for package in packages.all() {
            has_applied |= self.stub(package, stubs).await?;
        }
        Ok(has_applied)
    }

    /// Applies built-in stubs only to failing packages, since a later release may not need them.
    async fn stub_failures(&mut self, packages: &Packages, failures: &[Failure]) -> Result<()> {
        let (stubs, mut has_applied) = (self.adapter.join("_stubs"), false);
        for failure in failures {
            // The cause of the failure may be in a subpackage.
            let is_suspect =
                |it: &&Package| Path::new(&it.import_path).starts_with(&failure.package);
            for package in packages.all().iter().rev().filter(is_suspect) {
                if self.stub(package, &stubs).await? {
                    has_applied = true;
                    break;
                }
            }
        }
        if !has_applied {
            bail!(packages.explain(failures));
        }
        Ok(())
    }

    async fn stub(&mut self, package: &Package, stubs: &Path) -> Result<bool> {
        let name = &package.import_path;
        if self.stubbed.contains(name) || !self.overlay.put_all(package, &stubs.join(name)).await? {
            return Ok(false);
        }
        self.reporter.event(Event::Stubbed(name));
        Ok(self.stubbed.insert(name.clone()))
    }
}

fn linker_flags(main: &str, version: Option<&str>) -> String {
    let mut flags = format!("-s -w -buildid= -X tfbox/adapter.name={}", type_name(main));
    flags += &match version {
        Some(version) => format!(" -X tfbox/adapter.version={version} -X main.version={version}"),
        None => " -X tfbox/adapter.version=0.0.0".into(),
    };
    flags
}

/// The provider's name, from its main package's import path.
fn type_name(main: &str) -> &str {
    let is_major = |part: &&str| part.strip_prefix('v').is_some_and(|n| n.parse::<u32>().is_ok());
    let mut parts = main.rsplit('/');
    let named = parts.clone().find_map(|part| part.strip_prefix("terraform-provider-"));
    named.or_else(|| parts.find(|part| !is_major(part))).unwrap_or(main)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_provider_is_named_after_its_repository_or_else_its_folder() {
        for (main, name) in [
            ("github.com/integrations/terraform-provider-github/v6", "github"),
            ("example.com/terraform-provider-a/cmd/provider", "a"),
            ("example.com/providers/legacy/v2", "legacy"),
        ] {
            assert_eq!(super::type_name(main), name);
        }
    }
}
