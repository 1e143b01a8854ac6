//! Compiles components with Wasmtime, and runs their instances on dedicated threads.

mod cache;
mod component;
mod host;
mod instance;
mod limiter;
mod output;
mod services;
mod sockets;
mod ticker;

use std::any::Any;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use tokio::task::JoinHandle;
use wasmtime::component::Linker;
use wasmtime::{Config, Engine};

pub(crate) use component::Component;
pub(crate) use instance::Instance;
pub(crate) use services::Services;

use crate::Error;
use cache::Cache;
use instance::State;
use ticker::Ticker;

/// Compiles and runs components. A program needs one; clones share it.
///
/// Guests run on the runtime's own threads, so one that spins never delays the caller's tasks, or
/// the timer that stops it.
#[derive(Clone)]
pub struct Runtime(Arc<Inner>);

/// Called with a component's size before it is compiled. The result is dropped afterwards.
type CompileObserver = Box<dyn Fn(usize) -> Box<dyn Any> + Send + Sync>;

struct Inner {
    cache: Option<Cache>,
    observer: OnceLock<CompileObserver>,
    /// Counting fuel slows a guest down, so only guests with a fuel limit are compiled for it.
    unmetered: OnceLock<Result<Backend, Error>>,
    metered: OnceLock<Result<Backend, Error>>,
    threads: Option<tokio::runtime::Runtime>,
    handle: tokio::runtime::Handle,
}

/// A Wasmtime engine's linker and epoch ticker.
struct Backend {
    linker: Linker<State>,
    ticker: Ticker,
}

impl Runtime {
    /// A runtime that compiles each component whenever it is loaded.
    pub fn new() -> Result<Self, Error> {
        Self::start(None)
    }

    /// A runtime that caches compiled code in `folder`. Cached code is run without validation, so
    /// only this user may have write access to the folder.
    pub fn with_cache(folder: impl Into<PathBuf>) -> Result<Self, Error> {
        Self::start(Some(Cache::new(folder.into())))
    }

    fn start(cache: Option<Cache>) -> Result<Self, Error> {
        let threads = tokio::runtime::Builder::new_multi_thread()
            .thread_name("tfbox-guest")
            .enable_all()
            .build()
            .map_err(|cause| Error::host("start its threads", cause))?;
        Ok(Self(Arc::new(Inner {
            cache,
            observer: OnceLock::new(),

            unmetered: OnceLock::new(),
            metered: OnceLock::new(),
            handle: threads.handle().clone(),
            threads: Some(threads),
        })))
    }

    /// Calls `observer` with the size of each component that is about to be compiled, and drops its
    /// result when compilation ends, which can take many seconds. Only the first call counts.
    pub fn observe_compiles<T: 'static>(
        &self,
        observer: impl Fn(usize) -> T + Send + Sync + 'static,
    ) {
        self.0.observer.get_or_init(|| Box::new(move |size| Box::new(observer(size))));
    }

    fn backend(&self, metered: bool) -> Result<&Backend, Error> {
        let slot = if metered { &self.0.metered } else { &self.0.unmetered };
        let start = || Backend::new(metered).map_err(|cause| Error::host("start Wasmtime", cause));
        slot.get_or_init(start).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn spawn<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        self.0.handle.spawn(task)
    }
}

impl Drop for Inner {
    /// Doesn't wait for the threads: a guest may be in an instruction that takes seconds.
    fn drop(&mut self) {
        if let Some(threads) = self.threads.take() {
            threads.shutdown_background();
        }
    }
}

impl Backend {
    fn new(metered: bool) -> wasmtime::Result<Self> {
        let mut config = Config::new();
        config.epoch_interruption(true).consume_fuel(metered);
        // A Go guest's data is large and sparse. One dense image lets all instances share its
        // pages.
        config.memory_guaranteed_dense_image_size(1 << 30);
        let engine = Engine::new(&config)?;
        Ok(Self { linker: instance::linker(&engine)?, ticker: Ticker::start(engine)? })
    }
}
