//! Runs each operation on an instance of its own. The pool grows only while operations wait.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;

use super::idle::Claim;
use super::pool::{Pool, begin_call, end_call};
use crate::Error;
use crate::operation::Operation;
use crate::sandbox::{Component, Instance, Request, Response};

impl Pool {
    /// Dropping the future kills the instance.
    pub(super) async fn on_own_instance(
        self: &Arc<Self>,
        operation: &Arc<Operation>,
        request: Request,
    ) -> Result<Response, Error> {
        let (pool, operation, component) =
            (self.clone(), operation.clone(), &self.services.component);
        let work = async move {
            pool.services.component.sliced(pool.claim_and_call(&operation, request)).await
        };
        let mut guest = Guest { task: component.runtime.spawn(work), component };
        (&mut guest.task).await.map_err(|panic| Error::host("run the provider", panic))?
    }

    async fn claim_and_call(
        &self,
        operation: &Arc<Operation>,
        request: Request,
    ) -> Result<Response, Error> {
        let waiting =
            operation.status.wait("waiting for a free instance (limits.instances)".into());
        let _place = operation.stop.queued(self.places.acquire()).await;
        let is_alone = self.places.available_permits() + 1 == self.max_instances();
        let wait =
            if is_alone { Duration::ZERO } else { self.context.capabilities().start_time * 2 };
        let claim = self.idle.claim(&self.services.component, wait).await;
        drop(waiting);
        let mut instance = match claim {
            Claim::Idle(instance) => *instance,
            Claim::Start(_turn) => Instance::start(&self.services, operation).await?,
        };
        if let Some(configuration) =
            self.configuration_for(&request).filter(|_| !instance.configured)
        {
            self.accept_configuration(operation, instance.call(operation, configuration()).await?)?;
            instance.configured = true;
        }
        let is_configuring = begin_call(operation, &request);
        let response = instance.call(operation, request).await?;
        instance.configured |= end_call(operation, &response) && is_configuring;
        // An instance that was told to stop may be in an inconsistent state, so it is not reused.
        if !operation.stop.is_stopping() {
            self.idle.put(instance);
        }
        Ok(response)
    }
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
