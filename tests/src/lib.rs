//! The harness for tfbox's end-to-end tests: a fake [`Api`] on loopback, and a [`Project`] folder
//! in which to run tfbox or a plain engine.
//!
//! Everything here blocks, has a timeout, and panics on failure.

#![deny(missing_docs)]

mod api;
pub mod arm;
pub mod aws;
pub mod azurite;
mod backend;
mod bucket;
mod coding;
mod embedded;
mod engine;
mod engine_process;
mod go;
mod languages;
mod line_server;
mod mirror;
mod outcome;
mod project;
mod proxy;
mod registry;
mod run;
mod running;
mod s3_backend;
mod terminal;

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

pub use api::{Api, Authority, KeyPair, Reply, Request, Store};
pub use backend::HttpBackend;
pub use bucket::Bucket;
pub use coding::compress;
pub use embedded::Embedded;
pub use engine::Engine;
pub use engine_process::EngineProcess;
pub use go::GO_PROVIDERS;
pub use line_server::LineServer;
pub use mirror::Plugin;
pub use outcome::Outcome;
pub use project::Project;
pub use proxy::Proxy;
pub use registry::Registry;
pub use run::Run;
pub use running::Running;
pub use rustix::process::Signal;
pub use s3_backend::S3Backend;

/// The paths of the test providers' components.
pub mod guests {
    include!(concat!(env!("OUT_DIR"), "/guests.rs"));
}

/// The timeout for any one wait. It only has to distinguish a hang from a busy machine.
pub const TIMEOUT: Duration = Duration::from_secs(120);

/// The timeout for building and compiling a large provider from scratch, on a busy machine.
const BUILD_TIMEOUT: Duration = Duration::from_secs(900);

/// The folder that `scripts/setup` installs tools into.
const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../.tools");

/// Finds a program: the project's own copy in a `folder` of [`TOOLS`], or else the one on PATH.
fn tool(folder: &str, name: &str) -> PathBuf {
    which::which(format!("{TOOLS}/{folder}/bin/{name}"))
        .or_else(|_| which::which(name))
        .unwrap_or_else(|_| panic!("{name} is not installed: run scripts/setup"))
}

/// Turns functions that take a [`Project`] into two tests each, `NAME::terraform` and `NAME::tofu`.
#[macro_export]
macro_rules! on_both_engines {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            use $crate::{Engine, Project};

            #[test]
            fn terraform() {
                super::$name(Project::new(env!("CARGO_BIN_EXE_tfbox"), Engine::Terraform));
            }

            #[test]
            fn tofu() {
                super::$name(Project::new(env!("CARGO_BIN_EXE_tfbox"), Engine::Tofu));
            }
        }
    )+};
}

/// Like [`on_both_engines`], but also tests the oldest supported release of each engine.
#[macro_export]
macro_rules! on_old_and_new_engines {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            use $crate::{Engine, Project};

            fn project(engine: Engine) -> Project {
                Project::new(env!("CARGO_BIN_EXE_tfbox"), engine)
            }

            #[test]
            fn terraform() {
                super::$name(project(Engine::Terraform));
            }

            #[test]
            fn tofu() {
                super::$name(project(Engine::Tofu));
            }

            #[test]
            fn terraform_1_5() {
                super::$name(project(Engine::Terraform).with_oldest_engine());
            }

            #[test]
            fn tofu_1_9() {
                super::$name(project(Engine::Tofu).with_oldest_engine());
            }
        }
    )+};
}

/// Polls until `probe` returns a value, or the [`TIMEOUT`] timeout expires.
pub fn poll<T>(probe: impl FnMut() -> Option<T>) -> Option<T> {
    poll_for(TIMEOUT, probe)
}

fn poll_for<T>(timeout: Duration, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < timeout {
        if let Some(found) = probe() {
            return Some(found);
        }
        thread::sleep(Duration::from_millis(2));
    }
    None
}
