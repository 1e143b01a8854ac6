//! What the user is told about an operation.
//!
//! The engine rewraps a diagnostic's lines unless they are indented, so any text that the user may
//! copy or search for is put on an indented line.

use super::Operation;
use super::label::Source;
use crate::contract::{Diagnostic, Severity};
use crate::status::{MAX_QUOTE, Status};
use crate::{Error, ErrorKind, text};

const MAX_DIAGNOSTICS: usize = 100;
const LONGEST_DETAIL: usize = 64 * 1024;

impl Operation {
    pub(super) fn current_status(&self) -> Status {
        let (elapsed, left) = (self.stop.started.elapsed(), self.stop.time_left());
        let status = self.status.snapshot(self.label.to_string(), elapsed, left);
        let hide = |text: String| self.context.run.hide_sensitive(&text);
        Status {
            operation: hide(status.operation),
            activity: hide(status.activity),
            last_error: status.last_error.map(hide),
            ..status
        }
    }

    /// The detail is the same for every operation, so that it has to be shown only once.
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

    /// `early_reason` says why the operation gave up before its deadline, if it did.
    pub(super) fn timed_out(&self, early_reason: Option<&str>) -> Error {
        let (key, table) = (self.label.verb.timeout_key(), self.advice().table());
        let deadline = self.stop.deadline();
        let remedy = match deadline.source {
            Source::Block => format!("raise timeouts.{key} in the resource's own block"),
            Source::Key => format!("raise timeouts.{key} in {table}"),
            Source::Default => format!("set timeouts.{key}, or raise timeouts.default, in {table}"),
            Source::Provider => {
                format!("set timeouts.{key} in the resource's own block, or in {table}")
            }
        };
        let when = match early_reason {
            Some(reason) => format!("since {reason}, past its deadline"),
            None => "at its deadline".into(),
        };
        let detail = format!(
            "It was stopped after {}, {when}.{}{}\n\nTo allow more than {}, {remedy}.",
            text::duration(self.stop.time_used()),
            self.last_exchange(),
            self.status.waits(),
            text::duration(deadline.limit),
        );
        Error::new(ErrorKind::Deadline, format!("Timed out {}", self.label), detail)
    }

    fn last_exchange(&self) -> String {
        self.status.last_exchange(|message| {
            let message = self.masker().mask_reply(message, 8 * MAX_QUOTE);
            let message = text::flowed(&message, usize::MAX);
            text::paragraphs(&text::line(&message, MAX_QUOTE), LONGEST_DETAIL)
        })
    }

    pub(crate) fn repeat_refused(&self) -> Error {
        let detail = format!(
            "A write was not sent again, since it may have happened already. A second one could \
             make a duplicate.{}",
            self.last_exchange()
        );
        Error::new(ErrorKind::InDoubt, format!("Stopped {}", self.label), detail)
    }

    /// The error for a write that an earlier run's journal entry blocks. A note names the entry.
    pub(crate) fn held_back(&self) -> Error {
        let detail = "A write was not sent, since it could duplicate what an earlier run made.";
        Error::new(ErrorKind::InDoubt, format!("Stopped {}", self.label), detail)
    }

    pub(crate) fn denied_again_and_again(&self) -> Error {
        let what = if self.ledger.lock().denied_writes() > 0 { "write" } else { "request" };
        let detail = format!("The provider keeps repeating a {what} that the policy denies.");
        Error::new(ErrorKind::Denied, format!("Stopped {}", self.label), detail)
    }

    /// The error for a provider that reports the object gone, possibly only because of a refusal.
    pub(crate) fn gone_after_refusal(&self) -> Error {
        let detail = "The provider reported that the object is gone, but only after tfbox had refused \
                      it something. The object may well exist, so it stays in state.";
        Error::new(ErrorKind::Denied, format!("Denied while {}", self.label), detail)
    }

    pub(crate) fn over_limit(&self, setting: &str, what: &str) -> Error {
        let (name, table) = (&self.context.name, self.advice().table());
        let detail = format!(
            "It was stopped while {}. {what}\n\nIf the work is really that large, raise {setting} in \
             {table}.",
            self.label
        );
        Error::new(ErrorKind::Limit, format!("Provider {name} passed a limit"), detail)
    }

    /// The error for a provider that trapped or panicked.
    pub(crate) fn crashed(&self, what: &str) -> Error {
        let mut detail = format!("It trapped while {}: {what}.", self.label);
        if let Some(last_words) = self.last_words() {
            detail += &format!("\n\nIts last words:\n  {}", last_words.replace('\n', "\n  "));
        }
        Error::new(ErrorKind::Trap, format!("Provider {} crashed", self.context.name), detail)
    }

    /// The error for an operation whose instance has ended with another's `error`.
    pub(crate) fn ended_with(&self, error: &Error) -> Error {
        let detail =
            format!("It was {} in the same instance, which has ended:\n{error}", self.label);
        Error::new(
            ErrorKind::Interrupted,
            format!("Provider {} stopped during another operation", self.context.name),
            detail,
        )
    }

    pub(crate) fn bad_response(&self, problem: impl std::fmt::Display) -> Error {
        let detail = format!("While {}:\n  {}", self.label, text::line(&problem.to_string(), 600));
        Error::new(
            ErrorKind::BadResponse,
            format!("Provider {} gave an invalid answer", self.context.name),
            detail,
        )
    }

    /// Adds the operation's notes to a host error, and masks sensitive values in it.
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
            let summary = text::line(&self.masker().mask(&diagnostic.summary, 4000), 1000);
            diagnostic.summary = text::paragraphs(&summary, LONGEST_DETAIL);
            let detail = self.masker().mask(&diagnostic.detail, LONGEST_DETAIL);
            diagnostic.detail = text::paragraphs(&detail, LONGEST_DETAIL);
        }
    }

    /// Makes a guest's diagnostics safe to show, and adds the operation's notes.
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
        let doubtful = {
            let ledger = self.ledger.lock();
            let doubtful = ledger.writes().iter().filter(|write| write.outcome.is_doubtful());
            Vec::from_iter(doubtful.map(|write| write.summary.clone()))
        };
        let shown = |note: &String| format!("tfbox: {}", self.context.run.hide_sensitive(note));
        self.status.notes(&doubtful).iter().map(shown).collect::<Vec<_>>().join("\n\n")
    }
}
