use std::fmt::{self, Display};

use tfbox_value::{Path, Step};

use crate::bindings::types;
use crate::operation;

/// What a provider's functions return. `?` turns any error into a [`Diagnostic`].
pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// A message for the user.
///
/// ```
/// # use tfbox_sdk::Diagnostic;
/// Diagnostic::error("Invalid port").detail("Use 1 to 65535.").at("rule").index(0).at("port");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "return it, or call `report`"]
pub struct Diagnostic {
    pub(crate) is_error: bool,
    summary: String,
    detail: String,
    pub(crate) path: Path,
}

impl Diagnostic {
    /// A failure, summed up in one line.
    pub fn error(summary: impl Into<String>) -> Self {
        let summary = summary.into();
        Self { is_error: true, summary, detail: String::new(), path: Path::default() }
    }

    /// Something that the user should know. [Report](Self::report) it: as an `Err`, it is an error.
    pub fn warning(summary: impl Into<String>) -> Self {
        Self { is_error: false, ..Self::error(summary) }
    }

    /// Adds a paragraph on the cause, or on what to do.
    pub fn detail(mut self, detail: impl Display) -> Self {
        let gap = if self.detail.is_empty() { "" } else { "\n\n" };
        self.detail += &format!("{gap}{detail}");
        self
    }

    /// Points at an attribute or block. Chain calls to go further in.
    pub fn at(self, attribute: &str) -> Self {
        self.step(Step::Attribute(attribute.into()))
    }

    /// Points at an element of the list that it points at so far.
    pub fn index(self, index: usize) -> Self {
        self.step(Step::Index(index))
    }

    /// Points at an element of the map that it points at so far.
    pub fn key(self, key: &str) -> Self {
        self.step(Step::Key(key.into()))
    }

    /// Adds it to the running operation's result, and lets the operation go on. An error still
    /// makes it fail.
    pub fn report(self) {
        operation::report(self);
    }

    /// A value that doesn't fit its Rust type.
    pub(crate) fn unfit(error: tfbox_value::Error) -> Self {
        Self { path: error.path().clone(), ..Self::error("Invalid value").detail(error) }
    }

    fn step(mut self, step: Step) -> Self {
        self.path.0.push(step);
        self
    }
}

impl Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = if self.detail.is_empty() { "" } else { ": " };
        write!(f, "{}{gap}{}", self.summary, self.detail)
    }
}

/// The error is the summary, and its causes are the detail.
impl<E: std::error::Error> From<E> for Diagnostic {
    fn from(error: E) -> Self {
        let causes = std::iter::successors(error.source(), |cause| cause.source());
        causes.fold(Self::error(error.to_string()), Self::detail)
    }
}

impl Diagnostic {
    pub(crate) fn into_wire(self) -> types::Diagnostic {
        let Self { is_error, summary, detail, path } = self;
        let severity = if is_error { types::Severity::Error } else { types::Severity::Warning };
        types::Diagnostic { severity, summary, detail, path: wire_path(path) }
    }
}

pub(crate) fn wire_path(path: Path) -> types::Path {
    let step = |step| match step {
        Step::Attribute(name) => types::PathStep::Attribute(name),
        Step::Key(key) => types::PathStep::Key(key),
        Step::Index(index) => types::PathStep::Index(index as i64),
    };
    path.0.into_iter().map(step).collect()
}
