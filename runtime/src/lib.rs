//! Runs Terraform providers that are WebAssembly components, and enforces their permissions,
//! deadlines and cancellation however they are written. It knows nothing of gRPC or terminals.
//!
//! A [`Runtime`] compiles components. A [`Provider`] is one of them loaded under a
//! [`Policy`](policy::Policy) for a [`Run`], and a [`Session`] is one configuration of it, on which
//! operations are called. Values are cty MessagePack, which [`value`] reads and writes. Call the
//! async functions inside a Tokio runtime that has its timer on.
//!
//! ```no_run
#![doc = include_str!("../examples/read_object.rs")]
//! ```
#![deny(missing_docs)]

mod audit;
pub mod aws;
pub mod azure;
mod catalog;
pub mod contract;
mod credentials;
mod error;
mod files;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod gateway;
mod group;
pub mod journal;
mod ledger;
mod locks;
mod mask;
mod members;
mod net;
pub mod observer;
mod operation;
mod paths;
pub mod permissions;
mod placeholder;
pub mod policy;
mod private_dir;
mod programs;
mod provenance;
mod sandbox;
mod session;
mod sockets;
mod status;
pub mod text;

pub use audit::Usage;
pub use error::{Error, ErrorKind};
pub use operation::{Run, Tally};
pub use provenance::Provenance;
pub use sandbox::{Runtime, serve_as_compiler};
pub use session::{ApplyError, Provider, Session};
pub use status::Status;
pub use tfbox_value as value;
