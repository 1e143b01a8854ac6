//! The folders that tfbox stores data in, and the file names that identify a project.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;
use tfbox_engine::variable;

pub const FILE_NAME: &str = "tfbox.toml";

/// The folder that Terragrunt copies a module into.
pub const TERRAGRUNT_CACHE: &str = ".terragrunt-cache";

/// Returns the file that lets a journal follow this local state if it moves. The usual `.gitignore`
/// covers it with `*.tfstate.*`.
pub fn marker_beside(state: &Path) -> PathBuf {
    state.with_added_extension("tfbox")
}

pub fn cache() -> Option<PathBuf> {
    let default = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("tfbox"));
    variable("TFBOX_CACHE_DIR").map(PathBuf::from).or_else(default)
}

pub fn named_journal() -> Option<std::io::Result<PathBuf>> {
    variable("TFBOX_JOURNAL_DIR").map(std::path::absolute)
}

pub fn journal() -> Result<PathBuf> {
    match named_journal() {
        Some(named) => Ok(named?),
        None => Ok(state()
            .context("there is no home folder for the journal: set TFBOX_JOURNAL_DIR")?
            .join("journal")),
    }
}

/// Returns the folder for data that must survive when the cache is cleared.
pub fn state() -> Option<PathBuf> {
    let base = etcetera::choose_base_strategy().ok()?;
    Some(base.state_dir().unwrap_or_else(|| base.data_dir()).join("tfbox"))
}
