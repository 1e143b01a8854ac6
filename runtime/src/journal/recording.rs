//! One operation's entry, while the operation runs.

use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;

use super::entry::{Entry, Made, Record, Reply, Snapshot, Standing, Write};
use super::hint::{EntryNames, Hints};
use super::key::Key;
use super::lookups::Reads;
use super::seal::Seal;
use super::{Hint, HttpReply, Journal, Open, Ownership, WriteOutcome};
use crate::Error;
use crate::catalog::{self, ResourceType};
use crate::contract::Object;
use crate::mask::Sensitive;
use crate::observer::ObjectId;

/// What an operation is about to do.
pub(crate) struct Intent<'a> {
    pub(crate) provider: &'a str,
    /// A label such as `creating restapi_object`.
    pub(crate) label: String,
    pub(crate) type_name: &'a str,
    pub(crate) resource: &'a Arc<ResourceType>,
    /// For a create, its provider's configuration and its planned value.
    pub(crate) create: Option<[&'a [u8]; 2]>,
}

/// What an interrupted run did for the same create.
pub(crate) enum Earlier {
    Nothing,
    /// The outcome is unknown, and needs the user's verdict.
    Doubt,
    /// The run sent writes that can be replayed from the journal, or sent again.
    Writes,
    /// The run recorded a checkpoint or, if `finished`, the create's result.
    Object {
        object: Object,
        finished: bool,
    },
    /// The user says that the create made the object with this id.
    Id(String),
}

impl Earlier {
    pub(crate) fn object(&self) -> Option<&Object> {
        if let Self::Object { object, .. } = self { Some(object) } else { None }
    }
}

pub(crate) struct Recording {
    pub(super) journal: Journal,
    pub(super) open: Arc<Open>,
    resource: Arc<ResourceType>,
    pub(super) seal: Seal,
    /// A create's identity under each of the open journal's keys. Other changes have none.
    pub(super) identities: Vec<Identity>,
    pub(super) progress: Mutex<Progress>,
}

/// What identifies a create in the entries that are hashed with one key.
pub(super) struct Identity {
    pub(super) key: Key,
    pub(super) fingerprint: String,
    /// See [`Seal::recipient`].
    pub(super) recipient: Option<String>,
}

pub(super) struct Progress {
    /// The entry. Its `writes` list only the writes of earlier runs.
    pub(super) entry: Entry,
    is_on_record: bool,
    /// The earlier runs' writes that may have taken effect, and that this run hasn't repeated yet.
    pub(super) unrepeated: Vec<Write>,
    write_count: usize,
    pub(super) reads: Reads,
}

impl Journal {
    /// Begins an operation's entry, or claims the one that an interrupted run left for it.
    pub(crate) async fn begin(
        &self,
        intent: Intent<'_>,
        sensitive: &Arc<Sensitive>,
    ) -> Result<(Recording, Earlier), Error> {
        let open = self.open().await?.clone();
        let identities = Vec::from_iter(open.keys.iter().filter_map(|key| {
            let [config, planned] = intent.create?;
            Some(Identity {
                key: key.clone(),
                fingerprint: key.hash(&[config, intent.type_name.as_bytes(), planned]),
                recipient: Seal::new(key, [config, planned], sensitive).recipient(),
            })
        }));
        let claimed = {
            let mut unclaimed = open.unclaimed.lock();
            let matching = unclaimed.values().filter(|entry| {
                identities.iter().any(|it| entry.fingerprint.as_ref() == Some(&it.fingerprint))
            });
            let best = matching
                .min_by_key(|entry| (entry.blocks(), entry.made.is_none()))
                .map(|entry| entry.id.clone());
            best.and_then(|id| unclaimed.remove(&id))
        };
        let key = claimed.as_ref().map_or(&open.keys[0], |it| &it.key);
        let seal = Seal::new(key, intent.create.unwrap_or_default(), sensitive);
        let earlier = claimed
            .as_ref()
            .map_or(Earlier::Nothing, |entry| earlier(entry, intent.resource, &seal));
        let progress = match claimed {
            Some(entry) => Progress {
                is_on_record: true,
                unrepeated: entry.effects().cloned().collect(),
                write_count: entry.writes.len(),
                reads: Reads::default(),
                entry,
            },
            None => Progress::fresh(Entry {
                id: String::new(),
                at: String::new(),
                provider: intent.provider.into(),
                type_name: intent.type_name.into(),
                operation: sensitive.conceal(&sensitive.hide(&intent.label)),
                fingerprint: identities.first().map(|it| it.fingerprint.clone()),
                idempotency_key: String::new(),
                writes: Vec::new(),
                made: None,
                standing: Standing::Open,
                recipient: identities.first().and_then(|it| it.recipient.clone()),
                key: open.keys[0].clone(),
            }),
        };
        Ok((
            Recording {
                journal: self.clone(),
                open,
                resource: intent.resource.clone(),
                seal,
                identities,
                progress: Mutex::new(progress),
            },
            earlier,
        ))
    }
}

