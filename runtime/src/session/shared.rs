//! Runs all operations in one instance, which is replaced once it has crashed or retired.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tokio::sync::Mutex;

use super::pool::{Pool, begin_call, end_call};
use super::spill::Place;
use crate::Error;
use crate::operation::Operation;
use crate::sandbox::{CallError, Process, Request, Response};

impl Pool {
    /// Dropping the future stops the call, and kills the instance only if it has no other.
    pub(super) async fn on_shared_instance(
        self: &Arc<Self>,
        operation: &Arc<Operation>,
        mut request: Request,
    ) -> Result<Response, Error> {
        self.history.add(&request);
        let is_validating =
            matches!(request, Request::Validate(_)) && self.configuration_for(&request).is_none();
        let start_time = self.context.capabilities().start_time;
        let place =
            (self.max_instances() > 1).then(|| self.spill.place(&request, start_time)).flatten();
        let is_in_second = place.as_ref().is_some_and(|it| it.is_in_second);
        let slot = if is_in_second { &self.second_process } else { &self.process };
        loop {
            let process = self.ready_process(slot, operation, &request).await?;
            let is_configuring = begin_call(operation, &request);
            let answer = process.call(operation, request).await;
            let must_not_reach_out = is_configuring || place.is_some();
            if (must_not_reach_out && operation.has_reached_out()) || process.has_private_files() {
                self.spill.rule_out();
            }
            match answer {
                Ok(response) => {
                    process
                        .is_configured
                        .fetch_or(end_call(operation, &response) && is_configuring, Relaxed);
                    place.inspect(Place::answered);
                    if is_validating {
                        self.end_when_unused();
                    }
                    return Ok(response);
                }
                Err(CallError::Failed(error)) => return Err(error),
                Err(CallError::Retired(unsent)) => request = *unsent,
            }
            operation.ledger.lock().withdraw_apply();
        }
    }

    /// Returns the instance, which this operation starts and configures if it is the first to ask.
    async fn ready_process(
        &self,
        slot: &Mutex<Option<Arc<Process>>>,
        operation: &Arc<Operation>,
        request: &Request,
    ) -> Result<Arc<Process>, Error> {
        let waiting = operation.status.wait("waiting for the provider to be configured".into());
        let mut slot = slot.lock().await;
        drop(waiting);
        loop {
            let process = match slot.as_ref().filter(|it| !it.is_retired()) {
                Some(process) => process.clone(),
                None => slot.insert(Process::start(&self.services, operation)?).clone(),
            };
            let configuration =
                self.configuration_for(request).filter(|_| !process.is_configured.load(Relaxed));
            let Some(configuration) = configuration else { return Ok(process) };
            let response = match process.call(operation, configuration()).await {
                Ok(response) => response,
                Err(CallError::Failed(error)) => return Err(error),
                Err(CallError::Retired(_)) => continue,
            };
            self.accept_configuration(operation, response).inspect_err(|_| process.retire())?;
            process.is_configured.store(true, Relaxed);
            return Ok(process);
        }
    }
}
