use std::sync::Arc;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};
use wasmtime::component::InstancePre;
use wasmtime::component::types::ComponentItem;

use super::Runtime;
use super::instance::State;
use crate::contract::PACKAGE;
use crate::contract::bindings::exports::tfbox::provider::{
    ephemeral, functions, identities, moves, provider,
};
use crate::{Error, ErrorKind, text};

/// A compiled provider, linked and ready to instantiate.
pub(crate) struct Component {
    pub(crate) runtime: Runtime,
    /// The SHA-256 of the component's bytes, in hex.
    pub(crate) digest: String,
    metered: bool,
    pub(super) linked: InstancePre<State>,
    pub(super) provider: provider::GuestIndices,
    pub(super) functions: Option<functions::GuestIndices>,
    pub(super) ephemeral: Option<ephemeral::GuestIndices>,
    pub(super) moves: Option<moves::GuestIndices>,
    pub(super) identities: Option<identities::GuestIndices>,
}

impl Component {
    pub(crate) async fn load(
        runtime: &Runtime,
        wasm: impl AsRef<[u8]> + Send + 'static,
        metered: bool,
    ) -> Result<Arc<Self>, Error> {
        let owned = runtime.clone();
        let compile =
            runtime.0.handle.spawn_blocking(move || Self::compile(owned, wasm.as_ref(), metered));
        compile.await.map_err(|cause| Error::host("compile the component", cause))?.map(Arc::new)
    }

    fn compile(runtime: Runtime, wasm: &[u8], metered: bool) -> Result<Self, Error> {
        check_header(wasm)?;
        let digest = hex::encode(Sha256::digest(wasm));
        let linker = &runtime.backend(metered)?.linker;
        let engine = linker.engine();
        let compile = || {
            let _observed = runtime.0.observer.get().map(|observer| observer(wasm.len()));
            wasmtime::component::Component::from_binary(engine, wasm)
        };
        let component = match &runtime.0.cache {
            Some(cache) => cache.load_or(engine, &digest, compile),
            None => compile(),
        };
        let component = component.map_err(|cause| {
            not_a_component(&format!("It is damaged or cut short: {}", describe(&cause)))
        })?;

        if component.get_export_index(None, "tfbox:provider/provider@1.0.0").is_none() {
            let ty = component.component_type();
            let exports: Vec<_> = ty.exports(engine).map(|(name, _)| name).collect();
            let exports = if exports.is_empty() { "nothing".into() } else { exports.join(", ") };
            return Err(wrong_contract(&format!("It exports {}.", text::line(&exports, 400))));
        }
        let unusable = |cause| wrong_contract(&format!("{}.", describe(&cause)));
        let linked = linker.instantiate_pre(&component).map_err(unusable)?;
        Ok(Self {
            provider: provider::GuestIndices::new(&linked).map_err(unusable)?,
            functions: functions::GuestIndices::new(&linked).ok(),
            ephemeral: ephemeral::GuestIndices::new(&linked).ok(),
            moves: moves::GuestIndices::new(&linked).ok(),
            identities: identities::GuestIndices::new(&linked).ok(),
            linked,
            digest,
            metered,
            runtime,
        })
    }

    /// The names of the interfaces that the component imports.
    pub(crate) fn imports(&self) -> Vec<String> {
        let ty = self.linked.component().component_type();
        ty.imports(self.linked.engine()).map(|(name, _)| name.into()).collect()
    }

    /// The names of the interfaces that the component exports.
    pub(crate) fn exports(&self) -> Vec<String> {
        let ty = self.linked.component().component_type();
        ty.exports(self.linked.engine()).map(|(name, _)| name.into()).collect()
    }

    /// Whether the component imports this function of the contract's `host` interface.
    pub(crate) fn calls(&self, function: &str) -> bool {
        let (ty, engine) = (self.linked.component().component_type(), self.linked.engine());
        let host = ty.get_import(engine, "tfbox:provider/host@1.0.0").map(|import| import.ty);
        matches!(host, Some(ComponentItem::ComponentInstance(host)) if host.get_export(engine, function).is_some())
    }

    /// Runs `guest` in time slices, which is also what lets it be dropped while it computes.
    pub(crate) async fn sliced<T>(
        &self,
        guest: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        self.runtime.backend(self.metered)?.ticker.watch(guest).await
    }

    /// Waits for `span`, and returns whether guests kept their threads busy for most of it.
    pub(crate) async fn is_saturated_for(&self, span: Duration) -> bool {
        let Ok(backend) = self.runtime.backend(self.metered) else { return false };
        let (before, started) = (backend.ticker.busy(), Instant::now());
        tokio::time::sleep(span).await;
        let capacity = started.elapsed() * self.runtime.0.handle.metrics().num_workers() as u32;
        backend.ticker.busy() - before > capacity * 2 / 3
    }

    /// Ends every guest's time slice now, so that aborted guests stop at once.
    pub(crate) fn end_slices(&self) {
        self.linked.engine().increment_epoch();
    }
}

fn check_header(wasm: &[u8]) -> Result<(), Error> {
    match wasm {
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => Err(not_a_component(
            "It is a core WebAssembly module. Its author must build it for wasm32-wasip2.",
        )),
        [0, b'a', b's', b'm', ..] => Ok(()),
        [] => Err(not_a_component("It is empty.")),
        _ => Err(not_a_component("It is not WebAssembly at all. Check that the path is right.")),
    }
}

fn not_a_component(detail: &str) -> Error {
    Error::new(ErrorKind::NotAComponent, "The file is not a WebAssembly component", detail)
}

pub(super) fn wrong_contract(found: &str) -> Error {
    Error::new(
        ErrorKind::WrongContract,
        "The component was built for another contract",
        format!(
            "This tfbox runs providers of the contract {PACKAGE}. {found} Use a build of the provider \
             for this contract or, if it was built for a later one, upgrade tfbox."
        ),
    )
}

/// Makes a Wasmtime error safe to print, since it may quote names from the component.
pub(super) fn describe(cause: &wasmtime::Error) -> String {
    text::line(&format!("{cause:#}"), 600)
}
