//! A small process that watches the engine, and keeps running if tfbox is killed.
//!
//! The watcher relays the engine's output, since a pipe with no reader would kill the engine before
//! it saves state. It also waits on a pipe from tfbox, and interrupts the engine if that closes.
//! `PR_SET_PDEATHSIG` can't replace the pipe, since it fires twice under a multithreaded parent.

mod escape;
mod fold;
mod relay;
mod streams;

use std::convert::Infallible;
use std::fs::{self, File};
use std::io::{self, PipeWriter, Write};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rustix::process::{getpid, setsid};
use tfbox_engine::process::ignore_signals;
use tokio::process::{Child, Command};

pub use relay::watch;
pub use streams::Streams;

use crate::host::sockets::native_folder;

pub const ARGUMENT: &str = "--watch-engine";

/// The folder is passed in a variable, since as an argument it would match `pkill -f tfbox`.
const FOLDER_VARIABLE: &str = "FOLDER";

/// Marker files in that folder, by which tfbox and the watcher share the engine's status.
const INTERRUPTED: &str = "interrupted";
const ACKNOWLEDGED: &str = "acknowledged";
const PROMPTING: &str = "prompting";

/// The last message. The pipe carries 8-byte numbers: the engine's process id, then hashes for
/// [`escape`], then this value.
const FINISH: u64 = 0;

/// The pipe to the watcher of the engine whose output the user sees.
static SEEN: Mutex<Weak<PipeWriter>> = Mutex::new(Weak::new());

/// A handle to the watcher process, which is killed when this is dropped.
pub struct Watcher {
    // Declared first, so that it is killed before the pipe closes.
    process: Child,
    pipe: Arc<PipeWriter>,
    streams: Streams,
}

impl Watcher {
    pub fn start(folder: &Path, mut streams: Streams) -> Result<Self> {
        let (reader, pipe) = io::pipe()?;
        // On Linux this is tfbox even if an upgrade has replaced its file since it started.
        let itself = Some(PathBuf::from("/proc/self/exe")).filter(|link| link.exists());
        let mut watcher = Command::new(itself.map_or_else(std::env::current_exe, Ok)?);
        watcher.arg(ARGUMENT).env(FOLDER_VARIABLE, folder);
        watcher.stdin(reader).stdout(Stdio::null()).stderr(Stdio::null());
        ignore_signals(&mut watcher, &[libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGXFSZ]);
        // A separate session shields the watcher from job control and `kill -9` to tfbox's group.
        // SAFETY: the closure makes only a system call that is safe between fork and exec.
        unsafe { watcher.pre_exec(|| Ok(setsid().map(drop)?)) };
        let (pipe, is_seen) = (Arc::new(pipe), streams.are_seen());
        let inherited = streams.hand_to(&mut watcher);
        let process = watcher.kill_on_drop(true).spawn();
        drop(inherited);
        if is_seen {
            *SEEN.lock() = Arc::downgrade(&pipe);
        }
        let process = process.context("can't start the process that watches the engine")?;
        Ok(Self { process, pipe, streams })
    }

    /// Makes the engine's process report its own id before exec, so it never runs unwatched.
    pub fn enlist(&self, engine: &mut Command) {
        let pipe = self.pipe.as_raw_fd();
        let before_exec = move || {
            // SAFETY: `self` keeps the pipe open until the engine has been started.
            let pipe = unsafe { BorrowedFd::borrow_raw(pipe) };
            rustix::io::write(pipe, &i64::from(getpid().as_raw_nonzero().get()).to_ne_bytes())?;
            Ok(())
        };
        // SAFETY: the closure makes only system calls that are safe between fork and exec.
        unsafe { engine.pre_exec(before_exec) };
    }

    pub async fn follow_size(&self) -> Infallible {
        self.streams.follow_size().await
    }

    /// Waits until all of the engine's output has been relayed.
    pub async fn finish(self) {
        let Self { mut process, pipe, streams } = self;
        if tell(&pipe, [FINISH]).is_ok() && streams.are_seen() {
            drop(pipe);
            let _ = process.wait().await;
        }
    }
}

/// Tells the watcher to escape this id or name, including line breaks, in the engine's output.
pub fn escape_name(name: &str) {
    let pipe = SEEN.lock().upgrade();
    if let Some(pipe) = pipe {
        let _ = tell(&pipe, escape::hashes(name));
    }
}

/// Sends numbers to the watcher, in writes that are short enough to be atomic.
fn tell(mut pipe: &PipeWriter, numbers: impl IntoIterator<Item = u64>) -> io::Result<()> {
    let bytes = Vec::from_iter(numbers.into_iter().flat_map(u64::to_ne_bytes));
    bytes.chunks(512).try_for_each(|chunk| pipe.write_all(chunk))
}

/// Keeps any further native provider from starting, since the engine can lose an interrupt while it
/// loads schemas.
pub fn close_to_natives(folder: &Path) {
    let _ = fs::rename(native_folder(folder), folder.join("closed"));
}

/// Returns `true` to only one caller, which must interrupt the engine unless it was signalled.
pub fn claim_interrupt(folder: &Path) -> bool {
    // If something else has removed the folder, the interrupt must still be sent.
    !File::create_new(folder.join(INTERRUPTED))
        .is_err_and(|it| it.kind() == io::ErrorKind::AlreadyExists)
}

/// Returns whether the engine's last line of output prompts for a value.
pub fn is_prompting(folder: &Path) -> bool {
    folder.join(PROMPTING).exists()
}

/// Returns whether the engine has just printed that it was interrupted. An older line is ignored,
/// since a provider could have made the engine print it.
pub fn has_just_acknowledged(folder: &Path) -> bool {
    let at = fs::metadata(folder.join(ACKNOWLEDGED)).and_then(|it| it.modified());
    at.is_ok_and(|at| at.elapsed().unwrap_or_default() < Duration::from_millis(500))
}
