use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};
use wasmtime::component::InstancePre;
use wasmtime::component::types::ComponentItem;

use super::backend::Tier;
use super::bindings::server;
use super::cache::{Cache, Known};
use super::exports::Indices;
use super::state::State;
use super::{Runtime, compile};
use crate::contract::PACKAGE;
use crate::{Error, ErrorKind, Provenance, text};

/// A compiled provider, linked and ready to instantiate.
pub(crate) struct Component {
    pub(crate) runtime: Runtime,
    /// The SHA-256 of the component's bytes, in hex.
    pub(crate) digest: String,
    pub(crate) provenance: Option<Provenance>,
    tier: Tier,
    pub(super) linked: InstancePre<State>,
    contract: Contract,
}

enum Contract {
    Provider(Box<Indices>),
    Process(server::GuestIndices),
}

impl Component {
    pub(crate) async fn load(
        runtime: &Runtime,
        wasm: impl AsRef<[u8]> + Send + 'static,
        metered: bool,
    ) -> Result<Arc<Self>, Error> {
        Self::unblocked(runtime, move |runtime| {
            Ok(Self::compile(runtime, wasm.as_ref(), metered)?.0)
        })
        .await
    }

    /// Reads the file only if the cache has no code for the component with this `digest`. A large
    /// port would cost a run more memory than anything else does.
    pub(crate) async fn load_file(
        runtime: &Runtime,
        (path, digest): (PathBuf, String),
        metered: bool,
    ) -> Result<Arc<Self>, Error> {
        Self::unblocked(runtime, move |runtime| {
            let cache = runtime.0.cache.as_ref().and_then(Cache::if_usable);
            let tier = Tier::best(metered);
            if let Some((cache, known)) = cache.and_then(|it| Some((it, it.recall(&digest)?)))
                && let Some(component) =
                    cache.load(runtime.backend(tier)?.linker.engine(), &known.key)
            {
                return Self::link(runtime, (component, tier), digest, known.provenance);
            }
            let wasm = std::fs::read(path).map_err(|it| Error::host("read the component", it))?;
            let (this, key) = Self::compile(runtime.clone(), &wasm, metered)?;
            let known = Known { key, provenance: this.provenance.clone() };
            cache.inspect(|cache| cache.remember(&this.digest, &known));
            Ok(this)
        })
        .await
    }

    async fn unblocked(
        runtime: &Runtime,
        load: impl FnOnce(Runtime) -> Result<Self, Error> + Send + 'static,
    ) -> Result<Arc<Self>, Error> {
        let owned = runtime.clone();
        let load = runtime.0.handle.spawn_blocking(move || load(owned));
        load.await.map_err(|cause| Error::host("compile the component", cause))?.map(Arc::new)
    }

    /// Also returns the key of the component's code in the cache.
    fn compile(runtime: Runtime, wasm: &[u8], metered: bool) -> Result<(Self, String), Error> {
        check_header(wasm)?;
        let (code, provenance) = Provenance::split(wasm);
        let of_code = Sha256::new_with_prefix(code);
        let digest = hex::encode(of_code.clone().chain_update(&wasm[code.len()..]).finalize());
        let key = hex::encode(of_code.finalize());
        let compiled = compile::compile(&runtime, code, &key, metered)?;
        Ok((Self::link(runtime, compiled, digest, provenance)?, key))
    }

    fn link(
        runtime: Runtime,
        (component, tier): (wasmtime::component::Component, Tier),
        digest: String,
        provenance: Option<Provenance>,
    ) -> Result<Self, Error> {
        let linker = &runtime.backend(tier)?.linker;

        let has = |name| component.get_export_index(None, name).is_some();
        let is_process = has("tfbox:process/server@1.0.0");
        if !is_process && !has("tfbox:provider/provider@1.0.0") {
            let ty = component.component_type();
            let exports: Vec<_> = ty.exports(linker.engine()).map(|(name, _)| name).collect();
            let exports = if exports.is_empty() { "nothing".into() } else { exports.join(", ") };
            return Err(wrong_contract(&format!("It exports {}.", text::line(&exports, 400))));
        }
        let unusable = |cause| wrong_contract(&format!("{}.", describe(&cause)));
        let linked = linker.instantiate_pre(&component).map_err(unusable)?;
        let contract = match is_process {
            true => Contract::Process(server::GuestIndices::new(&linked).map_err(unusable)?),
            false => Contract::Provider(Indices::new(&linked).map_err(unusable)?.into()),
        };
        Ok(Self { contract, linked, digest, provenance, tier, runtime })
    }

    /// Whether one instance serves many operations at once.
    pub(crate) fn is_process(&self) -> bool {
        matches!(self.contract, Contract::Process(_))
    }

    pub(super) fn exclusive_exports(&self) -> Result<&Indices, Error> {
        match &self.contract {
            Contract::Provider(indices) => Ok(indices),
            Contract::Process(_) => Err(wrong_contract("It exports a server.")),
        }
    }

    pub(super) fn server(&self) -> Result<&server::GuestIndices, Error> {
        match &self.contract {
            Contract::Process(indices) => Ok(indices),
            Contract::Provider(_) => Err(wrong_contract("It exports no server.")),
        }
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
        self.runtime.backend(self.tier)?.ticker.watch(guest).await
    }

    /// Waits for `span`, and returns whether guests kept their threads busy for most of it.
    pub(crate) async fn is_saturated_for(&self, span: Duration) -> bool {
        let Ok(backend) = self.runtime.backend(self.tier) else { return false };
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

pub(super) fn not_a_component(detail: &str) -> Error {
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
