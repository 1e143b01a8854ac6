//! The host's own record of what one operation did: its writes, its checkpoint, and the evidence of
//! who owns its object. A provider's answer is checked against this record.

mod evidence;
mod redirects;

use std::time::{Duration, Instant};

use http::{Method, StatusCode};

pub(crate) use evidence::{Evidence, Exchange, MAX_TEXT, Role};
pub(crate) use redirects::Redirect;

use crate::catalog;
use crate::contract::Object;
use crate::journal::{Ownership, WriteOutcome};
use redirects::Redirects;

const MAX_MASK_LENGTHS: usize = 8;

/// A guest may still be decoding a reply that arrived this recently.
const JUST_ANSWERED: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(crate) struct Ledger {
    phase: Phase,
    last_request: Option<String>,
    /// The status of the reply to the last request, if it had a reply.
    last_status: Option<StatusCode>,
    refusals: Refusals,
    was_cut_short: bool,
    writes: Vec<Write>,
    redirects: Redirects,
    evidence: Evidence,
    /// A write that was in flight at the cancel has been answered since.
    was_answered_late: bool,
    last_accepted_at: Option<Instant>,
    checkpoint: Option<Object>,
    checkpoint_bytes: u64,
    file_bytes: u64,
    /// The position of the one write that stands for all use of sockets and programs.
    opaque_write: Option<usize>,
    has_lost_an_answer: bool,
    was_replayed: bool,
    inherited: Option<Ownership>,
    is_disowned: bool,
    is_stalled: bool,
    /// The lengths of the runs of `*` that the guest has read in place of a credential.
    mask_lengths: Vec<usize>,
}

/// Where the guest is, relative to its `apply` call.
#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    Before,
    Applying,
    After,
}

/// What the host has refused the guest. A guest may mistake a refusal for "not found".
#[derive(Default)]
struct Refusals {
    /// The explanation of the first refusal.
    first: Option<String>,
    has_denied_a_delete: bool,
    is_after_last_effective_write: bool,
    /// How many writes have been denied since the guest last switched to a different URL.
    denied_writes: u32,
    /// How many requests of any kind have been denied since then.
    denied_requests: u32,
}

pub(crate) struct Write {
    /// The method and URL, masked.
    pub(crate) summary: String,
    /// `None` for a file write, and for a write that was answered from the journal.
    pub(crate) hashes: Option<WriteHashes>,
    /// The write's index in the journal entry.
    pub(crate) place: Option<usize>,
    pub(crate) outcome: WriteOutcome,
}

/// The hashes by which two writes are recognised as the same.
#[derive(Clone, Copy, Default)]
pub(crate) struct WriteHashes {
    /// Covers the method, URL and body.
    pub(crate) digest: [u8; 32],
    /// Leaves out the query and the body, which a retry may generate again.
    pub(crate) endpoint: [u8; 32],
    /// Covers an idempotency key that the guest chose itself.
    pub(crate) own_key: Option<[u8; 32]>,
}

/// The phase, and the last request.
impl Ledger {
    pub(crate) fn start_applying(&mut self) {
        if self.phase == Phase::Before {
            // Earlier writes belong to the configure call, where `plan_writes` allowed them.
            self.writes.clear();
        }
        self.phase = Phase::Applying;
    }

    /// Records that the call never reached the guest, so that configuring another instance is not
    /// taken for a part of it.
    pub(crate) fn withdraw_apply(&mut self) {
        if self.phase == Phase::Applying && self.writes.is_empty() {
            self.phase = Phase::Before;
        }
    }

    pub(crate) fn stop_applying(&mut self) {
        if self.phase == Phase::Applying {
            self.phase = Phase::After;
        }
    }

    pub(crate) fn is_applying(&self) -> bool {
        self.phase == Phase::Applying
    }

    pub(crate) fn has_started_applying(&self) -> bool {
        self.phase != Phase::Before
    }

