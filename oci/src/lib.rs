//! Components in OCI registries: publishing, pulling, pinning and verifying them.

mod artifact;
mod cache;
mod challenge;
mod cosign;
mod digest;
mod hint;
mod key;
pub mod lock;
mod login;
mod pace;
mod reference;
mod registry;
mod remote;
mod report;

pub use artifact::{Artifact, Pushed};
pub use cache::Cache;
pub use challenge::Challenge;
pub use digest::Digest;
pub use hint::Hint;
pub use reference::Reference;
pub use registry::Registry;
pub use remote::Remote;
pub use report::{Access, Reporter, Transfer};

/// The size of the largest component that is pulled or loaded.
pub const MAX_COMPONENT_BYTES: u64 = 1 << 30;

/// Returns an environment variable, unless it is empty.
fn variable(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}
