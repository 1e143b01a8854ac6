//! Loads and saves the entries that ended runs left in a journal's folder and object store.

use std::sync::Arc;

use super::Journal;
use super::entry::Entries;
use super::folder::Folder;
use super::key::Key;
use super::log::{Log, Medium};
use super::remote::{Ended, Remote};
use super::upload::Upload;
use crate::Error;

/// The loaded entries. With an object store, the folder has only the entries that were saved before
/// the store was configured, or while it was failing.
pub(super) struct Stored<'a> {
    journal: &'a Journal,
    pub(super) entries: Entries,
    folder: Option<Folder>,
    in_store: Option<(&'a Arc<Remote>, Ended)>,
}

impl Journal {
    /// Loads the entries of the runs that have ended. See [`Remote::read`] for `waits`.
    pub(super) async fn load(&self, waits: bool) -> Result<Stored<'_>, Error> {
        let (mut entries, mut in_store) = (Entries::new(), None);
        if let Some(remote) = self.0.remote.get() {
            let ended = remote.read(&mut entries, waits).await;
            in_store = Some((remote, ended.map_err(|cause| self.unusable(&cause))?));
        }
        let mut stored = Stored { journal: self, entries, folder: None, in_store };
        if self.0.folder.exists() {
            stored.lock_folder()?;
        }
        stored.entries.retain(|_, entry| entry.matters());
        Ok(stored)
    }

    /// Loads the entries from the local folder only.
    pub(super) fn load_local(&self) -> Result<Stored<'_>, Error> {
        let entries = Entries::new();
        let mut stored = Stored { journal: self, entries, folder: None, in_store: None };
        stored.lock_folder()?;
        Ok(stored)
    }
}

impl Stored<'_> {
    fn lock_folder(&mut self) -> Result<(&mut Folder, &Entries), Error> {
        let folder = match self.folder.take() {
            Some(folder) => folder,
            None => Folder::lock(self.journal.folder()?, &mut self.entries)
                .map_err(|cause| self.journal.unusable_folder(&cause))?,
        };
        Ok((self.folder.insert(folder), &self.entries))
    }

    /// Moves the entries to a new log for this run, and returns the log and its hash key.
    pub(super) async fn start_log(&mut self) -> Result<(Log, Key), Error> {
        let journal = self.journal;
        let (medium, key) = if let Some((remote, ended)) = &self.in_store {
            let upload = Upload::create(remote, ended.next_run(), &self.entries, true).await;
            let key = self.entries.values().next().map_or_else(Key::random, |it| it.key.clone());
            (Medium::Store(upload.map_err(|cause| journal.unusable(&cause))?), key)
        } else {
            let failed = |cause| journal.unusable_folder(&cause);
            let (folder, entries) = self.lock_folder()?;
            let key = folder.key().map_err(failed)?;
            (Medium::File(Arc::new(folder.start_log(entries).map_err(failed)?)), key)
        };
        self.remove_ended_logs().await?;
        Ok((Log::new(medium), key))
    }

    /// Writes the entries to a new log. The old logs are deleted only once the new one is durable.
    pub(super) async fn save(&mut self) -> Result<(), Error> {
        match &self.in_store {
            // A read-only run has only its own clock, and could mistake a live run for a dead one.
            Some((remote, _)) if !remote.may_write() => {
                return Err(self.journal.unusable(&std::io::Error::other("it can only be read")));
            }
            _ if self.entries.is_empty() => {}
            Some((remote, ended)) => {
                let upload = Upload::create(remote, ended.next_run(), &self.entries, false).await;
                upload.map_err(|cause| self.journal.unusable(&cause))?;
            }
            None => return self.save_locally(),
        }
        self.remove_ended_logs().await
    }

    pub(super) fn save_locally(&mut self) -> Result<(), Error> {
        let (folder, entries) = self.lock_folder()?;
        let saved = folder.start_log(entries).and_then(|log| log.release());
        let saved = saved.and_then(|()| folder.remove_ended_logs());
        saved.map_err(|cause| self.journal.unusable_folder(&cause))
    }

    /// Whether a save would move entries to the store.
    pub(super) fn is_misplaced(&self) -> bool {
        self.in_store.is_some() && self.folder.as_ref().is_some_and(Folder::has_ended_logs)
    }

    async fn remove_ended_logs(&mut self) -> Result<(), Error> {
        if let Some((remote, ended)) = &self.in_store {
            ended.remove_from(remote).await.map_err(|cause| self.journal.unusable(&cause))?;
        }
        let removed = self.folder.iter_mut().try_for_each(Folder::remove_ended_logs);
        removed.map_err(|cause| self.journal.unusable_folder(&cause))
    }
}
