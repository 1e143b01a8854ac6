//! Serves a sandboxed provider over version 6 of Terraform's plugin protocol.
//!
//! [`serve`] is all of it. Protobuf types never leave this crate.
#![deny(missing_docs)]

mod server;
mod service;
mod wire;

pub use server::serve;

/// The major version of the plugin protocol that [`serve`] speaks.
pub const PROTOCOL_VERSION: u32 = 6;