    pub(crate) fn requested(&mut self, summary: &str) {
        let last = self.last_request.as_deref();
        if last == Some(summary) {
            return;
        }
        // A retry loop may read the object before each attempt to write it.
        if last.map(url_of) != Some(url_of(summary)) {
            (self.refusals.denied_writes, self.refusals.denied_requests) = (0, 0);
        }
        (self.last_request, self.last_status) = (Some(summary.into()), None);
    }

    /// Records how the last request ended. `None` means that it got no usable reply.
    pub(crate) fn answered(&mut self, status: Option<StatusCode>) {
        self.last_status = status;
    }

    pub(crate) fn last_request(&self) -> Option<&str> {
        self.last_request.as_deref()
    }

    pub(crate) fn last_status(&self) -> Option<StatusCode> {
        self.last_status
    }

    /// Records that a cancel or a deadline refused the guest something.
    pub(crate) fn cut_short(&mut self) {
        self.was_cut_short = true;
    }

    /// If this is true, the guest's own report of how the operation ended is not reliable.
    pub(crate) fn was_cut_short(&self) -> bool {
        self.was_cut_short
    }
}

/// Refusals by the host, and by the server.
impl Ledger {
    pub(crate) fn refused(&mut self, explanation: &str) {
        self.refusals.first.get_or_insert_with(|| explanation.into());
        self.refusals.is_after_last_effective_write = true;
    }

    pub(crate) fn denied(&mut self, method: &Method, is_write: bool) {
        self.refusals.has_denied_a_delete |= method == Method::DELETE;
        self.refusals.denied_writes = self.refusals.denied_writes.saturating_add(is_write.into());
        self.refusals.denied_requests = self.refusals.denied_requests.saturating_add(1);
    }

    pub(crate) fn was_refused(&self) -> bool {
        self.refusals.first.is_some()
    }

    pub(crate) fn take_refusal(&mut self) -> Option<String> {
        self.refusals.first.take()
    }

    pub(crate) fn denied_writes(&self) -> u32 {
        self.refusals.denied_writes
    }

    pub(crate) fn denied_requests(&self) -> u32 {
        self.refusals.denied_requests
    }

    /// Records whether a delete has to wait for another change. An accepted write ends the stall.
    pub(crate) fn set_stalled(&mut self, is_stalled: bool) {
        self.is_stalled = is_stalled;
    }

    pub(crate) fn is_stalled(&self) -> bool {
        self.is_stalled
    }

    /// Records the runs of `*` that masking added to a reply's body.
    pub(crate) fn masked_reply(&mut self, before: &[u8], after: &[u8]) {
        let mut start = 0;
        for run in after.split(|byte| *byte != b'*') {
            let is_new = before.get(start..start + run.len()) != Some(run);
            if is_new
                && self.mask_lengths.len() < MAX_MASK_LENGTHS
                && !self.mask_lengths.contains(&run.len())
            {
                self.mask_lengths.push(run.len());
            }
            start += run.len() + 1;
        }
    }

    pub(crate) fn mask_lengths(&self) -> &[usize] {
        &self.mask_lengths
    }
}

/// Writes.
impl Ledger {
    /// Returns the write's position, by which it is settled.
    pub(crate) fn add_write(&mut self, write: Write) -> usize {
        self.writes.push(write);
        self.writes.len() - 1
    }

    pub(crate) fn settle(&mut self, position: usize, outcome: WriteOutcome) {
        let Some((before, [write, ..])) = self.writes.split_at_mut_checked(position) else {
            return;
        };
        write.outcome = outcome;
        self.refusals.is_after_last_effective_write &= !outcome.is_done();
        self.is_stalled &= outcome != WriteOutcome::Accepted;
        let digest = |write: &Write| write.hashes.map(|it| it.digest);
        for earlier in before.iter_mut().filter(|earlier| digest(earlier) == digest(write)) {
            earlier.outcome = earlier.outcome.after_repeat(outcome);
        }
    }

    /// Settles a request. A reply `is_late` if it arrived after the cancel.
    pub(crate) fn settle_request(&mut self, position: usize, outcome: WriteOutcome, is_late: bool) {
        self.was_answered_late |= is_late;
        self.last_accepted_at = (outcome == WriteOutcome::Accepted).then(Instant::now);
        self.settle(position, outcome);
    }

