use bytesize::ByteSize;
use wasmtime::ResourceLimiter;

use super::address_space;

/// A limit that a guest exceeded. Wasmtime returns it as the cause of a trap.
#[derive(Debug, thiserror::Error)]
#[error("It needed more than its {allowance}.")]
pub(super) struct Exceeded {
    pub(super) setting: &'static str,
    pub(super) allowance: String,
}

/// Caps the total size of an instance's memories, and of its tables. Growing past a cap traps,
/// since a plain refusal would make the guest fail with an error that names no setting.
pub(super) struct Limiter {
    memory: Allowance,
    table_elements: Allowance,
}

struct Allowance {
    used: u64,
    limit: u64,
}

impl Allowance {
    fn grow(&mut self, current: usize, desired: usize) -> bool {
        self.used = self.used.saturating_add(desired.saturating_sub(current) as u64);
        self.used <= self.limit
    }
}

impl Limiter {
    pub(super) fn new(memory: u64, table_elements: u32) -> Self {
        Self {
            memory: Allowance { used: 0, limit: memory },
            table_elements: Allowance { used: 0, limit: table_elements.into() },
        }
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if self.memory.grow(current, desired) {
            return Ok(maximum.is_none_or(|maximum| desired <= maximum));
        }
        let allowance = format!("{} of memory", ByteSize(self.memory.limit));
        Err(Exceeded { setting: "limits.memory", allowance }.into())
    }

    fn memory_grow_failed(&mut self, cause: wasmtime::Error) -> wasmtime::Result<()> {
        if address_space::is_exhausted(&cause) { Err(cause) } else { Ok(()) }
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if self.table_elements.grow(current, desired) {
            return Ok(maximum.is_none_or(|maximum| desired <= maximum));
        }
        let allowance = format!("{} table elements", self.table_elements.limit);
        Err(Exceeded { setting: "limits.table_elements", allowance }.into())
    }

    /// Each memory reserves gigabytes of address space, whatever it uses.
    fn memories(&self) -> usize {
        16
    }
}
