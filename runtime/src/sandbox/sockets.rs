//! Wasmtime refuses every socket and name lookup. This adds a note that says why.

use wasmtime::component::Linker;
use wasmtime_wasi::p2::bindings::sockets::{ip_name_lookup, tcp_create_socket, udp_create_socket};
use wasmtime_wasi::sockets::{WasiSockets, WasiSocketsCtxView, WasiSocketsView};

use super::instance::State;

const NOTE: &str = "the provider tried to open a socket or resolve a name. Sockets don't exist in \
    the sandbox, and no setting allows them: a provider's only way to the network is HTTP.";

/// `linker` must allow shadowing.
pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    tcp_create_socket::add_to_linker::<_, WasiSockets>(linker, noted)?;
    udp_create_socket::add_to_linker::<_, WasiSockets>(linker, noted)?;
    ip_name_lookup::add_to_linker::<_, WasiSockets>(linker, noted)
}

/// Each call into one of those interfaces starts here.
fn noted(state: &mut State) -> WasiSocketsCtxView<'_> {
    state.operation().trail.lock().note(NOTE.into());
    state.sockets()
}
