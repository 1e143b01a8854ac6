//! A durable record of writes, so that a crash loses no object and the next run makes no duplicate.
//!
//! Each journal belongs to one state. An entry is written before an operation's first write is
//! sent, and deleted once the result is in state. `docs/journal.md` has the format.

mod baseline;
mod entry;
mod folder;
mod format;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod hint;
mod key;
mod listing;
mod log;
mod log_file;
mod lookups;
mod outcome;
mod reconcile;
mod recording;
mod remote;
mod replay;
mod seal;
mod snapshot;
mod stored;
mod upload;

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;

pub use hint::{Hint, Hints};
pub use listing::{Pending, Verdict};
pub(crate) use lookups::{MAX_LOOKUP, RecentRead};
pub(crate) use outcome::{Ownership, WriteOutcome};
pub(crate) use recording::{Earlier, Intent, Recording};
pub use remote::{Remote, Store};
pub(crate) use replay::{ReplayDecision, Sending};

use crate::observer::ObjectId;
use crate::{Error, ErrorKind, private_dir};
use baseline::Baseline;
use entry::{Entries, Record};
use key::Key;
use log::{Log, Medium};

/// A complete HTTP reply, with its body.
type HttpReply = http::Response<bytes::Bytes>;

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

/// A reader of an empty state, for objects that are never saved in one.
pub struct NoState;

impl StateReader for NoState {
    fn read(&self) -> BoxFuture<'_, Result<Vec<Held>, String>> {
        Box::pin(async { Ok(Vec::new()) })
    }
}

/// The journal of one state. Clones share it.
#[derive(Clone)]
pub struct Journal(Arc<Inner>);

struct Inner {
    folder: PathBuf,
    remote: OnceLock<Arc<Remote>>,
    /// This run's entries, by object. Set only if no state will ever hold the objects, in which
    /// case deleting an object drops its entry.
    temporary: OnceLock<Mutex<HashMap<ObjectId, Vec<String>>>>,
    state: Box<dyn StateReader>,
    hints: OnceLock<Box<dyn Hints>>,
    /// The state, if it was available before the engine started. This saves reading it again.
    state_at_start: Mutex<Option<Vec<Held>>>,
    /// The type and id of each object that this run has imported.
    imported: Mutex<HashSet<(String, String)>>,
    /// The objects that were already in state, and that a create of this run has overwritten.
    overwritten: Mutex<HashSet<ObjectId>>,
    open: OnceCell<Arc<Open>>,
}

/// The journal while a run applies.
struct Open {
    /// This run's hash key, followed by any other keys that earlier runs' entries use.
    keys: Vec<Key>,
    log: Arc<Log>,
    baseline: Mutex<Baseline>,
    /// The entries from earlier runs that no create of this run has matched yet.
    unclaimed: Mutex<Entries>,
    /// The fingerprint and id of each object that this run has taken over.
    taken_over: Mutex<HashSet<(String, String)>>,
    /// Every outcome record since the first one that could not be appended, as on a full disk.
    unwritten: Mutex<Vec<Record>>,
}

impl Held {
    /// Describes one instance. `address` must be unique in state, and `attributes` are as stored.
    pub fn new(address: String, type_name: String, attributes: serde_json::Value) -> Self {
        let ObjectId { id, .. } = ObjectId::in_state(&type_name, &attributes);
        Self { address, type_name, id, attributes }
    }
}

impl Journal {
    /// Returns the journal under `root` for `state_name`, which identifies a backend and workspace.
    /// Nothing is written to disk until it is needed.
    pub fn new(root: &Path, state_name: &str, state: impl StateReader) -> Self {
        Self(Arc::new(Inner {
            folder: root.join(Self::name_for(state_name)),
            remote: OnceLock::new(),
            temporary: OnceLock::new(),
            state: Box::new(state),
            hints: OnceLock::new(),
            state_at_start: Mutex::default(),
            imported: Mutex::default(),
            overwritten: Mutex::default(),
            open: OnceCell::new(),
        }))
    }

    /// Returns the name that distinguishes this state's journal from others stored beside it.
    pub fn name_for(state_name: &str) -> String {
        hex::encode(&Sha256::digest(state_name)[..16])
    }

