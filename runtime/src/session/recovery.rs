//! Carries out a change under the journal, so that a create happens once however often it is run.

use std::sync::Arc;

use tfbox_value::{Type, Value, msgpack};

use super::apply::{Change, done};
use crate::contract::{ApplyRequest, ApplyResponse, Object};
use crate::journal::{Earlier, Intent, Recording};
use crate::operation::Verb;
use crate::{Error, ErrorKind, text};

impl Change<'_> {
    pub(super) async fn carry_out_once(&self, can_resume: bool) -> Result<ApplyResponse, Error> {
        let (operation, request) = (self.operation, &self.request);
        let Some(journal) = operation.context.run.journal() else {
            return self.carry_out(request.clone()).await;
        };
        let config =
            self.pool.configuration.as_ref().map_or(&[][..], |configuration| &configuration.config);
        let config = self
            .pool
            .services
            .gateway
            .block_keys
            .as_ref()
            .map_or(config, |keys| &keys.configuration);
        let is_create = operation.label.verb == Verb::Create;
        let planned = is_create.then(|| without_timeouts(&request.planned.state));
        let create = planned.as_ref().map(|planned| [config, planned]);
        let intent = Intent {
            provider: &operation.context.name,
            label: operation.label.to_string(),
            type_name: &request.type_name,
            resource: self.resource,
            create,
        };
        let sensitive = operation.context.run.sensitive();
        let (recording, earlier) = operation.supervise(journal.begin(intent, sensitive)).await?;
        let recording = operation.recording.get_or_init(|| recording);

        let lost = match &earlier {
            Earlier::Object { object, .. } => Some(object.clone()),
            _ => None,
        };
        let taken_over = match earlier {
            Earlier::Nothing => return self.carry_out(request.clone()).await,
            Earlier::Doubt => return Err(in_doubt(recording, "")),
            Earlier::Writes => self.replay(recording).await?,
            Earlier::Object { object, finished } => match self.find(object).await? {
                Some(found) if finished || can_resume => {
                    Some(self.resume(recording, found, !finished).await?)
                }
                Some(_) => self.replay(recording).await?,
                None => None,
            },
            Earlier::Id(id) => {
                let Some(found) = self.find(self.planned_with_id(&id)).await? else {
                    recording.contest();
                    return Err(in_doubt(
                        recording,
                        &format!("No object has the id {} that was given.", text::line(&id, 200)),
                    ));
                };
                Some(self.resume(recording, found, can_resume).await?)
            }
        };
        if let Some(response) = taken_over {
            return Ok(response);
        }
        if recording.is_unreadable() {
            return Err(self.unreadable(lost.as_ref()));
        }
        recording.forget();
        operation.ledger.lock().start_afresh();
        let id = lost.and_then(|it| self.shown_id(&it)).map(|id| format!(" (id {id})"));
        operation.ledger.lock().note(format!(
            "the object that an interrupted run made{} is gone, so this run made a new one.",
            id.unwrap_or_default()
        ));
        self.carry_out(request.clone()).await
    }

    /// Runs the create again, with the gateway answering its writes from the record. `None` if what
    /// those made is gone.
    async fn replay(&self, recording: &Recording) -> Result<Option<ApplyResponse>, Error> {
        let answer = self.carry_out(self.request.clone()).await;
        let limits = &self.operation.context.policy.limits;
        let reported = answer.as_ref().ok().map(|response| response.new.clone());
        let reported = reported.and_then(|mut new| {
            self.resource.make_storable(&mut new, limits).is_ok().then_some(new)
        });
        let checkpoint = self.operation.ledger.lock().checkpoint.clone();
        let Some(object) = reported.filter(Object::exists).or(checkpoint) else {
            return answer.map(Some);
        };

        // Until the object is found, a failure must taint nothing.
        let ledger = || self.operation.ledger.lock();
        ledger().is_disowned = true;
        if !recording.take_over(&object) {
            return Err(in_doubt(recording, "State may hold that object already."));
        }
        let was_replayed = ledger().was_replayed;
        if was_replayed && self.find(object).await?.is_none() {
            return Ok(None);
        }
        ledger().is_disowned = false;
        ledger().inherited = was_replayed.then(|| recording.inherited());
        answer.map(Some)
    }

    /// Makes `found` this create's object, and has the provider finish it if it is to.
    async fn resume(
        &self,
        recording: &Recording,
        found: Object,
        has_work_left: bool,
    ) -> Result<ApplyResponse, Error> {
        if !recording.take_over(&found) {
            return Err(in_doubt(recording, "State may hold that object already."));
        }
        recording.skip_earlier_writes();
        {
            let mut ledger = self.operation.ledger.lock();
            ledger.inherited = Some(recording.inherited());
            ledger.checkpoint = Some(found.clone());
        }
        if has_work_left {
            return self
                .carry_out(Arc::new(ApplyRequest {
                    resume: Some(found),
                    ..(*self.request).clone()
                }))
                .await;
        }
        let state = self.plan_changed_by(|planned| fill(planned, &self.decode(&found)));
        // What the provider read may be a normal form of what it planned.
        Ok(ApplyResponse { legacy_type_system: true, ..done(Object { state, ..found }) })
    }

    /// Reads an object, since the journal alone is never proof that it exists.
    async fn find(&self, current: Object) -> Result<Option<Object>, Error> {
        let found = self.read(self.operation, current).await.map_err(|mut error| {
            if let Some(journal) = self.operation.context.run.journal() {
                error.add(&format!(
                    "It was reading the object that an interrupted run made, to take it over. This \
                     lists it:\n  {}",
                    journal.command()
                ));
            }
            error
        })?;
        if let Some(recording) = self.operation.recording.get().filter(|_| found.is_some()) {
            recording.set_unreadable(false);
        }
        Ok(found)
    }

    /// What a read needs to find an object by its id alone.
    fn planned_with_id(&self, id: &str) -> Object {
        let is_number = matches!(&self.resource.state, Type::Object(attributes) if attributes.get("id") == Some(&Type::Number));
        let state = self.plan_changed_by(|planned| {
            if let Some(slot) = planned_member(planned, "id") {
                *slot = if is_number {
                    id.parse().map_or(Value::Null, Value::Number)
                } else {
                    id.into()
                };
            }
        });
        Object { state, private: self.request.planned.private.clone(), identity: None }
    }

    /// The planned value after `change`, with any unknowns left made null.
    fn plan_changed_by(&self, change: impl FnOnce(&mut Value)) -> Vec<u8> {
        let mut planned = self.decode(&self.request.planned);
        change(&mut planned);
        planned.nullify_unknowns();
        msgpack::encode(&planned, &self.resource.state).unwrap_or_else(|_| msgpack::NULL.into())
    }
}

