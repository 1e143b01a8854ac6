//! A journal's local folder: its hash key, and a numbered log for each run not yet cleaned up.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};

use super::entry::Entries;
use super::format;
use super::key::Key;
use super::log_file::LogFile;

/// The journal's folder, which stays locked while this value exists.
pub(super) struct Folder {
    path: PathBuf,
    _lock: File,
    ended_logs: Vec<PathBuf>,
    next_number: u64,
}

impl Folder {
    /// Locks the folder, and reads the logs of the runs that have ended into `entries`.
    pub(super) fn lock(path: &Path, entries: &mut Entries) -> io::Result<Self> {
        let lock = File::open(path)?;
        lock.lock()?;
        let mut logs = Vec::new();
        for name in fs::read_dir(path)? {
            let name = name?.file_name().to_string_lossy().into_owned();
            let number = name.strip_suffix(".log").and_then(|it| it.parse::<u64>().ok());
            logs.extend(number.map(|number| (number, name)));
        }
        logs.sort();
        let next_number = logs.last().map_or(1, |(number, _)| number + 1);
        let mut folder =
            Self { path: path.into(), _lock: lock, ended_logs: Vec::new(), next_number };
        for (_, name) in logs {
            let path = path.join(&name);
            let file = match File::open(&path) {
                // The run that owned this log has just deleted it.
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                file => file?,
            };
            match file.try_lock_shared() {
                Err(TryLockError::WouldBlock) => continue,
                Err(TryLockError::Error(error)) => return Err(error),
                Ok(()) if !path.exists() => continue,
                Ok(()) => format::read(&name, BufReader::new(&file), entries)?,
            }
            folder.ended_logs.push(path);
        }
        if folder.has_ended_logs() {
            let key = folder.key()?;
            entries.values_mut().filter(|it| it.key.is_empty()).for_each(|it| it.key = key.clone());
        }
        Ok(folder)
    }

    pub(super) fn key(&self) -> io::Result<Key> {
        let path = self.path.join("key");
        if !path.exists() {
            let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
            file.write_all(&Key::random().0)?;
            file.as_file().sync_data()?;
            file.persist(&path)?;
        }
        fs::read(path).map(Key)
    }

    pub(super) fn has_ended_logs(&self) -> bool {
        !self.ended_logs.is_empty()
    }

    pub(super) fn start_log(&self, entries: &Entries) -> io::Result<LogFile> {
        let path = self.path.join(format!("{:06}.log", self.next_number));
        LogFile::create(path, self.key()?, entries)
    }

    /// Deletes the oldest logs first, so that a crash partway through leaves the same entries.
    pub(super) fn remove_ended_logs(&mut self) -> io::Result<()> {
        self.ended_logs.drain(..).try_for_each(fs::remove_file)
    }
}