    /// Records a write that was answered from the journal instead of being sent.
    pub(crate) fn replayed(&mut self, summary: &str) {
        let position = self.add_write(Write::unhashed(summary));
        self.settle(position, WriteOutcome::Accepted);
        self.was_replayed = true;
    }

    pub(crate) fn was_replayed(&self) -> bool {
        self.was_replayed
    }

    /// Returns the write's position, or `None` if its `bytes` would take the total past `limit`.
    pub(crate) fn add_file_write(
        &mut self,
        summary: &str,
        bytes: u64,
        limit: u64,
    ) -> Option<usize> {
        self.file_bytes = Some(self.file_bytes.saturating_add(bytes)).filter(|it| *it <= limit)?;
        Some(self.add_write(Write::unhashed(summary)))
    }

    pub(crate) fn settle_file_write(&mut self, position: usize, has_succeeded: bool) {
        let outcome = if has_succeeded { WriteOutcome::Accepted } else { WriteOutcome::Refused };
        self.settle(position, outcome);
        // Writing one file takes many calls, so only a call that adds information is kept.
        let adds_nothing =
            matches!(&self.writes[..], [.., before, _] if before.outcome == WriteOutcome::Accepted);
        if self.writes.len() == position + 1 && (!has_succeeded || adds_nothing) {
            self.writes.pop();
        }
    }

    /// Records that the change uses a socket or a program, whose effect the host can't see.
    pub(crate) fn add_opaque_write(
        &mut self,
        summary: String,
        digest: [u8; 32],
        place: Option<usize>,
    ) {
        let hashes = Some(WriteHashes { digest, ..WriteHashes::default() });
        let write = Write { summary, hashes, place, outcome: WriteOutcome::InDoubt };
        self.opaque_write = Some(self.add_write(write));
    }

    pub(crate) fn has_opaque_write(&self) -> bool {
        self.opaque_write.is_some()
    }

    /// Records that the change itself has gone on to use a socket or a program.
    pub(crate) fn acted_opaquely(&mut self) {
        self.refusals.is_after_last_effective_write &= self.opaque_write.is_none();
    }

    /// Records that a socket closed or a program was killed before it answered, so the provider
    /// can't know the outcome.
    pub(crate) fn lost_an_answer(&mut self) {
        self.has_lost_an_answer = true;
    }

    /// Takes the provider's word on its opaque write, unless it was cut short or has failed for
    /// want of an answer. Returns the write's index in the journal entry.
    pub(crate) fn settle_opaque_write(
        &mut self,
        outcome: WriteOutcome,
        has_failed: bool,
    ) -> Option<usize> {
        let is_credible = !(self.was_cut_short || has_failed && self.has_lost_an_answer);
        let write = self.writes.get_mut(self.opaque_write.filter(|_| is_credible)?)?;
        write.outcome = outcome;
        write.place
    }

    /// Records the reply to a write, which may complete an earlier redirect or start a new one.
    pub(crate) fn follow_redirects(&mut self, method: &Method, path: &str, new: Option<Redirect>) {
        self.redirects.arrived(method, path);
        new.into_iter().for_each(|redirect| self.redirects.add(redirect));
    }

    /// Returns a redirected write that certainly didn't arrive, or else one that may not have.
    pub(crate) fn unfollowed_redirect(&self) -> Option<&Redirect> {
        self.redirects.worst()
    }

    /// Records that the change is confirmed, so its redirected writes did take effect.
    pub(crate) fn succeeded(&mut self) {
        let redirected = self.writes.iter_mut().filter(|it| it.outcome == WriteOutcome::Redirected);
        redirected.for_each(|write| write.outcome = WriteOutcome::Accepted);
    }

    pub(crate) fn writes(&self) -> &[Write] {
        &self.writes
    }

    pub(crate) fn any_write(&self, outcome: WriteOutcome) -> bool {
        self.writes.iter().any(|write| write.outcome == outcome)
    }

