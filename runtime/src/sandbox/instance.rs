use std::sync::{Arc, LazyLock};
use std::time::Instant;

use bytesize::ByteSize;
use parking_lot::Mutex;
use wasmtime::component::{HasSelf, Linker, ResourceTable, ResourceTableError};
use wasmtime::{Engine, Store, Trap, UpdateDeadline, WasmBacktrace};
use wasmtime_wasi::{HostMonotonicClock, I32Exit, WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{FieldMapError, WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::Services;
use super::component::{describe, wrong_contract};
use super::host::Outbound;
use super::limiter::{Exceeded, Limiter};
use super::output::Output;
use crate::contract::bindings::Full;
use crate::contract::bindings::exports::tfbox::provider::{
    ephemeral, functions, identities, moves, provider,
};
use crate::gateway::Budget;
use crate::operation::Operation;
use crate::{Error, ErrorKind, files, text};

/// Generating random bytes can't be interrupted, so one call's size is limited.
const MAX_RANDOM_BYTES: u64 = 1 << 20;

/// One running copy of a provider.
pub(crate) struct Instance {
    pub(crate) store: Store<State>,
    pub(crate) provider: provider::Guest,
    pub(crate) functions: Option<functions::Guest>,
    pub(crate) ephemeral: Option<ephemeral::Guest>,
    pub(crate) moves: Option<moves::Guest>,
    pub(crate) identities: Option<identities::Guest>,
    pub(crate) configured: bool,
}

/// The host's side of an instance.
pub(crate) struct State {
    wasi: WasiCtx,
    http: WasiHttpCtx,
    handles: ResourceTable,
    outbound: Outbound,
    limiter: Limiter,
}

pub(super) fn linker(engine: &Engine) -> wasmtime::Result<Linker<State>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    linker.allow_shadowing(true);
    files::wasi::link(&mut linker, |state: &mut State| files::wasi::View {
        handles: &mut state.handles,
        current: &state.outbound.current,
        files: &state.outbound.services.files,
    })?;
    super::sockets::link(&mut linker)?;
    linker.allow_shadowing(false);
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    Full::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
    Ok(linker)
}

impl Instance {
    /// Runs the component's start functions, as part of `operation`.
    pub(crate) async fn start(
        services: &Arc<Services>,
        operation: &Arc<Operation>,
    ) -> Result<Self, Error> {
        let component = &services.component;
        let mut store = Store::new(component.linked.engine(), State::new(services, operation));
        store.limiter(|state| &mut state.limiter);
        store.set_hostcall_fuel(size(operation.context.policy.limits.memory));
        store.epoch_deadline_callback(|store| {
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(pause(store.data().operation()))))
        });
        assign(&mut store, operation)?;
        let instance = component.linked.instantiate_async(&mut store).await;
        let instance = instance.map_err(|cause| explain(&cause, operation))?;

        let mut load = || -> wasmtime::Result<_> {
            Ok((
                component.provider.load(&mut store, &instance)?,
                component
                    .functions
                    .as_ref()
                    .map(|it| it.load(&mut store, &instance))
                    .transpose()?,
                component
                    .ephemeral
                    .as_ref()
                    .map(|it| it.load(&mut store, &instance))
                    .transpose()?,
                component.moves.as_ref().map(|it| it.load(&mut store, &instance)).transpose()?,
                component
                    .identities
                    .as_ref()
                    .map(|it| it.load(&mut store, &instance))
                    .transpose()?,
            ))
        };
        let (provider, functions, ephemeral, moves, identities) =
            load().map_err(|cause| wrong_contract(&format!("{}.", describe(&cause))))?;
        Ok(Self { store, provider, functions, ephemeral, moves, identities, configured: false })
    }

    /// Moves an instance that has not been configured to a new configuration of its provider.
    pub(crate) fn set_services(&mut self, services: &Arc<Services>) {
        self.store.data_mut().outbound.services = services.clone();
    }

    /// Makes one call as part of `operation`. After an error the instance must be dropped.
    pub(crate) async fn call<T>(
        &mut self,
        operation: &Arc<Operation>,
        call: impl for<'a> FnOnce(
            &'a mut Self,
        ) -> futures_util::future::BoxFuture<'a, wasmtime::Result<T>>,
    ) -> Result<T, Error> {
        assign(&mut self.store, operation)?;
        call(self).await.map_err(|cause| explain(&cause, operation))
    }
}

