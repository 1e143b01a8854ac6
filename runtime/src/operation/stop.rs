//! The signals that stop one operation.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, SetOnce};
use tokio_util::sync::CancellationToken;

use super::Deadline;
use crate::Error;

pub(crate) struct Stop {
    /// The run's cancel, for operations of this kind.
    pub(super) cancel: CancellationToken,
    /// Set once the cancel or the deadline has been noticed. Only in-flight writes continue.
    pub(super) stopping: CancellationToken,
    /// Set once the guest has returned or been killed. Nothing that it started continues.
    ended: CancellationToken,
    /// The error that ends the operation before its deadline, because waiting can't help.
    pub(super) failure: SetOnce<Error>,
    /// Notified when a write is no longer in flight, which may end the grace period.
    pub(super) write_settled: Notify,
    pub(super) started: Instant,
    clock: Mutex<Clock>,
}

struct Clock {
    deadline: Deadline,
    /// The time spent in the host's queues, apart from the present wait.
    queued: Duration,
    /// How many queues the operation is in, and since when it has been in any.
    queues: u32,
    queued_since: Instant,
}

/// Keeps an operation's clock stopped until it is dropped.
struct Queued<'a>(&'a Mutex<Clock>);

impl Drop for Queued<'_> {
    fn drop(&mut self) {
        let mut clock = self.0.lock();
        clock.queues -= 1;
        if clock.queues == 0 {
            let waited = clock.queued_since.elapsed();
            clock.queued += waited;
        }
    }
}

impl Stop {
    pub(crate) fn new(cancel: CancellationToken, deadline: Deadline) -> Self {
        Self {
            cancel,
            stopping: CancellationToken::new(),
            ended: CancellationToken::new(),
            failure: SetOnce::new(),
            write_settled: Notify::new(),
            started: Instant::now(),
            clock: Mutex::new(Clock {
                deadline,
                queued: Duration::ZERO,
                queues: 0,
                queued_since: Instant::now(),
            }),
        }
    }

    pub(crate) fn time_left(&self) -> Duration {
        self.deadline().limit.saturating_sub(self.time_used())
    }

    pub(super) fn deadline(&self) -> Deadline {
        self.clock.lock().deadline
    }

    /// Returns the time that counts against the deadline.
    pub(super) fn time_used(&self) -> Duration {
        let clock = self.clock.lock();
        let until = if clock.queues > 0 { clock.queued_since } else { Instant::now() };
        until.duration_since(self.started).saturating_sub(clock.queued)
    }

    /// Waits in one of the host's queues. The time doesn't count against the deadline.
    pub(crate) async fn queued<T>(&self, wait: impl Future<Output = T>) -> T {
        let _queued = {
            let mut clock = self.clock.lock();
            clock.queues += 1;
            if clock.queues == 1 {
                clock.queued_since = Instant::now();
            }
            Queued(&self.clock)
        };
        wait.await
    }

    /// Extends the deadline for a time-out of the provider's own, unless the user has set one.
    pub(crate) fn allow(&self, own: Duration) {
        let used = self.time_used();
        self.clock.lock().deadline.allow(own, used);
    }

    /// The deadline only ever moves away, so it is enough to look again when it was due.
    pub(super) async fn deadline_passed(&self) {
        const LEAST_WAIT: Duration = Duration::from_millis(5);
        tokio::time::sleep(self.time_left()).await;
        while !self.time_left().is_zero() {
            tokio::time::sleep(self.time_left().max(LEAST_WAIT)).await;
        }
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }

    /// Returns whether new requests and file writes must be refused.
    pub(crate) fn is_stopped(&self) -> bool {
        self.is_cancelled() || self.is_stopping() || self.has_ended()
    }

    pub(crate) async fn cancelled(&self) {
        self.cancel.cancelled().await;
    }

    pub(crate) async fn stopping(&self) {
        self.stopping.cancelled().await;
    }

    /// Refuses the operation's further requests, although its instance goes on.
    pub(crate) fn begin_stopping(&self) {
        self.stopping.cancel();
    }

    pub(crate) async fn ended(&self) {
        self.ended.cancelled().await;
    }

    /// Returns `None` if the operation begins to stop first. A guest that is winding down must not
    /// be kept waiting.
    pub(crate) async fn unless_stopping<T>(&self, wait: impl Future<Output = T>) -> Option<T> {
        self.stopping.run_until_cancelled(wait).await
    }

    pub(crate) fn write_settled(&self) {
        self.write_settled.notify_waiters();
    }

    /// Ends the operation with `error`, whatever the guest is doing.
    pub(crate) fn fail(&self, error: Error) {
        let _ = self.failure.set(error);
    }

    /// Ends the operation with `error`, and returns only if the guest is allowed to wind down.
    pub(crate) async fn fail_and_wait(&self, error: Error) {
        self.fail(error);
        self.stopping.cancelled().await;
    }

    pub(super) fn end(&self) {
        self.ended.cancel();
    }
}
