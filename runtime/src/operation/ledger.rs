use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use crate::journal::{Ownership, WriteOutcome};
use http::Method;

use super::evidence::Evidence;
use super::in_use::InUse;
use super::last_reply::LastReply;
use super::redirects::Redirects;
use crate::catalog;
use crate::contract::Object;
use crate::policy::Origin;

const MAX_NOTES: usize = 8;
const MAX_PEERS: usize = 32;

/// The certificates that a server showed, in DER.
pub(crate) type Chain = Arc<[Vec<u8>]>;

/// What an operation has done so far, as the host saw it.
#[derive(Default)]
pub(crate) struct Ledger {
    /// The guest is inside `apply`.
    pub(crate) applying: bool,
    /// The guest is or was inside `apply`.
    pub(crate) has_applied: bool,
    /// What the host is waiting for on the guest's behalf.
    pub(super) activity: Option<String>,
    pub(super) is_connecting: bool,
    /// What the guest says that it is waiting for.
    pub(super) progress: Option<String>,
    pub(crate) last_request: Option<String>,
    pub(super) attempt: u32,
    pub(super) last_result: Option<String>,
    pub(super) last_failed: bool,
    /// It may be the reply to a request before the last.
    pub(crate) last_reply: Option<LastReply>,
    /// The first thing that the host refused, as a note. The guest may have taken it for "not found".
    pub(crate) refusal: Option<String>,
    was_denied_a_delete: bool,
    /// The host has refused something since the last write that took effect.
    was_refused_last: bool,
    /// How many writes have been denied since the guest turned to the last request's URL.
    pub(crate) denials_of_write: u32,
    /// The cancel refused a request, so the guest's own account of how it ended can't be relied on.
    pub(crate) cut_short: bool,
    pub(crate) writes: Vec<Write>,
    pub(crate) redirects: Redirects,
    pub(crate) evidence: Evidence,
    /// The last request of a read that the host made for this change, and that found nothing.
    pub(crate) missed_look: Option<String>,
    /// A write that was on the wire at the cancel has had its reply since.
    pub(crate) was_answered_late: bool,
    pub(crate) answered_at: Option<std::time::Instant>,
    pub(crate) checkpoint: Option<Object>,
    pub(super) checkpoint_bytes: u64,
    /// A write was answered from the journal.
    pub(crate) was_replayed: bool,
    /// The object is one that an interrupted run made for this same create, and this is what that
    /// run knew of it.
    pub(crate) inherited: Option<Ownership>,
    /// The object may not be this create's to keep.
    pub(crate) is_disowned: bool,
    /// What the user should know if the operation fails, and the guest can't tell them.
    pub(super) notes: Vec<String>,
    /// How to settle what this create may have left behind.
    pub(crate) doubt: Option<String>,
    pub(super) last_words: String,
    pub(super) logged: u64,
    pub(super) denials: u32,
    /// What counts against `limits.written`.
    pub(crate) written: u64,
    /// Set once a delete has been refused.
    pub(crate) in_use: Option<InUse>,
    /// How long it waited for its turn to write.
    pub(super) queued: Duration,
    /// The lengths of the runs of stars that the guest has read in a credential's place.
    pub(crate) starred_lengths: Vec<usize>,
    /// The servers that have answered, latest first.
    peers: VecDeque<(Origin, Chain)>,
}

pub(crate) struct Write {
    /// Its method and URL.
    pub(crate) summary: String,
    /// A hash of its method, URL and body, if it is a request.
    pub(crate) digest: Option<[u8; 32]>,
    /// A hash of its method and path, likewise.
    pub(crate) endpoint: Option<[u8; 32]>,
    /// A hash of an idempotency key that the guest chose itself.
    pub(crate) own_key: Option<[u8; 32]>,
    /// Its place in the journal's entry.
    pub(crate) place: Option<usize>,
    pub(crate) outcome: WriteOutcome,
}

impl Ledger {
    pub(crate) fn start_applying(&mut self) {
        if !self.has_applied {
            // Any so far were the configure call's, which `plan_writes` allowed.
            self.writes.clear();
        }
        self.applying = true;
        self.has_applied = true;
    }

    /// Forgets an attempt to take over an object that turned out to be gone.
    pub(crate) fn start_afresh(&mut self) {
        self.writes.clear();
        (self.evidence, self.redirects, self.checkpoint) = Default::default();
        (self.was_replayed, self.is_disowned) = (false, false);
    }

    pub(crate) fn requested(&mut self, summary: &str) {
        if self.last_request.as_deref() == Some(summary) {
            self.attempt = self.attempt.saturating_add(1);
        } else {
            // A loop may read an object before each try to write it.
            if self.last_request.as_deref().map(url_of) != Some(url_of(summary)) {
                self.denials_of_write = 0;
            }
            self.last_request = Some(summary.into());
            self.attempt = 1;
            self.last_result = None;
            self.last_failed = false;
        }
    }

    pub(crate) fn answered(&mut self, result: String, failed: bool) {
        self.last_result = Some(result);
        self.last_failed = failed;
    }

    pub(crate) fn met(&mut self, origin: &Origin, chain: &Chain) {
        self.peers.retain(|(other, _)| other != origin);
        self.peers.push_front((origin.clone(), chain.clone()));
        self.peers.truncate(MAX_PEERS);
    }

    pub(crate) fn chain_of(&self, origin: &Origin) -> Option<Chain> {
        self.peers.iter().find(|(other, _)| other == origin).map(|(_, chain)| chain.clone())
    }

