//! Compiles components with Wasmtime, and runs their instances on dedicated threads.

mod address_space;
mod backend;
mod bindings;
mod cache;
mod calls;
mod compile;
mod compiler;
mod complexity;
mod component;
mod exports;
mod host;
mod inbox;
mod instance;
mod job;
mod limiter;
mod output;
mod process;
mod services;
mod sockets;
mod state;
mod system;
mod ticker;
mod trap;

use std::any::Any;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, OnceLock};

use tokio::task::JoinHandle;

pub(crate) use bindings::{FunctionRequest, LeaseRequest, Request, Response};
pub use compiler::serve_as_compiler;
pub(crate) use component::Component;
pub(crate) use instance::Instance;
pub(crate) use process::{CallError, Process};
pub(crate) use services::Services;

use crate::Error;
use backend::{Backend, Tier};
use cache::Cache;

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
    compiler: OnceLock<Compiler>,
    /// One for each tier, started at its first use.
    backends: [OnceLock<Result<Backend, Error>>; Tier::ALL.len()],
    threads: Option<tokio::runtime::Runtime>,
    handle: tokio::runtime::Handle,
}

struct Compiler {
    launcher: compiler::Launcher,
    may_be_quick: bool,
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
            compiler: OnceLock::new(),
            backends: Default::default(),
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

    /// Compiles each component in a process of its own, under limits on time and memory. `command`
    /// must start a program, built with this release, that calls [`serve_as_compiler`].
    ///
    /// With `may_be_quick` and a cache, a large component starts on quickly compiled code. Another
    /// such process then optimises it for later runs, and may outlive this one. Only the first call
    /// counts.
    pub fn compile_with(
        &self,
        command: impl Fn() -> Command + Send + Sync + 'static,
        may_be_quick: bool,
    ) {
        self.0.compiler.get_or_init(|| Compiler { launcher: Box::new(command), may_be_quick });
    }

    fn backend(&self, tier: Tier) -> Result<&Backend, Error> {
        let start = || Backend::new(tier).map_err(|cause| Error::host("start Wasmtime", cause));
        self.0.backends[tier as usize].get_or_init(start).as_ref().map_err(Clone::clone)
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
