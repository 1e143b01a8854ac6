//! A pool's idle instances, and when to start another.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{MutexGuard, Semaphore};

use crate::sandbox::{Component, Instance};

/// Timers are no finer, and an instance that starts this quickly isn't worth waiting for.
const LEAST_PATIENCE: Duration = Duration::from_millis(10);

/// Another instance is no help while guests keep every thread busy, unless they never stop. So its
/// start is put off, but only this long.
const LONGEST_DEFERRAL: Duration = Duration::from_millis(600);

pub(super) struct Idle {
    instances: Mutex<Vec<Instance>>,
    /// One permit for each of `instances`, so that they go to whoever has waited longest.
    count: Semaphore,
    starting: tokio::sync::Mutex<()>,
}

pub(super) enum Claim<'a> {
    Idle(Box<Instance>),
    /// Leave to start one. Slow starts take turns, since one more instance may be enough.
    Start(Option<MutexGuard<'a, ()>>),
}

impl Idle {
    pub(super) fn new() -> Self {
        Self { instances: Mutex::default(), count: Semaphore::new(0), starting: Default::default() }
    }

    pub(super) fn put(&self, instance: Instance) {
        self.instances.lock().push(instance);
        self.count.add_permits(1);
    }

    pub(super) fn take(&self) -> Option<Instance> {
        self.count.try_acquire().ok()?.forget();
        self.instances.lock().pop()
    }

    /// Waits `patience` for a busy instance to come back, and again while no thread is to spare.
    pub(super) async fn claim(&self, component: &Component, patience: Duration) -> Claim<'_> {
        let turn = async {
            if patience < LEAST_PATIENCE {
                return None;
            }
            let asked = Instant::now();
            loop {
                let is_saturated = component.is_saturated_for(patience).await;
                if !is_saturated || asked.elapsed() >= LONGEST_DEFERRAL {
                    break;
                }
            }
            Some(self.starting.lock().await)
        };
        let idle = tokio::select! {
            biased;
            Ok(permit) = tokio::task::coop::unconstrained(self.count.acquire()) => {
                permit.forget();
                self.instances.lock().pop()
            }
            turn = turn => return Claim::Start(turn),
        };
        idle.map_or(Claim::Start(None), |instance| Claim::Idle(Box::new(instance)))
    }
}
