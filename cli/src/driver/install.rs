//! What the driver does around `init`.

use anyhow::{Result, ensure};

use super::journals::{Journals, Purpose, patiently};
use super::{
    Backend, Engine, Invocation, Loaded, Requirements, constraints, natives, starter, summary,
};
use crate::config::Config;
use crate::say;

pub struct Install {
    /// The backend before `init`. A journal stays with its backend.
    before: Option<(Backend, Journals)>,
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
        let before =
            backend.and_then(|it| Some((it.clone(), Journals::of(&it, Some(config)).ok()?)));
        match &before {
            Some((_, journals)) if invocation.migrates_state() => {
                let journal = journals.open(Purpose::Tidying).await?;
                let pending = patiently(journal.tidy(None)).await?;
                summary::of_pending(&pending, &journals.recover);
                ensure!(
                    pending.is_empty(),
                    "the journal would not follow the state to another backend.\n\
                     With the backend as it was, apply or settle what is listed above. Then migrate."
                );
            }
            // A store may be out of reach, and that may be why the user is here.
            Some((_, journals)) => drop(journals.local().tidy(None).await?),
            None => {}
        }
        Ok(Self { before, is_starter })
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
        if let Some((before, journals)) = &self.before
            && !before.is_same_as(&now)
            && let Ok(journal) = journals.open(Purpose::Reading).await
            && let Ok(pending) = journal.pending().await
            && !pending.is_empty()
        {
            say::warning(
                "the backend has changed, and what follows stays in the old one's journal. No run on the new one will take it over, and settling it needs the old one back.",
            );
            summary::of_pending(&pending, &journals.recover);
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
