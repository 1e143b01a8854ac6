//! Builds a Go provider as a component. The checkout is neither changed nor copied: the adapter,
//! the patches and the stubs are applied through Go's `-overlay` flag.

mod cache;
mod checker;
mod checkout;
mod git;
mod go;
mod linux;
mod overlay;
mod packages;
mod patches;
mod remedies;
mod report;
mod slice;
mod source;
mod tool;
mod wrap;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use include_dir::{Dir, include_dir};
use tfbox_engine::Version;
use tfbox_runtime::{Provenance, Run};

pub use cache::{Entry, Ports, wait_for_lock};
pub use checkout::Origin;
pub use go::version as go_version;
pub use packages::BuildError;
pub use report::{Event, Reporter, Step};
pub use slice::{Scope, Types};
pub use source::{Commit, Source, Wanted, is_commit};

use checker::Checker;
use go::Go;
use overlay::Overlay;
use packages::{Failure, Packages};
use remedies::Remedies;

static ADAPTER: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../guest-sdk/go");

/// Every Go provider imports this package to serve the plugin protocol.
const PLUGIN_PACKAGE: &str = "github.com/hashicorp/go-plugin";

const UNIX_PACKAGE: &str = "golang.org/x/sys/unix";

/// These get the names that they have on Linux. The second is declared in terms of the first.
const SYSTEM_PACKAGES: [&str; 2] = ["syscall", UNIX_PACKAGE];

const ENTRY: &str = "package main

import tfboxadapter \"tfbox/adapter\"

func init() { tfboxadapter.Main = main }
";

pub struct Options {
    pub folder: PathBuf,
    /// Set if [`Source::fetch`] has filled the folder. The build may then use no other of the user's.
    pub fetched: Option<Origin>,
    pub scope: Scope,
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
    // Slice first, so that Go downloads no module that only the other services need.
    let types = options.scope.apply(&go, &mut overlay, scratch.path(), reporter).await?;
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
    let Origin { repository, commit, version } = origin(&go, options, run, reporter).await?;
    let mut provenance = Provenance {
        repository,
        commit,
        package: main.import_path.clone(),
        version: version.clone(),
        go: go.settings.version.clone(),
        tfbox: env!("CARGO_PKG_VERSION").into(),
        tags: Some(options.tags.clone()).filter(|it| !it.is_empty()),
        stubs: BTreeSet::new(),
        types,
    };
    let remedies = Remedies::new(&go, reporter, adapter.join("_stubs"));
    let patches = patches::Pending::read(&adapter.join("_patches"))?;
    let stubbed = &mut provenance.stubs;
    let mut port =
        Port { go: &go, overlay, patches, remedies, options, reporter, version, stubbed };

    let core = port.build_module(scratch.path()).await?;
    let wit = scratch.path().join("wit");
    let wrapped = tokio::task::spawn_blocking(move || wrap::as_component(core, &wit));
    let mut wasm = wrapped.await?.context("can't make a component of Go's output")?;
    provenance.append_to(&mut wasm)?;
    Ok(wasm)
}

/// A label such as "dev" is still passed to the provider, but can't be checked against constraints.
fn given_version(text: &str, reporter: &dyn Reporter) -> String {
    if !Version::parse(text).is_some_and(|it| it.is_specified()) {
        reporter.event(Event::NoVersion(&format!("{text} is not the number of a release")));
    }
    text.into()
}

async fn origin(
    go: &Go<'_>,
    options: &Options,
    run: &Run,
    reporter: &dyn Reporter,
) -> Result<Origin> {
    if let Some(fetched) = &options.fetched {
        return Ok(fetched.clone());
    }
    let (mut origin, root) = (Origin::default(), go.settings.module_file.with_file_name(""));
    let read = run.unless_cancelled(origin.read(&root)).await.context("cancelled")?;
    match (&options.version, read) {
        (Some(given), _) => origin.version = Some(given_version(given, reporter)),
        (None, Err(reason)) => reporter.event(Event::NoVersion(&reason.to_string())),
        (None, Ok(())) => {
            origin.version.iter().for_each(|it| reporter.event(Event::TaggedVersion(it)))
        }
    }
    Ok(origin)
}

/// Returns whether a version is safe to put in the linker's command line.
pub fn is_safe_version(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || ".+-_".contains(c))
}

struct Port<'a> {
    go: &'a Go<'a>,
    overlay: Overlay<'a>,
    patches: patches::Pending,
    remedies: Remedies<'a>,
    options: &'a Options,
    reporter: &'a dyn Reporter,
    version: Option<String>,
    /// The packages that have stubs from the user.
    stubbed: &'a mut BTreeSet<String>,
}

impl Port<'_> {
    /// Builds in rounds, each of which changes at least one more package. A change may add imports.
    async fn build_module(&mut self, scratch: &Path) -> Result<Vec<u8>> {
        let (output, mut checker) = (scratch.join("core.wasm"), None);
        let mut checking = None;
        loop {
            checking.get_or_insert_with(|| self.reporter.start("checking the provider's types"));
            let packages = Packages::list(self.go, &self.overlay.flag()?).await?;
            if self.apply_users_stubs(&packages).await? {
                continue;
            }
            if let Some(package) = self.options.fetched.as_ref().and(packages.find_outside(self.go))
            {
                let folder = package.dir.display();
                bail!(
                    "its go.mod takes {} from {folder}, outside the repository",
                    package.import_path
                );
            }
            if !packages.is_complete() {
                bail!(packages.explain(&packages.failures()));
            }
            if self.patches.apply(&packages, &mut self.overlay).await? {
                continue;
            }
            let checker = match &checker {
                Some(checker) => checker,
                None => checker.insert(Checker::build(self.go, scratch).await?),
            };
            if self.add_missing_names(checker, &packages).await? {
                continue;
            }
            let mut failures = packages.failures();
            let of_types = checker.failures(&packages, &self.overlay).await?;
            let is_new = |it: &Failure| packages.get(&it.package).is_some_and(|it| !it.has_error());
            failures.extend(of_types.into_iter().filter(is_new));
            if failures.is_empty() {
                checking = None;
                let flags = linker_flags(&packages.main()?.import_path, self.version.as_deref());
                failures = packages
                    .build(self.go, &self.overlay.flag()?, &flags, &output, self.reporter)
                    .await?;
            }
            if failures.is_empty() {
                return Ok(std::fs::read(output)?);
            }
            if !self.remedies.apply(&mut self.overlay, &packages, &failures).await? {
                bail!(packages.explain(&failures));
            }
        }
    }

    async fn apply_users_stubs(&mut self, packages: &Packages) -> Result<bool> {
        let Some(stubs) = &self.options.stubs else { return Ok(false) };
        let mut has_applied = false;
        for package in packages.all() {
            if self.remedies.stub(&mut self.overlay, package, stubs).await? {
                self.stubbed.insert(package.import_path.clone());
                has_applied = true;
            }
        }
        Ok(has_applied)
    }

    /// Completes the first system package that hasn't been, and returns whether there was one.
    async fn add_missing_names(
        &mut self,
        checker: &Checker<'_>,
        packages: &Packages,
    ) -> Result<bool> {
        const FILE: &str = "tfbox_missing_names.go";
        let mut imported = SYSTEM_PACKAGES.iter().filter_map(|name| packages.get(name));
        let Some(package) = imported.find(|it| it.go_files.iter().all(|name| name != FILE)) else {
            return Ok(false);
        };
        let names = checker.missing_names(&package.import_path, packages, &self.overlay).await?;
        self.overlay.put(package, FILE, &names).await?;
        Ok(true)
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
