//! `tfbox.lock`: the digest that each `oci://` reference stands for.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tfbox_runtime::text;

use crate::{Digest, Hint};

const VERSION: i64 = 1;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    version: i64,
    /// By reference.
    #[serde(default)]
    pub components: BTreeMap<String, Pin>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// Of the OCI manifest, which is what cosign signs.
    pub digest: Digest,
    /// For a reviewer, and to compare an upgrade with. It grants nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub asks: Vec<String>,
}

/// Where the lock file of the `tfbox.toml` in `folder` is.
pub fn path(folder: &Path) -> PathBuf {
    folder.join("tfbox.lock")
}

impl Lock {
    /// A missing file pins nothing.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || match text::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Ok(Self { version: VERSION, components: BTreeMap::new() })
            }
            text => Self::parse(&text?),
        };
        read().with_context(|| format!("can't read {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let damaged = |error: toml::de::Error| Hint::RestoreLockFile.error(error.message().into());
        let table: toml::Table = text.parse().map_err(damaged)?;
        let version = table.get("version").and_then(toml::Value::as_integer).unwrap_or(VERSION);
        ensure!(
            version == VERSION,
            "its format is version {version}, and this tfbox knows only {VERSION}: upgrade tfbox"
        );
        table.try_into().map_err(damaged)
    }

    /// `heading` is a comment for the top of the file.
    pub fn write(&self, path: &Path, heading: &str) -> Result<()> {
        let write = || {
            // Through a link, so that projects which share one file go on sharing it.
            let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
            let mut file = tempfile::Builder::new()
                .permissions(PermissionsExt::from_mode(0o666))
                .tempfile_in(path.with_file_name(""))?;
            write!(file, "# {heading}\n{}", toml::to_string_pretty(self)?)?;
            file.as_file().sync_all()?;
            file.persist(path)?;
            anyhow::Ok(())
        };
        write().with_context(|| format!("can't write {}", path.display()))
    }
}
