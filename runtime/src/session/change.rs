//! The steps that a create, an update and a delete have in common.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tfbox_value::schema::Block;
use tfbox_value::{Value, msgpack};

use super::pool::{Pool, refusal};
use super::verdict::{self, Claim, Keep, Objection, Verdict};
use super::{blame, messages};
use crate::catalog::{ResourceType, Unknowns};
use crate::contract::{
    ApplyRequest, ApplyResponse, Diagnostic, EngineFeatures, Object, ReadRequest,
};
use crate::journal::{Earlier, Intent, Recording, WriteOutcome};
use crate::ledger::Redirect;
use crate::observer::{Action, ObjectId, Observer};
use crate::operation::{Operation, Verb};
use crate::sandbox::Request;
use crate::{Error, ErrorKind, text};

/// A read that the host makes for itself must not delay the run for long.
const READ_TIMEOUT: Duration = Duration::from_secs(30);

/// One create, update or delete. Its values no longer have the host's `timeouts` block.
pub(super) struct Change<'a> {
    pub(super) pool: Arc<Pool>,
    pub(super) operation: &'a Arc<Operation>,
    pub(super) resource: &'a Arc<ResourceType>,
    pub(super) block: &'a Block,
    pub(super) request: Arc<ApplyRequest>,
    pub(super) observer: Option<&'a Arc<dyn Observer>>,
}

/// How a change has ended.
pub(super) struct Ending {
    /// The object as it is now, or `None` if state should keep the prior object.
    pub(super) object: Option<Object>,
    /// What to tell the caller. The object inside a response here is ignored.
    pub(super) answer: Result<ApplyResponse, Error>,
}

/// The result of a read that the host made for itself.
pub(super) struct Lookup {
    pub(super) object: Option<Object>,
    /// The last request that the provider sent during the read.
    pub(super) request: Option<String>,
}

impl Ending {
    pub(super) fn is_success(&self) -> bool {
        self.answer.as_ref().is_ok_and(|response| !Diagnostic::any_error(&response.diagnostics))
    }
}