fn earlier(entry: &Entry, resource: &ResourceType, seal: &Seal) -> Earlier {
    match &entry.made {
        // An unreadable object doesn't block here, since a read may find it by now.
        _ if entry.blocks() && entry.standing != Standing::Unreadable => Earlier::Doubt,
        None => Earlier::Writes,
        Some(Made { sealed_id: Some(id), .. }) => {
            seal.open_id(id).map_or(Earlier::Doubt, Earlier::Id)
        }
        Some(Made { snapshot: None, id, .. }) => id.clone().map_or(Earlier::Doubt, Earlier::Id),
        Some(Made { snapshot: Some(snapshot), .. }) => {
            seal.open_snapshot(snapshot).and_then(|it| it.restore(resource)).map_or(
                Earlier::Doubt,
                |object| Earlier::Object { object, finished: snapshot.finished },
            )
        }
    }
}

impl Progress {
    /// Starts a new entry for the same intent as `like`.
    fn fresh(like: Entry) -> Self {
        let entry = Entry {
            id: uuid::Uuid::new_v4().simple().to_string()[..12].into(),
            at: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            idempotency_key: uuid::Uuid::new_v4().to_string(),
            writes: Vec::new(),
            made: None,
            standing: Standing::Open,
            ..like
        };
        Self {
            entry,
            is_on_record: false,
            unrepeated: Vec::new(),
            write_count: 0,
            reads: Reads::default(),
        }
    }
}

impl Recording {
    pub(crate) fn idempotency_key(&self) -> String {
        self.progress.lock().entry.idempotency_key.clone()
    }

    /// Appends a write and returns its index in the entry. Send it only after [`Self::sync`].
    pub(crate) fn add_write(
        &self,
        digest: &[u8],
        summary: &str,
        repeatable: bool,
    ) -> Result<usize, Error> {
        self.add_request(digest, summary, repeatable, None)
    }

    /// Like [`Self::add_write`]. With the `place` that it goes to, the reads that led to it are kept.
    pub(crate) fn add_request(
        &self,
        digest: &[u8],
        summary: &str,
        repeatable: bool,
        place: Option<&str>,
    ) -> Result<usize, Error> {
        let mut progress = self.progress.lock();
        let digest = progress.entry.key.hash(&[digest]);
        let summary = self.seal.sensitive.conceal(summary);
        let lookups = place.map(|it| self.lookups_for(&progress, it)).unwrap_or_default();
        let outcome = WriteOutcome::InDoubt;
        let write = Write { digest, summary, repeatable, outcome, reply: None, lookups };
        let append =
            |record| self.open.log.append(&record).map_err(|cause| self.journal.unusable(&cause));
        if !progress.is_on_record {
            append(Record::Entry(progress.entry.clone().into()))?;
            progress.is_on_record = true;
        }
        append(Record::Leaves { entry: progress.entry.id.clone(), write })?;
        progress.write_count += 1;
        Ok(progress.write_count - 1)
    }

    pub(crate) async fn sync(&self) -> Result<(), Error> {
        self.open.log.sync().await.map_err(|cause| self.journal.unusable(&cause))
    }

