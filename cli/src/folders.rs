//! Where tfbox keeps things, outside any project.

use std::ffi::OsString;
use std::path::PathBuf;

use etcetera::BaseStrategy;

/// An environment variable, unless it is empty.
pub fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

pub fn cache() -> Option<PathBuf> {
    let default = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("tfbox"));
    variable("TFBOX_CACHE_DIR").map(PathBuf::from).or_else(default)
}
