//! One run's log, as a file.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::entry::{Entries, Entry, Record};
use super::format;
use super::key::Key;

/// A run's log file. The lock on the file tells other runs that this run is alive.
pub(super) struct LogFile {
    path: PathBuf,
    file: File,
    folder_key: Key,
    length: Mutex<u64>,
    synced: tokio::sync::Mutex<u64>,
}

impl LogFile {
    /// Creates a log that holds `entries`, and syncs it to disk.
    pub(super) fn create(path: PathBuf, folder_key: Key, entries: &Entries) -> io::Result<Self> {
        let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path)?;
        let log = Self { path, file, folder_key, length: Mutex::default(), synced: 0.into() };
        let fill = || {
            log.file.lock()?;
            log.write(&format::header())?;
            entries
                .values()
                .try_for_each(|entry| log.append(&Record::Entry(entry.clone().into())))?;
            log.file.sync_data()?;
            File::open(log.path.parent().unwrap_or(&log.path))?.sync_all()
        };
        fill().inspect_err(|_| drop(log.discard()))?;
        Ok(log)
    }

    pub(super) fn append(&self, record: &Record) -> io::Result<()> {
        self.write(&match record {
            Record::Entry(entry) if entry.key == self.folder_key => format::line(&Record::Entry(
                Entry { key: Key::default(), ..*entry.clone() }.into(),
            ))?,
            record => format::line(record)?,
        })
    }

    /// Appends a line. A partial line from a full disk has no line break, and is overwritten.
    fn write(&self, line: &str) -> io::Result<()> {
        let mut length = self.length.lock();
        self.file.write_all_at(line.as_bytes(), *length)?;
        *length += line.len() as u64;
        Ok(())
    }

    pub(super) async fn sync(self: &Arc<Self>) -> io::Result<()> {
        let needed = *self.length.lock();
        let mut synced = self.synced.lock().await;
        if *synced < needed {
            let (log, length) = (self.clone(), *self.length.lock());
            tokio::task::spawn_blocking(move || log.file.sync_data()).await??;
            *synced = length;
        }
        Ok(())
    }

    pub(super) fn release(&self) -> io::Result<()> {
        self.file.unlock()
    }

    pub(super) fn discard(&self) -> io::Result<()> {
        fs::remove_file(&self.path)
    }
}