    pub(crate) fn answered(&self, place: usize, outcome: WriteOutcome, reply: Option<&HttpReply>) {
        // After any other outcome the write may be tried again, for the same reasons.
        if outcome == WriteOutcome::Accepted {
            self.progress.lock().reads = Reads::default();
        }
        let is_create = self.progress.lock().entry.is_create();
        let reply =
            reply.filter(|_| is_create && outcome == WriteOutcome::Accepted).and_then(Reply::of);
        let reply = reply.and_then(|reply| self.seal.reply(reply));
        self.record(|entry| Record::Answered { entry, place, outcome, reply });
    }

    /// Records a request after the fact, unless the entry is already in the journal. A rule
    /// classified the request as a read, but the provider got an object from it.
    pub(crate) fn took_effect(&self, summary: &str) {
        if !self.progress.lock().is_on_record {
            match self.add_write(&[], summary, false) {
                Ok(place) => self.answered(place, WriteOutcome::Accepted, None),
                Err(error) => tracing::warn!("{error}"),
            }
        }
    }

    /// Records what a create has made.
    pub(crate) fn made(&self, object: &Object, finished: bool, ownership: Ownership) {
        let id = catalog::id_of(&object.state);
        let snapshot = Snapshot::of(object, &self.resource, finished);
        let Some(snapshot) = snapshot.and_then(|it| self.seal.snapshot(it)) else { return };
        let twins = self.in_baseline(id.as_ref());
        self.note_temporary(id.clone());
        let shown = id.as_deref().map(|id| self.seal.sensitive.storable_id(id));
        let key = self.progress.lock().entry.key.clone();
        let id_hash =
            id.filter(|id| Some(id) != shown.as_ref()).map(|id| key.hash(&[id.as_bytes()]));
        let made = Made {
            twins: Vec::new(),
            id: shown,
            id_hash,
            sealed_id: None,
            snapshot: Some(snapshot),
            ownership,
        };
        let made =
            Some(Made { twins: twins.iter().map(|it| made.twin(it, &key)).collect(), ..made });
        self.record(|entry| Record::Made { entry, made });
        let mut progress = self.progress.lock();
        if progress.entry.standing == Standing::Failed {
            self.stand(&mut progress, Standing::Open);
        }
    }

    /// Returns the ownership that the earlier run recorded for its object.
    pub(crate) fn inherited(&self) -> Ownership {
        self.progress.lock().entry.made.as_ref().map(|made| made.ownership).unwrap_or_default()
    }

    /// Records that an object was deleted, so that a new object with its id isn't mistaken for it.
    pub(crate) fn deleted(&self, prior: &[u8]) {
        let type_name = self.progress.lock().entry.type_name.clone();
        let object = ObjectId::of(&type_name, prior);
        let temporary = self.journal.0.temporary.get();
        if let Some(entry) = temporary.and_then(|all| all.lock().get_mut(&object)?.pop()) {
            self.append(Record::Dropped { entry });
        }
        self.open.baseline.lock().remove(&type_name, object.id);
    }

    fn note_temporary(&self, id: Option<String>) {
        let Some(temporary) = self.journal.0.temporary.get() else { return };
        let Entry { id: entry, type_name, .. } = self.progress.lock().entry.clone();
        let mut temporary = temporary.lock();
        let entries = temporary.entry(ObjectId { type_name, id }).or_default();
        entries.extend((!entries.contains(&entry)).then_some(entry));
    }

    /// Claims an earlier run's object for this create, unless state or another create may have it.
    pub(crate) fn take_over(&self, object: &Object) -> bool {
        let Some(id) = catalog::id_of(&object.state) else { return true };
        let in_state = self.in_baseline(Some(&id));
        let progress = self.progress.lock();
        let type_name = &progress.entry.type_name;
        let fingerprint =
            self.identities.first().map(|it| it.fingerprint.clone()).unwrap_or_default();
        let is_free = in_state.iter().all(|address| progress.entry.has_twin(address))
            && !self.journal.0.imported.lock().contains(&(type_name.clone(), id.clone()))
            && self.open.taken_over.lock().insert((fingerprint, id));
        drop(progress);
        if !is_free {
            self.contest();
        }
        is_free
    }

