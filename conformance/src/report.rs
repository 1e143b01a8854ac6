//! Reports each check's verdict to the calling program as soon as it is known.

use anyhow::Result;
use tfbox_runtime::Run;

pub trait Reporter: Sync {
    fn verdict(&self, check: &str, verdict: Verdict);
}

pub enum Verdict {
    Pass(String),
    Warn(String),
    Fail(String),
    Skip(String),
    /// The check needs another option to reach a result.
    Needs(Hint),
}

/// The option that a check needs. The caller supplies the wording, since it knows its own flags.
pub enum Hint {
    /// The check was skipped, since it is beyond [`crate::Options::cancels`].
    MoreCancels,
    /// The check was skipped, since no updated variable changes the resource.
    Update,
    /// An import by `id` failed for this reason, and [`crate::Options::import_id`] may help. This
    /// counts as a warning.
    ImportId(String),
}

impl Verdict {
    pub fn pass(text: &str) -> Self {
        Self::Pass(text.into())
    }

    /// Returns the most severe verdict that applies.
    pub fn of(faults: &[String], doubts: &[String], otherwise: String) -> Self {
        match (faults, doubts) {
            ([], []) => Self::Pass(otherwise),
            ([], _) => Self::Warn(doubts.join("; ")),
            _ => Self::Fail([faults, doubts].concat().join("; ")),
        }
    }
}

/// Passes verdicts on to a [`Reporter`], and counts them.
pub struct Report {
    run: Run,
    reporter: Box<dyn Reporter + Send>,
    pub passed: usize,
    pub warned: usize,
    pub failed: usize,
}

impl Report {
    /// `run` is the run that the user can cancel.
    pub fn new(run: &Run, reporter: impl Reporter + Send + 'static) -> Self {
        Self { run: run.clone(), reporter: Box::new(reporter), passed: 0, warned: 0, failed: 0 }
    }

    pub fn is_cancelled(&self) -> bool {
        self.run.is_cancelled()
    }

    pub fn line(&mut self, check: &str, verdict: Verdict) {
        match verdict {
            Verdict::Pass(_) => self.passed += 1,
            Verdict::Warn(_) | Verdict::Needs(Hint::ImportId(_)) => self.warned += 1,
            Verdict::Fail(_) => self.failed += 1,
            Verdict::Skip(_) | Verdict::Needs(_) => {}
        }
        self.reporter.verdict(check, verdict);
    }

    /// Reports an error as the check's failure, unless the user's cancel caused it.
    pub fn add<T>(&mut self, check: &str, result: Result<T>) -> Option<T> {
        let failure = |error| match self.is_cancelled() {
            true => self.line(check, Verdict::Skip("cancelled".into())),
            false => self.line(check, Verdict::Fail(format!("{error:#}"))),
        };
        result.map_err::<(), _>(failure).ok()
    }

    /// Reports a check's result, and returns whether it was a verdict rather than an error.
    pub fn check(&mut self, check: &str, result: Result<Verdict>) -> bool {
        self.add(check, result).map(|verdict| self.line(check, verdict)).is_some()
    }
}
