//! What tfbox knows about the engine, which is Terraform or OpenTofu: its command lines, backends,
//! state, modules, version constraints and processes.

mod address;
mod arguments;
mod backend;
mod invocation;
mod memory_file;
pub mod modules;
pub mod plan_file;
pub mod process;
mod program;
pub mod reattach;
pub mod state;
pub mod terminal;
pub mod variables;
mod versions;

pub use address::Address;
pub use arguments::Arguments;
pub use backend::{Backend, BackendError};
pub use invocation::{Invocation, Kind};
pub use memory_file::MemoryFile;
pub use modules::Requirements;
pub use program::Engine;
pub use state::State;
pub use versions::Version;

/// Returns an environment variable. The engine treats an empty one as unset, and so does this.
pub fn variable(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}
