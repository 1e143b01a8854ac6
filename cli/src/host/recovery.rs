//! The driver's part in losing nothing: the journal and the copy of the state, around a run.

use std::time::Duration;

use anyhow::Result;
use tfbox_engine::{Backend, State};
use tfbox_runtime::Run;
use tfbox_runtime::journal::{Journal, Pending};

use super::journals::{Journals, Purpose, explain_if_slow};
use super::state_copy::StateCopy;
use super::summary;
use super::whereabouts::Whereabouts;
use crate::ui::hint::Recover;
use crate::ui::say;

pub struct Recovery {
    journal: Journal,
    pub recover: Recover,
    copy: Option<StateCopy>,
    /// Set if this run may add to the journal of a local state.
    whereabouts: Option<Whereabouts>,
}

impl Recovery {
    pub async fn start(backend: &Backend, journals: &Journals, may_write: bool) -> Result<Self> {
        journals.remember();
        let purpose = if may_write { Purpose::Applying } else { Purpose::Reading };
        let journal = journals.open(purpose).await?;
        let of_tests = journals.of_tests(Purpose::Reading).await?;
        summary::of_test_objects(&of_tests.pending().await.unwrap_or_default(), &journals.recover);
        let whereabouts = Whereabouts::of(backend).filter(|_| may_write);
        Ok(Self { journal, recover: journals.recover.clone(), copy: None, whereabouts })
    }

    pub async fn start_tests(journals: &Journals, run: &Run) -> Result<Self> {
        journals.remember();
        let journal = journals.of_tests(Purpose::Applying).await?;
        summary::of_test_objects(&explain_if_slow(journal.tidy(None)).await?, &journals.recover);
        let this =
            Self { journal, recover: journals.recover.clone(), copy: None, whereabouts: None };
        this.attach_to(run);
        Ok(this)
    }

    fn attach_to(&self, run: &Run) {
        run.keep_visible(&self.recover.to_string());
        run.keep_journal(self.journal.clone());
    }

    /// Makes a local state safe to read, and keeps it so if the engine is to write it.
    pub fn guard_state(&mut self, backend: &Backend, is_applying: bool) -> Result<()> {
        let copy = StateCopy::of(backend, &self.journal);
        copy.iter().try_for_each(StateCopy::repair)?;
        self.copy = copy.filter(|_| is_applying);
        Ok(())
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// Returns what earlier runs left.
    pub async fn before_engine(&mut self, run: &Run, state: Option<State>) -> Result<Vec<Pending>> {
        // While another run has the state, the copy is that run's.
        if self.copy.take_if(|copy| copy.is_in_use()).is_some() {
            self.whereabouts = None;
        }
        self.whereabouts.iter().for_each(Whereabouts::record);
        self.keep_copy()?;
        self.attach_to(run);
        Ok(explain_if_slow(self.journal.tidy(state.map(State::into_held))).await?)
    }

    /// For before each run of the engine that writes state.
    pub fn keep_copy(&self) -> Result<()> {
        self.copy.iter().try_for_each(|copy| copy.take(&self.journal))
    }

    /// Returns what is left now.
    pub async fn after_engine(&self, has_applied: bool, timeout: Duration) -> Vec<Pending> {
        let is_whole = self.copy.iter().all(StateCopy::release);
        match tokio::time::timeout(timeout, self.journal.close(has_applied)).await {
            Ok(Ok(pending)) => {
                self.whereabouts
                    .iter()
                    .filter(|_| is_whole && pending.is_empty())
                    .for_each(Whereabouts::forget);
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