    /// Stops expecting the provider to repeat the earlier writes, since the object is known.
    pub(crate) fn skip_earlier_writes(&self) {
        self.progress.lock().unrepeated.clear();
    }

    pub(crate) fn has_unrepeated_writes(&self) -> bool {
        !self.progress.lock().unrepeated.is_empty()
    }

    /// Leaves the entry for the user to settle.
    pub(crate) fn contest(&self) {
        self.stand(&mut self.progress.lock(), Standing::Contested);
    }

    /// Whether a read has failed to find the object, and none has found it since.
    pub(crate) fn is_unreadable(&self) -> bool {
        self.progress.lock().entry.standing == Standing::Unreadable
    }

    pub(crate) fn set_unreadable(&self, is_unreadable: bool) {
        if is_unreadable != self.is_unreadable() {
            let standing = if is_unreadable { Standing::Unreadable } else { Standing::Open };
            self.stand(&mut self.progress.lock(), standing);
        }
    }

    /// Records that a create returned no object, although it received its replies.
    pub(crate) fn failed(&self) {
        let mut progress = self.progress.lock();
        if progress.entry.standing == Standing::Open {
            self.stand(&mut progress, Standing::Failed);
        }
    }

    /// Drops the entry. Any further write begins a new one.
    pub(crate) fn forget(&self) {
        self.record(|entry| Record::Dropped { entry });
        let mut progress = self.progress.lock();
        *progress = Progress::fresh(progress.entry.clone());
    }

    /// Describes the write in doubt for the user: an earlier run's write, or else `latest`.
    pub(crate) fn doubt(&self, latest: &str) -> String {
        let progress = self.progress.lock();
        let earlier = Some(progress.entry.headline()).filter(|summary| !summary.is_empty());
        self.advice(&progress.entry.id, earlier.unwrap_or(latest))
    }

    /// Returns the name by which the user settles the entry.
    pub(crate) fn entry(&self) -> String {
        self.progress.lock().entry.id.clone()
    }

    /// Returns `lead` and the text of `hint`, or nothing if the user has no way to act on a hint.
    pub(crate) fn hint(&self, lead: &str, hint: Hint<'_>) -> String {
        let hints = self.journal.0.hints.get().map_or(&EntryNames as &dyn Hints, |it| &**it);
        hints.text(hint).map(|text| format!("{lead}{text}")).unwrap_or_default()
    }

    pub(super) fn advice(&self, entry: &str, summary: &str) -> String {
        format!(
            "a write may have made an object that state doesn't hold:\n  in doubt: {summary}\n\
             Look on the server.{}",
            self.hint(" ", Hint::Settle { entry })
        )
    }

    pub(super) fn stand(&self, progress: &mut Progress, standing: Standing) {
        progress.entry.standing = standing;
        if progress.is_on_record {
            self.append(Record::Stands { entry: progress.entry.id.clone(), standing });
        }
    }

    fn record(&self, record: impl FnOnce(String) -> Record) {
        let progress = self.progress.lock();
        if progress.is_on_record {
            self.append(record(progress.entry.id.clone()));
        }
    }

    /// Appends without waiting for a sync. Losing such a record can only leave more in doubt.
    pub(super) fn append(&self, record: Record) {
        let appended = self.open.log.append(&record);
        match &appended {
            Ok(()) => self.open.log.sync_soon(),
            Err(cause) => tracing::warn!("could not add to the journal: {cause}"),
        }
        let mut unwritten = self.open.unwritten.lock();
        if appended.is_err() || !unwritten.is_empty() {
            unwritten.push(record);
        }
    }

    /// The addresses in state, before this run, of the instances with this entry's type and `id`.
    fn in_baseline(&self, id: Option<&String>) -> Vec<String> {
        let type_name = self.progress.lock().entry.type_name.clone();
        self.open.baseline.lock().addresses(&type_name, id.cloned())
    }
}
