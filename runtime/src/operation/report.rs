//! What the user is told about an operation.
//!
//! The engine rewraps a diagnostic's lines unless they are indented, so whatever must be copied or
//! searched for stands on an indented line.

use super::label::Source;
use super::last_reply::MAX_QUOTE;
use super::{Ledger, Operation};
use crate::contract::{Diagnostic, Severity};
use crate::mask::Cover;
use crate::{Error, ErrorKind, Status, text};

const MAX_DIAGNOSTICS: usize = 100;
const LONGEST_DETAIL: usize = 64 * 1024;

impl Operation {
    pub(crate) fn status(&self) -> Status {
        let ledger = self.ledger.lock();
        let last_error = ledger.last_result.clone().filter(|_| ledger.last_failed);
        let activity = ledger.activity.clone().or_else(|| ledger.progress.clone());
        let activity = activity.unwrap_or_else(|| match &ledger.last_request {
            Some(request) => format!("busy after {request}"),
            None => "busy, with no request made".into(),
        });
        let hide = |text: String| self.context.run.hide_sensitive(&text);
        Status {
            operation: hide(self.label.to_string()),
            activity: hide(activity),
            is_connecting: ledger.is_connecting,
            last_error: last_error.map(hide),
            attempt: ledger.attempt,
            elapsed: self.started.elapsed(),
            left: self.time_left(),
        }
    }

    /// Its detail is the same for every instance, so that it needs showing only once.
    pub(super) fn never_began(&self) -> Error {
        let label = self.context.run.hide_sensitive(&self.label.to_string());
        Error::new(
            ErrorKind::Cancelled,
            format!("Cancelled before {label}"),
            "The run was cancelled.",
        )
    }

    pub(crate) fn cancelled(&self) -> Error {
        Error::cancelled(self.context.run.hide_sensitive(&self.label.to_string()))
    }

    pub(super) fn timed_out(&self, early_since: Option<&String>) -> Error {
        let key = self.label.verb.timeout_key();
        let table = self.context.table();
        let remedy = match self.deadline.source {
            Source::Block => format!("raise timeouts.{key} in the resource's own block"),
            Source::Key => format!("raise timeouts.{key} in {table}"),
            Source::Default => format!("set timeouts.{key}, or raise timeouts.default, in {table}"),
        };
        let ledger = self.ledger.lock();
        let mut detail = format!(
            "It was stopped after {}, {}.{}",
            text::duration(self.started.elapsed()),
            early_since.map_or("at its deadline".into(), |reason| format!(
                "since {reason}, past its deadline"
            )),
            self.last_exchange(&ledger),
        );
        for status in [&ledger.activity, &ledger.progress].into_iter().flatten() {
            detail += &format!("\n  last status: {status}");
        }
        if let Some(in_use) = &ledger.in_use {
            detail += &format!("\n  last refused as still in use: {}", in_use.by);
        }
        if ledger.queued > self.deadline.limit / 10 {
            let queued = text::duration(ledger.queued);
            detail += &format!("\n  waited for its turn to write (parallel_writes): {queued}");
        }
        detail +=
            &format!("\n\nTo allow more than {}, {remedy}.", text::duration(self.deadline.limit));
        Error::new(ErrorKind::Deadline, format!("Timed out {}", self.label), detail)
    }

    /// Indented lines with the last request, its result, and what the server last said.
    fn last_exchange(&self, ledger: &Ledger) -> String {
        let Some(request) = &ledger.last_request else { return "\n  last request: none".into() };
        let mut lines = format!("\n  last request: {request}");
        if ledger.attempt > 1 {
            lines += &format!(" (attempt {})", ledger.attempt);
        }
        lines +=
            &format!("\n  last result: {}", ledger.last_result.as_deref().unwrap_or("no reply"));
        let Some(reply) = &ledger.last_reply else { return lines };
        let (message, secrets) =
            (reply.message(), [&self.secrets, &self.secrets.members(), &self.context.secrets]);
        let message = Cover::new(&message, 8 * MAX_QUOTE)
            .hide_all(&secrets, self.context.run.sensitive(), true)
            .shown();
        let message = text::flowed(&message, usize::MAX);
        let message = text::paragraphs(&text::line(&message, MAX_QUOTE), LONGEST_DETAIL);
        match ledger.last_status() {
            _ if message.is_empty() => lines,
            Some(_) => format!("{lines}\n  the server said: {message}"),
            None => format!("{lines}\n  before that, the server said: {}: {message}", reply.status),
        }
    }

    pub(crate) fn repeat_refused(&self) -> Error {
        let detail = format!(
            "A write was not sent again, since it may have happened already. A second one could \
             make a duplicate.{}",
            self.last_exchange(&self.ledger.lock())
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
        let (name, table) = (&self.context.name, self.context.table());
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
            format!("Provider {} gave an invalid answer", self.context.name),
            detail,
        )
    }

    /// Adds what the host knows to an error of its own.
    pub(crate) fn annotate_error(&self, mut error: Error) -> Error {
        error.add(&self.notes());
        error.map_text(|text| self.context.run.hide_sensitive(text))
    }

    /// Makes a guest's diagnostics safe to show.
    pub(crate) fn sanitize(&self, diagnostics: &mut Vec<Diagnostic>) {
        if diagnostics.len() > MAX_DIAGNOSTICS {
            diagnostics.sort_by_key(|diagnostic| diagnostic.severity != Severity::Error);
            diagnostics.truncate(MAX_DIAGNOSTICS);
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
                    format!("Provider {} went on after a problem", self.context.name),
                    notes,
                )
            }),
        }
    }

    fn notes(&self) -> String {
        let ledger = self.ledger.lock();
        let doubtful = ledger
            .writes
            .iter()
            .filter(|write| write.outcome.is_doubtful() && ledger.doubt.is_none());
        let doubts = doubtful.map(|write| {
            format!(
                "a write left and no reply says what came of it:\n  in doubt: {}",
                write.summary
            )
        });
        let mut notes = ledger.notes.clone();
        for doubt in ledger.doubt.iter().cloned().chain(doubts.take(8)) {
            if !notes.contains(&doubt) {
                notes.push(doubt);
            }
        }
        let shown = |note: &String| format!("tfbox: {}", self.context.run.hide_sensitive(note));
        notes.iter().map(shown).collect::<Vec<_>>().join("\n\n")
    }
}
