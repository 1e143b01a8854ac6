//! Ends an operation at its deadline, or on a cancel.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::{Operation, Verb};
use crate::Error;
use crate::journal::WriteOutcome;

/// A provider that is winding down never blocks, so this is enough, and a cancel stays fast.
const TIME_TO_WIND_DOWN: Duration = Duration::from_millis(200);

/// A provider whose reply arrived in the grace period may have a lot to decode.
const TIME_TO_READ_A_REPLY: Duration = Duration::from_millis(500);

impl Operation {
    /// Runs `work` until it ends, the deadline passes, or the grace period after a cancel is over.
    pub(crate) async fn supervise<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let (stop, grace) = (&self.stop, self.context.policy.timeouts.grace);
        let cancelled = async {
            stop.cancelled().await;
            stop.stopping.cancel();
            tokio::select! {
                _ = timeout(grace, self.wait_out_grace()) => {}
                () = self.context.run.grace_ended() => {}
            }
        };
        if stop.is_cancelled() {
            let has_begun = self.ledger.lock().has_started_applying();
            return Err(if has_begun { self.cancelled() } else { self.never_began() });
        }
        let (mut work, mut cancelled) = (pin!(work), pin!(cancelled));
        let error = tokio::select! {
            biased;
            result = &mut work => return result,
            () = &mut cancelled => return Err(self.cancelled()),
            () = stop.deadline_passed() => self.timed_out(None),
            error = stop.failure.wait() => error.clone(),
        };
        if self.can_wind_down() {
            stop.stopping.cancel();
            // The guest's answer comes too late to count, but its last checkpoint is kept.
            tokio::select! {
                _ = timeout(grace, work) => {}
                () = cancelled => {}
            }
        }
        Err(error)
    }

    /// Waits for the replies to in-flight writes, and then gives the guest a moment to return.
    async fn wait_out_grace(&self) {
        let was_owed_grace = self.ledger.lock().is_owed_grace();
        self.writes_settled().await;
        if was_owed_grace {
            sleep(TIME_TO_READ_A_REPLY).await;
        } else if self.can_wind_down() {
            sleep(TIME_TO_WIND_DOWN).await;
        }
    }

    /// Waits until no write is in flight.
    pub(crate) async fn writes_settled(&self) {
        loop {
            let settled = self.stop.write_settled.notified();
            if !self.ledger.lock().any_write(WriteOutcome::OnTheWire) {
                return;
            }
            settled.await;
        }
    }

    /// Runs work that the guest began outside HTTP. Returns `None` if a cancel or the deadline has
    /// ended it, or comes before it.
    pub(crate) async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let result = tokio::select! {
            biased;
            () = self.stop.cancelled() => None,
            result = self.stop.unless_stopping(work) => result,
        };
        if result.is_none() && !self.stop.has_ended() {
            self.ledger.lock().cut_short();
        }
        result
    }

    /// Returns whether the guest has made an object that it can name only by returning.
    fn can_wind_down(&self) -> bool {
        let ledger = self.ledger.lock();
        self.context.capabilities().wind_down
            && self.label.verb == Verb::Create
            && ledger.is_applying()
            && ledger.may_have_an_object()
    }

    /// Ends the operation now, with the error that its deadline would give.
    pub(crate) fn give_up(&self, reason: &str) {
        self.stop.fail(self.timed_out(Some(reason)));
    }

    /// Implements the contract's `sleep`. Returns false if a stop interrupted it.
    pub(crate) async fn sleep(&self, length: Duration) -> bool {
        let is_stopping = self.stop.is_cancelled()
            || timeout(length, self.stop.stopping.cancelled()).await.is_ok();
        if is_stopping {
            self.ledger.lock().cut_short();
        }
        !is_stopping
    }
}
