//! What the user is told about an operation.
//!
//! The engine rewraps a diagnostic's lines unless they are indented, so whatever must be copied or
//! searched for stands on an indented line.

use super::label::Source;
use super::last_reply::MAX_QUOTE;
use super::{Operation, Trail};
use crate::contract::{Diagnostic, Severity};
use crate::mask::Cover;
use crate::{Error, ErrorKind, Status, text};

const MOST_DIAGNOSTICS: usize = 100;
const LONGEST_DETAIL: usize = 64 * 1024;

impl Operation {
    pub(crate) fn status(&self) -> Status {
        let trail = self.trail.lock();
        let last_error = trail.last_result.clone().filter(|_| trail.last_failed);
        let activity = trail.activity.clone().or_else(|| trail.progress.clone());
        let activity = activity.unwrap_or_else(|| match &trail.last_request {
            Some(request) => format!("busy after {request}"),
            None => "busy, with no request made".into(),
        });
        let hide = |text: String| self.scope.run.hide_sensitive(&text);
        Status {
            operation: hide(self.label.to_string()),
            activity: hide(activity),
            is_connecting: trail.is_connecting,
            last_error: last_error.map(hide),
            attempt: trail.attempt,
            elapsed: self.started.elapsed(),
            left: self.time_left(),
        }
    }

    /// The same for every instance, so that it needs showing only once.
    pub(super) fn never_began(&self) -> Error {
        Error::new(ErrorKind::Cancelled, "Cancelled before it began", "The run was cancelled.")
    }

    pub(crate) fn cancelled(&self) -> Error {
        Error::cancelled(self.scope.run.hide_sensitive(&self.label.to_string()))
    }

    pub(super) fn timed_out(&self, early_since: Option<&String>) -> Error {
        let key = self.label.verb.timeout_key();
        let table = self.scope.table();
        let remedy = match self.deadline.source {
            Source::Block => format!("raise timeouts.{key} in the resource's own block"),
            Source::Key => format!("raise timeouts.{key} in {table}"),
            Source::Default => format!("set timeouts.{key}, or raise timeouts.default, in {table}"),
        };
        let trail = self.trail.lock();
        let mut detail = format!(
            "It was stopped after {}, {}.{}",
            text::duration(self.started.elapsed()),
            early_since.map_or("at its deadline".into(), |reason| format!(
                "since {reason}, past its deadline"
            )),
            self.last_exchange(&trail),
        );
        for status in [&trail.activity, &trail.progress].into_iter().flatten() {
            detail += &format!("\n  last status: {status}");
        }
        if let Some(in_use) = &trail.in_use {
            detail += &format!("\n  last refused as still in use: {}", in_use.by);
        }
        if trail.queued > self.deadline.limit / 10 {
            let queued = text::duration(trail.queued);
            detail += &format!("\n  waited for its turn to write (parallel_writes): {queued}");
        }
        detail +=
            &format!("\n\nTo allow more than {}, {remedy}.", text::duration(self.deadline.limit));
        Error::new(ErrorKind::Deadline, format!("Timed out {}", self.label), detail)
    }

    /// Indented lines with the last request, its result, and what the server last said.
    fn last_exchange(&self, trail: &Trail) -> String {
        let Some(request) = &trail.last_request else { return "\n  last request: none".into() };
        let mut lines = format!("\n  last request: {request}");
        if trail.attempt > 1 {
            lines += &format!(" (attempt {})", trail.attempt);
        }
        lines +=
            &format!("\n  last result: {}", trail.last_result.as_deref().unwrap_or("no reply"));
        let Some(reply) = &trail.last_reply else { return lines };
        let (message, secrets) =
            (reply.message(), [&self.secrets, &self.secrets.members(), &self.scope.secrets]);
        let message = Cover::new(&message, 8 * MAX_QUOTE)
            .hide_all(&secrets, self.scope.run.sensitive(), true)
            .shown();
        let message = text::flowed(&message, usize::MAX);
        let message = text::paragraphs(&text::line(&message, MAX_QUOTE), LONGEST_DETAIL);
        match trail.last_status() {
            _ if message.is_empty() => lines,
            Some(_) => format!("{lines}\n  the server said: {message}"),
            None => format!("{lines}\n  before that, the server said: {}: {message}", reply.status),
        }
    }

