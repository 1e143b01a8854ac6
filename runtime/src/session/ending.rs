//! Decides whether state or the journal keeps a change's object, and closes its entry.

use super::apply::Change;
use super::judge::Ending;
use crate::contract::Object;
use crate::journal::Recording;
use crate::operation::{Ownership, Verb, WriteOutcome};
use crate::{ErrorKind, catalog};

impl Change<'_> {
    /// Leaves in `ending` only an object that state is to keep.
    pub(super) fn close(&self, ending: &mut Ending) {
        let recording = self.operation.recording.get();
        {
            let mut ledger = self.operation.ledger.lock();
            let unsent =
                ledger.writes.iter().filter(|write| write.outcome == WriteOutcome::Waiting);
            for (recording, place) in unsent.filter_map(|write| recording.zip(write.place)) {
                recording.answered(place, WriteOutcome::Refused, None);
            }
            if ending.is_success() {
                ledger.succeeded();
            }
        }
        if self.is_create() {
            return self.close_create(ending, recording);
        }
        if let Some(recording) = recording.filter(|_| ending.is_success()) {
            if self.operation.label.verb == Verb::Delete {
                recording.deleted(&self.request.prior);
            }
            recording.forget();
        }
    }

    fn close_create(&self, ending: &mut Ending, recording: Option<&Recording>) {
        let ledger = || self.operation.ledger.lock();
        let is_unreadable = ending.failed_with(ErrorKind::Unreadable);
        let object = ending.object.take();
        let ownership = object.as_ref().map_or(Ownership::Unrelated, |it| ledger().ownership(it));
        let is_ours = ending.is_success() || is_unreadable || ownership > Ownership::Unrelated;
        let Some(object) = object.filter(|_| is_ours) else {
            return recording.into_iter().for_each(|it| self.close_without_object(ending, it));
        };

        let by_rule = ledger().evidence.read_by_rule().map(String::from);
        if let Some(recording) = recording {
            by_rule.iter().for_each(|request| recording.took_effect(request));
            recording.made(&object, ending.is_success(), ownership.max(Ownership::Unproven));
            if is_unreadable {
                return recording.set_unreadable(true);
            }
        }
        if ending.is_success() || self.may_taint(ownership, ending) {
            ending.object = Some(object);
            return;
        }
        let is_replayable = matches!(ownership, Ownership::Unproven | Ownership::Probable);
        let doubt = match recording.zip(by_rule).filter(|_| !is_replayable) {
            Some((recording, request)) => {
                recording.contest();
                recording.doubt(&request)
            }
            None => self.left_unfinished(&object),
        };
        ledger().doubt = Some(doubt);
    }

    /// Whether state may keep a failed create's object, which the next apply then deletes.
    fn may_taint(&self, ownership: Ownership, ending: &Ending) -> bool {
        let has_ended_by_itself = ending.answer.is_ok();
        match ownership {
            Ownership::New => true,
            // As natively, unless the create was only cut short and the next run can finish it. A
            // provider that fails after a good reply has judged the object itself.
            Ownership::Probable => {
                let last_status = self.operation.ledger.lock().last_status();
                has_ended_by_itself && last_status.is_some_and(|it| it.is_success())
                    || self.operation.recording.get().is_none()
            }
            Ownership::ProbableByRule => has_ended_by_itself,
            Ownership::Unproven | Ownership::Disputed | Ownership::Unrelated => false,
        }
    }

    fn left_unfinished(&self, object: &Object) -> String {
        let id = self.shown_id(object).map(|id| format!("\n  id: {id}"));
        let name = catalog::name_of(&object.state);
        let ledger = self.operation.ledger.lock();
        let write =
            ledger.evidence.write_for(name.as_deref()).map(|it| format!("\n  written by: {it}"));
        let next = match self.operation.recording.get() {
            Some(recording) => format!(
                "Apply again to finish the create. With other arguments that may make another \
                 object, so before you change them, import this one, or delete it and run:\n  \
                 {} --absent",
                recording.command()
            ),
            None => "Import it, or delete it on the server.".into(),
        };
        format!(
            "the create didn't finish, and no reply shows that its object is new.{}{}\n\
             It may have been there before, and the next apply would delete a tainted object, so it \
             is not in state. {next}",
            id.unwrap_or_default(),
            write.unwrap_or_default()
        )
    }

    fn close_without_object(&self, ending: &Ending, recording: &Recording) {
        // A provider that was stopped may yet make sense of its replies, in the next run.
        let was_stopped = ending.was_stopped();
        let mut ledger = self.operation.ledger.lock();
        // A file's write is not in the journal, so `tfbox recover` would have nothing to settle.
        let recorded = || ledger.writes.iter().filter(|write| write.place.is_some());
        let doubtful = recorded().find(|write| write.outcome.is_doubtful());
        let accepted =
            recorded().find(|write| write.outcome == WriteOutcome::Accepted && !was_stopped);
        // A provider that looks before it writes finds its own earlier object, and gives up.
        let gave_up = (ending.answer.is_ok() && recording.has_unrepeated_writes()).then_some("");
        if let Some(write) = doubtful.or(accepted).map(|it| &*it.summary).or(gave_up) {
            recording.failed();
            // SDK v2 gives no object if the read that ends its create finds none.
            if ledger.evidence.missed_read(None).is_some()
                && ledger.evidence.may_leave_a_stray(None)
                || ending.failed_with(ErrorKind::Unreadable)
            {
                recording.set_unreadable(true);
            }
            // That error has said how to settle it.
            if !ending.failed_with(ErrorKind::Unreadable) {
                ledger.doubt = Some(recording.doubt(write));
            }
        }
    }
}