fn planned_member<'a>(object: &'a mut Value, name: &str) -> Option<&'a mut Value> {
    let Value::Map(members) = object else { return None };
    members.get_mut(name)
}

/// Gives the unknown parts of `planned` their values in `found`. The known parts stay, as the
/// engine demands; where the object differs, the next refresh says so.
fn fill(planned: &mut Value, found: &Value) {
    if let (Value::Map(members), Value::Map(_)) = (&mut *planned, found) {
        members
            .iter_mut()
            .for_each(|(name, member)| fill(member, found.get(name).unwrap_or(&Value::Null)));
    } else if !planned.is_wholly_known() {
        // Sets don't pair up by position, so a list with any unknown part is taken whole.
        *planned = found.clone();
    }
}

/// Raising a time-out after one has passed doesn't make it another create.
fn without_timeouts(planned: &[u8]) -> Vec<u8> {
    let Ok(Some(mut fields)) = msgpack::split_fields(planned) else { return planned.into() };
    fields.retain(|(name, _)| *name != "timeouts");
    msgpack::join_fields(&fields).unwrap_or_else(|_| planned.into())
}

fn in_doubt(recording: &Recording, reason: &str) -> Error {
    let mut error =
        Error::new(ErrorKind::InDoubt, "An earlier create of this object is in doubt", reason);
    error.add(&format!("tfbox: {}", recording.doubt("")));
    error
}
