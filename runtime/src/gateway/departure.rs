use super::classify::Class;
use super::{Failure, Reply, Request, check_latch};
use crate::audit::Event;
use crate::operation::{Fate, Operation, Write};

/// The most writes in one operation, each of which the host remembers.
const MOST_WRITES: usize = 10_000;

/// A request's leaving. A write is on record before it leaves, and in doubt from then until it is
/// settled.
pub(super) struct Departure<'a> {
    operation: &'a Operation,
    /// Its position in the trail, and its place in the journal.
    write: Option<(usize, Option<usize>)>,
    unless_settled: Fate,
}

impl<'a> Departure<'a> {
    pub(super) async fn new(operation: &'a Operation, request: &Request) -> Result<Self, Failure> {
        let mut departure = Self { operation, write: None, unless_settled: Fate::Refused };
        if request.is_write() {
            departure.record(request).await?;
        }
        {
            // Under the trail's lock, so that a cancel either stops the write or sees it.
            let mut trail = operation.trail.lock();
            check_latch(operation)?;
            departure
                .write
                .iter()
                .for_each(|(position, _)| trail.settle(*position, Fate::OnTheWire));
        }
        departure.unless_settled = Fate::InDoubt;
        operation.audit(Event::Request {
            request: &request.summary,
            host: request.origin.to_string(),
            write: matches!(request.class, Class::Write | Class::TokenWrite),
        });
        operation.scope.run.request_leaves(&request.summary);
        Ok(departure)
    }

    async fn record(&mut self, request: &Request) -> Result<(), Failure> {
        // A write that `plan_writes` allows while an instance is configured is no part of its change.
        let recording = self.operation.recording.get().filter(|_| self.operation.is_applying());
        {
            let mut trail = self.operation.trail.lock();
            check_latch(self.operation)?;
            if trail.writes.len() >= MOST_WRITES {
                return Err(Failure::Invalid("one operation may send at most 10,000 writes"));
            }
            let place = recording
                .map(|it| it.leaves(&request.digest, &request.summary, request.is_repeatable));
            let place = place.transpose().map_err(Failure::Host)?;
            self.write = Some((trail.writes.len(), place));
            trail.writes.push(Write {
                summary: request.summary.clone(),
                digest: Some(request.digest),
                endpoint: Some(request.endpoint),
                own_key: request.own_key,
                place,
                fate: Fate::Waiting,
            });
        }
        match recording {
            Some(recording) => recording.sync().await.map_err(Failure::Host),
            None => Ok(()),
        }
    }

    pub(super) fn settle(&mut self, fate: Fate, reply: Option<&Reply>) {
        let Some((position, place)) = self.write.take() else { return };
        if let Some((recording, place)) = self.operation.recording.get().zip(place) {
            recording.answered(place, fate, reply);
        }
        let mut trail = self.operation.trail.lock();
        trail.was_answered_late |= reply.is_some() && self.operation.is_cancelled();
        trail.answered_at = (fate == Fate::Accepted).then(std::time::Instant::now);
        trail.settle(position, fate);
        self.operation.write_settled.notify_one();
    }
}

impl Drop for Departure<'_> {
    fn drop(&mut self) {
        self.settle(self.unless_settled, None);
    }
}