impl Change<'_> {
    /// Calls the provider in its turn and under the journal. A create has more to do.
    pub(super) async fn carry_out(&self) -> Result<ApplyResponse, Error> {
        self.wait_for_turn().await?;
        self.begin_entry(None).await?;
        self.call_provider(self.request.clone()).await
    }

    /// Waits for other changes to finish, if the provider can make only one at a time.
    pub(super) async fn wait_for_turn(&self) -> Result<(), Error> {
        if !self.operation.context.capabilities().serial_writes {
            return Ok(());
        }
        let turn = self.operation.stop.queued(self.operation.take_turn_to_write());
        self.operation.supervise(turn.map(Ok)).await
    }

    /// Begins the journal entry, if the run has a journal. See [`Intent::create`] for `create`.
    pub(super) async fn begin_entry(
        &self,
        create: Option<[&[u8]; 2]>,
    ) -> Result<Option<(&Recording, Earlier)>, Error> {
        let (operation, run) = (self.operation, &self.operation.context.run);
        let Some(journal) = run.journal() else { return Ok(None) };
        let intent = Intent {
            provider: &operation.context.name,
            label: operation.label.to_string(),
            type_name: &self.request.type_name,
            resource: self.resource,
            create,
        };
        let (recording, earlier) =
            operation.supervise(journal.begin(intent, run.sensitive())).await?;
        Ok(Some((operation.recording.get_or_init(|| recording), earlier)))
    }

    /// Runs the guest's `apply`, under the operation's deadline and cancel.
    pub(super) async fn call_provider(
        &self,
        request: Arc<ApplyRequest>,
    ) -> Result<ApplyResponse, Error> {
        let (operation, request) = (self.operation, Request::Apply(Arc::unwrap_or_clone(request)));
        let answer = self.pool.run::<ApplyResponse>(operation, request).await;
        operation.ledger.lock().stop_applying();
        if let Ok(response) = &answer {
            self.settle_opaque_write(response);
        }
        // An object that was made before the provider missed a variable still has to reach state.
        let has_acted = {
            let ledger = operation.ledger.lock();
            !ledger.writes().is_empty() || ledger.may_have_an_object()
        };
        match operation.missed_variables() {
            Some(_) if !has_acted => operation.check_variables()?,
            Some(missed) if answer.is_ok() => operation.status.note(missed),
            _ => {}
        }
        answer
    }

    /// Only the provider can tell what its sockets and programs did, as natively.
    fn settle_opaque_write(&self, response: &ApplyResponse) {
        let has_failed = Diagnostic::any_error(&response.diagnostics);
        let outcome = match has_failed && !response.new.exists() {
            true => WriteOutcome::Refused,
            false => WriteOutcome::Accepted,
        };
        if has_failed && self.operation.stop.is_stopped() {
            return;
        }
        let place = self.operation.ledger.lock().settle_opaque_write(outcome, has_failed);
        if let Some((recording, place)) = self.operation.recording.get().zip(place) {
            recording.answered(place, outcome, None);
        }
    }

    /// Ends the operation, and checks the provider's answer against the ledger.
    pub(super) fn judge(&self, answer: Result<ApplyResponse, Error>) -> Ending {
        let (operation, limits) = (self.operation, &self.operation.context.policy.limits);
        let verb = operation.label.verb;
        operation.end();
        let mut response = match answer {
            Ok(response) => response,
            Err(error) => {
                let keep = verdict::without_answer(verb, &operation.ledger.lock());
                return Ending { object: self.kept(keep, None), answer: Err(error) };
            }
        };
        let mut new = std::mem::replace(&mut response.new, Object::absent());
        if let Err(error) = operation.check_placeholders(&new.state) {
            // This counts as the provider's own failure, so that state keeps a new object as
            // tainted.
            operation.clear_placeholders(&mut new);
            response.diagnostics.push(error.into());
        }
        let fault = self.resource.check(&new, Unknowns::Refused, limits).err();
        let is_storable = fault.is_none() || self.resource.make_storable(&mut new, limits).is_ok();
        let claim = Claim {
            fault,
            is_storable,
            exists: new.exists(),
            should_exist: self.request.planned.exists(),
            has_errors: Diagnostic::any_error(&response.diagnostics),
            is_legacy: response.legacy_type_system,
        };
        let is_cancelled = operation.stop.is_cancelled();
        let Verdict { keep, objection } =
            verdict::of(verb, claim, &operation.ledger.lock(), is_cancelled);
        let answer = objection.map_or(Ok(response), |objection| Err(self.error_for(objection)));
        Ending { object: self.kept(keep, Some(new)), answer }
    }

    fn kept(&self, keep: Keep, reported: Option<Object>) -> Option<Object> {
        match keep {
            Keep::Reported => reported,
            Keep::Checkpoint => self.operation.ledger.lock().checkpoint().cloned(),
            Keep::Prior => None,
        }
    }

    fn error_for(&self, objection: Objection) -> Error {
        match objection {
            Objection::Cancelled => self.operation.cancelled(),
            Objection::Invalid(fault) => blame(self.operation, fault),
            Objection::GoneAfterRefusal => self.operation.gone_after_refusal(),
            Objection::Unreadable => messages::unreadable(self, None, None),
            Objection::NeverArrived(redirect) => {
                messages::redirected(self, &redirect, "It was not sent on, so it never arrived.")
            }
        }
    }

    /// Returns the redirected write that a read has to confirm before a success is believed.
    pub(super) fn redirect_to_confirm(&self, ending: &Ending) -> Option<Redirect> {
        self.operation.ledger.lock().unfollowed_redirect().filter(|_| ending.is_success()).cloned()
    }

    /// Gives the writes their final outcomes, in the ledger and in the journal.
    pub(super) fn settle_writes(&self, ending: &Ending) {
        let mut ledger = self.operation.ledger.lock();
        if let Some(recording) = self.operation.recording.get() {
            let unsent = ledger.writes().iter().filter(|it| it.outcome == WriteOutcome::Waiting);
            for place in unsent.filter_map(|write| write.place) {
                recording.answered(place, WriteOutcome::Refused, None);
            }
        }
        if ending.is_success() {
            ledger.succeeded();
        }
    }

    /// Returns the object as it was before the change.
    pub(super) fn prior(&self) -> Object {
        Object { state: self.request.prior.clone(), ..self.request.planned.clone() }
    }

    pub(super) fn decode(&self, object: &Object) -> Value {
        msgpack::decode(&object.state, &self.resource.state).unwrap_or_default()
    }

    /// Reads the object in a separate operation, since the change has ended or not yet begun.
    pub(super) async fn look_up(&self, current: &Object) -> Result<Lookup, Error> {
        let subject = self.pool.subject(&self.request.type_name, self.resource, &current.state);
        let operation = self.pool.begin(Verb::Read, subject);
        operation.learn_secrets(self.block, [&current.state, &self.request.config]);
        let read = tokio::time::timeout(READ_TIMEOUT, self.read(&operation, current.clone())).await;
        let object = read.unwrap_or_else(|_| {
            let detail = format!("It had no answer within {}.", text::duration(READ_TIMEOUT));
            Err(Error::new(ErrorKind::Deadline, format!("Gave up {}", operation.label), detail))
        })?;
        let request = operation.ledger.lock().last_request().map(String::from);
        Ok(Lookup { object, request })
    }

    /// Returns `None` if the object is gone.
    pub(super) async fn read(
        &self,
        operation: &Arc<Operation>,
        current: Object,
    ) -> Result<Option<Object>, Error> {
        let request = ReadRequest {
            type_name: self.request.type_name.clone(),
            current,
            provider_meta: self.request.provider_meta.clone(),
            features: EngineFeatures::empty(),
        };
        let response = self.pool.read(operation, self.resource, request).await?;
        if Diagnostic::any_error(&response.diagnostics) {
            return Err(refusal(operation, response.diagnostics));
        }
        Ok(Some(response.new).filter(Object::exists))
    }

    /// Returns the request that reads the object, if the observer needs it. See
    /// [`Observer::wants_place`].
    pub(super) async fn place(&self, object: &Object, action: Action) -> Option<String> {
        let id = ObjectId::of(&self.request.type_name, &object.state);
        self.observer.filter(|observer| observer.wants_place(&id, action))?;
        let lookup = self.look_up(object).await.ok()?;
        let (found, request) = lookup.object.zip(lookup.request)?;
        if action != Action::Create && self.decode(&found) != self.decode(object) {
            return None;
        }
        // Two versions of an API show the same objects.
        let is_version = |part: &&str| {
            part.strip_prefix('v').is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()))
        };
        Some(Vec::from_iter(request.split('/').filter(|part| !is_version(part))).join("/"))
    }
}

pub(super) fn done(new: Object) -> ApplyResponse {
    ApplyResponse { new, legacy_type_system: false, diagnostics: Vec::new() }
}
