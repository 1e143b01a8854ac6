//! The entry point of a create, an update or a delete. Each of those has a file of its own.

use std::sync::Arc;

use super::change::{Change, Ending};
use super::{Session, admit, create, delete, timeouts, update};
use crate::contract::{ApplyRequest, ApplyResponse, Object};
use crate::observer::{Action, ObjectId, Outcome};
use crate::operation::{Operation, Verb};
use crate::{Error, ErrorKind};

/// An apply that the host ended or refused, and the object that is left.
#[derive(Debug, thiserror::Error)]
#[error("{error}")]
#[non_exhaustive]
pub struct ApplyError {
    /// Why the apply failed.
    pub error: Error,
    /// What state must keep. After a create, an object that exists is to be kept as tainted.
    pub keep: Object,
}

impl From<ApplyError> for ApplyResponse {
    fn from(ApplyError { error, keep }: ApplyError) -> Self {
        Self { new: keep, legacy_type_system: false, diagnostics: vec![error.into()] }
    }
}

impl Session {
    /// Carries out a planned change. However it ends, the result holds the object that state must
    /// keep, even if the provider reports errors.
    pub async fn apply(&self, mut request: ApplyRequest) -> Result<ApplyResponse, Box<ApplyError>> {
        let prior = Object {
            state: request.prior.clone(),
            private: request.planned.private.clone(),
            identity: request.planned.identity.clone(),
        };
        let prior = if prior.exists() { prior } else { Object::absent() };
        let untouched = |error| Box::new(ApplyError { error, keep: prior.clone() });
        let resource = self.catalog().resource(&request.type_name).map_err(untouched)?;
        let prior_timeouts = timeouts::take(resource, &mut request.prior).map_err(untouched)?;
        let planned_timeouts =
            timeouts::take(resource, &mut request.planned.state).map_err(untouched)?;
        timeouts::take(resource, &mut request.config).map_err(untouched)?;
        let (verb, action, timeouts) = match (prior.exists(), request.planned.exists()) {
            (false, _) => (Verb::Create, Action::Create, &planned_timeouts),
            (true, true) => (Verb::Update, Action::Update, &planned_timeouts),
            (true, false) => (Verb::Delete, Action::Delete, &prior_timeouts),
        };

        let pool = self.pool();
        let operation = pool.begin_on(verb, &request.type_name, resource, &request.prior, timeouts);
        timeouts::allow_own(&operation, &request.planned.private);
        let values = [&request.prior, &request.planned.state, &request.config];
        admit(&operation, values).map_err(untouched)?;
        let block = self.catalog().resource_block(&request.type_name).map_err(untouched)?;
        operation.learn_secrets(block, values);
        let (request, observer) = (Arc::new(request), self.provider.observer());
        let change = Change { pool, operation: &operation, resource, block, request, observer };

        let ending = match verb {
            Verb::Create => create::run(&change).await,
            Verb::Update => update::run(&change, prior_timeouts != planned_timeouts).await,
            _ => delete::run(&change).await.map_err(untouched)?,
        };

        count(&operation, &ending);
        let outcome = outcome(&operation, &ending);
        let keep = ending.object.map_or(prior, |mut kept| {
            timeouts.put_back(&mut kept.state);
            kept
        });
        self.announce_names(&keep.state);
        if let Some(observer) = observer {
            let object = ObjectId::of(&change.request.type_name, &change.request.prior);
            observer.applied(&object, action, outcome);
        }
        respond(&operation, ending.answer, keep)
    }
}

fn respond(
    operation: &Operation,
    answer: Result<ApplyResponse, Error>,
    keep: Object,
) -> Result<ApplyResponse, Box<ApplyError>> {
    match answer {
        Ok(mut response) => {
            operation.annotate(&mut response.diagnostics);
            // Only creates and updates were cancelled, so the engine would go on to the dependents.
            if operation.stop.is_cancelled() && !operation.context.run.is_cancelled() {
                response.diagnostics.push(operation.cancelled().into());
            }
            Ok(ApplyResponse { new: keep, ..response })
        }
        Err(error) => Err(Box::new(ApplyError { error: operation.annotate_error(error), keep })),
    }
}

fn outcome(operation: &Operation, ending: &Ending) -> Outcome {
    if ending.is_success() {
        Outcome::Done
    } else if operation.was_out_of_order() {
        Outcome::OutOfOrder
    } else {
        Outcome::Failed
    }
}

/// Adds the change to the run's tally.
fn count(operation: &Operation, ending: &Ending) {
    let (run, label) = (&operation.context.run, &operation.label);
    let has_started = operation.ledger.lock().has_started_applying();
    let is_inherited = operation.ledger.lock().is_inherited();
    let has_kept_something = ending.object.as_ref().is_some_and(Object::exists);
    run.count(|tally| match (&ending.answer, label.verb) {
        (Ok(_), _) if !ending.is_success() => {}
        (Ok(_), Verb::Create) => {
            tally.created += 1;
            tally.taken_over += usize::from(is_inherited);
        }
        (Ok(_), Verb::Update) => tally.updated += 1,
        (Ok(_), _) => tally.deleted += 1,
        (Err(error), _) if error.kind() == ErrorKind::Cancelled && !has_started => {}
        (Err(_), verb) => {
            let state = match (verb, has_kept_something) {
                (Verb::Create, true) => "kept in state as tainted",
                (Verb::Create, false) => "not in state",
                (_, true) => "state has what was done so far",
                (_, false) => "state is unchanged",
            };
            tally.stopped.push(format!("{}: {state}", run.hide_sensitive(&label.to_string())));
        }
    });
}
