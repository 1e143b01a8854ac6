//! One line for each check, printed as soon as it is known.

use anyhow::Result;
use tfbox_runtime::text;

use crate::say;
use crate::stop::Stop;

pub enum Verdict {
    Pass(String),
    Warn(String),
    Fail(String),
    Skip(String),
}

impl Verdict {
    pub fn pass(text: &str) -> Self {
        Self::Pass(text.into())
    }

    /// The gravest that applies.
    pub fn of(faults: &[String], doubts: &[String], otherwise: String) -> Self {
        match (faults, doubts) {
            ([], []) => Self::Pass(otherwise),
            ([], _) => Self::Warn(doubts.join("; ")),
            _ => Self::Fail([faults, doubts].concat().join("; ")),
        }
    }
}

pub struct Report {
    stop: Stop,
    pub passed: usize,
    pub warned: usize,
    pub failed: usize,
}

impl Report {
    pub fn new(stop: &Stop) -> Self {
        Self { stop: stop.clone(), passed: 0, warned: 0, failed: 0 }
    }

    pub fn is_cancelled(&self) -> bool {
        self.stop.run().is_cancelled()
    }

    pub fn line(&mut self, check: &str, verdict: Verdict) {
        let (label, text, count) = match verdict {
            Verdict::Pass(text) => ("ok", text, Some(&mut self.passed)),
            Verdict::Warn(text) => ("warn", text, Some(&mut self.warned)),
            Verdict::Fail(text) => ("FAIL", text, Some(&mut self.failed)),
            Verdict::Skip(text) => ("skip", text, None),
        };
        count.into_iter().for_each(|count| *count += 1);
        let words = format!("{check}: {text}").split_whitespace().collect::<Vec<_>>().join(" ");
        // Having nowhere to print is no reason to stop before cleaning up.
        let _ = say::result(format_args!("{label:4}  {}", text::line(&words, 2000)));
    }

    /// Reports an error as the check's failure, unless the user's cancel caused it.
    pub fn add<T>(&mut self, check: &str, result: Result<T>) -> Option<T> {
        let failure = |error| match self.is_cancelled() {
            true => self.line(check, Verdict::Skip("cancelled".into())),
            false => self.line(check, Verdict::Fail(format!("{error:#}"))),
        };
        result.map_err::<(), _>(failure).ok()
    }

    /// Reports a check, and says whether it came to a verdict.
    pub fn check(&mut self, check: &str, result: Result<Verdict>) -> bool {
        self.add(check, result).map(|verdict| self.line(check, verdict)).is_some()
    }

    /// Returns the exit code.
    pub fn finish(self) -> Result<i32> {
        let Self { passed, warned, failed, .. } = self;
        say::result(format_args!("\n{passed} passed, {warned} with a warning, {failed} failed"))?;
        Ok(if self.is_cancelled() { self.stop.exit_code() } else { (failed > 0).into() })
    }
}
