//! A delete, from start to finish.

use super::change::{Change, Ending};
use super::messages;
use crate::contract::Diagnostic;
use crate::observer::{Action, ObjectId};
use crate::operation::Deleting;
use crate::{Error, ErrorKind};

/// Returns an error if the observer forbids the delete, which then never starts.
pub(super) async fn run(change: &Change<'_>) -> Result<Ending, Error> {
    ask_observer(change).await?;
    let mut answer = change.carry_out().await;
    if answer.as_ref().is_ok_and(|it| Diagnostic::any_error(&it.diagnostics))
        && let Some(error) = change.operation.explain_failed_delete().await
    {
        answer = Err(error);
    }
    let mut ending = change.judge(answer);

    if let Some(redirect) = change.redirect_to_confirm(&ending) {
        let is_gone = change.look_up(&change.prior()).await.map(|it| it.object.is_none());
        if let Some(error) = messages::unless_arrived(change, &redirect, is_gone) {
            ending = Ending { object: None, answer: Err(error) };
        }
    }

    change.settle_writes(&ending);
    if let Some(recording) = change.operation.recording.get().filter(|_| ending.is_success()) {
        recording.deleted(&change.request.prior);
        recording.forget();
    }
    Ok(ending)
}

/// The observer knows the whole plan, and so whether a create has just overwritten this object.
async fn ask_observer(change: &Change<'_>) -> Result<(), Error> {
    let (operation, Some(observer)) = (change.operation, change.observer) else { return Ok(()) };
    let object = ObjectId::of(&change.request.type_name, &change.request.prior);
    let place = change.place(&change.prior(), Action::Delete).await;
    if let Some(reason) = observer.forbids_delete(&object, place) {
        if let Some(journal) = operation.context.run.journal() {
            journal.note_overwritten(&object);
        }
        let summary = format!("Stopped before {}", operation.label);
        return Err(Error::new(ErrorKind::InUse, summary, reason));
    }
    operation.deleting.get_or_init(|| Deleting { object, observer: observer.clone() });
    Ok(())
}
