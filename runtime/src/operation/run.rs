use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::cool_downs::CoolDowns;
use super::{Operation, Verb};
use crate::audit::AuditLog;
use crate::journal::Journal;
use crate::mask::Sensitive;
use crate::paths::HiddenFiles;
use crate::status::Status;

/// One run of the engine, or of whatever drives the providers: the unit that is cancelled.
/// Clones share it.
#[derive(Clone, Default)]
pub struct Run(Arc<Inner>);

#[derive(Default)]
struct Inner {
    cancel: CancellationToken,
    /// A child of `cancel`, for creates and updates.
    building: OnceLock<CancellationToken>,
    grace: CancellationToken,
    engine_stop: CancellationToken,
    operations_started: AtomicU64,
    live: watch::Sender<BTreeMap<u64, Arc<Operation>>>,
    tally: Mutex<Tally>,
    cool_downs: CoolDowns,
    hidden_files: HiddenFiles,
    sensitive: Arc<Sensitive>,
    journal: OnceLock<Journal>,
    audit_log: OnceLock<AuditLog>,
    request_watcher: OnceLock<Box<RequestWatcher>>,
    name_watcher: OnceLock<Box<NameWatcher>>,
    /// The deadline for the engine's expected Stop call.
    engine_stop_due: OnceLock<tokio::time::Instant>,
}

type NameWatcher = dyn Fn(&str) + Send + Sync;
type RequestWatcher = dyn Fn(&Run, &str) + Send + Sync;

/// What became of a run's creates, updates and deletes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Tally {
    /// Creates that finished.
    pub created: usize,
    /// Finished creates that took over an object from an interrupted run.
    pub taken_over: usize,
    /// Updates that finished.
    pub updated: usize,
    /// Deletes that finished.
    pub deleted: usize,
    /// One line for each change that the host stopped, saying what state keeps.
    pub stopped: Vec<String>,
}

impl Run {
    /// A run that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Records every later write in `journal`, and recovers the objects that it lists. Without a
    /// journal, a crash can orphan an object. Only the first call counts.
    pub fn keep_journal(&self, journal: Journal) {
        self.0.journal.get_or_init(|| journal);
    }

    /// Adds a line of JSON to `file`, which should be open for appending, for every later request,
    /// file, denial and kill. Each call adds a file that gets the same lines.
    pub fn keep_audit_log(&self, file: File) {
        self.0.audit_log.get_or_init(AuditLog::new).add(file);
    }

    /// Calls `watcher` with each later request's method and masked URL, once the request has passed
    /// every check and is about to be sent. Only the first call counts.
    pub fn watch_requests(&self, watcher: impl Fn(&Self, &str) + Send + Sync + 'static) {
        self.0.request_watcher.get_or_init(|| Box::new(watcher));
    }

    /// Calls `watcher` with each later object id or name that contains a control character, before
    /// the engine gets the object, since the engine prints them unescaped. Only the first call
    /// counts.
    pub fn watch_unprintable_names(&self, watcher: impl Fn(&str) + Send + Sync + 'static) {
        self.0.name_watcher.get_or_init(|| Box::new(watcher));
    }

    /// Use this when state is encrypted. The journal then encrypts objects and replies, and neither
    /// it nor the audit log stores an id, or a part of a URL's path with a word that isn't in
    /// `public`.
    pub fn store_nothing_in_the_clear(&self, public: &str) {
        self.0.sensitive.conceal_all_but(public);
    }

    /// Returns `id`, with `***` for the parts that may not be stored.
    pub fn storable_id(&self, id: &str) -> String {
        self.0.sensitive.storable_id(id)
    }

    /// Keeps `value`, such as a `sensitive` variable's, out of all that the run prints or stores.
    pub fn add_sensitive(&self, value: &str) {
        self.0.sensitive.add(value);
    }

    /// Use this when a sensitive value can't be known, but may reach the named `arguments` (any
    /// argument, if `None`). Each part of such an argument with a word that isn't in `public` is
    /// then masked in the run's own messages and records.
    pub fn suspect(&self, arguments: Option<BTreeSet<String>>, public: &str) {
        self.0.sensitive.suspect(arguments, public);
    }

    /// Keeps `text` unmasked in messages, even if it happens to contain a sensitive value.
    pub fn keep_visible(&self, text: &str) {
        self.0.sensitive.keep_visible(text);
    }

    /// Returns `text`, with `***` for each sensitive value.
    pub fn hide_sensitive(&self, text: &str) -> String {
        self.0.sensitive.hide(text)
    }

    /// Whether any line could not be added to the audit log.
    pub fn audit_log_has_gaps(&self) -> bool {
        self.audit_log().is_some_and(|log| log.has_failed.load(Relaxed))
    }

