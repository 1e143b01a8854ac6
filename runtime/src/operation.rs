//! One call into a provider, which owns its deadline, its locks and the record of what it did.

mod label;
mod log;
mod report;
mod shared;
mod trail;

use std::ops::Deref;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

pub(crate) use label::{Deadline, Label, Verb};
pub(crate) use shared::SharedStore;
pub(crate) use trail::{Fate, Trail};

use crate::catalog::ResourceType;
use crate::contract::Object;
use crate::provider::Scope;
use crate::sync::Mutex;
use crate::{Error, text};

pub(crate) struct Operation {
    pub(crate) id: u64,
    pub(crate) label: Label,
    pub(crate) scope: Arc<Scope>,
    pub(crate) shared: Arc<SharedStore>,
    pub(crate) trail: Mutex<Trail>,
    /// Set when the guest has returned or been killed. Nothing that it started goes on.
    pub(crate) ended: CancellationToken,
    /// For a create or an update, what its checkpoints must fit.
    resource: Option<Arc<ResourceType>>,
    started: Instant,
    deadline: Deadline,
    idempotency_key: OnceLock<String>,
}

/// An operation that the run knows of. Dropping this ends it.
pub(crate) struct Running(Arc<Operation>);

impl Operation {
    pub(crate) fn begin(
        scope: &Arc<Scope>,
        shared: &Arc<SharedStore>,
        label: Label,
        deadline: Deadline,
        resource: Option<Arc<ResourceType>>,
    ) -> Running {
        let operation = Arc::new(Self {
            id: scope.run.next_operation_id(),
            label,
            scope: scope.clone(),
            shared: shared.clone(),
            trail: Mutex::default(),
            ended: CancellationToken::new(),
            resource,
            started: Instant::now(),
            deadline,
            idempotency_key: OnceLock::new(),
        });
        scope.run.enter(&operation);
        Running(operation)
    }

    pub(crate) fn time_left(&self) -> Duration {
        self.deadline.limit.saturating_sub(self.started.elapsed())
    }

    /// Runs `work` until it ends, the deadline passes, or a cancel and its grace period do.
    pub(crate) async fn supervise<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let run = &self.scope.run;
        let cancelled = async {
            run.cancelled().await;
            if self.trail.lock().deserves_grace() {
                let _ =
                    tokio::time::timeout(self.scope.policy.timeouts.grace, run.grace_ended()).await;
            }
        };
        if run.is_cancelled() {
            return Err(self.cancelled());
        }
        tokio::select! {
            biased;
            result = work => result,
            () = cancelled => Err(self.cancelled()),
            () = tokio::time::sleep(self.time_left()) => Err(self.timed_out()),
        }
    }

    /// Whether the guest is changing a resource, as opposed to reading or being readied.
    pub(crate) fn is_applying(&self) -> bool {
        self.trail.lock().applying
    }

    pub(crate) fn progress(&self, message: &str) {
        self.trail.lock().progress = Some(text::line(message, 200));
    }

    pub(crate) fn checkpoint(&self, mut so_far: Object) -> Result<(), String> {
        let resource = self.resource.as_ref().filter(|_| self.is_applying());
        let resource = resource.ok_or("only a create or an update can make a checkpoint")?;
        resource
            .make_storable(&mut so_far, &self.scope.policy.limits)
            .map_err(|fault| fault.to_string())?;
        if !so_far.exists() {
            return Err("a checkpoint can't be null".into());
        }
        self.trail.lock().checkpoint = Some(so_far);
        Ok(())
    }

    pub(crate) fn idempotency_key(&self) -> String {
        self.idempotency_key.get_or_init(|| uuid::Uuid::new_v4().to_string()).clone()
    }

    pub(crate) async fn lock(&self, name: &str) -> Result<(), String> {
        let name = text::line(name, 1000);
        let locks = &self.scope.locks;
        let refused = |refusal| {
            let note = format!("the lock {name} was refused: {refusal}.");
            self.trail.lock().note(note.clone());
            note
        };
        let held = {
            // Under the trail's lock, so that an operation that has ended joins no queue.
            let _trail = self.trail.lock();
            if self.ended.is_cancelled() {
                return Err("the operation has ended".into());
            }
            locks.join(&name, self.id)
        };
        if !held.map_err(refused)? {
            let _waiting = self.wait(format!("waiting for the lock {name}"));
            locks.turn(&name, self.id).await;
        }
        Ok(())
    }

    /// Shows `activity` in the operation's status until the result is dropped.
    pub(crate) fn wait(&self, activity: String) -> Waiting<'_> {
        self.trail.lock().activity = Some(activity);
        Waiting(self)
    }

    pub(crate) fn wait_to_connect(&self, peer: &str) -> Waiting<'_> {
        self.trail.lock().is_connecting = true;
        self.wait(format!("connecting to {peer}"))
    }

    /// Stops what the guest started, and frees its locks.
    pub(crate) fn end(&self) {
        let trail = self.trail.lock();
        self.ended.cancel();
        drop(trail);
        self.scope.locks.leave_all(self.id);
    }
}

pub(crate) struct Waiting<'a>(&'a Operation);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let mut trail = self.0.trail.lock();
        (trail.activity, trail.is_connecting) = (None, false);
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
        self.scope.run.leave(self);
    }
}
