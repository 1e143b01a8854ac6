//! Reads an object after a change, where the provider's answer and the replies leave the result open.

use std::sync::Arc;
use std::time::Duration;

use super::apply::Change;
use super::judge::Ending;
use super::pool::refusal;
use crate::contract::{Diagnostic, EngineFeatures, Object, ReadRequest};
use crate::journal::Verdict;
use crate::operation::{Ledger, Operation, Ownership, Verb};
use crate::{Error, ErrorKind, catalog, text};

/// The change itself is over, so a slow read must not hold the run up for long.
const READ_LIMIT: Duration = Duration::from_secs(30);

/// The same for a read that only a wrong configuration would fail.
const READ_BACK_LIMIT: Duration = Duration::from_secs(5);

/// How long a new object may take to show: these pauses, with a read after each.
const PAUSES_MS: [u64; 6] = [250, 500, 1000, 2000, 4000, 8000];

impl Change<'_> {
    pub(super) async fn confirm(&self, ending: &mut Ending) {
        let redirect = self.operation.ledger.lock().redirects.worst().cloned();
        if let Some(redirect) = redirect.filter(|_| ending.is_success()) {
            if let Err(error) = self.confirm_arrival(&redirect, ending.object.as_ref()).await {
                *ending = self.overruled(ending.object.take(), error);
            }
        } else if self.is_create() && self.is_unreadable(ending).await {
            let mut error = self.unreadable(ending.object.as_ref());
            match &ending.answer {
                Ok(_) if ending.is_success() => {}
                Ok(response) => error.add(&self.quote(&response.diagnostics)),
                Err(cause) => error.add(&cause.to_string()),
            }
            ending.answer = Err(error);
        }
    }

    /// Whether a create has made an object that the next refresh would drop from state.
    async fn is_unreadable(&self, ending: &Ending) -> bool {
        let recording = self.operation.recording.get();
        let Some((object, recording)) = ending.object.as_ref().zip(recording) else { return false };
        let name = catalog::name_of(&object.state);
        let (has_missed, may_stray, ownership, last_status) = {
            let ledger = self.operation.ledger.lock();
            let evidence = &ledger.evidence;
            let has_written = evidence.write_for(None).is_some() && !ledger.is_disowned;
            // A search answers 200 when it finds nothing, so a provider that fails is not believed.
            let was_read_back = ending.is_success() && evidence.was_read_back(name.as_deref());
            if !has_written || ledger.inherited.is_some() || was_read_back {
                return false;
            }
            let has_missed = evidence.missed_read(name.as_deref()).is_some();
            let ownership = ledger.ownership(object);
            // Its id may have come from a poll, and so be in no write.
            let is_related =
                ownership != Ownership::Unrelated || has_missed && !evidence.has_a_failed_write();
            let may_stray = is_related && evidence.may_leave_a_stray(name.as_deref());
            (has_missed, may_stray, ownership, ledger.last_status())
        };
        if !ending.is_success() {
            // A server that has just failed can't say, and would only keep the user waiting.
            let can_say = last_status.is_some_and(|it| it.is_success() || has_missed);
            return match ending.answer {
                _ if !may_stray => false,
                Ok(_) => can_say && matches!(self.look(object).await, Ok(None)),
                Err(_) => has_missed && ending.was_stopped(),
            };
        }
        recording.made(object, true, ownership);
        self.operation.progress("waiting for the new object to show");
        let cancel = self.operation.cancel();
        for pause in [0].into_iter().chain(PAUSES_MS) {
            let _ = tokio::time::timeout(Duration::from_millis(pause), cancel.cancelled()).await;
            match tokio::time::timeout(READ_BACK_LIMIT, self.look(object)).await {
                // On record at once, so that a crash in this wait adds no object either.
                Ok(Ok(None)) => recording.set_unreadable(true),
                Ok(Err(_)) if cancel.is_cancelled() => return recording.is_unreadable(),
                // A read that fails is the next refresh's to report. It drops nothing from state.
                _ => {
                    recording.set_unreadable(false);
                    return false;
                }
            }
        }
        true
    }

    /// The error for an object that was made and can't be read.
    pub(super) fn unreadable(&self, object: Option<&Object>) -> Error {
        let name = object.and_then(|it| catalog::name_of(&it.state));
        let mut detail =
            String::from("The server accepted the create, but the read finds nothing.");
        if let Some(id) = object.and_then(|it| self.shown_id(it)) {
            detail += &format!("\n  id: {id}");
        }
        {
            let Ledger { evidence, missed_look, .. } = &*self.operation.ledger.lock();
            let write = evidence.write_for(name.as_deref()).map(|it| format!("\n  made by: {it}"));
            let read = evidence.missed_read(name.as_deref()).or(missed_look.as_deref());
            let read = read.map(|it| format!("\n  not found by: {it}"));
            detail.extend(write.into_iter().chain(read));
        }
        detail += "\n\nThe next refresh would drop the object, so it is not in state.";
        if let Some(recording) = self.operation.recording.get() {
            detail += &format!(
                " No other is made in its place. Correct the settings that say where it is read \
                 from and apply again, or look on the server. {}",
                Verdict::choices(&recording.command())
            );
        }
        let summary = format!("A new {} was made, but can't be read", self.request.type_name);
        Error::new(ErrorKind::Unreadable, summary, detail)
    }

    pub(super) fn shown_id(&self, object: &Object) -> Option<String> {
        let id = catalog::id_of(&object.state).filter(|_| self.resource.shows_id)?;
        Some(text::line(&self.operation.masked(&id, 800), 200))
    }

    /// The provider's own errors, to add to one of the host's.
    fn quote(&self, diagnostics: &[Diagnostic]) -> String {
        let mut diagnostics = diagnostics.to_vec();
        self.operation.sanitize(&mut diagnostics);
        let quote = |it: &Diagnostic| format!("The provider said: {}\n{}", it.summary, it.detail);
        diagnostics.iter().map(quote).collect::<Vec<_>>().join("\n").trim_end().into()
    }

    /// Reads in an operation of its own, since the change's has ended or has yet to start.
    pub(super) async fn look(&self, current: &Object) -> Result<Option<Object>, Error> {
        Ok(self.locate(current).await?.map(|(found, _)| found))
    }

    /// The object, with the last request that it took to read it.
    pub(super) async fn locate(
        &self,
        current: &Object,
    ) -> Result<Option<(Object, Option<String>)>, Error> {
        let subject = self.pool.subject(&self.request.type_name, self.resource, &current.state);
        let operation = self.pool.begin(Verb::Read, subject);
        operation.learn_secrets(self.block, [&current.state, &self.request.config]);
        let read = tokio::time::timeout(READ_LIMIT, self.read(&operation, current.clone())).await;
        let found = read.unwrap_or_else(|_| {
            let detail = format!("It had no answer within {}.", text::duration(READ_LIMIT));
            Err(Error::new(ErrorKind::Deadline, format!("Gave up {}", operation.label), detail))
        })?;
        let request = operation.ledger.lock().last_request.clone();
        if found.is_none() {
            self.operation.ledger.lock().missed_look.clone_from(&request);
        }
        Ok(found.map(|found| (found, request)))
    }

    /// `None` if the object is gone.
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
}
