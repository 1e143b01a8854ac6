//! The driver's steps before and after the engine's `init`.

mod asks;
mod files;
mod pins;
mod ports;
pub mod starter;
pub mod table;

use anyhow::{Result, ensure};
use tfbox_engine::{Backend, Invocation, Requirements, State};
use tfbox_runtime::Run;

use crate::host::journals::{Journals, Purpose, explain_if_slow};
use crate::host::{Host, constraints, natives, selection, summary};
use crate::project;
use crate::project::component::Component;
use crate::project::config::{Config, Sandboxed};
use crate::ui::{hint, say};
use pins::Pins;

pub struct Init {
    config: Config,
    /// The backend before `init`. A journal stays with its backend.
    before: Option<(Backend, Journals)>,
    /// Whether this `init` has just written a starter `tfbox.toml`.
    is_starter: bool,
    /// Set while there are components to port, or tables that the module may not need. Both wait for
    /// the engine, which installs the modules and the backend that say what is needed.
    unported: Option<Unported>,
}

struct Unported {
    pins: Pins,
    /// What was installed before the engine's `init`, which may rewrite its lock file.
    earlier: Requirements,
}

impl Init {
    /// Pulls, loads and pins the components. Refuses to migrate state while entries are pending.
    pub async fn before_engine(
        host: &mut Host,
        mut config: Config,
        is_starter: bool,
        invocation: &Invocation,
    ) -> Result<Self> {
        let requirements = Requirements::declared(invocation, &host.engine);
        let is_declared = |it: &Sandboxed| selection::is_in_configuration(it, &requirements);
        let pins = Pins::open(&config, invocation)?;
        pins.pull(&mut config, is_declared).await?;
        host.open_audit_log(&config)?;
        let mut unported = None;
        if config
            .providers
            .iter()
            .any(|it| matches!(it.component, Component::Git(_)) || !is_declared(it))
        {
            let earlier = Requirements::installed(invocation, &host.engine).unwrap_or_default();
            unported = Some(Unported { pins, earlier });
        } else {
            load_and_record(host, &config, &requirements, None, pins).await?;
        }
        natives::check(&config, &requirements)?;
        // Ignore a damaged backend record, since `init` is how the user repairs it.
        let backend = Backend::of(invocation, &host.engine).ok();
        let before =
            backend.and_then(|it| Some((it.clone(), Journals::of(&it, Some(&config)).ok()?)));
        match &before {
            Some((_, journals)) if invocation.migrates_state() => {
                let journal = journals.open(Purpose::Tidying).await?;
                let pending = explain_if_slow(journal.tidy(None)).await?;
                summary::of_pending(&pending, &journals.recover);
                ensure!(
                    pending.is_empty(),
                    "the journal would not follow the state to another backend.\n\
                     With the backend as it was, apply or settle what is listed above. Then migrate."
                );
            }
            // Use only the local journal: `init` may be meant to fix an unreachable store.
            Some((_, journals)) => drop(journals.local().tidy(None).await?),
            None => {}
        }
        Ok(Self { config, before, is_starter, unported })
    }

    /// Ports the `git+` components and pulls those of modules and state, once the engine has succeeded.
    pub async fn port(
        &mut self,
        host: &mut Host,
        invocation: &Invocation,
        run: &Run,
    ) -> Result<()> {
        let Some(Unported { mut pins, earlier }) = self.unported.take() else { return Ok(()) };
        let mut requirements = Requirements::installed(invocation, &host.engine)?;
        let backend = project::engine::backend(invocation, &host.engine)?;
        let prepared = async {
            if requirements.is_partial {
                let listed = constraints::ask_engine(&backend).await;
                requirements.add_constraints(listed.unwrap_or_default());
            }
            // With -backend=false there may be no state. A later run names any type that is missed.
            anyhow::Ok((backend.read().await.ok(), pins.take_turn().await?))
        };
        let Some(prepared) = run.unless_cancelled(prepared).await else { return Ok(()) };
        let (state, _turn) = prepared?;
        let state = state.as_ref();
        let pull = pins.pull(&mut self.config, |it| selection::is_used(it, &requirements, state));
        run.unless_cancelled(pull).await.transpose()?;
        pins.port(&mut self.config, &earlier, &requirements, state, run).await?;
        load_and_record(host, &self.config, &requirements, state, pins).await
    }

    /// Only the `init` that wrote a starter may complete it, since a later one would then let a new
    /// module's providers run natively.
    pub async fn after_failure(&self, host: &Host, invocation: &Invocation) -> Result<()> {
        if !self.is_starter {
            return Ok(());
        }
        let path = &self.config.path;
        match Requirements::installed(invocation, &host.engine) {
            Ok(all) if !all.lacks_modules => drop(starter::complete(path, &all, invocation).await?),
            _ => {
                std::fs::remove_file(path)?;
                say::note(format_args!(
                    "removed {} again, since the modules are not installed. The next `{}` writes it.",
                    path.display(),
                    hint::tfbox("init")
                ));
            }
        }
        Ok(())
    }

    /// Runs the checks that need the installed modules, the native providers and the backend.
    pub async fn after_engine(&self, host: &Host, invocation: &Invocation) -> Result<()> {
        let (config, Host { engine, providers, .. }) = (&self.config, host);
        let now = project::engine::backend(invocation, engine)?;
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
        let completed = match self.is_starter {
            true => Some(starter::complete(&config.path, &requirements, invocation).await?),
            false => None,
        };
        let natives = natives::check(completed.as_ref().unwrap_or(config), &requirements)?;
        natives::announce(&natives);
        if let Some(first) = natives.first().filter(|_| self.is_starter) {
            let command = hint::tfbox(&format!("sandbox {first}"));
            say::note(format_args!(
                "to move a provider into the sandbox, run a command such as `{command}`"
            ));
        }
        constraints::check_installed(providers, &requirements, &now).await?;
        constraints::warn_of_locked(providers, &requirements);
        Ok(())
    }
}

async fn load_and_record(
    host: &mut Host,
    config: &Config,
    requirements: &Requirements,
    state: Option<&State>,
    pins: Pins,
) -> Result<()> {
    host.load_more(config, |it| selection::is_used(it, requirements, state)).await?;
    constraints::check(&host.providers, requirements)?;
    pins.record(config, &host.providers)
}
