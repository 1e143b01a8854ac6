//! Gives the engine exactly one interrupt, also when tfbox is killed.
//!
//! A second interrupt makes the engine abandon its work unsaved, and with none it would carry on
//! without its providers. `PR_SET_PDEATHSIG` won't do: under a threaded parent it fires twice. So a
//! small process waits on a pipe from tfbox, and takes over if that closes.

use std::ffi::OsString;
use std::io::{self, PipeWriter, Read};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{
    Pid, Signal, getpid, kill_process, kill_process_group, setsid, test_kill_process,
};
use tokio::process::{Child, Command};

use super::sockets::native_folder;

pub const ARGUMENT: &str = "--watch-engine";

/// Dropping this dismisses the watcher.
pub struct Watcher {
    // Declared first, so that it is killed before the pipe closes.
    _process: Child,
    pipe: PipeWriter,
}

impl Watcher {
    pub fn start(folder: &Path) -> Result<Self> {
        let (reader, pipe) = io::pipe()?;
        // On Linux this is tfbox even if an upgrade has replaced its file since it started.
        let itself = Some(PathBuf::from("/proc/self/exe")).filter(|link| link.exists());
        let mut watcher = Command::new(itself.map_or_else(std::env::current_exe, Ok)?);
        watcher.arg(ARGUMENT).arg(folder).stdin(reader).stdout(Stdio::null()).stderr(Stdio::null());
        // Its own group keeps it out of reach of a signal to tfbox's.
        let process = watcher.process_group(0).kill_on_drop(true).spawn();
        Ok(Self {
            _process: process.context("can't start the process that watches the engine")?,
            pipe,
        })
    }

    /// Has the engine's process report its own id, so that there is no moment when it runs unwatched.
    pub fn enlist(&self, engine: &mut Command, new_session: bool) {
        let pipe = self.pipe.as_raw_fd();
        let before_exec = move || {
            if new_session {
                setsid()?;
            }
            // SAFETY: `self` keeps the pipe open until the engine has been started.
            let pipe = unsafe { BorrowedFd::borrow_raw(pipe) };
            rustix::io::write(pipe, &getpid().as_raw_nonzero().get().to_ne_bytes())?;
            Ok(())
        };
        // SAFETY: it makes only system calls that are safe between fork and exec.
        unsafe { engine.pre_exec(before_exec) };
    }
}

/// Keeps any further native provider from starting, since the engine can lose an interrupt while it
/// loads schemas. Only one caller can rename the folder, and that one sends the interrupt.
pub fn claim_interrupt(folder: &Path) -> bool {
    let closed = folder.join("closed");
    // If something else has removed the folder, an interrupt is still owed.
    std::fs::rename(native_folder(folder), &closed).is_ok() || !closed.exists()
}

/// The watcher's `main`.
pub fn watch(arguments: &[OsString]) -> Result<i32> {
    let folder = Path::new(arguments.first().context("no folder to watch")?);
    let mut received = Vec::new();
    io::stdin().read_to_end(&mut received)?;
    let engine =
        received.last_chunk().and_then(|bytes| Pid::from_raw(i32::from_ne_bytes(*bytes).max(0)));
    if let Some(engine) = engine {
        if claim_interrupt(folder) {
            let _ = kill_process(engine, Signal::INT);
        }
        // tfbox may have been suspended, and the engine with it.
        let _ = kill_process_group(engine, Signal::CONT);
        // Native providers that are still stopping have their sockets in the folder.
        for _ in (0..6000).take_while(|_| test_kill_process(engine).is_ok()) {
            std::thread::sleep(Duration::from_millis(100));
        }
    }
    if folder.join("closed").is_dir() || native_folder(folder).is_dir() {
        std::fs::remove_dir_all(folder)?;
    }
    Ok(0)
}
