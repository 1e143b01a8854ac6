//! Wasmtime refuses every socket and name lookup of `wasi:sockets`. This records the denial.

use wasmtime::component::Linker;
use wasmtime_wasi::p2::bindings::sockets::{ip_name_lookup, tcp_create_socket, udp_create_socket};
use wasmtime_wasi::sockets::{WasiSockets, WasiSocketsCtxView, WasiSocketsView};

use super::state::State;
use crate::contract::bindings::tfbox::provider::host::Facility;

/// `linker` must allow shadowing.
pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    tcp_create_socket::add_to_linker::<_, WasiSockets>(linker, denied)?;
    udp_create_socket::add_to_linker::<_, WasiSockets>(linker, denied)?;
    ip_name_lookup::add_to_linker::<_, WasiSockets>(linker, denied)
}

/// Records the denial. Every call into one of the socket interfaces starts here.
fn denied(state: &mut State) -> WasiSocketsCtxView<'_> {
    state.operation().do_without(Facility::Socket, "through wasi:sockets");
    state.sockets()
}
