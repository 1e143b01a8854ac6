//! Builds one of tfbox's own Go programs with the user's Go, to run on this machine.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use include_dir::Dir;

use super::go::{Go, Target};

/// Returns the program, which is in a new folder of `scratch`.
pub async fn build(go: &Go<'_>, name: &str, source: &Dir<'_>, scratch: &Path) -> Result<PathBuf> {
    let folder = scratch.join(name);
    std::fs::create_dir(&folder)?;
    source.extract(&folder)?;
    let mut build = go.command(Target::ThisMachine);
    build.args(["build", "-trimpath", "-o", name]).current_dir(&folder).env("PWD", &folder);
    go.output_of(build, "go build").await.with_context(|| format!("can't build tfbox's {name}"))?;
    Ok(folder.join(name))
}
