//! A durable record of writes, so that a crash loses no object and the next run makes no duplicate.
//!
//! One journal belongs to one state. An entry is written before an operation's first write leaves,
//! and goes once state holds its result. `docs/recovery.md` has the rules and the format.

mod baseline;
mod entry;
mod folder;
mod listing;
mod log;
mod precedent;
mod reconcile;
mod recording;
mod seal;
mod snapshot;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;

pub use listing::{Pending, Verdict};
pub(crate) use precedent::{Precedent, Sending};
pub(crate) use recording::{Earlier, Intent, Recording};

use crate::observer::ObjectId;
use crate::sync::Mutex;
use crate::{Error, ErrorKind, private_dir};
use baseline::Baseline;
use entry::{Entries, Record};
use folder::{Folder, Key};
use log::Log;

/// A managed resource instance that state holds.
#[derive(Clone, Debug)]
pub struct Held {
    address: String,
    type_name: String,
    id: Option<String>,
    attributes: serde_json::Value,
}

/// Reads the state that a journal belongs to, as it is stored now.
pub trait StateReader: Send + Sync + 'static {
    /// Every managed instance, or why they can't be read.
    fn read(&self) -> BoxFuture<'_, Result<Vec<Held>, String>>;
}

/// The journal of one state. Clones share it.
#[derive(Clone)]
pub struct Journal(Arc<Inner>);

struct Inner {
    folder: PathBuf,
    state: Box<dyn StateReader>,
    /// The command that lists and settles its entries.
    command: OnceLock<String>,
    /// The state, if it was at hand before the engine started. It saves reading it again.
    state_at_start: Mutex<Option<Vec<Held>>>,
    /// The type and id of each object that this run has imported.
    imported: Mutex<HashSet<(String, String)>>,
    /// The objects that a create of this run has overwritten, and that state held already.
    overwritten: Mutex<HashSet<ObjectId>>,
    open: OnceCell<Arc<Open>>,
}

/// The journal while a run applies.
struct Open {
    key: Key,
    log: Arc<Log>,
    baseline: Mutex<Baseline>,
    /// What earlier runs left, and no create of this one has matched yet.
    unclaimed: Mutex<Entries>,
    /// The fingerprint and id of each object that this run has taken over.
    taken_over: Mutex<HashSet<(String, String)>>,
    /// Every outcome since the first that the disk had no room for.
    unwritten: Mutex<Vec<Record>>,
}

impl Held {
    /// `address` tells it from the state's other instances, and `attributes` are as in state.
    pub fn new(address: String, type_name: String, attributes: serde_json::Value) -> Self {
        let ObjectId { id, .. } = ObjectId::in_state(&type_name, &attributes);
        Self { address, type_name, id, attributes }
    }
}

impl Journal {
    /// The journal, under `root`, of the state that `state_name` identifies: its backend and
    /// workspace. Nothing is written until it has to be.
    pub fn new(root: &Path, state_name: &str, state: impl StateReader) -> Self {
        Self(Arc::new(Inner {
            folder: root.join(hex::encode(&Sha256::digest(state_name)[..16])),
            state: Box::new(state),
            command: OnceLock::new(),
            state_at_start: Mutex::default(),
            imported: Mutex::default(),
            overwritten: Mutex::default(),
            open: OnceCell::new(),
        }))
    }

    /// Names the command that errors tell the user to run, if plain `tfbox recover` would open
    /// another journal. Only the first call counts.
    #[must_use]
    pub fn settled_by(self, command: &str) -> Self {
        self.0.command.get_or_init(|| command.into());
        self
    }

    /// The command that lists and settles this journal's entries.
    pub fn command(&self) -> &str {
        self.0.command.get().map_or("tfbox recover", String::as_str)
    }

    /// This journal's own folder, which may not exist yet.
    pub fn path(&self) -> &Path {
        &self.0.folder
    }

    /// Makes the folder, for the user alone, if it is missing.
    pub fn folder(&self) -> Result<&Path, Error> {
        private_dir::ensure(&self.0.folder).map_err(|cause| self.unusable(&cause))?;
        Ok(&self.0.folder)
    }

    /// Call this before the engine starts, with the state if it is at hand. It drops the entries
    /// whose result state holds, while it still does, and returns the rest.
    pub async fn tidy(&self, state: Option<Vec<Held>>) -> Result<Vec<Pending>, Error> {
        let mut pending = self.pending()?;
        if !pending.is_empty() {
            let read = if state.is_none() { self.0.state.read().await.ok() } else { None };
            pending = self.rewrite(|entries, key| {
                state
                    .iter()
                    .chain(&read)
                    .for_each(|state| reconcile::with_state(entries, state, key));
                Ok(())
            })?;
        }
        *self.0.state_at_start.lock() = state;
        Ok(pending)
    }