    /// Stores the entries in an object store. Local entries are still read, and are moved there.
    #[must_use]
    pub fn kept_in(self, remote: Remote) -> Self {
        self.0.remote.get_or_init(|| remote.into());
        self
    }

    /// Marks the objects as ones that no stored state holds, such as a test's. Each stays in the
    /// journal until the run deletes it.
    #[must_use]
    pub fn of_temporary_objects(self) -> Self {
        self.0.temporary.get_or_init(Mutex::default);
        self
    }

    /// Sets how errors tell the user to list and settle entries. Only the first call counts.
    #[must_use]
    pub fn with_hints(self, hints: impl Hints) -> Self {
        self.0.hints.get_or_init(|| Box::new(hints));
        self
    }

    /// Returns whether the entries are kept in an object store.
    pub fn is_remote(&self) -> bool {
        self.0.remote.get().is_some()
    }

    /// Returns whether this run may change the entries.
    pub fn may_write(&self) -> bool {
        self.0.remote.get().is_none_or(|it| it.may_write())
    }

    /// This journal's own folder, which may not exist yet.
    pub fn path(&self) -> &Path {
        &self.0.folder
    }

    /// Returns the journal's folder, and creates it with owner-only access if it is missing.
    pub fn folder(&self) -> Result<&Path, Error> {
        private_dir::ensure(&self.0.folder).map_err(|cause| self.unusable_folder(&cause))?;
        Ok(&self.0.folder)
    }

    /// Drops the entries whose result is in state, and returns the rest. Call this before the
    /// engine starts and can change the state. Pass the state if it is already available.
    pub async fn tidy(&self, state: Option<Vec<Held>>) -> Result<Vec<Pending>, Error> {
        let mut pending = listing::of(&self.load(true).await?.entries);
        if !pending.is_empty() {
            let read = if state.is_none() { self.0.state.read().await.ok() } else { None };
            let mut stored = self.load(false).await?;
            let before = stored.entries.clone();
            state.iter().chain(&read).for_each(|it| reconcile::with_state(&mut stored.entries, it));
            // A plan's credentials may only read, and a needless rewrite could race with another run.
            if self.may_write() && (stored.entries != before || stored.is_misplaced()) {
                stored.save().await?;
            }
            pending = listing::of(&stored.entries);
        }
        *self.0.state_at_start.lock() = state;
        Ok(pending)
    }

    /// Moves the entries of `other` here. It must be a journal of the same state, stored elsewhere.
    pub async fn absorb(&self, other: &Self) -> Result<(), Error> {
        if !self.may_write() || other.load(true).await?.entries.is_empty() {
            return Ok(());
        }
        self.folder()?;
        let is_same =
            |one: &Path, other: &Path| one.canonicalize().ok() == other.canonicalize().ok();
        if !is_same(self.path(), other.path()) {
            let (mut theirs, mut ours) = (other.load(true).await?, self.load(false).await?);
            ours.entries.append(&mut theirs.entries);
            ours.save().await?;
            theirs.save().await?;
        }
        Ok(())
    }

