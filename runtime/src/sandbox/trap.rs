//! Turns whatever ended a guest into an error for the user.

use bytesize::ByteSize;
use wasmtime::component::ResourceTableError;
use wasmtime::{Trap, WasmBacktrace};
use wasmtime_wasi::I32Exit;
use wasmtime_wasi_http::FieldMapError;

use super::address_space;
use super::limiter::Exceeded;
use crate::operation::Operation;
use crate::{Error, text};

pub(super) fn explain(cause: &wasmtime::Error, operation: &Operation) -> Error {
    let limits = &operation.context.policy.limits;
    let exceeded = |setting, allowance| {
        operation.over_limit(setting, &Exceeded { setting, allowance }.to_string())
    };
    if let Some(Exceeded { setting, allowance }) = cause.downcast_ref() {
        return exceeded(setting, allowance.clone());
    }
    if let Some(ResourceTableError::Full) = cause.downcast_ref() {
        return exceeded("limits.handles", format!("{} open handles", limits.handles));
    }
    if let Some(FieldMapError::TotalSizeTooBig) = cause.downcast_ref() {
        return exceeded("limits.headers", format!("{} of headers", ByteSize(limits.headers)));
    }
    if let Some(error) = cause.downcast_ref::<Error>() {
        return error.clone();
    }
    if address_space::is_exhausted(cause) {
        return address_space::error(&format!("provider {}", operation.context.name));
    }
    let what = match (cause.downcast_ref::<Trap>(), cause.downcast_ref::<I32Exit>()) {
        (Some(Trap::OutOfFuel), _) => {
            return exceeded("limits.fuel", format!("{} units of fuel", limits.fuel.unwrap_or(0)));
        }
        (Some(trap), _) => trap.to_string(),
        (_, Some(I32Exit(status))) => format!("it exited with status {status}"),
        _ => text::line(&cause.root_cause().to_string(), 400),
    };
    if let Some(backtrace) = cause.downcast_ref::<WasmBacktrace>() {
        tracing::debug!("{}", text::paragraphs(&backtrace.to_string(), 1 << 14));
    }
    operation.crashed(&what)
}
