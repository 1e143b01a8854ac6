//! A pool's idle instances, and when to start another.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{MutexGuard, Semaphore};

use crate::sandbox::{Component, Instance};

/// The shortest wait for an idle instance. Timers are no finer, and an instance that starts this
/// quickly may as well be started at once.
const MIN_WAIT: Duration = Duration::from_millis(10);

/// Another instance doesn't help while guests keep every thread busy, so its start is deferred.
/// This bounds the delay, in case those guests never stop.
const LONGEST_DEFERRAL: Duration = Duration::from_millis(600);

pub(super) struct Idle {
    instances: Mutex<Vec<Instance>>,
    /// One permit for each of `instances`, so that they go to whoever has waited longest.
    count: Semaphore,
    starting: tokio::sync::Mutex<()>,
}

pub(super) enum Claim<'a> {
    Idle(Box<Instance>),
    /// Permission to start an instance. Slow starts run one at a time, since one may be enough.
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

    /// Waits up to `wait` for an instance to become idle, and longer while every thread is
    /// busy.
    pub(super) async fn claim(&self, component: &Component, wait: Duration) -> Claim<'_> {
        let turn = async {
            if wait < MIN_WAIT {
                return None;
            }
            let asked = Instant::now();
            loop {
                let is_saturated = component.is_saturated_for(wait).await;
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
