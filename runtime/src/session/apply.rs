//! Creates, updates and deletes, and the state that is true however they end.

use std::sync::Arc;

use futures_util::FutureExt;
use tfbox_value::schema::Block;
use tfbox_value::{Value, msgpack};

use super::judge::Ending;
use super::{Pool, Session, admit, timeouts};
use crate::catalog::ResourceType;
use crate::contract::{ApplyRequest, ApplyResponse, Diagnostic, Object};
use crate::observer::{Action, ObjectId, Observer, Outcome};
use crate::operation::{Deleting, Ledger, Operation, Verb};
use crate::{Error, ErrorKind};

/// An apply that the host ended or refused, and what is left of it.
#[derive(Debug, thiserror::Error)]
#[error("{error}")]
#[non_exhaustive]
pub struct ApplyError {
    /// Why.
    pub error: Error,
    /// What state must keep. After a create, an object that exists is to be kept as tainted.
    pub keep: Object,
}

impl From<ApplyError> for ApplyResponse {
    fn from(ApplyError { error, keep }: ApplyError) -> Self {
        Self { new: keep, legacy_type_system: false, diagnostics: vec![error.into()] }
    }
}

/// A change, in the provider's own terms.
pub(super) struct Change<'a> {
    pub(super) pool: Arc<Pool>,
    pub(super) operation: &'a Arc<Operation>,
    pub(super) resource: &'a Arc<ResourceType>,
    pub(super) block: &'a Block,
    pub(super) request: Arc<ApplyRequest>,
}

impl Session {
    /// Carries out a plan. However it ends, the result holds the object that state must keep, also
    /// beside the provider's own errors.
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
        admit(&operation, [&request.prior, &request.planned.state, &request.config])
            .map_err(untouched)?;
        let block = self.catalog().resource_block(&request.type_name).map_err(untouched)?;
        operation.learn_secrets(block, [&request.prior, &request.planned.state, &request.config]);
        let observed = self
            .provider
            .1
            .as_ref()
            .map(|it| (it, ObjectId::of(&request.type_name, &request.prior)));
        let request = Arc::new(request);
        let change = Change { pool, operation: &operation, resource, block, request };
        if let Some((observer, object)) = observed.clone().filter(|_| verb == Verb::Delete) {
            let place = change.place(&**observer, &change.prior(), action).await;
            if let Some(reason) = observer.forbids_delete(&object, place) {
                operation
                    .context
                    .run
                    .journal()
                    .inspect(|journal| journal.note_overwritten(&object));
                let summary = format!("Stopped before {}", operation.label);
                return Err(untouched(Error::new(ErrorKind::InUse, summary, reason)));
            }
            operation.deleting.get_or_init(|| Deleting { object, observer: observer.clone() });
        }
        let answer = if prior_timeouts != planned_timeouts && change.is_empty() {
            operation.supervise(async { Ok(done(change.request.planned.clone())) }).await
        } else {
            change.carry_out_in_turn(self.catalog().declared.capabilities.resume_create).await
        };
        operation.end();

        let mut ending = change.judge(answer);
        change.confirm(&mut ending).await;
        change.close(&mut ending);
        let Ending { object: kept, answer } = ending;
        if let Some(((observer, _), new)) = observed.as_ref().zip(kept.as_ref())
            && verb == Verb::Create
        {
            let place = change.place(&***observer, new, action).await;
            observer.created(&ObjectId::of(&change.request.type_name, &new.state), place);
        }
        let is_new = kept.is_some();
        let keep = kept.map_or(prior, |mut kept| {
            timeouts.put_back(&mut kept.state);
            kept
        });
        self.announce_names(&keep.state);
        change.count(&answer, is_new && keep.exists());
        if let Some((observer, object)) = observed {
            observer.applied(&object, action, change.outcome(&answer));
        }
        match answer {
            Ok(mut response) => {
                operation.annotate(&mut response.diagnostics);
                // The engine is not stopping then, and would go on to what depends on this.
                if operation.is_cancelled() && !operation.context.run.is_cancelled() {
                    response.diagnostics.push(operation.cancelled().into());
                }
                Ok(ApplyResponse { new: keep, ..response })
            }
            Err(error) => {
                Err(Box::new(ApplyError { error: operation.annotate_error(error), keep }))
            }
        }
    }
}