/// Runs between a guest's time slices. After a cancel, a guest that has made no write gets no
/// further slice, so that it doesn't compete for a CPU with the task that kills it.
async fn pause(operation: Arc<Operation>) {
    // Tokio's own yield lets timers and sockets run before this guest does again.
    tokio::task::yield_now().await;
    if operation.stop.is_cancelled() && operation.ledger.lock().writes().is_empty() {
        std::future::pending().await
    }
}

/// Binds the store to `operation`. Each call gets the whole fuel budget, so that the limit is the
/// same on a new instance and a reused one.
fn assign(store: &mut Store<State>, operation: &Arc<Operation>) -> Result<(), Error> {
    *store.data().outbound.current.lock() = operation.clone();
    store.set_epoch_deadline(1);
    let Some(fuel) = operation.context.policy.limits.fuel else { return Ok(()) };
    store.set_fuel(fuel).map_err(|cause| Error::host("set the fuel budget", cause))
}

fn explain(cause: &wasmtime::Error, operation: &Operation) -> Error {
    let limits = &operation.context.policy.limits;
    let exceeded = |setting, allowance| {
        operation.over_limit(setting, &Exceeded { setting, allowance }.to_string())
    };
    if let Some(Exceeded { setting, allowance }) = cause.downcast_ref() {
        return exceeded(setting, allowance.clone());
    }
    if let Some(ResourceTableError::Full) = cause.downcast_ref() {
        return exceeded("limits.handles", format!("{} open handles", limits.handles));
    }
    if let Some(FieldMapError::TotalSizeTooBig) = cause.downcast_ref() {
        return exceeded("limits.headers", format!("{} of headers", ByteSize(limits.headers)));
    }
    if let Some(error) = cause.downcast_ref::<Error>() {
        return error.clone();
    }
    let what = match (cause.downcast_ref::<Trap>(), cause.downcast_ref::<I32Exit>()) {
        (Some(Trap::OutOfFuel), _) => {
            return exceeded("limits.fuel", format!("{} units of fuel", limits.fuel.unwrap_or(0)));
        }
        (Some(trap), _) => trap.to_string(),
        (_, Some(I32Exit(status))) => format!("it exited with status {status}"),
        _ => text::line(&cause.root_cause().to_string(), 400),
    };
    if let Some(backtrace) = cause.downcast_ref::<WasmBacktrace>() {
        tracing::debug!("{}", text::paragraphs(&backtrace.to_string(), 1 << 14));
    }
    let mut detail = format!("It trapped while {}: {what}.", operation.label);
    if let Some(last_words) = operation.last_words() {
        detail += &format!("\n\nIts last words:\n  {}", last_words.replace('\n', "\n  "));
    }
    Error::new(ErrorKind::Trap, format!("Provider {} crashed", operation.context.name), detail)
}

impl State {
    fn new(services: &Arc<Services>, operation: &Arc<Operation>) -> Self {
        let limits = &operation.context.policy.limits;
        let current = Arc::new(Mutex::new(operation.clone()));
        let wasi = WasiCtx::builder()
            .envs(&services.environment)
            .initial_cwd(services.files.root_module.to_string_lossy())
            .stdout(Output(current.clone()))
            .stderr(Output(current.clone()))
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
        let outbound =
            Outbound { services: services.clone(), current, budget: Budget::new(limits) };
        Self { wasi, http, handles, outbound, limiter: Limiter::new(limits) }
    }

    pub(super) fn file_access(&self) -> files::Access {
        files::Access(self.operation(), self.outbound.services.files.clone())
    }

    pub(super) fn operation(&self) -> Arc<Operation> {
        self.outbound.current.lock().clone()
    }
}

fn size(limit: u64) -> usize {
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
