//! `tfbox.lock`, which pins each `oci://` reference to a digest, and each `git+` one to a commit.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tfbox_runtime::text;

use crate::{Digest, Hint};

/// The format's versions. The first has no ports, and is written wherever it will do, so that an
/// earlier tfbox can go on reading the file.
const FIRST: i64 = 1;
const LATEST: i64 = 2;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    version: i64,
    /// The pins, keyed by reference.
    #[serde(default)]
    pub components: BTreeMap<String, Pin>,
    /// The same for the components that are ported from git.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub ports: BTreeMap<String, PortPin>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PortPin {
    pub commit: String,
    /// The release that the commit was tagged as when it was pinned.
    pub version: Option<String>,
    /// The types that the provider is sliced for, so that every machine builds the same slice.
    pub types: Option<BTreeSet<String>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// The digest of the OCI manifest, which is what cosign signs.
    pub digest: Digest,
    /// The access that the component asks for, recorded for review and for comparing upgrades.
    /// Listing it here grants nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub asks: Vec<String>,
}

/// Returns the path of the lock file for the `tfbox.toml` in `folder`.
pub fn path(folder: &Path) -> PathBuf {
    folder.join("tfbox.lock")
}

impl Lock {
    /// Reads the lock file. A missing file is treated as empty.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || match text::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Ok(Self { version: FIRST, components: BTreeMap::new(), ports: BTreeMap::new() })
            }
            text => Self::parse(&text?),
        };
        read().with_context(|| format!("can't read {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let damaged = |error: toml::de::Error| Hint::RestoreLockFile.error(error.message().into());
        let table: toml::Table = text.parse().map_err(damaged)?;
        let version = table.get("version").and_then(toml::Value::as_integer).unwrap_or(FIRST);
        ensure!(
            (FIRST..=LATEST).contains(&version),
            "its format is version {version}, and this tfbox knows only {FIRST} and {LATEST}: upgrade tfbox"
        );
        table.try_into().map_err(damaged)
    }

    /// `heading` is a comment for the top of the file.
    pub fn write(&self, path: &Path, heading: &str) -> Result<()> {
        let write = || {
            // Follow a symlink, so that projects that share one lock file keep sharing it.
            let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
            let mut file = tempfile::Builder::new()
                .permissions(PermissionsExt::from_mode(0o666))
                .tempfile_in(path.with_file_name(""))?;
            let version = if self.ports.is_empty() { FIRST } else { LATEST };
            let text = toml::to_string_pretty(&Self { version, ..self.clone() })?;
            write!(file, "# {heading}\n{text}")?;
            file.as_file().sync_all()?;
            file.persist(path)?;
            anyhow::Ok(())
        };
        write().with_context(|| format!("can't write {}", path.display()))
    }
}
