//! The engine that started a plugin.

#[cfg_attr(target_os = "linux", path = "parent/linux.rs")]
#[cfg_attr(target_os = "macos", path = "parent/macos.rs")]
mod system;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

const POLL: Duration = Duration::from_millis(20);

/// A process. Ids are reused, but not with the same start time.
#[derive(Clone, Copy)]
pub struct Parent {
    pub id: u32,
    started: u64,
}

impl Parent {
    pub fn of_this_process() -> Result<Self> {
        let id = std::os::unix::process::parent_id();
        Ok(Self { id, started: system::started(id).context("can't find the engine's process")? })
    }

    pub fn name(self) -> String {
        format!("{}-{}", self.id, self.started)
    }

    pub fn named(name: &str) -> Option<Self> {
        let (id, started) = name.split_once('-')?;
        Some(Self { id: id.parse().ok()?, started: started.parse().ok()? })
    }

    pub fn is_running(self) -> bool {
        system::started(self.id) == Some(self.started)
    }

    pub async fn ended(self) {
        while self.is_running() {
            tokio::time::sleep(POLL).await;
        }
    }

    /// Its program, and its arguments without the program's name.
    pub fn command_line(self) -> Result<(PathBuf, Vec<OsString>)> {
        system::command_line(self.id).context("can't read the engine's command line")
    }
}

/// Words that each end in a zero byte.
fn words(bytes: &[u8]) -> impl Iterator<Item = OsString> {
    let words = bytes.strip_suffix(&[0]).unwrap_or(bytes).split(|byte| *byte == 0);
    words.map(|word| OsStr::from_bytes(word).into())
}
