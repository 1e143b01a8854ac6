//! One call into a provider, which owns its deadline, its locks and the record of what it did.

mod context;
mod cool_downs;
mod denial;
mod evidence;
mod in_use;
mod label;
mod last_reply;
mod ledger;
mod log;
mod redirects;
mod report;
mod run;
mod secrets;
mod shared;
mod supervision;

use std::ops::Deref;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, OwnedMutexGuard, SetOnce};
use tokio_util::sync::CancellationToken;

pub(crate) use context::{Capabilities, ProviderContext};
pub(crate) use cool_downs::LONGEST_COOL_DOWN;
pub(crate) use evidence::{Exchange, MAX_TEXT, Role};
pub(crate) use in_use::Deleting;
pub(crate) use label::{Deadline, Label, Verb};
pub(crate) use last_reply::LastReply;
pub(crate) use ledger::{Chain, Ledger, Write};
pub(crate) use log::log_level;
pub(crate) use redirects::Redirect;
pub use run::{Run, Status, Tally};
pub(crate) use shared::SharedStore;

use crate::audit::Event;
use crate::catalog::ResourceType;
use crate::contract::Object;
use crate::journal::Recording;
pub(crate) use crate::journal::{Ownership, WriteOutcome};
use crate::mask::GuestSecrets;
use crate::sync::Mutex;
use crate::{Error, text};

/// Denials cost a guest nothing, so past this many they are only counted.
const MAX_AUDITED_DENIALS: u32 = 100;

pub(crate) struct Operation {
    pub(crate) id: u64,
    pub(crate) label: Label,
    pub(crate) context: Arc<ProviderContext>,
    pub(crate) shared: Arc<SharedStore>,
    pub(crate) ledger: Mutex<Ledger>,
    /// Set when the guest has returned or been killed. Nothing that it started goes on.
    pub(crate) ended: CancellationToken,
    /// Set when a cancel or the deadline has come. Only a write on the wire goes on.
    pub(crate) stopping: CancellationToken,
    /// Told when a write is no longer on the wire.
    pub(crate) write_settled: Notify,
    /// Its entry in the journal, for a create, an update or a delete.
    pub(crate) recording: OnceLock<Recording>,
    /// Those in the resource or data source in hand.
    secrets: GuestSecrets,
    /// Its encoded values, if a credential could be among them.
    given: Mutex<Vec<Arc<[u8]>>>,
    /// Why waiting for the deadline would be in vain.
    hopeless: SetOnce<Error>,
    pub(crate) deleting: OnceLock<Deleting>,
    /// Held while it is the one write that may run.
    turn: Mutex<Option<OwnedMutexGuard<()>>>,
    /// For a create or an update, what its checkpoints must fit.
    resource: Option<Arc<ResourceType>>,
    started: Instant,
    deadline: Deadline,
    idempotency_key: OnceLock<String>,
}

/// The operation that an instance is running, or ran last.
pub(crate) type Current = Mutex<Arc<Operation>>;

