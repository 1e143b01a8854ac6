//! Builds a Go provider as a component. The checkout is neither changed nor copied: the adapter,
//! the patches and the stubs are applied through Go's `-overlay` flag.

mod checker;
mod go;
mod linux;
mod overlay;
mod packages;
mod patches;
mod remedies;
mod report;
mod tag;
mod wrap;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use include_dir::{Dir, include_dir};
use tfbox_engine::Version;
use tfbox_runtime::Run;

pub use packages::BuildError;
pub use report::{Event, Reporter, Step};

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
    let remedies = Remedies::new(&go, reporter, adapter.join("_stubs"));
    let patches = patches::Pending::read(&adapter.join("_patches"))?;
    let mut port = Port { go: &go, overlay, patches, remedies, options, reporter, version };

    let core = port.build_module(scratch.path()).await?;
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
    patches: patches::Pending,
    remedies: Remedies<'a>,
    options: &'a Options,
    reporter: &'a dyn Reporter,
    version: Option<String>,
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
            has_applied |= self.remedies.stub(&mut self.overlay, package, stubs).await?;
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
