//! Weighs a provider's answer to a change against what the host saw it do.

use tfbox_value::Value;

use super::apply::Change;
use super::blame;
use crate::catalog::{Fault, Unknowns};
use crate::contract::{ApplyResponse, Diagnostic, Object};
use crate::operation::{Ownership, Redirect, Verb, WriteOutcome};
use crate::{Error, ErrorKind};

/// How a change has ended.
pub(super) struct Ending {
    /// What exists now, or `None` if the prior state is the best account.
    pub(super) object: Option<Object>,
    /// What to tell the caller. Its own object means nothing.
    pub(super) answer: Result<ApplyResponse, Error>,
}

impl Ending {
    pub(super) fn is_success(&self) -> bool {
        self.answer.as_ref().is_ok_and(|response| !Diagnostic::any_error(&response.diagnostics))
    }

    pub(super) fn was_stopped(&self) -> bool {
        self.failed_with(ErrorKind::Cancelled) || self.failed_with(ErrorKind::Deadline)
    }

    pub(super) fn failed_with(&self, kind: ErrorKind) -> bool {
        self.answer.as_ref().is_err_and(|error| error.kind() == kind)
    }
}

impl Change<'_> {
    pub(super) fn judge(&self, answer: Result<ApplyResponse, Error>) -> Ending {
        let mut response = match answer {
            Ok(response) => response,
            Err(error) => return Ending { object: self.salvage(None), answer: Err(error) },
        };
        let mut new = std::mem::replace(&mut response.new, Object::absent());
        let (operation, limits) = (self.operation, &self.operation.context.policy.limits);
        if let Err(error) = operation.check_placeholders(&new.state) {
            // As a failure of the provider's own, so that state keeps a new object as tainted.
            operation.clear_placeholders(&mut new);
            response.diagnostics.push(error.into());
        }
        let verdict = self.resource.check(&new, Unknowns::Refused, limits);
        let failed = Diagnostic::any_error(&response.diagnostics);
        let is_as_planned = new.exists() == self.request.planned.exists();
        if verdict.is_ok() && !failed && is_as_planned && self.ran_its_course() {
            let in_flight =
                || if response.legacy_type_system { None } else { self.in_flight(&new) };
            return match self.objection().or_else(in_flight) {
                None => Ending { object: Some(new), answer: Ok(response) },
                Some(error) => self.overruled(Some(new), error),
            };
        }

        let is_storable = self.resource.make_storable(&mut new, limits).is_ok();
        // A provider that was cut short and doesn't know it may describe what it only meant to do.
        // And unknowns in a claim of success would put nulls over what the prior state knows.
        // SDK v2 answers a failed update with all that was planned, sent or not.
        let is_mere_plan = response.legacy_type_system && operation.ledger.lock().cut_short;
        let is_credible = (failed && !is_mere_plan)
            || self.is_create()
            || (verdict.is_ok() && self.ran_its_course());
        let object = self.salvage((is_storable && is_credible && new.exists()).then_some(new));
        let was_cut_short = operation.ledger.lock().cut_short;
        let answer = match verdict {
            _ if was_cut_short => Err(operation.cancelled()),
            _ if failed => Ok(response),
            Err(fault) => Err(blame(operation, fault)),
            Ok(()) if is_as_planned => Err(operation.cancelled()),
            Ok(()) => Err(self.objection().unwrap_or_else(|| self.not_as_planned())),
        };
        Ending { object, answer }
    }

    /// The end of a change whose claim of success, with `new`, is not believed.
    pub(super) fn overruled(&self, new: Option<Object>, error: Error) -> Ending {
        Ending { object: new.filter(|_| self.is_create()), answer: Err(error) }
    }

    pub(super) fn is_create(&self) -> bool {
        self.operation.label.verb == Verb::Create
    }

    /// Why a provider that reports no error can't have done its work.
    fn objection(&self) -> Option<Error> {
        let operation = self.operation;
        let ledger = operation.ledger.lock();
        if let Some(redirect) = ledger.redirects.worst().filter(|it| !it.may_have_arrived()) {
            return Some(self.redirected(redirect, "It was not sent on, so it never arrived."));
        }
        let was_refused = ledger.refusal.is_some();
        (operation.label.verb == Verb::Delete && was_refused && !ledger.has_deleted())
            .then(|| operation.gone_after_refusal())
    }

    /// The engine taints an object that departs from its plan, as an older one of that name would.
    fn in_flight(&self, new: &Object) -> Option<Error> {
        let is_in_question = self.is_create() && {
            let ledger = self.operation.ledger.lock();
            !ledger.writes.is_empty() && ledger.ownership(new) != Ownership::New
        };
        if !is_in_question {
            return None;
        }
        let (Value::Map(planned), new) = (self.decode(&self.request.planned), self.decode(new))
        else {
            return None;
        };
        let (name, _) = planned.iter().find(|(name, it)| differs(it, new.get(name)))?;
        let problem = format!("the new object's {name} is not what was planned");
        Some(self.operation.bad_response(problem))
    }

    pub(super) fn redirected(&self, redirect: &Redirect, outcome: &str) -> Error {
        let Redirect { summary, status, location, .. } = redirect;
        let detail = format!(
            "The provider reported no error, but the server redirected its write:\n  {summary}\n  \
             answered {status}, pointing to {location}\n{outcome} If the API has moved, give the \
             provider its new address."
        );
        let summary = format!("A write was redirected while {}", self.operation.label);
        Error::new(ErrorKind::Redirected, summary, detail)
    }

    fn not_as_planned(&self) -> Error {
        // SDK v2 ends a create with a read, and gives null if that finds nothing.
        if self.is_create() && self.operation.ledger.lock().evidence.write_for(None).is_some() {
            return self.unreadable(None);
        }
        let problem = tfbox_value::Error::new("it must be null after a delete, and only then");
        blame(self.operation, Fault::Malformed(problem))
    }

    /// Whether a claim of success can be believed. After a cancel that takes a last write that
    /// went through, for providers take an interrupted wait or a refusal for the end of their work.
    fn ran_its_course(&self) -> bool {
        let ledger = self.operation.ledger.lock();
        if !self.operation.is_cancelled() {
            return true;
        }
        let is_delete = self.operation.label.verb == Verb::Delete;
        !ledger.cut_short
            && match ledger.writes.last().map(|write| write.outcome) {
                Some(WriteOutcome::Accepted) => true,
                Some(WriteOutcome::Missed) => is_delete,
                Some(_) => false,
                None => !is_delete,
            }
    }

    /// What is known of the object after a change that didn't finish.
    fn salvage(&self, reported: Option<Object>) -> Option<Object> {
        let mut ledger = self.operation.ledger.lock();
        // The provider may have taken the page that it was redirected to for its write's reply.
        let is_credible = self.is_create() || ledger.redirects.worst().is_none();
        reported.or_else(|| ledger.checkpoint.take()).filter(|_| is_credible)
    }
}

/// Only where the engine must see it too: it normalises text and numbers, and orders sets.
fn differs(planned: &Value, new: Option<&Value>) -> bool {
    match (planned, new.unwrap_or(&Value::Null)) {
        (Value::String(planned), Value::String(new)) => {
            planned != new && planned.is_ascii() && new.is_ascii()
        }
        (Value::Bool(planned), Value::Bool(new)) => planned != new,
        (Value::Map(planned), new @ Value::Map(_)) => {
            planned.iter().any(|(name, it)| differs(it, new.get(name)))
        }
        (Value::Unknown | Value::Dynamic(_), _) | (_, Value::Dynamic(_)) => false,
        (planned, new) => (*planned == Value::Null) != (*new == Value::Null),
    }
}
