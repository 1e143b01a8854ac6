//! Running under a limit on address space, as `ulimit -v` sets.

use bytesize::{ByteSize, KIB, MIB, TIB};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};
use wasmtime::Config;

use crate::Error;

/// Returns the limit, unless it leaves room for a thousand of Wasmtime's usual reservations.
pub(super) fn limit() -> Option<u64> {
    getrlimit(Resource::As).current.filter(|limit| *limit < 4 * TIB)
}

/// Wasmtime reserves over 4 GiB for each memory, so that the processor checks every access. Under a
/// limit the compiled code checks them instead, which is slower and as safe.
pub(super) fn fit(config: &mut Config) {
    if limit().is_some() {
        config
            .memory_reservation(0)
            .memory_guard_size(64 * KIB)
            .memory_reservation_for_growth(64 * MIB);
    }
}

pub(super) fn is_exhausted(cause: &wasmtime::Error) -> bool {
    cause.chain().any(|it| {
        it.downcast_ref() == Some(&Errno::NOMEM)
            || it
                .downcast_ref::<std::io::Error>()
                .is_some_and(|it| it.kind() == std::io::ErrorKind::OutOfMemory)
    })
}

pub(super) fn error(purpose: &str) -> Error {
    let cause = match limit() {
        Some(limit) => format!(
            "This process's address space is limited to {}. Raise that limit, which `ulimit -v` sets.",
            ByteSize(limit)
        ),
        None => "The machine has too little memory left.".into(),
    };
    Error::host(&format!("get memory for {purpose}"), cause)
}
