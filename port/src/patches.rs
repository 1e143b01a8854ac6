//! The patches that every port applies to Go's standard library and to go-plugin. See
//! `guest-sdk/go/_patches/patches.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Deserialize;

use super::overlay::Overlay;
use super::packages::{Package, Packages};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Patch {
    find: String,
    put: String,
}

/// The patches for packages that the build has not imported yet.
pub struct Pending {
    folder: PathBuf,
    by_package: BTreeMap<String, Vec<Patch>>,
}

impl Pending {
    pub fn read(folder: &Path) -> Result<Self> {
        let table = std::fs::read_to_string(folder.join("patches.toml"))?;
        Ok(Self { folder: folder.into(), by_package: toml::from_str(&table)? })
    }

    /// Returns whether there was any to apply.
    pub async fn apply(&mut self, packages: &Packages, overlay: &mut Overlay<'_>) -> Result<bool> {
        let before = self.by_package.len();
        for package in packages.all() {
            let Some(patches) = self.by_package.remove(&package.import_path) else { continue };
            for patch in patches {
                patch.apply(package, overlay).await?;
            }
            overlay.put_all(package, &self.folder.join(&package.import_path)).await?;
        }
        Ok(self.by_package.len() < before)
    }
}

impl Patch {
    async fn apply(&self, package: &Package, overlay: &mut Overlay<'_>) -> Result<()> {
        let mut found = Vec::new();
        for name in &package.go_files {
            let source = overlay.get(package, name).await?;
            if source.contains(&self.find) {
                found.push((name, source));
            }
        }
        let [(name, source)] = &found[..] else {
            bail!(
                "tfbox doesn't know this version of the Go package {}: {} of its files hold {:?}, \
                 and one should. Try another version of Go, or a later tfbox",
                package.import_path,
                found.len(),
                self.find
            );
        };
        let patched = source.replacen(&self.find, &self.put.replace("$0", &self.find), 1);
        overlay.put(package, name, &patched).await
    }
}
