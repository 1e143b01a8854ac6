//! A journal's folder: its key, and a numbered log for each run that has not been cleared away.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hmac::{Hmac, Mac};
use sha2::Sha256;

use super::entry::Entries;
use super::log::{self, Log};

/// The folder under its lock, with the entries of the runs that have ended.
pub(super) struct Folder {
    path: PathBuf,
    _lock: File,
    pub(super) entries: Entries,
    ended_logs: Vec<PathBuf>,
    next_number: u64,
}

/// Hashes requests and plans, so that a copy of a log can't be used to test guesses at a secret.
pub(super) struct Key(pub(super) Hmac<Sha256>);

impl Folder {
    pub(super) fn lock(path: &Path) -> io::Result<Self> {
        let lock = File::open(path)?;
        lock.lock()?;
        let mut logs = Vec::new();
        for name in fs::read_dir(path)? {
            let name = name?.file_name();
            let number =
                name.to_str().and_then(|name| name.strip_suffix(".log")?.parse::<u64>().ok());
            logs.extend(number.map(|number| (number, path.join(&name))));
        }
        logs.sort();
        let next_number = logs.last().map_or(1, |(number, _)| number + 1);
        let mut folder = Self {
            path: path.into(),
            _lock: lock,
            entries: Entries::new(),
            ended_logs: Vec::new(),
            next_number,
        };
        for (_, path) in logs {
            let file = match File::open(&path) {
                // Its run has just finished with it.
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                file => file?,
            };
            match file.try_lock_shared() {
                Err(TryLockError::WouldBlock) => continue,
                Err(TryLockError::Error(error)) => return Err(error),
                Ok(()) if !path.exists() => continue,
                Ok(()) => log::read(&path, &file, &mut folder.entries)?,
            }
            folder.ended_logs.push(path);
        }
        folder.entries.retain(|_, entry| entry.matters());
        Ok(folder)
    }

    pub(super) fn key(&self) -> io::Result<Key> {
        let path = self.path.join("key");
        if !path.exists() {
            let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
            file.write_all(
                &[uuid::Uuid::new_v4().into_bytes(), uuid::Uuid::new_v4().into_bytes()].concat(),
            )?;
            file.as_file().sync_data()?;
            file.persist(&path)?;
        }
        Hmac::new_from_slice(&fs::read(path)?).map(Key).map_err(io::Error::other)
    }

    /// Moves the entries to a new log. The old ones go only once that is on disk, oldest first, so
    /// that a crash in between leaves the same entries.
    pub(super) fn replace_logs(&mut self) -> io::Result<Log> {
        let log =
            Log::create(self.path.join(format!("{:06}.log", self.next_number)), &self.entries)?;
        self.remove_ended_logs()?;
        Ok(log)
    }

    pub(super) fn save(&mut self) -> io::Result<()> {
        if self.entries.is_empty() {
            self.remove_ended_logs()
        } else {
            self.replace_logs()?.release()
        }
    }

    fn remove_ended_logs(&mut self) -> io::Result<()> {
        self.ended_logs.drain(..).try_for_each(fs::remove_file)
    }
}

impl Key {
    pub(super) fn hash(&self, parts: &[&[u8]]) -> String {
        hex::encode(self.digest(parts))
    }

    pub(super) fn digest(&self, parts: &[&[u8]]) -> [u8; 32] {
        let mut hash = self.0.clone();
        for part in parts {
            hash.update(&(part.len() as u64).to_le_bytes());
            hash.update(part);
        }
        hash.finalize().into_bytes().into()
    }
}
