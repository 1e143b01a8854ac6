//! Decides whether state or the journal keeps a create's object.
//!
//! The next apply deletes a tainted object, so state may keep the object of a failed create only if
//! that create made it. These are pure functions of the ledger.

use crate::contract::{ApplyResponse, Diagnostic, Object};
use crate::journal::{Ownership, WriteOutcome};
use crate::ledger::Ledger;
use crate::{Error, ErrorKind, catalog};

/// How a create ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ended {
    Succeeded,
    /// The provider returned errors of its own.
    ProviderFailed,
    /// A cancel, the deadline or another operation's crash ended the create.
    Stopped,
    /// The create made an object that a read can't find.
    Unreadable,
    /// The host ended the create for any other reason, such as a crash or a limit.
    HostFailed,
}

/// What happens to an object that the create may have made. The journal records it in every case.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Disposition<'a> {
    /// State keeps the object, as tainted if the create failed.
    KeepInState,
    /// The next run takes the object over and finishes it.
    Unfinished,
    /// The next refresh would drop the object, so its entry blocks another create.
    Unreadable,
    /// This request can't be replayed, so the user has to settle the entry.
    Contested(&'a str),
}

/// What is left in doubt by a create that returned no object.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Doubt<'a> {
    /// The write to name, or an empty string if only an earlier run's write is in doubt.
    pub(super) write: &'a str,
    pub(super) is_unreadable: bool,
}

/// Whether the host has to read a new object to learn that the next refresh will find it.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum ReadBack {
    Unnecessary,
    /// The provider's own last read found nothing.
    AlreadyMissed,
    Once,
    UntilItShows(Ownership),
}

impl Ended {
    pub(super) fn of(answer: &Result<ApplyResponse, Error>) -> Self {
        match answer.as_ref().map_err(Error::kind) {
            Ok(response) if Diagnostic::any_error(&response.diagnostics) => Self::ProviderFailed,
            Ok(_) => Self::Succeeded,
            Err(ErrorKind::Cancelled | ErrorKind::Deadline | ErrorKind::Interrupted) => {
                Self::Stopped
            }
            Err(ErrorKind::Unreadable) => Self::Unreadable,
            Err(_) => Self::HostFailed,
        }
    }
}

/// Returns whether the create sent a write, but `object` may have existed before it.
pub(super) fn may_be_older(object: &Object, ledger: &Ledger) -> bool {
    !ledger.writes().is_empty() && ledger.ownership(object) != Ownership::New
}

pub(super) fn read_back(object: &Object, ended: Ended, ledger: &Ledger) -> ReadBack {
    let (name, evidence) = (catalog::name_of(&object.state), ledger.evidence());
    if evidence.write_for(None).is_none() || ledger.is_disowned() || ledger.is_inherited() {
        return ReadBack::Unnecessary;
    }
    // A search answers 200 when it finds nothing, so only a provider that succeeds is believed.
    if ended == Ended::Succeeded && evidence.was_read_back(name.as_deref()) {
        return ReadBack::Unnecessary;
    }
    let ownership = ledger.ownership(object);
    let has_missed = evidence.missed_read(name.as_deref()).is_some();
    // The id may have come from a poll, and so appear in no write.
    let is_related =
        ownership != Ownership::Unrelated || (has_missed && !evidence.has_a_failed_write());
    // A server that has just failed is unlikely to answer, so a read would only delay the user.
    let can_say = ledger.last_status().is_some_and(|it| it.is_success() || has_missed);
    match ended {
        Ended::Succeeded => ReadBack::UntilItShows(ownership),
        _ if !is_related || !evidence.may_leave_an_orphan(name.as_deref()) => ReadBack::Unnecessary,
        Ended::ProviderFailed if can_say => ReadBack::Once,
        Ended::Stopped if has_missed => ReadBack::AlreadyMissed,
        _ => ReadBack::Unnecessary,
    }
}

/// Returns whether the object that the provider named has anything to do with this create.
pub(super) fn is_its_object(ended: Ended, ownership: Ownership) -> bool {
    matches!(ended, Ended::Succeeded | Ended::Unreadable) || ownership > Ownership::Unrelated
}

pub(super) fn of_object(
    ended: Ended,
    ownership: Ownership,
    ledger: &Ledger,
    has_journal: bool,
) -> Disposition<'_> {
    if has_journal && ended == Ended::Unreadable {
        return Disposition::Unreadable;
    }
    let has_judged_it = ended == Ended::ProviderFailed;
    let may_taint = match ownership {
        Ownership::New => true,
        // The native provider would taint this object. With a journal, an interrupted create is
        // left for the next run, and only a provider that fails after a successful reply taints it.
        Ownership::Probable => {
            !has_journal
                || (has_judged_it && ledger.last_status().is_some_and(|it| it.is_success()))
        }
        Ownership::ProbableByRule => has_judged_it,
        Ownership::Unproven | Ownership::Disputed | Ownership::Unrelated => false,
    };
    let is_replayable = matches!(ownership, Ownership::Unproven | Ownership::Probable);
    match ledger.evidence().read_by_rule() {
        _ if ended == Ended::Succeeded || may_taint => Disposition::KeepInState,
        Some(request) if has_journal && !is_replayable => Disposition::Contested(request),
        _ => Disposition::Unfinished,
    }
}

/// Returns `None` if the journal entry can stay as it is. `has_unrepeated_writes` says that an
/// earlier run sent writes which this run has not reached.
pub(super) fn without_object(
    ended: Ended,
    ledger: &Ledger,
    has_unrepeated_writes: bool,
) -> Option<Doubt<'_>> {
    // File writes are not in the journal, so the user would have nothing to settle for them.
    let recorded = || ledger.writes().iter().filter(|write| write.place.is_some());
    let doubtful = recorded().find(|write| write.outcome.is_doubtful());
    // A provider that was stopped may still make sense of its replies in the next run.
    let accepted =
        recorded().find(|it| it.outcome == WriteOutcome::Accepted && ended != Ended::Stopped);
    // A provider that reads before it writes finds its own earlier object, and gives up.
    let gave_up =
        matches!(ended, Ended::Succeeded | Ended::ProviderFailed) && has_unrepeated_writes;
    let write = doubtful.or(accepted).map(|it| &*it.summary).or(gave_up.then_some(""))?;
    // SDK v2 returns no object if the read that ends its create finds none.
    let evidence = ledger.evidence();
    let has_missed = evidence.missed_read(None).is_some() && evidence.may_leave_an_orphan(None);
    Some(Doubt { write, is_unreadable: has_missed || ended == Ended::Unreadable })
}

#[cfg(test)]
mod tests;
