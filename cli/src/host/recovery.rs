//! Crash recovery: maintains the journal and the copy of the state before and after a run.

use std::time::Duration;

use anyhow::Result;
use tfbox_engine::{Backend, State};
use tfbox_runtime::Run;
use tfbox_runtime::journal::{Journal, Pending};

use super::journals::{Journals, Purpose, explain_if_slow};
use super::state_copy::StateCopy;
use super::state_marker::StateMarker;
use super::summary;
use crate::ui::hint::Recover;
use crate::ui::say;

pub struct Recovery {
    journal: Journal,
    pub recover: Recover,
    copy: Option<StateCopy>,
    /// Set if this run may add to the journal of a local state.
    state_marker: Option<StateMarker>,
}

impl Recovery {
    pub async fn start(backend: &Backend, journals: &Journals, may_write: bool) -> Result<Self> {
        journals.remember();
        let purpose = if may_write { Purpose::Applying } else { Purpose::Reading };
        let journal = journals.open(purpose).await?;
        let of_tests = journals.of_tests(Purpose::Reading).await?;
        summary::of_test_objects(&of_tests.pending().await.unwrap_or_default(), &journals.recover);
        let state_marker = StateMarker::of(backend).filter(|_| may_write);
        Ok(Self { journal, recover: journals.recover.clone(), copy: None, state_marker })
    }

    pub async fn start_tests(journals: &Journals, run: &Run) -> Result<Self> {
        journals.remember();
        let journal = journals.of_tests(Purpose::Applying).await?;
        summary::of_test_objects(&explain_if_slow(journal.tidy(None)).await?, &journals.recover);
        let this =
            Self { journal, recover: journals.recover.clone(), copy: None, state_marker: None };
        this.attach_to(run);
        Ok(this)
    }

    fn attach_to(&self, run: &Run) {
        run.keep_visible(&self.recover.to_string());
        run.keep_journal(self.journal.clone());
    }

    /// Restores a truncated local state, and arranges to keep a copy if the engine will write it.
    pub fn guard_state(&mut self, backend: &Backend, is_applying: bool) -> Result<()> {
        let copy = StateCopy::of(backend, &self.journal);
        copy.iter().try_for_each(StateCopy::repair)?;
        self.copy = copy.filter(|_| is_applying);
        Ok(())
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// Attaches the journal to the run, and returns the pending entries from earlier runs.
    pub async fn before_engine(&mut self, run: &Run, state: Option<State>) -> Result<Vec<Pending>> {
        // If another run has locked the state, the copy belongs to that run.
        if self.copy.take_if(|copy| copy.is_in_use()).is_some() {
            self.state_marker = None;
        }
        self.state_marker.iter().for_each(StateMarker::record);
        self.keep_copy()?;
        self.attach_to(run);
        Ok(explain_if_slow(self.journal.tidy(state.map(State::into_held))).await?)
    }

    /// Copies the state. Call this before each engine run that writes state.
    pub fn keep_copy(&self) -> Result<()> {
        self.copy.iter().try_for_each(|copy| copy.take(&self.journal))
    }

    /// Closes the journal, and returns the entries that are still pending.
    pub async fn after_engine(&self, has_applied: bool, timeout: Duration) -> Vec<Pending> {
        let is_whole = self.copy.iter().all(StateCopy::release);
        match tokio::time::timeout(timeout, self.journal.close(has_applied)).await {
            Ok(Ok(pending)) => {
                self.state_marker
                    .iter()
                    .filter(|_| is_whole && pending.is_empty())
                    .for_each(StateMarker::forget);
                return pending;
            }
            Ok(Err(error)) => say::warning(error),
            Err(_) => say::note(format_args!(
                "the state was slow to read. `{}` lists what it lacks.",
                self.recover
            )),
        }
        self.journal.abandon().unwrap_or_default()
    }
}
