//! One call into a provider: its deadline and cancel, its locks, and the record of what it did.
//!
//! An operation is only data. The gateway and the file layer act on it, and it owns neither.

mod advice;
mod context;
mod cool_downs;
mod current;
mod denial;
mod in_use;
mod label;
mod log;
mod opaque;
mod peers;
mod report;
mod run;
mod secrets;
mod shared;
mod stop;
mod supervision;
mod variables;

use std::ops::Deref;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

pub(crate) use advice::{Advice, Remedy};
pub(crate) use context::{Capabilities, ProviderContext};
pub(crate) use cool_downs::{CoolDowns, LONGEST_COOL_DOWN};
pub(crate) use current::Current;
pub(crate) use in_use::Deleting;
pub(crate) use label::{Deadline, Label, Verb};
pub(crate) use log::log_level;
pub use run::{Run, Tally};
pub(crate) use shared::SharedStore;
pub(crate) use stop::Stop;

use crate::audit::Event;
use crate::catalog::ResourceType;
use crate::contract::Object;
use crate::journal::{Ownership, Recording};
use crate::ledger::Ledger;
use crate::mask::GuestSecrets;
use crate::status::StatusTracker;
use crate::text;
use in_use::InUse;
use log::GuestLog;
use peers::Peers;

/// A guest can cause any number of denials, so past this many they are counted but not logged.
const MAX_AUDITED_DENIALS: u64 = 100;

pub(crate) struct Operation {
    pub(crate) id: u64,
    pub(crate) label: Label,
    pub(crate) context: Arc<ProviderContext>,
    pub(crate) shared: Arc<SharedStore>,
    pub(crate) ledger: Mutex<Ledger>,
    pub(crate) status: StatusTracker,
    pub(crate) stop: Stop,
    /// The journal entry of a create, an update or a delete.
    pub(crate) recording: OnceLock<Recording>,
    pub(crate) deleting: OnceLock<Deleting>,
    pub(crate) peers: Peers,
    /// Held until the record of an opaque write is durable.
    opaque_turn: tokio::sync::Mutex<()>,
    /// The other operations of its instance, if that serves many at once.
    neighbours: Mutex<Weak<Current>>,
    /// The secrets in the resource or data source that the operation is about.
    secrets: GuestSecrets,
    /// The encoded values that the guest was given, kept only if the policy has credentials.
    given: Mutex<Vec<Arc<[u8]>>>,
    in_use: Mutex<InUse>,
    log: Mutex<GuestLog>,
    denials: AtomicU64,
    has_reached_out: AtomicBool,
    /// The provider's write turn, while this operation holds it.
    turn: Mutex<Option<OwnedMutexGuard<()>>>,
    /// The type that the checkpoints of a create or an update must fit.
    resource: Option<Arc<ResourceType>>,
    idempotency_key: OnceLock<String>,
}

/// An operation that is registered with its run. Dropping this ends the operation.
pub(crate) struct Running(Arc<Operation>);

impl Operation {
    pub(crate) fn begin(
        context: &Arc<ProviderContext>,
        shared: &Arc<SharedStore>,
        label: Label,
        deadline: Deadline,
        resource: Option<Arc<ResourceType>>,
    ) -> Running {
        if let Some(name) = label.type_name().filter(|_| context.run.sensitive().is_in_use()) {
            context.run.keep_visible(name);
        }
        let operation = Self::new(context, shared, label, deadline, resource);
        context.run.enter(&operation);
        Running(operation)
    }

    /// Returns the operation for whatever an instance does outside its calls. It never ends by
    /// itself, so the run doesn't wait for it.
    pub(crate) fn background(
        context: &Arc<ProviderContext>,
        shared: &Arc<SharedStore>,
    ) -> Arc<Self> {
        let label = Label { verb: Verb::Background, subject: format!("provider {}", context.name) };
        Self::new(context, shared, label, Deadline::NEVER, None)
    }

