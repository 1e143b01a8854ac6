//! What the user is told when a change doesn't end as the provider says.

use super::change::{Change, Ending};
use crate::contract::{Diagnostic, Object};
use crate::journal::{Hint, Recording};
use crate::ledger::{Evidence, Redirect};
use crate::{Error, ErrorKind, catalog, text};

pub(super) fn redirected(change: &Change<'_>, redirect: &Redirect, outcome: &str) -> Error {
    let Redirect { summary, status, location, .. } = redirect;
    let detail = format!(
        "The provider reported no error, but the server redirected its write:\n  {summary}\n  \
         answered {status}, pointing to {location}\n{outcome} If the API has moved, give the \
         provider its new address."
    );
    let summary = format!("A write was redirected while {}", change.operation.label);
    Error::new(ErrorKind::Redirected, summary, detail)
}

/// Returns the error for a redirected write, unless a read has shown that it arrived.
pub(super) fn unless_arrived(
    change: &Change<'_>,
    redirect: &Redirect,
    has_arrived: Result<bool, Error>,
) -> Option<Error> {
    match has_arrived {
        Ok(true) => None,
        Ok(false) => Some(redirected(change, redirect, "A read shows no sign that it arrived.")),
        Err(cause) => {
            let mut error =
                redirected(change, redirect, "A read could not tell whether it arrived.");
            error.add(&cause.to_string());
            Some(error)
        }
    }
}

/// `missed_by` is the request with which the host's own read found nothing, if it made one.
pub(super) fn unreadable(
    change: &Change<'_>,
    object: Option<&Object>,
    missed_by: Option<&str>,
) -> Error {
    let name = object.and_then(|it| catalog::name_of(&it.state));
    let mut detail = String::from("The server accepted the create, but the read finds nothing.");
    detail += &line("id", object.and_then(|it| shown_id(change, it)).as_deref());
    {
        let ledger = change.operation.ledger.lock();
        detail += &line("made by", ledger.evidence().write_for(name.as_deref()));
        detail +=
            &line("not found by", ledger.evidence().missed_read(name.as_deref()).or(missed_by));
    }
    detail += "\n\nThe next refresh would drop the object, so it is not in state.";
    if let Some(recording) = change.operation.recording.get() {
        detail += " No other is made in its place. Correct the settings that say where it is read \
                   from and apply again, or look on the server.";
        detail += &recording.hint(" ", Hint::Settle { entry: &recording.entry() });
    }
    let summary = format!("A new {} was made, but can't be read", change.request.type_name);
    Error::new(ErrorKind::Unreadable, summary, detail)
}

/// Adds the failure that `ending` had already to an error of the host's that replaces it.
pub(super) fn with_cause(change: &Change<'_>, mut error: Error, ending: &Ending) -> Error {
    match &ending.answer {
        Ok(_) if ending.is_success() => {}
        Ok(response) => {
            let mut diagnostics = response.diagnostics.clone();
            change.operation.sanitize(&mut diagnostics);
            let quote =
                |it: &Diagnostic| format!("The provider said: {}\n{}", it.summary, it.detail);
            error.add(Vec::from_iter(diagnostics.iter().map(quote)).join("\n").trim_end());
        }
        Err(cause) => error.add(&cause.to_string()),
    }
    error
}

pub(super) fn unfinished(change: &Change<'_>, object: &Object, evidence: &Evidence) -> String {
    let next = match change.operation.recording.get() {
        Some(recording) => {
            let caution = " With other arguments that may make another object, so before you change \
                           them, import this one, or delete it and ";
            let hint = recording.hint(caution, Hint::SettleAsAbsent { entry: &recording.entry() });
            format!("Apply again to finish the create.{hint}")
        }
        None => "Import it, or delete it on the server.".into(),
    };
    format!(
        "the create didn't finish, and no reply shows that its object is new.{}{}\n\
         It may have been there before, and the next apply would delete a tainted object, so it \
         is not in state. {next}",
        line("id", shown_id(change, object).as_deref()),
        line("written by", evidence.write_for(catalog::name_of(&object.state).as_deref())),
    )
}

pub(super) fn in_doubt(recording: &Recording, reason: &str) -> Error {
    let summary = "An earlier create of this object is in doubt";
    let mut error = Error::new(ErrorKind::InDoubt, summary, reason);
    error.add(&format!("tfbox: {}", recording.doubt("")));
    error
}

pub(super) fn failed_to_find(mut error: Error, recording: &Recording) -> Error {
    let hint = recording.hint(" ", Hint::List);
    error.add(&format!(
        "It was reading the object that an interrupted run made, to take it over.{hint}"
    ));
    error
}

pub(super) fn made_again(change: &Change<'_>, lost: Option<&Object>) -> String {
    let id = lost.and_then(|it| shown_id(change, it)).map(|id| format!(" (id {id})"));
    format!(
        "the object that an interrupted run made{} is gone, so this run made a new one.",
        id.unwrap_or_default()
    )
}

fn shown_id(change: &Change<'_>, object: &Object) -> Option<String> {
    let id = catalog::id_of(&object.state).filter(|_| change.resource.shows_id)?;
    Some(text::line(&change.operation.masker().mask(&id, 800), 200))
}

/// The engine doesn't rewrap an indented line, so its value can be copied.
fn line(name: &str, value: Option<&str>) -> String {
    value.map(|value| format!("\n  {name}: {value}")).unwrap_or_default()
}
