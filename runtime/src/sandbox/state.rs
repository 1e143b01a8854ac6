//! The host's side of an instance.

use std::sync::{Arc, LazyLock};
use std::time::Instant;

use parking_lot::Mutex;
use wasmtime::component::{HasSelf, Linker, ResourceTable};
use wasmtime::{Engine, Store, UpdateDeadline};
use wasmtime_wasi::{HostMonotonicClock, WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::calls::{self, Serving};
use super::host::Outbound;
use super::limiter::Limiter;
use super::output::Output;
use super::{Services, bindings};
use crate::Error;
use crate::contract::bindings::Full;
use crate::files::{self, Files};
use crate::gateway::Budget;
use crate::operation::{Current, Operation};

/// Generating random bytes can't be interrupted, so one call's size is limited.
const MAX_RANDOM_BYTES: u64 = 1 << 20;

pub(crate) struct State {
    wasi: WasiCtx,
    http: WasiHttpCtx,
    pub(super) handles: ResourceTable,
    pub(super) outbound: Outbound,
    pub(super) files: Arc<Files>,
    limiter: Limiter,
    /// Set for an instance that serves many operations at once.
    pub(super) serving: Option<Serving>,
}

/// The configuration and the operations that an instance works for. Clones share them.
#[derive(Clone)]
pub(super) struct Binding {
    services: Arc<Mutex<Arc<Services>>>,
    pub(super) current: Arc<Current>,
}

impl Binding {
    pub(super) fn new(services: &Arc<Services>, operation: &Arc<Operation>) -> Self {
        Self { services: Arc::new(Mutex::new(services.clone())), current: Current::new(operation) }
    }

    pub(super) fn services(&self) -> Arc<Services> {
        self.services.lock().clone()
    }

    pub(super) fn set_services(&self, services: &Arc<Services>) {
        *self.services.lock() = services.clone();
    }
}

pub(super) fn linker(engine: &Engine) -> wasmtime::Result<Linker<State>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    linker.allow_shadowing(true);
    files::wasi::link(&mut linker, |state: &mut State| files::wasi::View {
        handles: &mut state.handles,
        current: &state.outbound.binding.current,
        files: &state.files,
    })?;
    super::sockets::link(&mut linker)?;
    linker.allow_shadowing(false);
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    Full::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
    bindings::system::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
    calls::link(&mut linker)?;
    Ok(linker)
}

/// Gives the guest a new time slice, and its whole fuel budget.
pub(super) fn refill(store: &mut Store<State>) -> Result<(), Error> {
    store.set_epoch_deadline(1);
    let Some(fuel) = store.data().operation().context.policy.limits.fuel else { return Ok(()) };
    store.set_fuel(fuel).map_err(|cause| Error::host("set the fuel budget", cause))
}

/// Runs between a guest's time slices. A guest that `is_done` gets no further slice, so that it
/// doesn't compete for a CPU with the task that kills it.
async fn pause(is_done: impl FnOnce() -> bool) {
    // Tokio's own yield lets timers and sockets run before this guest does again.
    tokio::task::yield_now().await;
    if is_done() {
        std::future::pending().await
    }
}

impl State {
    pub(super) fn store(binding: Binding, serving: Option<Serving>) -> Result<Store<Self>, Error> {
        let (services, operation) = (binding.services(), binding.current.get());
        let limits = &operation.context.policy.limits;
        let memory = if serving.is_some() { limits.shared_memory() } else { limits.memory };
        let wasi = WasiCtx::builder()
            .envs(&services.environment)
            .initial_cwd(services.files.root_module.to_string_lossy())
            .stdout(Output(binding.current.clone()))
            .stderr(Output(binding.current.clone()))
            .monotonic_clock(SharedClock)
            .max_random_size(MAX_RANDOM_BYTES)
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .build();
        let mut http = WasiHttpCtx::new();
        http.set_field_size_limit(size(limits.headers));
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(size(limits.handles.into()));
        let state = Self {
            wasi,
            http,
            handles,
            outbound: Outbound { binding, budget: Budget::new(limits), own_tls: None },
            files: services.files.for_new_instance(),
            limiter: Limiter::new(memory, limits.table_elements),
            serving,
        };

        let mut store = Store::new(services.component.linked.engine(), state);
        store.limiter(|state| &mut state.limiter);
        store.set_hostcall_fuel(size(memory));
        store.epoch_deadline_callback(|mut store| store.data_mut().end_slice());
        refill(&mut store)?;
        Ok(store)
    }

    fn end_slice(&mut self) -> wasmtime::Result<UpdateDeadline> {
        let operation = self.operation();
        let inbox = self.serving.as_mut().map(|it| it.end_slice(&operation)).transpose()?;
        let is_done = move || {
            let is_needed = match inbox {
                Some(inbox) => inbox.is_awaited(),
                None => !operation.ledger.lock().writes().is_empty(),
            };
            operation.stop.is_cancelled() && !is_needed
        };
        Ok(UpdateDeadline::YieldCustom(1, Box::pin(pause(is_done))))
    }

    pub(super) fn binding(&self) -> &Binding {
        &self.outbound.binding
    }

    pub(super) fn file_access(&self) -> files::Access {
        files::Access(self.operation(), self.files.clone())
    }

    pub(super) fn operation(&self) -> Arc<Operation> {
        self.binding().current.get()
    }
}

pub(super) fn size(limit: u64) -> usize {
    limit.try_into().unwrap_or(usize::MAX)
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.handles }
    }
}

impl WasiHttpView for State {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.http, table: &mut self.handles, hooks: &mut self.outbound }
    }
}

/// A monotonic clock with one origin for all instances, so that they can compare shared instants.
struct SharedClock;

impl HostMonotonicClock for SharedClock {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
        ORIGIN.elapsed().as_nanos().try_into().unwrap_or(u64::MAX)
    }
}