    fn new(
        context: &Arc<ProviderContext>,
        shared: &Arc<SharedStore>,
        label: Label,
        deadline: Deadline,
        resource: Option<Arc<ResourceType>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            id: context.run.next_operation_id(),
            stop: Stop::new(context.run.cancel_for(label.verb).clone(), deadline),
            label,
            context: context.clone(),
            shared: shared.clone(),
            ledger: Mutex::default(),
            status: StatusTracker::default(),
            recording: OnceLock::new(),
            deleting: OnceLock::new(),
            peers: Peers::default(),
            opaque_turn: Default::default(),
            neighbours: Mutex::default(),
            secrets: GuestSecrets::default(),
            given: Mutex::default(),
            in_use: Mutex::default(),
            log: Mutex::default(),
            denials: AtomicU64::new(0),
            has_reached_out: false.into(),
            turn: Mutex::default(),
            resource,
            idempotency_key: OnceLock::new(),
        })
    }

    pub(crate) fn is_background(&self) -> bool {
        self.label.verb == Verb::Background
    }

    /// Returns the operations that share this one's instance, if there can be any.
    pub(crate) fn neighbours(&self) -> Option<Arc<Current>> {
        self.neighbours.lock().upgrade()
    }

    pub(crate) fn advice(&self) -> Advice<'_> {
        let ProviderContext { name, policy, .. } = &*self.context;
        Advice { provider: name, label: &self.label, revealing_types: &policy.reveal_secrets }
    }

    pub(crate) fn audit(&self, event: Event<'_>) {
        self.context.usage.lock().count(&event);
        let is_outside =
            matches!(event, Event::Request { .. } | Event::Program { .. } | Event::Denial { .. });
        if is_outside {
            self.reach_out();
        }
        let is_denial = matches!(event, Event::Denial { .. });
        if !is_denial || self.denials.fetch_add(1, Relaxed) < MAX_AUDITED_DENIALS {
            self.context.audit(Some(self), event);
        }
    }

    /// Logs the provider's first use of a file in this way.
    pub(crate) fn audit_file(&self, access: &'static str, path: &Path) {
        if self.context.usage.lock().note_file(access, path) {
            self.audit(Event::File { access, path: &text::line(&path.to_string_lossy(), 4096) });
        }
    }

    pub(crate) fn reach_out(&self) {
        self.has_reached_out.store(true, Relaxed);
    }

    /// Returns whether the guest has tried a request, a socket or a program.
    pub(crate) fn has_reached_out(&self) -> bool {
        self.has_reached_out.load(Relaxed)
    }

    /// Returns whether the guest is changing a resource, as opposed to reading or being configured.
    pub(crate) fn is_applying(&self) -> bool {
        self.ledger.lock().is_applying()
    }

    /// Returns the journal entry, unless the guest is still being configured. A write that
    /// `plan_writes` allows during that time is not part of the change.
    pub(crate) fn recording_for_writes(&self) -> Option<&Recording> {
        self.recording.get().filter(|_| self.is_applying())
    }

    pub(crate) fn progress(&self, message: &str) {
        self.status.set_progress(text::line(&self.masker().mask(message, 800), 200));
    }

    pub(crate) fn checkpoint(&self, mut so_far: Object) -> Result<(), String> {
        let limits = &self.context.policy.limits;
        let resource = self.resource.as_ref().filter(|_| self.is_applying());
        let resource = resource.ok_or("only a create or an update can make a checkpoint")?;
        resource.make_storable(&mut so_far, limits).map_err(|fault| fault.to_string())?;
        self.clear_placeholders(&mut so_far);
        if !so_far.exists() {
            return Err("a checkpoint can't be null".into());
        }
        let mut ledger = self.ledger.lock();
        let ownership = ledger.ownership(&so_far);
        // During a replay, state or another create may turn out to hold the object already.
        let is_worth_recording = self.label.verb == Verb::Create
            && ownership >= Ownership::Unproven
            && !ledger.was_replayed()
            && !self.stop.has_ended();
        if let Some(recording) = self.recording.get().filter(|_| is_worth_recording) {
            if ledger.count_checkpoint(&so_far) > limits.value {
                return Err("this operation's checkpoints together are over limits.value".into());
            }
            recording.made(&so_far, false, ownership);
        }
        ledger.set_checkpoint(so_far);
        Ok(())
    }

    pub(crate) fn idempotency_key(&self) -> String {
        let unrecorded =
            || self.idempotency_key.get_or_init(|| uuid::Uuid::new_v4().to_string()).clone();
        self.recording.get().map_or_else(unrecorded, Recording::idempotency_key)
    }

    /// Waits until no other create, update or delete of this provider is running.
    pub(crate) async fn take_turn_to_write(&self) {
        let _waiting = self.status.wait("waiting for its turn to write (parallel_writes)".into());
        let turn = self.context.write_turn.clone().lock_owned().await;
        // `end` takes the ledger's lock too, so an operation that has ended keeps no turn.
        let _ledger = self.ledger.lock();
        *self.turn.lock() = Some(turn).filter(|_| !self.stop.has_ended());
    }

    pub(crate) async fn lock(&self, name: &str) -> Result<(), String> {
        if self.is_background() {
            // It would never release the lock.
            return Ok(());
        }
        let shown = || text::line(&self.masker().mask(name, 1000), 1000);
        let name = text::line(name, 1000);
        let locks = &self.context.locks;
        let refused = |refusal| {
            let note = format!("the lock {} was refused: {refusal}.", shown());
            self.status.note(note.clone());
            note
        };
        let held = {
            // `end` takes the ledger's lock too, so an operation that has ended joins no queue.
            let _ledger = self.ledger.lock();
            if self.stop.has_ended() {
                return Err("the operation has ended".into());
            }
            locks.join(&name, self.id)
        };
        if !held.map_err(refused)? {
            let _waiting = self.status.wait(format!("waiting for the lock {}", shown()));
            self.stop.queued(locks.turn(&name, self.id)).await;
        }
        Ok(())
    }

    /// Stops whatever the guest started, and releases its locks.
    pub(crate) fn end(&self) {
        let ledger = self.ledger.lock();
        self.stop.end();
        drop(ledger);
        self.context.locks.leave_all(self.id);
        self.turn.lock().take();
    }
}

impl Deref for Running {
    type Target = Arc<Operation>;

    fn deref(&self) -> &Arc<Operation> {
        &self.0
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.end();
        self.context.run.leave(self);
    }
}
