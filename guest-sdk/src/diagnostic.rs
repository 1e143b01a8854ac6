use std::fmt::{self, Display};

use tfbox_value::{Path, Step};

use crate::bindings::types;
use crate::operation;

/// The result type of a provider's functions. `?` turns any error into a [`Diagnostic`].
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
    /// Creates an error with a one-line summary.
    pub fn error(summary: impl Into<String>) -> Self {
        let summary = summary.into();
        Self { is_error: true, summary, detail: String::new(), path: Path::default() }
    }

    /// Creates a warning. Send it with [`report`](Self::report): if returned as an `Err`, it
    /// becomes an error.
    pub fn warning(summary: impl Into<String>) -> Self {
        Self { is_error: false, ..Self::error(summary) }
    }

    /// Adds a paragraph that explains the cause or the fix.
    pub fn detail(mut self, detail: impl Display) -> Self {
        let gap = if self.detail.is_empty() { "" } else { "\n\n" };
        self.detail += &format!("{gap}{detail}");
        self
    }

    /// Points at an attribute or block. Chain calls to point at a nested one.
    pub fn at(self, attribute: &str) -> Self {
        self.step(Step::Attribute(attribute.into()))
    }

    /// Extends the path to an element of a list.
    pub fn index(self, index: usize) -> Self {
        self.step(Step::Index(index))
    }

    /// Extends the path to an element of a map.
    pub fn key(self, key: &str) -> Self {
        self.step(Step::Key(key.into()))
    }

    /// Adds the diagnostic to the current operation's result without returning early. If it is an
    /// error, the operation still fails in the end.
    pub fn report(self) {
        operation::report(self);
    }

    /// Creates the error for a value that can't be converted to its Rust type.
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