    /// Closes the journal after the engine exits, and returns the entries that state doesn't
    /// account for. `succeeded` means a successful apply, which proves that the engine saved
    /// everything.
    pub async fn close(&self, succeeded: bool) -> Result<Vec<Pending>, Error> {
        let open = self.0.open.get();
        if let Some(open) = open {
            if succeeded && open.unclaimed.lock().values().all(|entry| !entry.is_create()) {
                open.log.discard().await.map_err(|cause| self.unusable(&cause))?;
                return self.pending().await;
            }
            open.log.release().await.map_err(|cause| self.unusable(&cause))?;
        }
        let imported = self.0.imported.lock().clone();
        let is_untouched = open.is_none() && imported.is_empty() && !succeeded;
        let mut stored = self.load(false).await?;
        if is_untouched && !self.is_remote() {
            return Ok(listing::of(&stored.entries));
        }
        if stored.entries.is_empty() {
            if !is_untouched && self.may_write() {
                stored.save().await?;
            }
            return Ok(Vec::new());
        }
        // Reading state may take long, and other runs need the folder's lock.
        drop(stored);
        if let Some(remote) = self.0.remote.get().filter(|it| !is_untouched && !it.may_write()) {
            remote.check_writing().await.map_err(|cause| self.unusable(&cause))?;
        }
        let state = self.0.state.read().await.ok();
        let mut stored = self.load(false).await?;
        let entries = &mut stored.entries;
        for record in open.iter().flat_map(|open| std::mem::take(&mut *open.unwritten.lock())) {
            record.apply(entries);
        }
        entries.retain(|_, entry| {
            let is_it =
                |it: &ObjectId| it.type_name == entry.type_name && entry.has_id(it.id.as_deref());
            let is_earlier = open.is_some_and(|it| it.unclaimed.lock().contains_key(&entry.id));
            entry.matters() && (is_earlier || !self.0.overwritten.lock().iter().any(is_it))
        });
        state.iter().for_each(|state| reconcile::with_state(entries, state));
        reconcile::with_imports(entries, &imported);
        // An update or delete in doubt no longer matters once a later apply has succeeded.
        let is_over = succeeded || self.0.temporary.get().is_some();
        entries.retain(|_, entry| entry.is_create() || !is_over);
        if !is_untouched {
            stored.save().await?;
        }
        Ok(listing::of(&stored.entries))
    }

    /// Saves locally whatever the store may lack, and returns the local entries that are in doubt.
    /// State may account for some of them. Call this if [`Self::close`] fails or takes too long.
    pub fn abandon(&self) -> Result<Vec<Pending>, Error> {
        let mut stored = self.load_local()?;
        if let Some(Medium::Store(upload)) = self.0.open.get().map(|open| &open.log.medium) {
            upload.read(&mut stored.entries).map_err(|cause| self.unusable(&cause))?;
            stored.save_locally()?;
        }
        stored.entries.retain(|_, entry| entry.matters() && entry.is_in_doubt());
        Ok(listing::of(&stored.entries))
    }

    pub(crate) fn note_import(&self, type_name: &str, id: String) {
        self.0.imported.lock().insert((type_name.into(), id));
    }

    pub(crate) fn note_overwritten(&self, object: &ObjectId) {
        self.0.overwritten.lock().insert(object.clone());
    }

    /// Takes over the entries of earlier runs. This is deferred until the first apply, since only
    /// then is the engine certain to hold the state lock.
    async fn open(&self) -> Result<&Arc<Open>, Error> {
        let open = async {
            let has_leftovers = !self.load(true).await?.entries.is_empty();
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
            let mut stored = self.load(false).await?;
            reconcile::with_state(&mut stored.entries, &state);
            reconcile::with_imports(&mut stored.entries, &self.0.imported.lock());
            let (log, key) = stored.start_log().await?;
            let mut keys = vec![key];
            for entry in stored.entries.values() {
                keys.extend((!keys.contains(&entry.key)).then(|| entry.key.clone()));
            }
            Ok(Arc::new(Open {
                keys,
                log: Arc::new(log),
                baseline: Mutex::new(Baseline::of(state)),
                unclaimed: Mutex::new(stored.entries),
                taken_over: Mutex::default(),
                unwritten: Mutex::default(),
            }))
        };
        self.0.open.get_or_try_init(|| open).await
    }

    /// Builds the error for a failure of the journal's storage, local or remote.
    fn unusable(&self, cause: &io::Error) -> Error {
        match self.0.remote.get() {
            Some(remote) => unusable(remote.store.url(), cause, "set `journal` to another place"),
            None => self.unusable_folder(cause),
        }
    }

    fn unusable_folder(&self, cause: &io::Error) -> Error {
        unusable(self.0.folder.display(), cause, "set TFBOX_JOURNAL_DIR to another folder")
    }
}

fn unusable(place: impl std::fmt::Display, cause: &io::Error, remedy: &str) -> Error {
    let cause = crate::text::line(&cause.to_string(), 600);
    let detail = format!(
        "{place}: {cause}\n\nNo write is sent unless it is on record. Mend that, or {remedy}."
    );
    Error::new(ErrorKind::Host, "tfbox could not use its journal", detail)
}
