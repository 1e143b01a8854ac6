//! What the driver does around `init`.

use anyhow::{Result, ensure};
use tfbox_runtime::journal::Pending;

use super::{Backend, Engine, Invocation, Loaded, Requirements, drop_in, natives, summary};
use crate::config::Config;
use crate::say;

/// The backend before `init`, and what its journal holds. A journal stays with its backend.
pub struct Install {
    backend: Option<Backend>,
    pending: Vec<Pending>,
}

impl Install {
    pub async fn before_engine(
        config: &Config,
        invocation: &Invocation,
        engine: &Engine,
    ) -> Result<Self> {
        natives::check(config, &Requirements::declared(invocation, engine))?;
        // `init` is how a damaged record of the backend is mended.
        let backend = Backend::of(invocation, engine).ok();
        let pending = match backend.as_ref().and_then(|backend| backend.journal().ok()) {
            Some(journal) => journal.tidy(None).await?,
            None => Vec::new(),
        };
        if invocation.migrates_state() {
            summary::of_pending(&pending, invocation);
            ensure!(
                pending.is_empty(),
                "the journal would not follow the state to another backend.\n\
                 With the backend as it was, apply or settle what is listed above. Then migrate."
            );
        }
        Ok(Self { backend, pending })
    }

    /// Only now are the modules, the native providers and the backend known.
    pub fn after_engine(
        &self,
        config: &Config,
        providers: &[Loaded],
        invocation: &Invocation,
        engine: &Engine,
    ) -> Result<()> {
        let now = Backend::of(invocation, engine)?;
        if !self.pending.is_empty()
            && self.backend.as_ref().is_some_and(|before| !before.is_same_as(&now))
        {
            say::warning(
                "the backend has changed, and what follows stays in the old one's journal. No run on the new one will take it over.",
            );
            summary::of_pending(&self.pending, invocation);
        }
        let requirements = Requirements::installed(invocation, engine)?;
        natives::announce(&natives::check(config, &requirements)?);
        drop_in::check_pins(providers, &requirements);
        Ok(())
    }
}
