//! A finished command, and assertions about it.

use std::fmt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use serde_json::Value;

/// How much of each output stream a failed assertion shows.
const EXCERPT: usize = 8_000;

/// The result of a command. A failed assertion about it shows its output.
pub struct Outcome {
    pub(crate) line: String,
    /// The exit status.
    pub status: ExitStatus,
    /// Standard output, as it was written.
    pub stdout: String,
    /// Standard error, as it was written.
    pub stderr: String,
    /// How long the command ran.
    pub elapsed: Duration,
    /// When the command exited, to within a few milliseconds.
    pub ended: Instant,
}

impl Outcome {
    /// Asserts that the command exited with `code`.
    #[track_caller]
    pub fn exited(self, code: i32) -> Self {
        assert!(self.status.code() == Some(code), "not code {code}: {self}");
        self
    }

    /// Asserts that the command exited with a non-zero code, as a cancelled run does, and was not
    /// killed by a signal.
    #[track_caller]
    pub fn failed(self) -> Self {
        let failed = self.status.code().is_some_and(|code| code != 0);
        assert!(failed, "not a failure: {self}");
        self
    }

    /// Asserts that either stream contains `text`, ignoring colours and line breaks.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.count(text) > 0, "{text:?} is missing: {self}");
        self
    }

    /// Asserts that neither stream contains `text`.
    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        assert!(self.count(text) == 0, "{text:?} is there: {self}");
        self
    }

    /// Asserts that tfbox itself reported exactly one error, and that standard output is empty.
    #[track_caller]
    pub fn refused(&self) -> &Self {
        let errors = self.stderr.matches("tfbox: error: ").count();
        assert!(errors == 1 && self.stdout.is_empty(), "not one error from tfbox alone: {self}");
        self
    }

    /// Counts the occurrences of `text` in both streams, ignoring colours and line breaks.
    pub fn count(&self, text: &str) -> usize {
        let text = flatten(text);
        flatten(&self.stdout).matches(&text).count() + flatten(&self.stderr).matches(&text).count()
    }

    /// Standard output, which must be one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self}"))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "`{}` ended with {}", self.line, self.status)?;
        for (name, text) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            let start = text.ceil_char_boundary(text.len().saturating_sub(EXCERPT));
            writeln!(f, "--- {name}\n{}", without_colours(&text[start..]))?;
        }
        Ok(())
    }
}

/// Undoes the engine's layout of a diagnostic: its colours, its frame and its line wrapping.
pub(crate) fn flatten(text: &str) -> String {
    let plain = without_colours(text);
    let words = plain.split_whitespace().filter(|word| *word != "│");
    words.collect::<Vec<_>>().join(" ")
}

fn without_colours(text: &str) -> String {
    let mut pieces = text.split("\x1b[");
    let first = pieces.next();
    let rest = pieces.filter_map(|piece| piece.split_once(|c: char| c.is_ascii_alphabetic()));
    first.into_iter().chain(rest.map(|(_, text)| text)).collect()
}