    pub(crate) fn note(&mut self, note: String) {
        if self.notes.len() < MAX_NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub(crate) fn note_stars(&mut self, before: &[u8], after: &[u8]) {
        let mut start = 0;
        for run in after.split(|byte| *byte != b'*') {
            let is_new = before.get(start..start + run.len()) != Some(run);
            if is_new
                && self.starred_lengths.len() < MAX_NOTES
                && !self.starred_lengths.contains(&run.len())
            {
                self.starred_lengths.push(run.len());
            }
            start += run.len() + 1;
        }
    }

    /// Notes something that the host refused the guest.
    pub(crate) fn refuse(&mut self, note: String) {
        self.refusal.get_or_insert_with(|| note.clone());
        self.was_refused_last = true;
        self.note(note);
    }

    pub(crate) fn denied(&mut self, method: &Method, is_write: bool) {
        self.was_denied_a_delete |= method == Method::DELETE;
        self.denials_of_write = self.denials_of_write.saturating_add(is_write.into());
    }

    /// The status of the reply to the last request, if it had one.
    pub(crate) fn last_status(&self) -> Option<http::StatusCode> {
        let status = self.last_reply.as_ref()?.status;
        self.last_result.as_ref()?.starts_with(status.as_str()).then_some(status)
    }

    /// Returns the write's place in `writes`.
    pub(crate) fn write_leaves(&mut self, summary: &str) -> usize {
        self.writes.push(Write {
            summary: summary.into(),
            digest: None,
            endpoint: None,
            own_key: None,
            place: None,
            outcome: WriteOutcome::OnTheWire,
        });
        self.writes.len() - 1
    }

    pub(crate) fn settle(&mut self, position: usize, outcome: WriteOutcome) {
        let Some((before, [write, ..])) = self.writes.split_at_mut_checked(position) else {
            return;
        };
        write.outcome = outcome;
        self.was_refused_last &= !outcome.is_done();
        self.in_use.iter_mut().for_each(|it| it.is_stalled &= outcome != WriteOutcome::Accepted);
        let repeated = before.iter_mut().filter(|earlier| {
            earlier.outcome == WriteOutcome::InDoubt && earlier.digest == write.digest
        });
        repeated.for_each(|earlier| earlier.outcome = earlier.outcome.after_repeat(outcome));
    }

    /// The provider has finished its work, so the redirects that it met did lead to results.
    pub(crate) fn succeeded(&mut self) {
        let redirected =
            self.writes.iter_mut().filter(|write| write.outcome == WriteOutcome::Redirected);
        redirected.for_each(|write| write.outcome = WriteOutcome::Accepted);
    }

    pub(crate) fn any_write(&self, outcome: WriteOutcome) -> bool {
        self.writes.iter().any(|write| write.outcome == outcome)
    }

    /// Whether a delete has done its work, whatever it was refused. A login or a shutdown may
    /// have been accepted before the write that matters was denied.
    pub(crate) fn has_deleted(&self) -> bool {
        let last = self.writes.iter().rfind(|write| write.outcome.is_done());
        !self.was_denied_a_delete
            && last.is_some_and(|it| !self.was_refused_last || it.summary.starts_with("DELETE "))
    }

    /// Whether a write is on the wire, or its reply has come so lately that the guest may still be reading it.
    pub(super) fn is_owed_grace(&self) -> bool {
        let is_fresh = |at: std::time::Instant| at.elapsed() < Duration::from_millis(50);
        self.any_write(WriteOutcome::OnTheWire)
            || self.was_answered_late
            || self.answered_at.is_some_and(is_fresh)
    }

    /// Whether a create may have an object to name.
    pub(super) fn may_have_an_object(&self) -> bool {
        let has_written =
            self.any_write(WriteOutcome::Accepted) || self.evidence.read_by_rule().is_some();
        !self.is_disowned && (self.inherited.is_some() || has_written)
    }

    /// Whose the object is that a create names.
    pub(crate) fn ownership(&self, object: &Object) -> Ownership {
        if !self.may_have_an_object() {
            return Ownership::Unrelated;
        }
        // With no request made, the files that it wrote are all that there is of the object.
        if self.last_request.is_none() && self.inherited.is_none() {
            return Ownership::New;
        }
        let shown = match self.evidence.ownership(catalog::name_of(&object.state).as_deref()) {
            // It went on to a write that got no reply, so that request may only have found it.
            Ownership::ProbableByRule if !self.writes.is_empty() || self.refusal.is_some() => {
                Ownership::Disputed
            }
            shown => shown,
        };
        self.inherited.map_or(shown, |inherited| inherited.max(shown))
    }
}

fn url_of(summary: &str) -> &str {
    summary.split_once(' ').map_or(summary, |(_, url)| url)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each step is a write that is accepted, or "denied".
    fn has_deleted(steps: &[&str]) -> bool {
        let mut ledger = Ledger::default();
        for step in steps {
            if *step == "denied" {
                ledger.refuse(String::new());
            } else {
                let position = ledger.write_leaves(step);
                ledger.settle(position, WriteOutcome::Accepted);
            }
        }
        ledger.has_deleted()
    }

    #[test]
    fn a_write_before_a_denial_is_not_the_delete_unless_its_method_says_so() {
        assert!(!has_deleted(&["POST /things/1/stop", "denied"]));
        assert!(has_deleted(&["denied", "POST /things/1/delete"]));
        assert!(has_deleted(&["DELETE /things/1", "denied"]));
    }
}
