use super::classify::Class;
use super::{Failure, Reply, Request, check_latch};
use crate::audit::Event;
use crate::operation::{Operation, Write, WriteOutcome};

/// The most writes in one operation, each of which the host remembers.
const MAX_WRITES: usize = 10_000;

/// A request's leaving. A write is on record before it leaves, and in doubt from then until it is
/// settled.
pub(super) struct InFlightWrite<'a> {
    operation: &'a Operation,
    /// Its position in the ledger, and its place in the journal.
    write: Option<(usize, Option<usize>)>,
    unless_settled: WriteOutcome,
}

impl<'a> InFlightWrite<'a> {
    pub(super) async fn new(operation: &'a Operation, request: &Request) -> Result<Self, Failure> {
        let mut in_flight = Self { operation, write: None, unless_settled: WriteOutcome::Refused };
        if request.is_write() {
            in_flight.record(request).await?;
        }
        {
            // Under the ledger's lock, so that a cancel either stops the write or sees it.
            let mut ledger = operation.ledger.lock();
            check_latch(operation)?;
            in_flight
                .write
                .iter()
                .for_each(|(position, _)| ledger.settle(*position, WriteOutcome::OnTheWire));
        }
        in_flight.unless_settled = WriteOutcome::InDoubt;
        operation.audit(Event::Request {
            request: &request.summary,
            host: request.origin.to_string(),
            write: matches!(request.class, Class::Write | Class::TokenWrite),
        });
        operation.context.run.request_leaves(&request.summary);
        Ok(in_flight)
    }

    async fn record(&mut self, request: &Request) -> Result<(), Failure> {
        // A write that `plan_writes` allows while an instance is configured is no part of its change.
        let recording = self.operation.recording.get().filter(|_| self.operation.is_applying());
        {
            let mut ledger = self.operation.ledger.lock();
            check_latch(self.operation)?;
            if ledger.writes.len() >= MAX_WRITES {
                return Err(Failure::Invalid("one operation may send at most 10,000 writes"));
            }
            let place = recording
                .map(|it| it.leaves(&request.digest, &request.summary, request.is_repeatable));
            let place = place.transpose().map_err(Failure::Host)?;
            self.write = Some((ledger.writes.len(), place));
            ledger.writes.push(Write {
                summary: request.summary.clone(),
                digest: Some(request.digest),
                endpoint: Some(request.endpoint),
                own_key: request.own_key,
                place,
                outcome: WriteOutcome::Waiting,
            });
        }
        match recording {
            Some(recording) => recording.sync().await.map_err(Failure::Host),
            None => Ok(()),
        }
    }

    pub(super) fn settle(&mut self, outcome: WriteOutcome, reply: Option<&Reply>) {
        let Some((position, place)) = self.write.take() else { return };
        if let Some((recording, place)) = self.operation.recording.get().zip(place) {
            recording.answered(place, outcome, reply);
        }
        let mut ledger = self.operation.ledger.lock();
        ledger.was_answered_late |= reply.is_some() && self.operation.is_cancelled();
        ledger.answered_at = (outcome == WriteOutcome::Accepted).then(std::time::Instant::now);
        ledger.settle(position, outcome);
        self.operation.write_settled.notify_one();
    }
}

impl Drop for InFlightWrite<'_> {
    fn drop(&mut self) {
        self.settle(self.unless_settled, None);
    }
}
