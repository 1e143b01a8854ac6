//! Lists and builds a provider's packages, and explains build failures.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::go::{Go, Target};
use crate::Reporter;

const FIELDS: &str = "-json=ImportPath,Dir,Module,GoFiles,IgnoredGoFiles,SFiles,Name,Imports,ImportMap,Standard,Error";

/// Further failing packages are only named.
const MAX_FAILURES_SHOWN: usize = 10;
const MAX_LINES_SHOWN: usize = 6;

/// The packages in the order of `go list -deps`, so the main package is last.
pub struct Packages(Vec<Package>, String);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Package {
    pub import_path: String,
    /// Empty if Go didn't find the package.
    pub dir: PathBuf,
    pub module: Option<Module>,
    pub go_files: Vec<String>,
    pub s_files: Vec<String>,
    pub name: String,
    pub imports: Vec<String>,
    pub standard: bool,
    error: Option<LoadError>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Module {
    pub path: String,
    pub dir: PathBuf,
    pub go_mod: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct LoadError {
    err: String,
}

/// A line of `go build -json`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct BuildEvent {
    import_path: String,
    action: String,
    output: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Failure {
    pub package: String,
    pub reason: String,
}

/// Some packages can't be built for WebAssembly.
#[derive(Debug, thiserror::Error)]
#[error("{text}")]
pub struct BuildError {
    text: String,
    /// A failing package for which a file in [`crate::Options::stubs`] may help.
    pub needs_stub: Option<String>,
}

impl Package {
    pub fn has_error(&self) -> bool {
        self.error.is_some()
    }
}

impl Packages {
    pub async fn list(go: &Go<'_>, overlay_flag: &str) -> Result<Self> {
        let list = ["list", "-e", "-deps", FIELDS, "-tags", &go.tags, overlay_flag, "."];
        Self::parse(go.output(&list).await?)
    }

    /// Lists packages as they are on disk, with no overlay.
    pub async fn list_for_linux(
        go: &Go<'_>,
        architecture: &str,
        arguments: &[&str],
    ) -> Result<Self> {
        let mut list = go.command(Target::Linux(architecture));
        list.args(["list", "-e", FIELDS, "-tags", &go.tags]).args(arguments);
        Self::parse(go.output_of(list, "`go list`").await?)
    }

    fn parse(json: String) -> Result<Self> {
        let packages = serde_json::Deserializer::from_str(&json).into_iter();
        Ok(Self(packages.collect::<Result<_, _>>().context("can't read `go list`'s output")?, json))
    }

    /// Returns the output of `go list`.
    pub fn json(&self) -> &str {
        &self.1
    }

    /// Returns whether Go found every package.
    pub fn is_complete(&self) -> bool {
        self.0.iter().all(|package| !package.dir.as_os_str().is_empty())
    }

    pub fn all(&self) -> &[Package] {
        &self.0
    }

    pub fn get(&self, import_path: &str) -> Option<&Package> {
        self.0.iter().find(|package| package.import_path == import_path)
    }

    pub fn main(&self) -> Result<&Package> {
        let last = self.0.last().context("Go finds no package there")?;
        let advice = "give the folder of the provider's main package";
        if let Some(error) = last.error.as_ref().filter(|_| last.name.is_empty()) {
            bail!("{}: {advice}", error.err);
        }
        ensure!(last.name == "main", "{} is a library: {advice}", last.import_path);
        Ok(last)
    }

    /// Returns a package that a `replace` in go.mod takes from outside the checkout.
    pub fn find_outside(&self, go: &Go<'_>) -> Option<&Package> {
        let is_outside = |package: &&Package| {
            let homes = [&go.folder, &go.settings.module_cache];
            let is_at_home = homes.iter().any(|home| package.dir.starts_with(home));
            !package.standard && package.dir.is_absolute() && !is_at_home
        };
        self.0.iter().find(is_outside)
    }

    /// Returns the failures that `go list` finds before anything is compiled.
    pub fn failures(&self) -> Vec<Failure> {
        let failure = |package: &Package| {
            let reason = package.error.as_ref()?.err.clone();
            Some(Failure { package: package.import_path.clone(), reason })
        };
        self.0.iter().filter_map(failure).collect()
    }

    pub async fn build(
        &self,
        go: &Go<'_>,
        overlay_flag: &str,
        linker_flags: &str,
        output: &Path,
        reporter: &dyn Reporter,
    ) -> Result<Vec<Failure>> {
        let progress = reporter.start(&format!("building {} packages with Go", self.0.len()));
        let output = format!("-o={}", output.display());
        let mut build = vec!["build", "-json", "-v", "-buildmode=c-shared", "-trimpath"];
        build.extend(["-ldflags", linker_flags, "-tags", &go.tags, overlay_flag, &output, "."]);
        let (mut said, mut failures) = (BTreeMap::<String, String>::new(), Vec::new());
        let on_line = |line: &str| {
            let BuildEvent { import_path: package, action, output } =
                serde_json::from_str(line).unwrap_or_default();
            if action == "build-fail" {
                failures
                    .push(Failure { reason: said.remove(&package).unwrap_or_default(), package });
            } else if output.trim_end() == package {
                progress.show(&package);
            } else {
                *said.entry(package).or_default() += &output;
            }
        };
        let mut command = go.command(Target::WebAssembly);
        command.args(build);
        let ended = go.run(command, on_line).await?;
        ensure!(
            ended.succeeded || !failures.is_empty(),
            "`go build` failed:\n{}",
            ended.complaints
        );
        failures
            .sort_by_key(|failure| self.0.iter().position(|it| it.import_path == failure.package));
        Ok(failures)
    }

    pub fn explain(&self, failures: &[Failure]) -> BuildError {
        let is_found = |failure: &Failure| {
            self.get(&failure.package).is_none_or(|found| !found.dir.as_os_str().is_empty())
        };
        let mut text = String::from("the provider can't be built for WebAssembly\n");
        for failure in failures.iter().take(MAX_FAILURES_SHOWN) {
            let verb = if is_found(failure) { "fails" } else { "can't be found" };
            text += &format!("{}\n", self.chain_to(&failure.package).join("\n  imports "));
            text += &format!("  which {verb}:\n");
            let lines = failure.reason.lines().filter(|line| !line.starts_with("# "));
            text.extend(lines.take(MAX_LINES_SHOWN).map(|line| format!("    {}\n", line.trim())));
        }
        let more = failures.iter().skip(MAX_FAILURES_SHOWN);
        text.extend(more.map(|failure| format!("{} fails too.\n", failure.package)));
        let needs_stub = failures.iter().find(|it| is_found(it)).map(|it| it.package.clone());
        BuildError { text, needs_stub }
    }

    /// Returns a shortest import chain from the main package to `target`.
    fn chain_to<'a>(&'a self, target: &'a str) -> Vec<&'a str> {
        let imports: BTreeMap<_, _> =
            self.0.iter().map(|package| (&*package.import_path, &package.imports)).collect();
        let mut queue: VecDeque<_> =
            self.0.last().map(|main| &*main.import_path).into_iter().collect();
        let mut importers: BTreeMap<_, _> = queue.iter().map(|&main| (main, None)).collect();
        while let Some(importer) = queue.pop_front() {
            for imported in imports.get(importer).copied().into_iter().flatten() {
                if let Entry::Vacant(entry) = importers.entry(imported) {
                    entry.insert(Some(importer));
                    queue.push_back(imported);
                }
            }
        }
        let importer = |package: &&str| importers.get(package).copied().flatten();
        let mut chain: Vec<_> = std::iter::successors(Some(target), importer).collect();
        chain.reverse();
        chain
    }
}
