//! What the driver does around `init`.

use anyhow::{Result, ensure};
use tfbox_runtime::journal::{Journal, Pending};

use super::{
    Backend, Engine, Invocation, Loaded, Requirements, constraints, natives, starter, summary,
};
use crate::config::Config;
use crate::say;

/// The backend before `init`, and what its journal holds. A journal stays with its backend.
pub struct Install {
    before: Option<(Backend, Journal)>,
    pending: Vec<Pending>,
    /// This `init` has just written `tfbox.toml`.
    is_starter: bool,
}

impl Install {
    pub async fn before_engine(
        config: &Config,
        is_starter: bool,
        invocation: &Invocation,
        engine: &Engine,
    ) -> Result<Self> {
        natives::check(config, &Requirements::declared(invocation, engine))?;
        // `init` is how a damaged record of the backend is mended.
        let backend = Backend::of(invocation, engine).ok();
        let Some((journal, backend)) = backend.and_then(|it| Some((it.journal().ok()?, it))) else {
            return Ok(Self { before: None, pending: Vec::new(), is_starter });
        };
        let pending = journal.tidy(None).await?;
        if invocation.migrates_state() {
            summary::of_pending(&pending, &journal);
            ensure!(
                pending.is_empty(),
                "the journal would not follow the state to another backend.\n\
                 With the backend as it was, apply or settle what is listed above. Then migrate."
            );
        }
        Ok(Self { before: Some((backend, journal)), pending, is_starter })
    }

    /// Only now are the modules, the native providers and the backend known.
    pub async fn after_engine(
        &self,
        config: &Config,
        providers: &[Loaded],
        invocation: &Invocation,
        engine: &Engine,
    ) -> Result<()> {
        let now = Backend::of(invocation, engine)?;
        if let Some((before, journal)) = &self.before
            && !self.pending.is_empty()
            && !before.is_same_as(&now)
        {
            say::warning(
                "the backend has changed, and what follows stays in the old one's journal. No run on the new one will take it over, and settling it needs the old one back.",
            );
            summary::of_pending(&self.pending, journal);
        }
        let requirements = Requirements::installed(invocation, engine)?;
        let completed =
            self.is_starter.then(|| starter::complete(config, &requirements)).transpose()?;
        natives::announce(&natives::check(completed.as_ref().unwrap_or(config), &requirements)?);
        constraints::check_installed(providers, &requirements, &now).await?;
        constraints::warn_of_locked(providers, &requirements);
        Ok(())
    }
}