    /// Cancels every operation permanently: no request starts after this returns. An operation with
    /// a write in flight gets the grace period to receive the reply, and the others are killed at
    /// once.
    pub fn cancel(&self) {
        self.0.cancel.cancel();
        self.cancel_building();
    }

    /// Permanently cancels only creates and updates, so that what was made can still be deleted.
    pub fn cancel_building(&self) {
        self.cancel_for(Verb::Create).cancel();
        self.0.live.borrow().values().for_each(|operation| (operation.context.end_slices)());
    }

    /// Cancels at the engine's request, and records that the engine has been interrupted.
    pub fn cancel_for_engine(&self) {
        self.0.engine_stop.cancel();
        self.cancel();
    }

    /// Records that the engine is about to be interrupted, and should send its Stop `within` this
    /// time.
    pub fn expect_engine_stop(&self, within: Duration) {
        self.0.engine_stop_due.get_or_init(|| tokio::time::Instant::now() + within);
    }

    /// Waits for the engine's Stop, if one is expected. An interrupted engine saves state first,
    /// and until then it starts the next change, or a provisioner, whenever a change ends.
    pub async fn expected_engine_stop(&self) {
        if let Some(due) = self.0.engine_stop_due.get() {
            let _ = tokio::time::timeout_at(*due, self.0.engine_stop.cancelled()).await;
        }
    }

    /// Whether the engine has asked for a cancel.
    pub fn engine_is_stopping(&self) -> bool {
        self.0.engine_stop.is_cancelled()
    }

    /// Cancels the run, and skips whatever is left of the grace period.
    pub fn cancel_without_grace(&self) {
        self.cancel();
        self.0.grace.cancel();
    }

    /// Whether the run has been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancel.is_cancelled()
    }

    /// Waits until the run is cancelled.
    pub async fn cancelled(&self) {
        self.0.cancel.cancelled().await;
    }

    /// Waits for `work`, or drops it and returns `None` once the run is cancelled.
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.0.cancel.run_until_cancelled(work).await
    }

    /// Waits until [`Self::cancel_without_grace`] is called.
    pub async fn grace_ended(&self) {
        self.0.grace.cancelled().await;
    }

    /// Waits until no operation is running.
    pub async fn idle(&self) {
        // `self` holds the sender, so the wait can't fail.
        let _ = self.0.live.subscribe().wait_for(BTreeMap::is_empty).await;
    }

    /// The running operations, oldest first.
    pub fn statuses(&self) -> Vec<Status> {
        let live: Vec<_> = self.0.live.borrow().values().cloned().collect();
        live.iter().map(|operation| operation.current_status()).collect()
    }

    /// What has finished, and what was stopped.
    pub fn tally(&self) -> Tally {
        self.0.tally.lock().clone()
    }

    pub(crate) fn has_a_change_under_way(&self, besides: &Operation) -> bool {
        let live: Vec<_> = self.0.live.borrow().values().cloned().collect();
        live.iter().any(|other| other.id != besides.id && other.is_changing_things())
    }

    /// Returns the token that cancels operations of this kind.
    pub(crate) fn cancel_for(&self, verb: Verb) -> &CancellationToken {
        match verb {
            Verb::Create | Verb::Update => {
                self.0.building.get_or_init(|| self.0.cancel.child_token())
            }
            _ => &self.0.cancel,
        }
    }

    pub(crate) fn name_watcher(&self) -> Option<&NameWatcher> {
        self.0.name_watcher.get().map(|it| &**it)
    }

    pub(crate) fn notify_of_request(&self, summary: &str) {
        if let Some(watcher) = self.0.request_watcher.get() {
            watcher(self, summary);
        }
    }

    pub(crate) fn journal(&self) -> Option<&Journal> {
        self.0.journal.get()
    }

    pub(crate) fn audit_log(&self) -> Option<&AuditLog> {
        self.0.audit_log.get()
    }

    pub(crate) fn hidden_files(&self) -> &HiddenFiles {
        &self.0.hidden_files
    }

    pub(crate) fn sensitive(&self) -> &Arc<Sensitive> {
        &self.0.sensitive
    }

    pub(crate) fn cool_downs(&self) -> &CoolDowns {
        &self.0.cool_downs
    }

    pub(crate) fn next_operation_id(&self) -> u64 {
        self.0.operations_started.fetch_add(1, Relaxed)
    }

    pub(crate) fn enter(&self, operation: &Arc<Operation>) {
        self.0.live.send_modify(|live| drop(live.insert(operation.id, operation.clone())));
    }

    pub(crate) fn leave(&self, operation: &Operation) {
        self.0.live.send_modify(|live| drop(live.remove(&operation.id)));
    }

    pub(crate) fn count(&self, update: impl FnOnce(&mut Tally)) {
        update(&mut self.0.tally.lock());
    }
}
