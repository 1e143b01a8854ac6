//! Records a write before it is sent, and keeps it in doubt until its outcome is known.

use parking_lot::Mutex;

use super::{Failure, Reply, Request};
use crate::journal::{Recording, WriteOutcome};
use crate::ledger::{Ledger, Write};
use crate::operation::Stop;

/// The host remembers each of an operation's writes, so their number is bounded.
const MAX_WRITES: usize = 10_000;

/// Tracks a write until its outcome is known. For a read it records nothing.
pub(super) struct InFlightWrite<'a> {
    ledger: &'a Mutex<Ledger>,
    recording: Option<&'a Recording>,
    stop: &'a Stop,
    /// The write's position in the ledger, and its index in the journal entry.
    write: Option<(usize, Option<usize>)>,
    outcome_if_dropped: WriteOutcome,
}

impl<'a> InFlightWrite<'a> {
    /// The request may be sent once this returns.
    pub(super) async fn begin(
        request: &Request,
        ledger: &'a Mutex<Ledger>,
        recording: Option<&'a Recording>,
        stop: &'a Stop,
    ) -> Result<Self, Failure> {
        let outcome_if_dropped = WriteOutcome::Refused;
        let mut this = Self { ledger, recording, stop, write: None, outcome_if_dropped };
        if request.is_write() {
            this.record(request)?;
            if let Some(recording) = recording {
                recording.sync().await.map_err(Failure::Host)?;
            }
        }
        // Under the ledger's lock, a cancel either stops the write or sees it in flight.
        let mut ledger = ledger.lock();
        if stop.is_stopped() {
            // Dropping `this` takes the lock again.
            drop(ledger);
            return Err(Failure::Cancelled);
        }
        if let Some((position, _)) = this.write {
            ledger.settle(position, WriteOutcome::OnTheWire);
        }
        this.outcome_if_dropped = WriteOutcome::InDoubt;
        Ok(this)
    }

    fn record(&mut self, request: &Request) -> Result<(), Failure> {
        let Request { summary, hashes, is_repeatable, .. } = request;
        let mut ledger = self.ledger.lock();
        if self.stop.is_stopped() {
            return Err(Failure::Cancelled);
        }
        if ledger.writes().len() >= MAX_WRITES {
            return Err(Failure::Invalid("one operation may send at most 10,000 writes"));
        }
        let url = super::idempotency::place(request);
        let place = self
            .recording
            .map(|it| it.add_request(&hashes.digest, summary, *is_repeatable, Some(&url)));
        let place = place.transpose().map_err(Failure::Host)?;
        let (summary, outcome) = (summary.clone(), WriteOutcome::Waiting);
        let position = ledger.add_write(Write { summary, hashes: Some(*hashes), place, outcome });
        self.write = Some((position, place));
        Ok(())
    }

    pub(super) fn settle(&mut self, outcome: WriteOutcome, reply: Option<&Reply>) {
        let Some((position, place)) = self.write.take() else { return };
        if let Some((recording, place)) = self.recording.zip(place) {
            recording.answered(place, outcome, reply);
        }
        let is_late = reply.is_some() && self.stop.is_cancelled();
        self.ledger.lock().settle_request(position, outcome, is_late);
        self.stop.write_settled();
    }
}

impl Drop for InFlightWrite<'_> {
    fn drop(&mut self) {
        self.settle(self.outcome_if_dropped, None);
    }
}

#[cfg(test)]
mod tests {
    use tokio_util::sync::CancellationToken;

    use super::*;
    use crate::gateway::testing::{classified, stop};

    #[tokio::test]
    async fn a_write_is_in_doubt_until_it_is_settled() {
        let (ledger, stop) = (Mutex::default(), stop(&CancellationToken::new()));
        let request = classified("POST /things", "");
        let write = InFlightWrite::begin(&request, &ledger, None, &stop).await.unwrap();
        assert!(ledger.lock().is_owed_grace());
        drop(write);
        assert_eq!(ledger.lock().writes()[0].outcome, WriteOutcome::InDoubt);

        let mut write = InFlightWrite::begin(&request, &ledger, None, &stop).await.unwrap();
        write.settle(WriteOutcome::Accepted, None);
        drop(write);
        assert_eq!(ledger.lock().writes()[1].outcome, WriteOutcome::Accepted);
    }

    #[tokio::test]
    async fn nothing_is_sent_after_a_cancel() {
        let (ledger, cancel) = (Mutex::default(), CancellationToken::new());
        cancel.cancel();
        let stop = stop(&cancel);
        for request in ["GET /things", "POST /things"].map(|it| classified(it, "")) {
            let begun = InFlightWrite::begin(&request, &ledger, None, &stop).await;
            assert!(matches!(begun, Err(Failure::Cancelled)));
        }
        assert!(ledger.lock().writes().is_empty());
    }
}
