//! The folder in which the processes of one run find each other.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tfbox_engine::process::Process;

use crate::folders;

pub const POLL: Duration = Duration::from_millis(5);

/// How long a run waits for an earlier run's mirror server to release its journal.
const MAX_WAIT: Duration = Duration::from_secs(30);

/// Each provider's socket by its source address, or the reason that no provider may run.
pub type Verdict = Result<BTreeMap<String, PathBuf>, String>;

pub enum Server {
    /// The caller must start the server and pass it this locked file, to hold until it exits.
    NotStarted(File),
    Running,
    Ended,
}

#[derive(Clone)]
pub struct RunDirectory(PathBuf);

impl RunDirectory {
    /// Creates the run's folder inside the journal folder, which no provider can access.
    pub fn of(engine: Process) -> Result<Self> {
        let folder = folders::journal()?.join("runs").join(engine.name());
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        let made = made.and_then(|()| folder.symlink_metadata()).with_context(|| {
            format!("can't make {}: mend that, or set TFBOX_JOURNAL_DIR", folder.display())
        })?;
        ensure!(
            made.uid() == rustix::process::geteuid().as_raw() && made.mode() & 0o022 == 0,
            "another user owns {}, or can write to it",
            folder.display()
        );
        Ok(Self(folder))
    }

    /// Opens a file in the folder, for reading and appending.
    pub fn file(&self, name: &str) -> io::Result<File> {
        File::options().create(true).read(true).append(true).open(self.0.join(name))
    }

    /// Returns the status of the run's mirror server. The server is never restarted, since a second
    /// one would not know about an earlier cancel.
    pub fn server(&self) -> io::Result<Server> {
        let mut file = self.file("host")?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(Server::Running),
            Err(TryLockError::Error(error)) => Err(error),
            Ok(()) if file.metadata()?.len() > 0 => Ok(Server::Ended),
            Ok(()) => file.write_all(b"\n").map(|()| Server::NotStarted(file)),
        }
    }

    /// Records the server's process id, so that other processes can signal it.
    pub fn sign(&self) -> io::Result<()> {
        writeln!(self.file("host")?, "{}", std::process::id())
    }

    pub fn publish(&self, verdict: &Verdict) -> Result<()> {
        let draft = self.0.join("draft");
        fs::write(&draft, serde_json::to_vec(verdict)?)?;
        Ok(fs::rename(draft, self.0.join("verdict"))?)
    }

    pub fn verdict(&self) -> Option<Verdict> {
        serde_json::from_slice(&fs::read(self.0.join("verdict")).ok()?).ok()
    }

    /// Marks the run as cancelled, in case the server did not receive the signal itself.
    pub fn cancel(&self) -> io::Result<()> {
        self.file("cancelled").map(drop)
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.join("cancelled").exists()
    }

    /// Records that the engine has exited, and that the server is about to.
    pub fn announce_end(&self) {
        let _ = self.file("ending");
    }

    pub fn close(&self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// Waits for the mirror servers of earlier runs to exit, and deletes the folders of crashed runs. A
/// server briefly outlives its engine, and the journal hides the entries of a live process.
pub async fn wait_for_earlier_runs() -> Result<()> {
    let start = Instant::now();
    for other in fs::read_dir(folders::journal()?.join("runs")).into_iter().flatten().flatten() {
        let engine = other.file_name().to_str().and_then(Process::named);
        if engine.is_none_or(Process::is_running) {
            continue;
        }
        let Ok(host) = File::open(other.path().join("host")) else {
            // That run was cancelled before its first call. A later engine may reuse its name.
            let changed = other.metadata().and_then(|it| it.modified());
            if changed.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > 2 * MAX_WAIT)) {
                RunDirectory(other.path()).close();
            }
            continue;
        };
        // A server that isn't marked as ending belongs to a live engine in another container.
        while host.try_lock().is_err() && other.path().join("ending").exists() {
            ensure!(
                start.elapsed() < MAX_WAIT,
                "the run in {} has lost its engine, and still has its journal. Try again when it ends.",
                other.path().display()
            );
            tokio::time::sleep(POLL).await;
        }
        if host.try_lock().is_ok() {
            RunDirectory(other.path()).close();
        }
    }
    Ok(())
}
