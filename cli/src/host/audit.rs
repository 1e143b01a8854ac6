//! Opens the audit log.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use anyhow::{Context, Result};
use tfbox_runtime::Run;

use crate::folders;
use crate::project::config::Config;
use crate::ui::say;

/// The size at which the default log is rotated. Only one earlier log is kept.
const LARGEST_DEFAULT: u64 = 32 << 20;

/// Fails if a log that the user configured can't be opened. For the default log, it only warns.
pub fn start(config: &Config, run: &Run) -> Result<()> {
    if let Some(path) = config.chosen_audit_log() {
        run.keep_audit_log(
            open(&path).with_context(|| format!("can't open the audit log {}", path.display()))?,
        );
    } else if let Some(path) = folders::state().map(|folder| folder.join("audit.jsonl")) {
        if fs::metadata(&path).is_ok_and(|log| log.len() > LARGEST_DEFAULT) {
            let _ = fs::rename(&path, path.with_added_extension("1"));
        }
        match open(&path) {
            Ok(file) => run.keep_audit_log(file),
            Err(cause) => {
                say::warning(format_args!("keeping no audit log: {}: {cause}", path.display()))
            }
        }
    }
    Ok(())
}

fn open(path: &Path) -> io::Result<File> {
    path.parent()
        .map_or(Ok(()), |folder| DirBuilder::new().recursive(true).mode(0o700).create(folder))?;
    OpenOptions::new().create(true).append(true).mode(0o600).open(path)
}
