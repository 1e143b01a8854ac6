//! Reads and writes the state that a repair edits.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use rustix::fs::{FlockOperation, fcntl_lock};
use serde_json::Value;
use tfbox_engine::State;

use super::steps::Steps;

pub struct Store<'a> {
    steps: &'a Steps,
    /// The file that `-state` or `-state-out` names. The engine's `state` commands can't use it.
    file: Option<PathBuf>,
}

impl<'a> Store<'a> {
    /// Returns the store that the user's apply reads.
    pub fn read_by(steps: &'a Steps) -> Self {
        Self::new(steps, &["state"])
    }

    /// Returns the store that the user's apply writes.
    pub fn written_by(steps: &'a Steps) -> Self {
        Self::new(steps, &["state-out", "state"])
    }

    fn new(steps: &'a Steps, options: &[&str]) -> Self {
        // Any other backend ignores those options.
        let file = steps.backend.file.as_ref().and_then(|_| steps.arguments.file(options));
        Self { steps, file }
    }

    pub async fn pull(&self) -> Result<Vec<u8>> {
        let Some(file) = &self.file else { return self.steps.backend.pull().await };
        let json = if file.exists() { fs::read(file) } else { Ok(Vec::new()) };
        let json = json.with_context(|| file.display().to_string())?;
        ensure!(
            !State::parse(&json)?.is_encrypted(),
            "tfbox can't edit an encrypted state under -state or -state-out. Give the file as the \
             `path` of a local backend instead"
        );
        Ok(json)
    }

    /// Fails if state has changed since `pulled` was read. With `waits`, waits for the lock.
    pub async fn push(&self, pulled: &[u8], state: &Value, waits: bool) -> Result<()> {
        let Some(path) = &self.file else {
            return self.steps.backend.push(state, &self.steps.arguments.locking(waits)).await;
        };
        let write = || {
            let mut file = File::options().read(true).write(true).open(path)?;
            // The engine's lock is on the file itself, so it must be written in place.
            fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive).context("it is locked")?;
            let mut stored = Vec::new();
            file.read_to_end(&mut stored)?;
            ensure!(stored == pulled, "someone else has changed it");
            // Pad with spaces to the old length, so that the file never has to be truncated.
            let mut json = serde_json::to_vec_pretty(state)?;
            json.resize(json.len().max(stored.len()), b' ');
            file.write_all_at(&json, 0)?;
            Ok(file.sync_data()?)
        };
        write().with_context(|| format!("can't write {}", path.display()))
    }
}
