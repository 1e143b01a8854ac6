//! The driver's part in losing nothing: the journal and the copy of the state, around a run.

use std::time::Duration;

use anyhow::Result;
use tfbox_runtime::Run;
use tfbox_runtime::journal::{Journal, Pending};

use super::state::State;
use super::state_copy::StateCopy;
use super::{Backend, Kind};
use crate::say;

/// How long a cancelled run waits for remote state. Without it the next run tidies the journal.
const PATIENCE_AFTER_CANCEL: Duration = Duration::from_secs(2);

pub struct Recovery {
    journal: Journal,
    copy: Option<StateCopy>,
}

impl Recovery {
    /// Makes the state safe to read.
    pub fn start(backend: &Backend) -> Result<Self> {
        backend.remember_journal();
        let journal = backend.journal()?;
        let copy = StateCopy::of(backend, &journal);
        copy.iter().try_for_each(StateCopy::repair)?;
        Ok(Self { journal, copy })
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// Returns what earlier runs left.
    pub async fn before_engine(
        &mut self,
        run: &Run,
        kind: Kind,
        state: Option<State>,
    ) -> Result<Vec<Pending>> {
        // While another run has the state, the copy is that run's.
        self.copy.take_if(|copy| kind != Kind::Applying || copy.is_in_use());
        self.keep_copy()?;
        run.keep_journal(self.journal.clone());
        Ok(self.journal.tidy(state.map(State::into_held)).await?)
    }

    /// For before each run of the engine that writes state.
    pub fn keep_copy(&self) -> Result<()> {
        self.copy.iter().try_for_each(|copy| copy.take(&self.journal))
    }

    /// Returns what is left now.
    pub async fn after_engine(&self, has_applied: bool, was_cancelled: bool) -> Vec<Pending> {
        self.copy.iter().for_each(StateCopy::release);
        let patience = if was_cancelled { PATIENCE_AFTER_CANCEL } else { Duration::MAX };
        match tokio::time::timeout(patience, self.journal.close(has_applied)).await {
            Ok(Ok(pending)) => return pending,
            Ok(Err(error)) => say::warning(error),
            Err(_) => say::note(format_args!(
                "the state was slow to read. `{}` lists what it lacks.",
                self.journal.command()
            )),
        }
        self.journal.in_doubt().unwrap_or_default()
    }
}
