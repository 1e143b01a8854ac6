//! The instances of one configuration, and the calls on them.

use std::sync::{Arc, OnceLock};

use tokio::sync::Semaphore;

use super::answer::Answer;
use super::idle::Idle;
use super::siblings::Siblings;
use super::spent::History;
use super::spill::Spill;
use crate::audit::Event;
use crate::contract::{ConfigureRequest, Diagnostic, Severity};
use crate::journal::WriteOutcome;
use crate::operation::{Deadline, Label, Operation, ProviderContext, Running, SharedStore, Verb};
use crate::sandbox::{Process, Request, Response, Services};
use crate::{Error, ErrorKind};

/// A component of the process contract has one instance here, or two under load, and any other has one for each call.
pub(crate) struct Pool {
    pub(super) context: Arc<ProviderContext>,
    pub(super) services: Arc<Services>,
    pub(super) shared: Arc<SharedStore>,
    configuration: Option<ConfigureRequest>,
    /// The explanation of the host's first refusal while an instance was being configured.
    refusal: OnceLock<String>,
    pub(super) process: tokio::sync::Mutex<Option<Arc<Process>>>,
    pub(super) second_process: tokio::sync::Mutex<Option<Arc<Process>>>,
    pub(super) spill: Spill,
    pub(super) history: History,
    pub(super) siblings: Siblings,
    pub(super) idle: Idle,
    pub(super) places: Semaphore,
}

impl Pool {
    pub(crate) fn new(
        context: &Arc<ProviderContext>,
        services: &Arc<Services>,
        configuration: Option<ConfigureRequest>,
    ) -> Arc<Self> {
        let pool = Self {
            context: context.clone(),
            services: services.clone(),
            shared: Arc::default(),
            configuration,
            refusal: OnceLock::new(),
            process: Default::default(),
            second_process: Default::default(),
            spill: Spill::default(),
            history: History::default(),
            siblings: Siblings::default(),
            idle: Idle::new(),
            places: Semaphore::new(0),
        };
        pool.places.add_permits(pool.max_instances());
        Arc::new(pool)
    }

    pub(super) fn max_instances(&self) -> usize {
        self.context.policy.limits.instances.max(1) as usize
    }

    /// Returns a pool for a new configuration, which takes over any unconfigured idle instances.
    pub(super) fn succeeded_by(
        &self,
        services: &Arc<Services>,
        configuration: Option<ConfigureRequest>,
    ) -> Arc<Self> {
        let next = Self::new(&self.context, services, configuration);
        if self.configuration.is_none() {
            while let Some(instance) = self.idle.take() {
                instance.set_services(services);
                next.idle.put(instance);
            }
            if let (Ok(mut from), Ok(mut to)) = (self.process.try_lock(), next.process.try_lock()) {
                *to = from.take().inspect(|process| process.set_services(services));
            }
        }
        next
    }

    /// Begins an operation whose deadline is the policy's.
    pub(crate) fn begin(&self, verb: Verb, subject: String) -> Running {
        let deadline = Deadline::new(verb, None, &self.context.policy.timeouts);
        Operation::begin(&self.context, &self.shared, Label { verb, subject }, deadline, None)
    }

    /// Returns the `provider` block, with any keys that the host took out of it.
    pub(super) fn whole_configuration(&self) -> &[u8] {
        match (&self.services.gateway.block_keys, &self.configuration) {
            (Some(keys), _) => &keys.configuration,
            (None, Some(configuration)) => &configuration.config,
            (None, None) => &[],
        }
    }

    /// Configures the first instance, and returns its diagnostics.
    pub(super) async fn configure(
        self: &Arc<Self>,
        operation: &Arc<Operation>,
    ) -> Result<Vec<Diagnostic>, Error> {
        let Some(configuration) = self.configuration.clone() else { return Ok(Vec::new()) };
        let answer = self.call(operation, Request::Configure(configuration)).await;
        self.take_refusal(operation);
        answer
    }

    /// Returns the call that a new instance needs before `request`, if any.
    pub(super) fn configuration_for(&self, request: &Request) -> Option<impl FnOnce() -> Request> {
        let configuration =
            self.configuration.as_ref().filter(|_| !matches!(request, Request::Configure(_)))?;
        Some(|| Request::Configure(configuration.clone()))
    }

