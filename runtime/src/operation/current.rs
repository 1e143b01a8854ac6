//! Which operation an instance is working for.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::Operation;

/// The operations of one instance. An instance that runs one at a time has no calls here.
pub(crate) struct Current {
    calls: Mutex<Calls>,
    /// The first thing that any of the operations was refused. They may share its effects.
    refusal: OnceLock<String>,
}

struct Calls {
    /// The call that the guest says it is working for.
    entered: u64,
    /// A call that was stopped stays here, so that whatever it started stays stopped.
    by_id: BTreeMap<u64, Arc<Operation>>,
    /// The operation for everything that belongs to none of the calls.
    otherwise: Arc<Operation>,
}

impl Current {
    pub(crate) fn new(operation: &Arc<Operation>) -> Arc<Self> {
        let calls = Calls { entered: 0, by_id: BTreeMap::new(), otherwise: operation.clone() };
        Arc::new(Self { calls: Mutex::new(calls), refusal: OnceLock::new() })
    }

    pub(crate) fn get(&self) -> Arc<Operation> {
        let operation = {
            let calls = self.calls.lock();
            calls.by_id.get(&calls.entered).unwrap_or(&calls.otherwise).clone()
        };
        // With one change at a time, a worker's writes can only be that change's.
        if operation.is_background() && operation.context.capabilities().serial_writes {
            return self.running().into_iter().find(|it| it.is_applying()).unwrap_or(operation);
        }
        operation
    }

    /// Sets the operation for everything that belongs to no call.
    pub(crate) fn set(self: &Arc<Self>, operation: &Arc<Operation>) {
        if operation.is_background() {
            *operation.neighbours.lock() = Arc::downgrade(self);
        }
        self.calls.lock().otherwise = operation.clone();
    }

    /// Returns the call that was entered before.
    pub(crate) fn enter(&self, call: u64) -> u64 {
        std::mem::replace(&mut self.calls.lock().entered, call)
    }

    pub(crate) fn add(self: &Arc<Self>, call: u64, operation: &Arc<Operation>) {
        *operation.neighbours.lock() = Arc::downgrade(self);
        self.calls.lock().by_id.insert(call, operation.clone());
    }

    pub(crate) fn has(&self, call: u64) -> bool {
        self.calls.lock().by_id.contains_key(&call)
    }

    pub(crate) fn remove(&self, call: u64) {
        self.calls.lock().by_id.remove(&call);
    }

    /// Returns the operations of the calls that haven't ended.
    pub(crate) fn running(&self) -> Vec<Arc<Operation>> {
        let calls = self.calls.lock();
        calls.by_id.values().filter(|it| !it.stop.has_ended()).cloned().collect()
    }

    pub(crate) fn note_refusal(&self, explanation: &str) {
        self.refusal.get_or_init(|| explanation.into());
    }

    pub(crate) fn refusal(&self) -> Option<String> {
        self.refusal.get().cloned()
    }
}
