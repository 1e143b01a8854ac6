//! Ends the shared instances that an engine is done with.
//!
//! An engine starts a session for each of its validation, its plan and its apply. It would kill each
//! native process in turn, but it never closes its connection to a provider that it did not start.
//! So this is a guess, and a session whose instance has gone starts another if it is used again.
//! That costs a login at most, since an instance with private files is never ended.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::pool::Pool;
use crate::sandbox::Request;

/// An engine's calls on a session that it has not configured follow each other closely.
const SHORTEST_IDLE: Duration = Duration::from_millis(250);

/// The furthest that a session has got.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    #[default]
    Starting,
    Planning,
    /// The instance may hold something that a later call needs.
    Changing,
}

/// A pool's stage, and how many calls it has had.
#[derive(Default)]
pub(super) struct History(Mutex<(Stage, u64)>);

/// The configured pools of one provider.
#[derive(Default)]
pub(crate) struct Configured(Mutex<Vec<Weak<Pool>>>);

impl History {
    pub(super) fn add(&self, request: &Request) {
        let stage = match request {
            Request::Plan(_) | Request::Read(_) | Request::ReadData(_) => Stage::Planning,
            Request::Apply(_) | Request::Open(_) => Stage::Changing,
            _ => Stage::Starting,
        };
        let mut history = self.0.lock();
        *history = (history.0.max(stage), history.1 + 1);
    }
}

impl Configured {
    pub(super) fn add(&self, pool: &Arc<Pool>) {
        let mut pools = self.0.lock();
        pools.retain(|it| it.strong_count() > 0);
        pools.push(Arc::downgrade(pool));
    }

    /// Call this when a new session gets a `provider` block. A pool that has only planned with the
    /// same block is that of the plan before it, unless two aliases have equal blocks.
    pub(super) fn end_plans_with(&self, block: &[u8]) {
        for pool in self.0.lock().iter().filter_map(Weak::upgrade) {
            if pool.history.0.lock().0 == Stage::Planning && pool.whole_configuration() == block {
                pool.end_idle_instance();
            }
        }
    }
}

impl Pool {
    /// Ends an unconfigured instance unless another call comes soon. It holds nothing.
    pub(super) fn end_when_unused(self: &Arc<Self>) {
        let (pool, calls) = (Arc::downgrade(self), self.history.0.lock().1);
        let idle = SHORTEST_IDLE.max(2 * self.context.capabilities().start_time);
        tokio::spawn(async move {
            tokio::time::sleep(idle).await;
            if let Some(pool) = pool.upgrade().filter(|it| it.history.0.lock().1 == calls) {
                pool.end_idle_instance();
            }
        });
    }

    fn end_idle_instance(&self) {
        for mut slot in
            [&self.process, &self.second_process].into_iter().flat_map(|it| it.try_lock())
        {
            // Each call holds a reference until it is answered.
            slot.take_if(|process| Arc::strong_count(process) == 1 && !process.has_private_files());
        }
    }
}
