//! Ends an operation at its deadline, or on a cancel.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{Operation, Verb, WriteOutcome};
use crate::Error;

/// A provider that winds down waits for nothing, so a cancel still ends it at once.
const WINDING_DOWN: Duration = Duration::from_millis(200);

/// The same for one whose reply came in the grace period, and that may have much to decode.
const TAKING_A_REPLY: Duration = Duration::from_millis(500);

impl Operation {
    pub(crate) fn cancel(&self) -> &CancellationToken {
        self.context.run.cancel_for(self.label.verb)
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancel().is_cancelled()
    }

    async fn await_replies(&self) {
        while self.ledger.lock().any_write(WriteOutcome::OnTheWire) {
            self.write_settled.notified().await;
        }
    }

    /// Runs `work` until it ends, the deadline passes, or a cancel and its grace period do.
    pub(crate) async fn supervise<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let run = &self.context.run;
        let grace = self.context.policy.timeouts.grace;
        let cancelled = async {
            self.cancel().cancelled().await;
            self.stopping.cancel();
            let wind_down = async {
                let was_owed_grace = self.ledger.lock().is_owed_grace();
                self.await_replies().await;
                if was_owed_grace || self.can_wind_down() {
                    sleep(if was_owed_grace { TAKING_A_REPLY } else { WINDING_DOWN }).await;
                }
            };
            tokio::select! {
                _ = timeout(grace, wind_down) => {}
                () = run.grace_ended() => {}
            }
        };
        if self.is_cancelled() {
            let has_begun = self.ledger.lock().has_applied;
            return Err(if has_begun { self.cancelled() } else { self.never_began() });
        }
        let (mut work, mut cancelled) = (pin!(work), pin!(cancelled));
        let timed_out = tokio::select! {
            biased;
            result = &mut work => return result,
            () = &mut cancelled => return Err(self.cancelled()),
            () = sleep(self.time_left()) => self.timed_out(None),
            error = self.hopeless.wait() => error.clone(),
        };
        if self.can_wind_down() {
            self.stopping.cancel();
            // Its answer comes too late to count, but its last checkpoint is kept.
            tokio::select! {
                _ = timeout(grace, work) => {}
                () = cancelled => {}
            }
        }
        Err(timed_out)
    }

    /// Whether the guest has made an object, and can name it only by returning.
    fn can_wind_down(&self) -> bool {
        let ledger = self.ledger.lock();
        self.context.capabilities().wind_down
            && self.label.verb == Verb::Create
            && ledger.applying
            && ledger.may_have_an_object()
    }

    /// Whether no new request or file write may start.
    pub(crate) fn is_stopped(&self) -> bool {
        self.is_cancelled() || self.stopping.is_cancelled() || self.ended.is_cancelled()
    }

    /// Ends the operation as its deadline would, but now.
    pub(crate) fn give_up(&self, reason: String) {
        self.fail(self.timed_out(Some(&reason)));
    }

    /// Ends the operation, whatever the guest is doing.
    pub(super) fn fail(&self, error: Error) {
        let _ = self.hopeless.set(error);
    }

    /// Ends the operation, and returns only if the guest is to wind down.
    pub(crate) async fn stop_at(&self, error: Error) {
        self.fail(error);
        self.stopping.cancelled().await;
    }

    /// The contract's `sleep`.
    pub(crate) async fn sleep(&self, length: Duration) -> bool {
        let is_stopping =
            self.is_cancelled() || timeout(length, self.stopping.cancelled()).await.is_ok();
        self.ledger.lock().cut_short |= is_stopping;
        !is_stopping
    }
}