    pub(crate) fn repeat_refused(&self) -> Error {
        let detail = format!(
            "A write was not sent again, since it may have happened already. A second one could \
             make a duplicate.{}",
            self.last_exchange(&self.trail.lock())
        );
        Error::new(ErrorKind::InDoubt, format!("Stopped {}", self.label), detail)
    }

    /// For a write that an earlier run's entry forbids. A note names the entry.
    pub(crate) fn held_back(&self) -> Error {
        let detail = "A write was not sent, since it could duplicate what an earlier run made.";
        Error::new(ErrorKind::InDoubt, format!("Stopped {}", self.label), detail)
    }

    pub(crate) fn denied_again_and_again(&self) -> Error {
        let detail = "The provider keeps repeating a write that the policy denies.";
        Error::new(ErrorKind::Denied, format!("Stopped {}", self.label), detail)
    }

    /// For a provider that says that the object is gone, and may mean only that it was refused.
    pub(crate) fn gone_after_refusal(&self) -> Error {
        let detail = "The provider reported that the object is gone, but only after tfbox had refused \
                      it something. The object may well exist, so it stays in state.";
        Error::new(ErrorKind::Denied, format!("Denied while {}", self.label), detail)
    }

    pub(crate) fn over_limit(&self, setting: &str, what: &str) -> Error {
        let (name, table) = (&self.scope.name, self.scope.table());
        let detail = format!(
            "It was stopped while {}. {what}\n\nIf the work is really that large, raise {setting} in \
             {table}.",
            self.label
        );
        Error::new(ErrorKind::Limit, format!("Provider {name} passed a limit"), detail)
    }

    pub(crate) fn bad_response(&self, problem: impl std::fmt::Display) -> Error {
        let detail = format!("While {}:\n  {}", self.label, text::line(&problem.to_string(), 600));
        Error::new(
            ErrorKind::BadResponse,
            format!("Provider {} gave an invalid answer", self.scope.name),
            detail,
        )
    }

    /// Adds what the host knows to an error of its own.
    pub(crate) fn annotate_error(&self, mut error: Error) -> Error {
        error.add(&self.notes());
        error.map_text(|text| self.scope.run.hide_sensitive(text))
    }

    /// Makes a guest's diagnostics safe to show.
    pub(crate) fn sanitize(&self, diagnostics: &mut Vec<Diagnostic>) {
        if diagnostics.len() > MOST_DIAGNOSTICS {
            diagnostics.sort_by_key(|diagnostic| diagnostic.severity != Severity::Error);
            diagnostics.truncate(MOST_DIAGNOSTICS);
        }
        for diagnostic in diagnostics.iter_mut() {
            let summary = text::line(&self.masked(&diagnostic.summary, 4000), 1000);
            diagnostic.summary = text::paragraphs(&summary, LONGEST_DETAIL);
            let detail = self.masked(&diagnostic.detail, LONGEST_DETAIL);
            diagnostic.detail = text::paragraphs(&detail, LONGEST_DETAIL);
        }
    }

    /// Makes a guest's diagnostics safe to show, and adds what the host knows.
    pub(crate) fn annotate(&self, diagnostics: &mut Vec<Diagnostic>) {
        self.sanitize(diagnostics);
        let notes = self.notes();
        if notes.is_empty() {
            return;
        }
        match diagnostics.iter_mut().find(|diagnostic| diagnostic.severity == Severity::Error) {
            Some(error) => {
                error.detail = format!("{}\n\n{notes}", error.detail).trim_start().into()
            }
            None => diagnostics.push(Diagnostic {
                severity: Severity::Warning,
                ..Diagnostic::error(
                    format!("Provider {} went on after a problem", self.scope.name),
                    notes,
                )
            }),
        }
    }

    fn notes(&self) -> String {
        let trail = self.trail.lock();
        let doubtful =
            trail.writes.iter().filter(|write| write.fate.is_doubtful() && trail.doubt.is_none());
        let doubts = doubtful.map(|write| {
            format!(
                "a write left and no reply says what came of it:\n  in doubt: {}",
                write.summary
            )
        });
        let mut notes = trail.notes.clone();
        for doubt in trail.doubt.iter().cloned().chain(doubts.take(8)) {
            if !notes.contains(&doubt) {
                notes.push(doubt);
            }
        }
        let shown = |note: &String| format!("tfbox: {}", self.scope.run.hide_sensitive(note));
        notes.iter().map(shown).collect::<Vec<_>>().join("\n\n")
    }
}