    /// Call this once the engine has ended, and say whether it was an apply that succeeded, which
    /// proves that it saved everything. Returns what state doesn't account for.
    pub async fn close(&self, succeeded: bool) -> Result<Vec<Pending>, Error> {
        let open = self.0.open.get();
        if let Some(open) = open {
            if succeeded && open.unclaimed.lock().values().all(|entry| !entry.is_create()) {
                open.log.discard().map_err(|cause| self.unusable(&cause))?;
                return self.pending();
            }
            open.log.release().map_err(|cause| self.unusable(&cause))?;
        }
        let pending = self.pending()?;
        let imported = self.0.imported.lock().clone();
        if pending.is_empty() || (open.is_none() && imported.is_empty() && !succeeded) {
            return Ok(pending);
        }
        let state = self.0.state.read().await.ok();
        self.rewrite(|entries, key| {
            for record in open.iter().flat_map(|open| std::mem::take(&mut *open.unwritten.lock())) {
                record.apply(entries);
            }
            let overwritten = self.0.overwritten.lock();
            entries.retain(|_, entry| {
                let is_it = |it: &ObjectId| {
                    it.type_name == entry.type_name && entry.has_id(it.id.as_deref(), key)
                };
                let is_earlier = open.is_some_and(|it| it.unclaimed.lock().contains_key(&entry.id));
                entry.matters() && (is_earlier || !overwritten.iter().any(is_it))
            });
            state.iter().for_each(|state| reconcile::with_state(entries, state, key));
            reconcile::with_imports(entries, &imported, key);
            // A change in doubt is over once a later apply has brought the objects in line.
            entries.retain(|_, entry| entry.is_create() || !succeeded);
            Ok(())
        })
    }

    pub(crate) fn note_import(&self, type_name: &str, id: String) {
        self.0.imported.lock().insert((type_name.into(), id));
    }

    pub(crate) fn note_overwritten(&self, object: &ObjectId) {
        self.0.overwritten.lock().insert(object.clone());
    }

    /// Takes over what earlier runs left. This waits for the first apply, since only then does the
    /// engine surely hold the state's lock.
    async fn open(&self) -> Result<&Arc<Open>, Error> {
        let open = async {
            let has_leftovers = !self.pending()?.is_empty();
            let known = self.0.state_at_start.lock().take().filter(|_| !has_leftovers);
            let state = match known {
                Some(state) => Ok(state),
                None => self.0.state.read().await,
            };
            let state = if has_leftovers {
                state.map_err(listing::unreadable)?
            } else {
                state.unwrap_or_default()
            };
            let adopt = |path| {
                let mut folder = Folder::lock(path)?;
                let key = folder.key()?;
                reconcile::with_state(&mut folder.entries, &state, &key);
                reconcile::with_imports(&mut folder.entries, &self.0.imported.lock(), &key);
                let log = folder.replace_logs()?;
                Ok(Open {
                    key,
                    log: Arc::new(log),
                    baseline: Mutex::new(Baseline::of(state)),
                    unclaimed: Mutex::new(folder.entries),
                    taken_over: Mutex::default(),
                    unwritten: Mutex::default(),
                })
            };
            adopt(self.folder()?).map(Arc::new).map_err(|cause| self.unusable(&cause))
        };
        self.0.open.get_or_try_init(|| open).await
    }

    /// Changes the entries that no live run has.
    fn rewrite(
        &self,
        change: impl FnOnce(&mut Entries, &Key) -> Result<(), Error>,
    ) -> Result<Vec<Pending>, Error> {
        let mut folder = Folder::lock(self.folder()?).map_err(|cause| self.unusable(&cause))?;
        let key = folder.key().map_err(|cause| self.unusable(&cause))?;
        change(&mut folder.entries, &key)?;
        folder.save().map_err(|cause| self.unusable(&cause))?;
        Ok(listing::of(&folder.entries))
    }

    fn unusable(&self, cause: &io::Error) -> Error {
        let detail = format!(
            "{}: {cause}\n\nNo write is sent unless it is on record. Mend that, or set TFBOX_JOURNAL_DIR to another folder.",
            self.0.folder.display()
        );
        Error::new(ErrorKind::Host, "tfbox could not use its journal", detail)
    }
}