    /// Returns whether a delete did its work despite a refusal. An accepted write is not enough,
    /// since a login or a shutdown may be accepted before the write that matters is denied.
    pub(crate) fn has_deleted(&self) -> bool {
        let Refusals { has_denied_a_delete, is_after_last_effective_write, .. } = self.refusals;
        let last = self.writes.iter().rfind(|write| write.outcome.is_done());
        !has_denied_a_delete
            && last.is_some_and(|it| {
                !is_after_last_effective_write || it.summary.starts_with("DELETE ")
            })
    }

    /// Returns whether a write is in flight, or the guest may still be reading its reply.
    pub(crate) fn is_owed_grace(&self) -> bool {
        self.any_write(WriteOutcome::OnTheWire)
            || self.was_answered_late
            || self.last_accepted_at.is_some_and(|at| at.elapsed() < JUST_ANSWERED)
    }
}

/// The checkpoint, and the ownership of a create's object.
impl Ledger {
    pub(crate) fn set_checkpoint(&mut self, object: Object) {
        self.checkpoint = Some(object);
    }

    pub(crate) fn checkpoint(&self) -> Option<&Object> {
        self.checkpoint.as_ref()
    }

    /// Counts a checkpoint that goes into the journal, and returns the total size of those so far.
    pub(crate) fn count_checkpoint(&mut self, object: &Object) -> u64 {
        const RECORD_OVERHEAD: u64 = 256;
        self.checkpoint_bytes +=
            (object.state.len() + object.private.len()) as u64 + RECORD_OVERHEAD;
        self.checkpoint_bytes
    }

    pub(crate) fn add_evidence(&mut self, exchange: Exchange) {
        self.evidence.add(exchange);
    }

    pub(crate) fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    /// Records that the object comes from an interrupted run, with the ownership that run
    /// established.
    pub(crate) fn inherit(&mut self, ownership: Option<Ownership>) {
        self.inherited = ownership;
    }

    pub(crate) fn is_inherited(&self) -> bool {
        self.inherited.is_some()
    }

    /// While the object is disowned, state must not keep it.
    pub(crate) fn set_disowned(&mut self, is_disowned: bool) {
        self.is_disowned = is_disowned;
    }

    pub(crate) fn is_disowned(&self) -> bool {
        self.is_disowned
    }

    /// Forgets an attempt to take over an object that turned out to be gone.
    pub(crate) fn start_afresh(&mut self) {
        self.writes.clear();
        (self.evidence, self.redirects, self.checkpoint, self.opaque_write) = Default::default();
        (self.was_replayed, self.is_disowned) = (false, false);
    }

    /// Returns whether a create may have made or inherited an object.
    pub(crate) fn may_have_an_object(&self) -> bool {
        let has_written =
            self.any_write(WriteOutcome::Accepted) || self.evidence.read_by_rule().is_some();
        !self.is_disowned && (self.is_inherited() || has_written)
    }

    /// Returns how certain it is that this create made `object`.
    pub(crate) fn ownership(&self, object: &Object) -> Ownership {
        if !self.may_have_an_object() {
            return Ownership::Unrelated;
        }
        // With no request made, the files that the create wrote are the whole object.
        if self.last_request.is_none() && !self.is_inherited() {
            return Ownership::New;
        }
        let shown = match self.evidence.ownership(catalog::name_of(&object.state).as_deref()) {
            // The guest went on to try a write, so the earlier request may only have found the
            // object.
            Ownership::ProbableByRule if !self.writes.is_empty() || self.was_refused() => {
                Ownership::Disputed
            }
            shown => shown,
        };
        self.inherited.map_or(shown, |inherited| inherited.max(shown))
    }
}

impl Write {
    fn unhashed(summary: &str) -> Self {
        Self {
            summary: summary.into(),
            hashes: None,
            place: None,
            outcome: WriteOutcome::OnTheWire,
        }
    }
}

fn url_of(summary: &str) -> &str {
    summary.split_once(' ').map_or(summary, |(_, url)| url)
}

#[cfg(test)]
pub(crate) mod tests;
