use std::fmt;

use crate::contract::Diagnostic;

/// Why the host refused or ended an operation. What the provider itself reports comes as
/// diagnostics in a response instead.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    summary: String,
    detail: String,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file is not a WebAssembly component.
    NotAComponent,
    /// The component doesn't implement this release's provider contract.
    WrongContract,
    /// The policy names something that can't be used.
    Policy,
    /// The provider has no such type, function or optional interface.
    NotOffered,
    /// The request doesn't fit the provider's schema.
    BadRequest,
    /// The run was cancelled.
    Cancelled,
    /// The operation exceeded its deadline.
    Deadline,
    /// The operation exceeded one of the policy's limits.
    Limit,
    /// The provider crashed.
    Trap,
    /// The operation's instance crashed or passed a limit during another operation.
    Interrupted,
    /// The provider's answer breaks the contract.
    BadResponse,
    /// The provider reported an error in a call that the host made for itself, such as configuring
    /// a new instance.
    Refused,
    /// An earlier write may have made this object already.
    InDoubt,
    /// The host denied the provider something, so the provider can't continue or its answer can't
    /// be trusted.
    Denied,
    /// The provider reported success, but a write was redirected and didn't arrive.
    Redirected,
    /// A create made an object that a read can't find.
    Unreadable,
    /// A delete was refused, and waiting can't free the object.
    InUse,
    /// The host or its machine failed.
    Host,
}

impl Error {
    pub(crate) fn new(
        kind: ErrorKind,
        summary: impl Into<String>,
        detail: impl Into<String>,
    ) -> Self {
        let mut error = Self { kind, summary: summary.into(), detail: detail.into() };
        if matches!(kind, ErrorKind::Trap | ErrorKind::BadResponse) {
            error.add("This is a fault in the provider, not in your configuration: report it to the provider's authors.");
        }
        error
    }

    pub(crate) fn host(doing: &str, cause: impl fmt::Display) -> Self {
        let detail =
            format!("{cause:#}\n\nThis is a fault in tfbox or this machine, not in the provider.");
        Self::new(ErrorKind::Host, format!("tfbox could not {doing}"), detail)
    }

    pub(crate) fn cancelled(doing: impl fmt::Display) -> Self {
        Self::new(
            ErrorKind::Cancelled,
            "Operation cancelled",
            format!("The run was cancelled while {doing}."),
        )
    }

    /// Adds a paragraph to the detail.
    pub(crate) fn add(&mut self, paragraph: &str) {
        if !self.detail.is_empty() && !paragraph.is_empty() {
            self.detail += "\n\n";
        }
        self.detail += paragraph;
    }

    pub(crate) fn map_text(self, change: impl Fn(&str) -> String) -> Self {
        Self { summary: change(&self.summary), detail: change(&self.detail), ..self }
    }

    /// The kind of error, for callers to match on.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        Self::error(error.summary, error.detail)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}", self.summary, self.detail)
    }
}

impl std::error::Error for Error {}
