//! An instance that serves all of a configuration's operations at once, as a native process does.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};

use futures_util::FutureExt;
use tokio::sync::SetOnce;
use tokio::time::timeout;
use wasmtime::Store;

use super::Services;
use super::bindings::{Request, Response};
use super::calls::Serving;
use super::inbox::Inbox;
use super::state::{self, Binding, State};
use super::trap::explain;
use crate::files::Files;
use crate::operation::Operation;
use crate::{Error, text};

/// Dropping this kills the instance.
pub(crate) struct Process {
    binding: Binding,
    inbox: Arc<Inbox>,
    crash: Arc<SetOnce<Crash>>,
    files: Weak<Files>,
    pub(crate) is_configured: AtomicBool,
}

struct Crash {
    /// The operation that was running.
    culprit: u64,
    error: Error,
}

pub(crate) enum CallError {
    /// The instance takes no more calls, so this request needs another.
    Retired(Box<Request>),
    Failed(Error),
}

impl Process {
    /// Starts the instance in the background. Its start functions are part of `operation`.
    pub(crate) fn start(
        services: &Arc<Services>,
        operation: &Arc<Operation>,
    ) -> Result<Arc<Self>, Error> {
        let binding = Binding::new(services, operation);
        let (inbox, crash) = (Inbox::new(binding.current.clone()), Arc::new(SetOnce::new()));
        let mut store = State::store(binding.clone(), Some(Serving::new(inbox.clone())))?;
        let process = Self {
            binding,
            inbox: inbox.clone(),
            crash: crash.clone(),
            files: Arc::downgrade(&store.data().files),
            is_configured: false.into(),
        };
        let component = services.component.clone();
        services.component.runtime.spawn(async move {
            let served = AssertUnwindSafe(serve(&mut store)).catch_unwind();
            let served = component.sliced(served.map(|ended| {
                Err::<(), _>(
                    ended.unwrap_or_else(|_| Error::host("run the provider", "It panicked.")),
                )
            }));
            if let Some(Err(error)) = inbox.finished.run_until_cancelled(served).await {
                let _ = crash.set(Crash { culprit: store.data().operation().id, error });
                inbox.retire();
                // Dropping the store ends its requests, and a write in flight may yet be answered.
                inbox.finished.cancelled().await;
            }
        });
        Ok(process.into())
    }

    pub(crate) fn is_retired(&self) -> bool {
        self.inbox.is_retired()
    }

    /// Returns whether it has written to its private folders, which no other instance can see.
    pub(crate) fn has_private_files(&self) -> bool {
        self.files.upgrade().is_some_and(|it| it.has_private_files())
    }

    /// Takes no more calls, and ends once the present ones have.
    pub(crate) fn retire(&self) {
        self.inbox.retire();
    }

    /// Moves an instance that has not been configured to a new configuration of its provider.
    pub(crate) fn set_services(&self, services: &Arc<Services>) {
        self.binding.set_services(services);
    }

    /// Makes one call as part of `operation`. Dropping the future stops the call and no other.
    pub(crate) async fn call(
        &self,
        operation: &Arc<Operation>,
        request: Request,
    ) -> Result<Response, CallError> {
        let (id, mut answered) =
            self.inbox.begin(operation, request).map_err(CallError::Retired)?;
        let _call = Call { process: self, operation, id };
        let stopped = async {
            operation.stop.stopping().await;
            self.inbox.stop(id);
            std::future::pending().await
        };
        let crash = tokio::select! {
            biased;
            Ok(response) = &mut answered => match response {
                Response::Crashed(message) => {
                    let message = text::line(&operation.masker().mask(&message, 4000), 1000);
                    return Err(CallError::Failed(operation.crashed(&message)));
                }
                response => return Ok(response),
            },
            crash = self.crash.wait() => crash,
            never = stopped => never,
        };
        operation.stop.begin_stopping();
        let _ = timeout(operation.context.policy.timeouts.grace, operation.writes_settled()).await;
        Err(CallError::Failed(match crash.culprit == operation.id {
            true => crash.error.clone(),
            false => operation.ended_with(&crash.error),
        }))
    }
}

/// Returns only once the guest has failed.
async fn serve(store: &mut Store<State>) -> Error {
    let (binding, starter) = (store.data().binding().clone(), store.data().operation());
    let component = binding.services().component.clone();
    let served = async {
        let instance = component.linked.instantiate_async(&mut *store).await?;
        let server = component.server()?.load(&mut *store, &instance)?;
        binding.current.set(&Operation::background(&starter.context, &starter.shared));
        drop(starter);
        state::refill(store)?;
        server.call_serve(&mut *store).await?;
        wasmtime::bail!("its `serve` returned")
    };
    let Err::<std::convert::Infallible, _>(cause) = served.await;
    explain(&cause, &binding.current.get())
}

impl Drop for Process {
    fn drop(&mut self) {
        self.inbox.finished.cancel();
    }
}

struct Call<'a> {
    process: &'a Process,
    operation: &'a Operation,
    id: u64,
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        if self.process.inbox.abandon(self.id) {
            self.operation.stop.begin_stopping();
            // If that was the last call, this kills a guest that is computing.
            (self.operation.context.end_slices)();
        }
    }
}
