//! Components in OCI registries: publishing, pulling, pinning and verifying them.

pub mod artifact;
mod challenge;
mod cosign;
mod digest;
mod key;
pub mod lock;
mod login;
mod pace;
mod reference;
mod registry;
mod remote;
mod store;

pub use digest::Digest;
pub use reference::Reference;
pub use registry::{Access, Registry};
pub use remote::Remote;

pub const LARGEST_FILE: u64 = 1 << 30;
