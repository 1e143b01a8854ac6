//! Chooses what to try for a package that doesn't build for WebAssembly.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::go::Go;
use super::linux::{self, ARCHITECTURES};
use super::overlay::Overlay;
use super::packages::{Failure, Package, Packages};
use crate::{Event, Reporter};

pub struct Remedies<'a> {
    go: &'a Go<'a>,
    reporter: &'a dyn Reporter,
    bundled_stubs: PathBuf,
    stubbed: BTreeSet<String>,
    /// How many of [`ARCHITECTURES`] have been tried for each package.
    tried: BTreeMap<String, usize>,
}

impl<'a> Remedies<'a> {
    pub fn new(go: &'a Go<'a>, reporter: &'a dyn Reporter, bundled_stubs: PathBuf) -> Self {
        Self { go, reporter, bundled_stubs, stubbed: BTreeSet::new(), tried: BTreeMap::new() }
    }

    /// Returns whether `stubs` had files for the package that it didn't have yet.
    pub async fn stub(
        &mut self,
        overlay: &mut Overlay<'_>,
        package: &Package,
        stubs: &Path,
    ) -> Result<bool> {
        let name = &package.import_path;
        if self.stubbed.contains(name) || !overlay.put_all(package, &stubs.join(name)).await? {
            return Ok(false);
        }
        self.reporter.event(Event::Stubbed(name));
        Ok(self.stubbed.insert(name.clone()))
    }

    /// Tries one more thing for each failure, and returns whether there was any. Only failing
    /// packages are changed, since a later release may need nothing.
    pub async fn apply(
        &mut self,
        overlay: &mut Overlay<'_>,
        packages: &Packages,
        failures: &[Failure],
    ) -> Result<bool> {
        let mut changed = BTreeSet::new();
        for failure in failures {
            let Some(failing) = packages.get(&failure.package) else { continue };
            // An import may build, and lack a name that it has on Linux.
            let imports = Vec::from_iter(failing.imports.iter().filter_map(|it| packages.get(it)));
            let blamed = failure.reason.lines().flat_map(|line| blamed(line, &imports, packages));
            // The failure may only follow from that of an import, which comes earlier in the list.
            if failing.imports.iter().any(|it| changed.contains(it)) {
                continue;
            }
            for package in blamed.chain([failing]).filter(|it| !it.standard) {
                if self.try_next(overlay, package).await? {
                    changed.insert(package.import_path.clone());
                    break;
                }
            }
        }
        Ok(!changed.is_empty())
    }

    async fn try_next(&mut self, overlay: &mut Overlay<'_>, package: &Package) -> Result<bool> {
        let name = &package.import_path;
        if self.stub(overlay, package, &self.bundled_stubs.clone()).await? {
            return Ok(true);
        }
        if self.stubbed.contains(name) || name == crate::UNIX_PACKAGE {
            return Ok(false);
        }
        let tried = self.tried.entry(name.clone()).or_default();
        for architecture in &ARCHITECTURES[*tried..] {
            *tried += 1;
            if let Some(files) = linux::files(self.go, package, architecture).await?
                && linux::take(overlay, package, &files).await?
            {
                self.reporter.event(Event::BuiltAsForLinux(name));
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Returns the packages that lack a name, a field or a method, going by one type error.
fn blamed<'a>(error: &str, imports: &[&'a Package], packages: &'a Packages) -> Vec<&'a Package> {
    let is_named = |package: &&Package| {
        // Go gives the path in place of a name that two packages share.
        let Package { name, import_path, .. } = package;
        let mentions = [format!(" {name}."), format!("*{name}."), format!("\"{import_path}\".")];
        mentions.iter().any(|it| error.contains(it))
    };
    let lacks_member = error.contains("has no field or method") || error.contains("unknown field");
    let mut found = Vec::new();
    if lacks_member || error.contains("undefined") {
        found.extend(imports.iter().copied().filter(is_named));
    }
    // A value's type may be from a package that only an import imports.
    if lacks_member {
        let (_, of_type) = error.split_once("type ").unwrap_or_default();
        let has_the_type = |it: &Package| of_type.contains(&format!("{}.", it.name));
        if !found.iter().any(|it| has_the_type(it)) {
            found.extend(packages.all().iter().filter(is_named).filter(|it| has_the_type(it)));
        }
    }
    found
}
