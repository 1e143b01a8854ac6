//! Serves a sandboxed provider over version 6 of Terraform's plugin protocol.
//!
//! [`serve`] serves a provider on a socket. A plugin that the engine starts performs a
//! [`Handshake`], and [`relay()`] forwards the engine's calls to that socket. Protobuf types are
//! private to this crate.
#![deny(missing_docs)]

mod handshake;
mod relay;
mod server;
mod service;
mod tls;
mod wire;

pub use handshake::Handshake;
pub use relay::relay;
pub use server::serve;

/// The major version of the plugin protocol that [`serve`] speaks.
pub const PROTOCOL_VERSION: u32 = 6;