    /// Checks the answer of an instance that the host has configured for itself.
    pub(super) fn accept_configuration(
        &self,
        operation: &Operation,
        response: Response,
    ) -> Result<(), Error> {
        let diagnostics = Vec::of(response, operation)?;
        if Diagnostic::any_error(&diagnostics) {
            return Err(refusal(operation, diagnostics));
        }
        // Any lock held so far belongs to the configure call, which has ended.
        self.context.locks.leave_all(operation.id);
        self.take_refusal(operation);
        Ok(())
    }

    fn take_refusal(&self, operation: &Operation) {
        if let Some(refusal) = operation.ledger.lock().take_refusal() {
            self.refusal.get_or_init(|| refusal);
        }
    }

    /// Whether the provider's "not found" may only be the result of a refusal by the host.
    pub(super) fn may_mistake_a_refusal(&self, operation: &Operation) -> bool {
        let ledger = operation.ledger.lock();
        // After a refused login, a provider either sends no request or gets a 401 or a 403.
        let is_turned_away = match ledger.last_status() {
            Some(status) => matches!(status.as_u16(), 401 | 403),
            None => !ledger.any_write(WriteOutcome::Accepted),
        };
        drop(ledger);
        // Operations in one instance may share a login, a cache or a single request.
        let refusal = self.refusal.get().cloned().or_else(|| operation.neighbours()?.refusal());
        if let Some(refusal) = refusal.filter(|_| is_turned_away) {
            operation.refuse(refusal);
        }
        operation.ledger.lock().was_refused()
    }

    /// Makes a read-only call. Its result is discarded if a cancel refused one of its requests.
    pub(crate) async fn call<T: Answer>(
        self: &Arc<Self>,
        operation: &Arc<Operation>,
        request: Request,
    ) -> Result<T, Error> {
        let result = self.run(operation, request).await;
        operation.check_variables()?;
        // A call in a shared instance goes on after the host has failed it, and is cut short then.
        let has_failed = result.is_err() && !operation.stop.is_cancelled();
        if operation.ledger.lock().was_cut_short() && !has_failed {
            return Err(operation.cancelled());
        }
        result.map_err(|error| operation.annotate_error(error))
    }

    /// Makes a call on a configured instance, under the operation's deadline and the run's cancel.
    pub(super) async fn run<T: Answer>(
        self: &Arc<Self>,
        operation: &Arc<Operation>,
        request: Request,
    ) -> Result<T, Error> {
        let mut has_started = false;
        let work = async {
            has_started = true;
            match self.services.component.is_process() {
                true => self.on_shared_instance(operation, request).await,
                false => self.on_own_instance(operation, request).await,
            }
        };
        let result = operation.supervise(work).await;
        let reason = match result.as_ref().map_err(Error::kind) {
            Err(ErrorKind::Cancelled) => Some("cancel"),
            Err(ErrorKind::Deadline) => Some("deadline"),
            Err(ErrorKind::Limit) => Some("limit"),
            Err(ErrorKind::Trap | ErrorKind::Interrupted) => Some("trap"),
            _ => None,
        };
        reason.filter(|_| has_started).inspect(|reason| operation.audit(Event::Kill { reason }));
        T::of(result?, operation)
    }
}

/// Runs just before the guest gets `request`. Returns whether that is its configuration.
pub(super) fn begin_call(operation: &Operation, request: &Request) -> bool {
    if let Request::Apply(_) = request {
        operation.ledger.lock().start_applying();
    }
    matches!(request, Request::Configure(_))
}

/// Runs as soon as the guest has answered, even if that is too late. Returns whether the answer is
/// a list of diagnostics with no error.
pub(super) fn end_call(operation: &Operation, response: &Response) -> bool {
    if let Response::Apply(response) = response
        && operation.stop.is_stopping()
        && operation.label.verb == Verb::Create
    {
        // An answer after the deadline doesn't count, but its object is real.
        let _ = operation.checkpoint(response.new.clone());
    }
    matches!(response, Response::Diagnostics(all) if !Diagnostic::any_error(all))
}

/// Builds the error for a provider that failed a call which the host made for itself.
pub(crate) fn refusal(operation: &Operation, mut diagnostics: Vec<Diagnostic>) -> Error {
    operation.annotate(&mut diagnostics);
    let mut error = Error::new(
        ErrorKind::Refused,
        format!("Provider {} failed {}", operation.context.name, operation.label),
        "",
    );
    for diagnostic in diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error)
    {
        error.add(&format!("{}: {}", diagnostic.summary, diagnostic.detail));
    }
    error
}
