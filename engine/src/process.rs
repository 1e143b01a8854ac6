//! Other processes: identifying one, reading its command line, and preparing one to start.

#[cfg_attr(target_os = "linux", path = "process/linux.rs")]
#[cfg_attr(target_os = "macos", path = "process/macos.rs")]
mod system;
pub mod tree;

use std::ffi::{OsStr, OsString};
use std::os::fd::{BorrowedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::io::{FdFlags, fcntl_setfd};
use tokio::process::Command;

const POLL: Duration = Duration::from_millis(20);

/// A process, identified by its id and its start time, since ids are reused.
#[derive(Clone, Copy)]
pub struct Process {
    pub id: u32,
    started: u64,
}

impl Process {
    pub fn parent() -> Result<Self> {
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

    /// Returns the program's path, and its arguments without the program's name.
    pub fn command_line(self) -> Result<(PathBuf, Vec<OsString>)> {
        system::command_line(self.id).context("can't read the engine's command line")
    }
}

/// Makes `command` start with these signals ignored.
pub fn ignore_signals(command: &mut Command, numbers: &'static [i32]) {
    // SAFETY: `signal` is safe between fork and exec.
    unsafe {
        command.pre_exec(move || {
            numbers.iter().for_each(|number| _ = libc::signal(*number, libc::SIG_IGN));
            Ok(())
        })
    };
}

/// Makes `command` inherit these descriptors. The caller must keep them open until it has started.
pub fn keep_open(command: &mut Command, descriptors: Vec<RawFd>) {
    let clear_flag = |descriptor: &RawFd| {
        // SAFETY: the caller keeps the descriptor open.
        Ok(fcntl_setfd(unsafe { BorrowedFd::borrow_raw(*descriptor) }, FdFlags::empty())?)
    };
    // SAFETY: the closure makes only system calls that are safe between fork and exec.
    unsafe { command.pre_exec(move || descriptors.iter().try_for_each(clear_flag)) };
}

/// Splits `bytes` into NUL-terminated words.
fn words(bytes: &[u8]) -> impl Iterator<Item = OsString> {
    let words = bytes.strip_suffix(&[0]).unwrap_or(bytes).split(|byte| *byte == 0);
    words.map(|word| OsStr::from_bytes(word).into())
}