/// An operation that the run knows of. Dropping this ends it.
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
        let operation = Arc::new(Self {
            id: context.run.next_operation_id(),
            label,
            context: context.clone(),
            shared: shared.clone(),
            ledger: Mutex::default(),
            ended: CancellationToken::new(),
            stopping: CancellationToken::new(),
            write_settled: Notify::new(),
            recording: OnceLock::new(),
            secrets: GuestSecrets::default(),
            given: Mutex::default(),
            hopeless: SetOnce::new(),
            deleting: OnceLock::new(),
            turn: Mutex::default(),
            resource,
            started: Instant::now(),
            deadline,
            idempotency_key: OnceLock::new(),
        });
        context.run.enter(&operation);
        Running(operation)
    }

    pub(crate) fn time_left(&self) -> Duration {
        self.deadline.limit.saturating_sub(self.started.elapsed())
    }

    pub(crate) fn audit(&self, event: Event<'_>) {
        self.context.usage.lock().count(&event);
        if matches!(event, Event::Denial { .. }) {
            let mut ledger = self.ledger.lock();
            ledger.denials = ledger.denials.saturating_add(1);
            if ledger.denials > MAX_AUDITED_DENIALS {
                return;
            }
        }
        self.context.audit(Some(self), event);
    }

    /// Whether the guest is changing a resource, as opposed to reading or being readied.
    pub(crate) fn is_applying(&self) -> bool {
        self.ledger.lock().applying
    }

    pub(crate) fn progress(&self, message: &str) {
        self.ledger.lock().progress = Some(text::line(&self.masked(message, 800), 200));
    }

    pub(crate) fn checkpoint(&self, mut so_far: Object) -> Result<(), String> {
        let resource = self.resource.as_ref().filter(|_| self.is_applying());
        let resource = resource.ok_or("only a create or an update can make a checkpoint")?;
        resource
            .make_storable(&mut so_far, &self.context.policy.limits)
            .map_err(|fault| fault.to_string())?;
        self.clear_placeholders(&mut so_far);
        if !so_far.exists() {
            return Err("a checkpoint can't be null".into());
        }
        let mut ledger = self.ledger.lock();
        // While a create is replayed, its object is not yet known to be free for the taking.
        let ownership = ledger.ownership(&so_far);
        let is_worth_recording = self.label.verb == Verb::Create
            && ownership >= Ownership::Unproven
            && !ledger.was_replayed;
        if let Some(recording) =
            self.recording.get().filter(|_| is_worth_recording && !self.ended.is_cancelled())
        {
            ledger.checkpoint_bytes += (so_far.state.len() + so_far.private.len()) as u64 + 256;
            if ledger.checkpoint_bytes > self.context.policy.limits.value {
                return Err("this operation's checkpoints together are over limits.value".into());
            }
            recording.made(&so_far, false, ownership);
        }
        ledger.checkpoint = Some(so_far);
        Ok(())
    }

    pub(crate) fn idempotency_key(&self) -> String {
        let unrecorded =
            || self.idempotency_key.get_or_init(|| uuid::Uuid::new_v4().to_string()).clone();
        self.recording.get().map_or_else(unrecorded, Recording::idempotency_key)
    }

    /// Waits until no other create, update or delete of this provider is under way.
    pub(crate) async fn take_turn_to_write(&self) {
        let _waiting = self.wait("waiting for its turn to write (parallel_writes)".into());
        let asked = Instant::now();
        let turn = self.context.write_turn.clone().lock_owned().await;
        // Under the ledger's lock, so that an operation that has ended keeps no turn.
        let mut ledger = self.ledger.lock();
        ledger.queued += asked.elapsed();
        *self.turn.lock() = Some(turn).filter(|_| !self.ended.is_cancelled());
    }

    pub(crate) async fn lock(&self, name: &str) -> Result<(), String> {
        let shown = || text::line(&self.masked(name, 1000), 1000);
        let name = text::line(name, 1000);
        let locks = &self.context.locks;
        let refused = |refusal| {
            let note = format!("the lock {} was refused: {refusal}.", shown());
            self.ledger.lock().note(note.clone());
            note
        };
        let held = {
            // Under the ledger's lock, so that an operation that has ended joins no queue.
            let _trail = self.ledger.lock();
            if self.ended.is_cancelled() {
                return Err("the operation has ended".into());
            }
            locks.join(&name, self.id)
        };
        if !held.map_err(refused)? {
            let _waiting = self.wait(format!("waiting for the lock {}", shown()));
            locks.turn(&name, self.id).await;
        }
        Ok(())
    }

    /// Shows `activity` in the operation's status until the result is dropped.
    pub(crate) fn wait(&self, activity: String) -> Waiting<'_> {
        self.ledger.lock().activity = Some(activity);
        Waiting(self)
    }

    pub(crate) fn wait_to_connect(&self, peer: &str) -> Waiting<'_> {
        self.ledger.lock().is_connecting = true;
        self.wait(format!("connecting to {peer}"))
    }

    /// Stops what the guest started, and frees its locks.
    pub(crate) fn end(&self) {
        let ledger = self.ledger.lock();
        self.ended.cancel();
        drop(ledger);
        self.context.locks.leave_all(self.id);
        self.turn.lock().take();
    }
}

pub(crate) struct Waiting<'a>(&'a Operation);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let mut ledger = self.0.ledger.lock();
        (ledger.activity, ledger.is_connecting) = (None, false);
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
