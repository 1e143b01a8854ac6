//! The signals that stop one operation.

use std::time::{Duration, Instant};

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
    pub(super) deadline: Deadline,
    pub(super) started: Instant,
}

impl Stop {
    pub(crate) fn new(cancel: CancellationToken, deadline: Deadline) -> Self {
        Self {
            cancel,
            stopping: CancellationToken::new(),
            ended: CancellationToken::new(),
            failure: SetOnce::new(),
            write_settled: Notify::new(),
            deadline,
            started: Instant::now(),
        }
    }

    pub(crate) fn time_left(&self) -> Duration {
        self.deadline.limit.saturating_sub(self.started.elapsed())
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

    pub(crate) async fn ended(&self) {
        self.ended.cancelled().await;
    }

    /// Returns `None` if the operation begins to stop first. A guest that is winding down must not
    /// be kept waiting.
    pub(crate) async fn unless_stopping<T>(&self, wait: impl Future<Output = T>) -> Option<T> {
        self.stopping.run_until_cancelled(wait).await
    }

    pub(crate) fn write_settled(&self) {
        self.write_settled.notify_one();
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
