use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;

use super::idle::{Claim, Idle};
use crate::audit::Event;
use crate::contract::{ConfigureRequest, Diagnostic, Severity};
use crate::journal::WriteOutcome;
use crate::operation::{Deadline, Label, Operation, ProviderContext, Running, SharedStore, Verb};
use crate::sandbox::{Component, Instance, Services};
use crate::{Error, ErrorKind};

/// The instances of one configuration. Each runs one operation at a time, so every request belongs
/// to a known operation, and killing one harms no other. The pool grows only while operations wait.
pub(crate) struct Pool {
    pub(super) context: Arc<ProviderContext>,
    pub(super) services: Arc<Services>,
    pub(super) shared: Arc<SharedStore>,
    configuration: Option<Arc<ConfigureRequest>>,
    /// The explanation of the host's first refusal while an instance was being configured.
    refusal: OnceLock<String>,
    idle: Idle,
    places: Semaphore,
}

impl Pool {
    pub(crate) fn new(
        context: &Arc<ProviderContext>,
        services: &Arc<Services>,
        configuration: Option<ConfigureRequest>,
    ) -> Arc<Self> {
        Arc::new(Self {
            context: context.clone(),
            services: services.clone(),
            shared: Arc::default(),
            configuration: configuration.map(Arc::new),
            refusal: OnceLock::new(),
            idle: Idle::new(),
            places: Semaphore::new(max_instances(context)),
        })
    }

    /// Returns a pool for a new configuration, which takes over any unconfigured idle instances.
    pub(super) fn succeeded_by(
        &self,
        services: &Arc<Services>,
        configuration: Option<ConfigureRequest>,
    ) -> Arc<Self> {
        let next = Self::new(&self.context, services, configuration);
        if self.configuration.is_none() {
            while let Some(mut instance) = self.idle.take() {
                instance.set_services(services);
                next.idle.put(instance);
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
        let configuration = self.configuration.clone();
        let answer = self.call(operation, |it| Box::pin(configure(it, configuration))).await;
        self.take_refusal(operation);
        answer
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
        if let Some(refusal) = self.refusal.get().filter(|_| is_turned_away) {
            operation.refuse(refusal.clone());
        }
        operation.ledger.lock().was_refused()
    }

    /// Makes a read-only call. Its result is discarded if a cancel refused one of its requests.
    pub(crate) async fn call<T: Send + 'static>(
        self: &Arc<Self>,
        operation: &Arc<Operation>,
        call: impl for<'a> FnOnce(&'a mut Instance) -> BoxFuture<'a, wasmtime::Result<T>>
        + Send
        + 'static,
    ) -> Result<T, Error> {
        let result = self.run(operation, call).await;
        if operation.ledger.lock().was_cut_short() {
            return Err(operation.cancelled());
        }
        result.map_err(|error| operation.annotate_error(error))
    }

    /// Makes a call on a configured instance, under the operation's deadline and the run's cancel.
    pub(super) async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        operation: &Arc<Operation>,
        call: impl for<'a> FnOnce(&'a mut Instance) -> BoxFuture<'a, wasmtime::Result<T>>
        + Send
        + 'static,
    ) -> Result<T, Error> {
        let work = {
            let (pool, operation) = (self.clone(), operation.clone());
            async move { pool.services.component.sliced(pool.on_an_instance(&operation, call)).await }
        };
        let component = &self.services.component;
        let mut has_started = false;
        let result = operation
            .supervise(async {
                has_started = true;
                let mut guest = Guest { task: component.runtime.spawn(work), component };
                (&mut guest.task).await.map_err(|panic| Error::host("run the provider", panic))?
            })
            .await;
        if let Some(error) = result.as_ref().err().filter(|_| has_started) {
            let reason = match error.kind() {
                ErrorKind::Cancelled => "cancel",
                ErrorKind::Deadline => "deadline",
                ErrorKind::Limit => "limit",
                ErrorKind::Trap => "trap",
                _ => return result,
            };
            operation.audit(Event::Kill { reason });
        }
        result
    }

    async fn on_an_instance<T>(
        &self,
        operation: &Arc<Operation>,
        call: impl for<'a> FnOnce(&'a mut Instance) -> BoxFuture<'a, wasmtime::Result<T>>,
    ) -> Result<T, Error> {
        let waiting =
            operation.status.wait("waiting for a free instance (limits.instances)".into());
        let _place = self.places.acquire().await;
        let is_alone = self.places.available_permits() + 1 == max_instances(&self.context);
        let wait =
            if is_alone { Duration::ZERO } else { self.context.capabilities().start_time * 2 };
        let claim = self.idle.claim(&self.services.component, wait).await;
        drop(waiting);
        let mut instance = match claim {
            Claim::Idle(instance) => *instance,
            Claim::Start(_turn) => Instance::start(&self.services, operation).await?,
        };
        if !instance.configured
            && self.configuration.is_some()
            && operation.label.verb != Verb::Configure
        {
            let configuration = self.configuration.clone();
            let diagnostics =
                instance.call(operation, |it| Box::pin(configure(it, configuration))).await?;
            if !instance.configured {
                return Err(refusal(operation, diagnostics));
            }
            // Any lock held so far belongs to the configure call, which has ended.
            self.context.locks.leave_all(operation.id);
            self.take_refusal(operation);
        }
        let answer = instance.call(operation, call).await?;
        // An instance that was told to stop may be in an inconsistent state, so it is not reused.
        if !operation.stop.is_stopping() {
            self.idle.put(instance);
        }
        Ok(answer)
    }
}

fn max_instances(context: &ProviderContext) -> usize {
    context.policy.limits.instances.max(1) as usize
}

async fn configure(
    it: &mut Instance,
    request: Option<Arc<ConfigureRequest>>,
) -> wasmtime::Result<Vec<Diagnostic>> {
    let Some(request) = request else { return Ok(Vec::new()) };
    let diagnostics = it.provider.call_configure(&mut it.store, &request).await?;
    it.configured = !Diagnostic::any_error(&diagnostics);
    Ok(diagnostics)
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

/// A guest's task. Dropping this kills the instance without waiting for it: the abort stops a guest
/// that is blocked, and ending its time slice stops one that is computing.
struct Guest<'a, T> {
    task: JoinHandle<T>,
    component: &'a Component,
}

impl<T> Drop for Guest<'_, T> {
    fn drop(&mut self) {
        if !self.task.is_finished() {
            self.task.abort();
            self.component.end_slices();
        }
    }
}
