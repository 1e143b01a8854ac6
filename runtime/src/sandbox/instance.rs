//! An instance that runs one operation at a time, so that killing one harms no other.

use std::sync::Arc;

use wasmtime::Store;

use super::Services;
use super::bindings::{Request, Response};
use super::component::{describe, wrong_contract};
use super::exports::{Exports, Indices};
use super::state::{self, Binding, State};
use super::trap::explain;
use crate::Error;
use crate::operation::Operation;

pub(crate) struct Instance {
    store: Store<State>,
    exports: Exports,
    pub(crate) configured: bool,
}

impl Instance {
    /// Runs the component's start functions, as part of `operation`.
    pub(crate) async fn start(
        services: &Arc<Services>,
        operation: &Arc<Operation>,
    ) -> Result<Self, Error> {
        let component = &services.component;
        let indices: &Indices = component.exclusive_exports()?;
        let mut store = State::store(Binding::new(services, operation), None)?;
        let instance = component.linked.instantiate_async(&mut store).await;
        let instance = instance.map_err(|cause| explain(&cause, operation))?;
        let exports = indices.load(&mut store, &instance);
        let exports = exports.map_err(|cause| wrong_contract(&format!("{}.", describe(&cause))))?;
        Ok(Self { store, exports, configured: false })
    }

    /// Moves an instance that has not been configured to a new configuration of its provider.
    pub(crate) fn set_services(&self, services: &Arc<Services>) {
        self.store.data().binding().set_services(services);
    }

    /// Makes one call as part of `operation`. After an error the instance must be dropped.
    pub(crate) async fn call(
        &mut self,
        operation: &Arc<Operation>,
        request: Request,
    ) -> Result<Response, Error> {
        self.store.data().binding().current.set(operation);
        // Each call gets the whole fuel budget, so that the limit is the same on a reused instance.
        state::refill(&mut self.store)?;
        self.exports
            .call(&mut self.store, request)
            .await
            .map_err(|cause| explain(&cause, operation))
    }
}
