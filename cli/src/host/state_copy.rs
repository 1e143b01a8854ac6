//! Keeps a copy of a local state file. The engine truncates the file before rewriting it, so
//! `kill -9` can leave it empty, and the next run would then create everything again.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rustix::fs::{FlockOperation, fcntl_lock};
use tfbox_engine::Backend;
use tfbox_runtime::journal::Journal;

use crate::ui::say;

/// A state file, and the path of its copy in the journal's folder. An empty copy means that there
/// was no state file.
pub struct StateCopy {
    file: PathBuf,
    copy: PathBuf,
}

#[derive(serde::Deserialize)]
struct Header {
    #[serde(default)]
    serial: u64,
}

impl StateCopy {
    pub fn of(backend: &Backend, journal: &Journal) -> Option<Self> {
        Some(Self { file: backend.file.clone()?, copy: journal.path().join("state-copy") })
    }

    /// Restores the copy if the file is truncated. The journal records the objects created since.
    pub fn repair(&self) -> Result<()> {
        let Some(state) = read(&self.file)? else { return Ok(()) };
        if serial(&state).is_some() || self.is_in_use() || serial(&fs::read(&self.file)?).is_some()
        {
            return Ok(());
        }
        let backup = self.file.with_added_extension("backup");
        let backed_up = fs::read(&backup).ok().and_then(|json| serial(&json));
        let is_usable = |copy: &Vec<u8>| {
            *copy != state
                && (copy.is_empty() || serial(copy).is_some())
                && serial(copy) >= backed_up
        };
        if let Some(copy) = fs::read(&self.copy).ok().filter(is_usable) {
            if !state.is_empty() {
                fs::copy(&self.file, self.file.with_added_extension("truncated"))?;
            }
            fs::write(&self.file, copy)?;
            say::warning(format_args!(
                "{} was truncated when a run was killed. It has been restored from the copy taken before that run.\n\
                 What sandboxed providers created since is taken over; what native ones did is not in it.",
                self.file.display()
            ));
        } else if backed_up.is_some() {
            bail!(
                "{} is empty or truncated, so this run would create everything again.\n\
                 Restore it, perhaps from {}. To start from nothing, delete it.",
                self.file.display(),
                backup.display()
            );
        }
        Ok(())
    }

    /// Returns whether the file is locked. The engine holds the lock whenever it may be writing.
    pub fn is_in_use(&self) -> bool {
        File::open(&self.file)
            .is_ok_and(|file| fcntl_lock(file, FlockOperation::NonBlockingLockShared).is_err())
    }

    pub fn take(&self, journal: &Journal) -> Result<()> {
        let folder = journal.folder()?;
        let state = read(&self.file)?;
        if state.as_ref().is_some_and(|state| serial(state).is_none()) {
            return Ok(());
        }
        let write = || {
            let mut copy = tempfile::NamedTempFile::new_in(folder)?;
            copy.write_all(&state.unwrap_or_default())?;
            copy.as_file().sync_data()?;
            copy.persist(&self.copy).map(drop).map_err(|error| error.error)
        };
        write()
            .with_context(|| format!("can't keep a copy of the state in {}", self.copy.display()))
    }

    /// Deletes the copy if the state file is intact, and returns whether it is.
    pub fn release(&self) -> bool {
        let is_whole =
            read(&self.file).is_ok_and(|it| it.is_none_or(|state| serial(&state).is_some()));
        if is_whole {
            let _ = fs::remove_file(&self.copy);
        }
        is_whole
    }
}

/// Refuses an empty state file that has a backup. With a mirror it is too late to restore the file:
/// the engine has already read it, and would create everything again.
pub fn refuse_emptied_state(backend: &Backend) -> Result<()> {
    let Some(file) = &backend.file else { return Ok(()) };
    let backup = file.with_added_extension("backup");
    let size = |path: &Path| path.metadata().map(|it| it.len()).ok();
    ensure!(
        size(file) != Some(0) || size(&backup).is_none_or(|size| size == 0),
        "{} is empty, as a crash can leave it, and has a backup beside it.\n\
         Copy {} over it, or remove that to start from nothing.",
        file.display(),
        backup.display()
    );
    Ok(())
}

/// Returns `None` if the file doesn't exist.
fn read(file: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}

/// Returns the state's serial, or `None` if `json` is truncated or invalid.
fn serial(json: &[u8]) -> Option<u64> {
    serde_json::from_slice::<Header>(json).ok().map(|header| header.serial)
}