impl Change<'_> {
    async fn carry_out_in_turn(&self, can_resume: bool) -> Result<ApplyResponse, Error> {
        let operation = self.operation;
        if operation.context.capabilities().serial_writes {
            operation.supervise(operation.take_turn_to_write().map(Ok)).await?;
        }
        self.carry_out_once(can_resume).await
    }

    pub(super) async fn carry_out(
        &self,
        request: Arc<ApplyRequest>,
    ) -> Result<ApplyResponse, Error> {
        let operation = self.operation.clone();
        let answer = self
            .pool
            .run(self.operation, |it| {
                Box::pin(async move {
                    operation.ledger.lock().start_applying();
                    let response = it.provider.call_apply(&mut it.store, &request).await?;
                    if operation.stopping.is_cancelled() && operation.label.verb == Verb::Create {
                        // Past the deadline its answer counts for nothing, but its object is real.
                        let _ = operation.checkpoint(response.new.clone());
                    }
                    Ok(response)
                })
            })
            .await;
        self.operation.ledger.lock().applying = false;
        answer
    }

    /// The object before the change, as its provider knows it.
    pub(super) fn prior(&self) -> Object {
        Object { state: self.request.prior.clone(), ..self.request.planned.clone() }
    }

    pub(super) fn decode(&self, object: &Object) -> Value {
        msgpack::decode(&object.state, &self.resource.state).unwrap_or_default()
    }

    /// See [`Observer::wants_place`].
    async fn place(&self, observer: &dyn Observer, it: &Object, action: Action) -> Option<String> {
        if !observer.wants_place(&ObjectId::of(&self.request.type_name, &it.state), action) {
            return None;
        }
        let (found, request) = self.locate(it).await.ok()??;
        let request = request
            .filter(|_| action == Action::Create || self.decode(&found) == self.decode(it))?;
        // Two versions of an API show the same objects.
        let is_version = |part: &&str| {
            part.strip_prefix('v').is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()))
        };
        Some(Vec::from_iter(request.split('/').filter(|part| !is_version(part))).join("/"))
    }

    /// Whether the provider's part of the object stays as it is.
    fn is_empty(&self) -> bool {
        let decode = |value| msgpack::decode(value, &self.resource.state).ok();
        decode(&self.request.prior)
            .is_some_and(|prior| Some(prior) == decode(&self.request.planned.state))
    }

    fn outcome(&self, answer: &Result<ApplyResponse, Error>) -> Outcome {
        let ledger = self.operation.ledger.lock();
        match answer {
            Ok(response) if !Diagnostic::any_error(&response.diagnostics) => Outcome::Done,
            _ if ledger.in_use.as_ref().is_some_and(|it| it.is_out_of_order) => Outcome::OutOfOrder,
            _ => Outcome::Failed,
        }
    }

    fn count(&self, answer: &Result<ApplyResponse, Error>, kept_something_new: bool) {
        let label = &self.operation.label;
        let Ledger { has_applied: has_started, inherited, .. } = *self.operation.ledger.lock();
        self.operation.context.run.count(|tally| match (answer, label.verb) {
            (Ok(response), _) if Diagnostic::any_error(&response.diagnostics) => {}
            (Ok(_), Verb::Create) => {
                tally.created += 1;
                tally.taken_over += usize::from(inherited.is_some());
            }
            (Ok(_), Verb::Update) => tally.updated += 1,
            (Ok(_), _) => tally.deleted += 1,
            (Err(error), _) if error.kind() == ErrorKind::Cancelled && !has_started => {}
            (Err(_), verb) => tally.stopped.push(format!(
                "{}: {}",
                self.operation.context.run.hide_sensitive(&label.to_string()),
                match (verb, kept_something_new) {
                    (Verb::Create, true) => "kept in state as tainted",
                    (Verb::Create, false) => "not in state",
                    (_, true) => "state has what was done so far",
                    (_, false) => "state is unchanged",
                }
            )),
        });
    }
}

pub(super) fn done(new: Object) -> ApplyResponse {
    ApplyResponse { new, legacy_type_system: false, diagnostics: Vec::new() }
}
