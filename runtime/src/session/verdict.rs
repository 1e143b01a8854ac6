//! Decides whether to believe a provider's answer to a change, and what state keeps if not.
//!
//! These are pure functions of the ledger.

use crate::catalog::Fault;
use crate::journal::WriteOutcome;
use crate::ledger::{Ledger, Redirect};
use crate::operation::Verb;

/// What the provider says about a change.
pub(super) struct Claim {
    /// Why its object can't be the result of a successful change.
    pub(super) fault: Option<Fault>,
    /// The object fits the schema, once any unknown values are made null.
    pub(super) is_storable: bool,
    pub(super) exists: bool,
    /// The plan says that the object exists after the change.
    pub(super) should_exist: bool,
    pub(super) has_errors: bool,
    /// The provider is built on SDK v2.
    pub(super) is_legacy: bool,
}

#[derive(Debug)]
pub(super) struct Verdict {
    pub(super) keep: Keep,
    /// `None` leaves the provider's answer as it is, with any errors of its own.
    pub(super) objection: Option<Objection>,
}

/// Which version of the object state keeps after the change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Keep {
    Reported,
    Checkpoint,
    Prior,
}

/// Why the host fails a change.
#[derive(Debug)]
pub(super) enum Objection {
    Cancelled,
    Invalid(Fault),
    /// A write was redirected and never sent to the new location.
    NeverArrived(Box<Redirect>),
    /// A delete reports success, but may only have mistaken a refusal for "not found".
    GoneAfterRefusal,
    /// A create wrote something and returned no object.
    Unreadable,
}

pub(super) fn of(verb: Verb, claim: Claim, ledger: &Ledger, is_cancelled: bool) -> Verdict {
    let is_create = verb == Verb::Create;
    let is_as_planned = claim.exists == claim.should_exist;
    let is_complete = claim.fault.is_none() && (!is_cancelled || has_finished(verb, ledger));
    if is_complete && is_as_planned && !claim.has_errors {
        let objection = objection_to_success(verb, ledger);
        let keep = if objection.is_none() || is_create { Keep::Reported } else { Keep::Prior };
        return Verdict { keep, objection };
    }

    // SDK v2 answers a failed update with everything that was planned, whether or not it was sent.
    let is_only_the_plan = claim.is_legacy && ledger.was_cut_short();
    // A provider that doesn't know it was cut short may describe what it only meant to do, and the
    // unknowns in a claim of success would put nulls over values that the prior state has.
    let is_credible = is_create || is_complete || (claim.has_errors && !is_only_the_plan);
    let keep = match is_credible && claim.is_storable && claim.exists {
        true if can_describe_its_object(verb, ledger) => Keep::Reported,
        _ => without_answer(verb, ledger),
    };
    let objection = match claim.fault {
        _ if ledger.was_cut_short() => Some(Objection::Cancelled),
        _ if claim.has_errors => None,
        Some(fault) => Some(Objection::Invalid(fault)),
        None if is_as_planned => Some(Objection::Cancelled),
        None => objection_to_success(verb, ledger).or_else(|| Some(not_as_planned(verb, ledger))),
    };
    Verdict { keep, objection }
}

/// Returns what state keeps when the provider gave no usable object, as after a crash or a
/// time-out.
pub(super) fn without_answer(verb: Verb, ledger: &Ledger) -> Keep {
    match ledger.checkpoint() {
        Some(_) if can_describe_its_object(verb, ledger) => Keep::Checkpoint,
        _ => Keep::Prior,
    }
}

/// After a redirect, the provider may have mistaken some other page for its write's reply.
fn can_describe_its_object(verb: Verb, ledger: &Ledger) -> bool {
    verb == Verb::Create || ledger.unfollowed_redirect().is_none()
}

/// Providers mistake an interrupted wait or a refusal for the end of their work. So after a cancel,
/// a change has finished only if its last write went through.
fn has_finished(verb: Verb, ledger: &Ledger) -> bool {
    !ledger.was_cut_short()
        && match ledger.writes().last().map(|write| write.outcome) {
            Some(WriteOutcome::Accepted) => true,
            Some(WriteOutcome::Missed) => verb == Verb::Delete,
            Some(_) => false,
            None => verb != Verb::Delete,
        }
}

fn objection_to_success(verb: Verb, ledger: &Ledger) -> Option<Objection> {
    if let Some(redirect) = ledger.unfollowed_redirect().filter(|it| !it.may_have_arrived()) {
        return Some(Objection::NeverArrived(Box::new(redirect.clone())));
    }
    let may_still_exist = verb == Verb::Delete && ledger.was_refused() && !ledger.has_deleted();
    may_still_exist.then_some(Objection::GoneAfterRefusal)
}

fn not_as_planned(verb: Verb, ledger: &Ledger) -> Objection {
    // SDK v2 ends a create with a read, and returns null if that finds nothing.
    if verb == Verb::Create && ledger.evidence().write_for(None).is_some() {
        return Objection::Unreadable;
    }
    let problem = tfbox_value::Error::new("it must be null after a delete, and only then");
    Objection::Invalid(Fault::Malformed(problem))
}

#[cfg(test)]
mod tests;
