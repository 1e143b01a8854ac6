//! Lets the journal follow a local state whose folder is renamed.
//!
//! The journal of a local state is named after the state's path. While the journal may have
//! entries, a file beside the state records that path.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tfbox_engine::Backend;
use tfbox_runtime::journal::Journal;

use crate::folders::marker_beside;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Note {
    format_version: u32,
    state: String,
}

pub struct StateMarker {
    state: PathBuf,
}

impl StateMarker {
    pub fn of(backend: &Backend) -> Option<Self> {
        backend.file.clone().map(|state| Self { state })
    }

    /// Returns the journal's former name, if the state has moved. If the state was copied instead,
    /// the original still exists and keeps the entries.
    pub fn former_name(&self) -> Option<String> {
        let note = fs::read(marker_beside(&self.state)).ok()?;
        let note: Note = serde_json::from_slice(&note).ok()?;
        let former = Path::new(&note.state);
        let is_moved = note.format_version == FORMAT_VERSION && !marker_beside(former).exists();
        is_moved.then(|| Backend::name_of_file(former))
    }

    /// Moves tfbox's other files from the `former` journal's folder to the new one.
    pub fn follow(&self, former: &Path, journal: &Journal) -> Result<()> {
        for file in fs::read_dir(former).into_iter().flatten().flatten() {
            let (from, to) = (file.path(), journal.folder()?.join(file.file_name()));
            if from.extension().is_none() && file.file_name() != "key" && !to.exists() {
                fs::rename(&from, to).with_context(|| format!("can't move {}", from.display()))?;
            }
        }
        self.record();
        Ok(())
    }

    pub fn record(&self) {
        let note = Note { format_version: FORMAT_VERSION, state: self.state.display().to_string() };
        let (file, json) =
            (marker_beside(&self.state), serde_json::to_vec(&note).unwrap_or_default());
        if fs::read(&file).is_ok_and(|it| it == json) {
            return;
        }
        // The engine makes the folder only when it first writes state.
        if let Err(cause) =
            fs::create_dir_all(file.with_file_name("")).and_then(|()| fs::write(&file, json))
        {
            tracing::warn!(
                "the journal won't follow the state if that moves: {}: {cause}",
                file.display()
            );
        }
    }

    pub fn forget(&self) {
        let _ = fs::remove_file(marker_beside(&self.state));
    }
}
