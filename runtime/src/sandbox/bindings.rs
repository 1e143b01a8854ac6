//! The contract for a provider that is one process, generated from `wit/process`.
//!
//! The host describes every call as a [`Request`] from here, whichever contract the guest has.

wasmtime::component::bindgen!({
    path: ["../wit", "../wit/process"],
    world: "tfbox:process/process",
    with: {
        "tfbox:provider/types": crate::contract::bindings::tfbox::provider::types,
        "tfbox:provider/host": crate::contract::bindings::tfbox::provider::host,
        "tfbox:process/system.job": super::job::Job,
        "tfbox:process/system.socket": super::system::SocketHandle,
        "wasi:io": wasmtime_wasi::p2::bindings::io,
    },
    imports: { default: trappable },
    exports: { default: async },
});

pub(super) use exports::tfbox::process::server;
pub(crate) use tfbox::process::calls::{Event, FunctionRequest, LeaseRequest, Request, Response};
pub(super) use tfbox::process::system;
