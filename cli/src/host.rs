//! The start-up and shutdown of the sandboxed providers, which the driver and a mirror both use.
//!
//! The steps are [`prepare`], [`Host::load`], [`Host::check`] and [`Host::open_journal`], and after
//! the engine has ended [`Host::stop`] and [`Host::close_journal`].

mod attributes;
mod audit;
pub mod constraints;
mod drop_in;
pub mod journals;
pub mod last_run;
pub mod natives;
mod recovery;
pub mod run_directory;
mod saved_plan;
pub mod selection;
mod sensitive;
pub mod slices;
pub mod sockets;
mod state_copy;
mod state_marker;
pub mod summary;

use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use tfbox_engine::{Backend, Engine, Invocation, Kind, Requirements, State, variable};
use tfbox_runtime::journal::Pending;
use tfbox_runtime::policy::parse_duration;
use tfbox_runtime::{Provider, Run};

pub use recovery::Recovery;

use crate::project::config::{Config, Sandboxed};
use crate::project::{self, component};
use crate::stop::Stop;
use crate::ui::say;
use journals::Journals;

/// A sandboxed provider, with its table in `tfbox.toml`.
pub type Loaded = (Sandboxed, Provider);

/// How the engine was started.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// tfbox starts the engine once the host is ready.
    Driver,
    /// The engine is running already, and has read its state.
    Mirror,
}

/// The providers of one engine command.
pub struct Host {
    mode: Mode,
    invocation: Invocation,
    run: Run,
    pub engine: Engine,
    pub providers: Vec<Loaded>,
    pub has_natives: bool,
    pub recovery: Option<Recovery>,
    /// The configuration, between [`Host::load`] and [`Host::check`].
    requirements: Option<Result<Requirements>>,
    /// The plan that the engine is to save, until it has been bound to the providers.
    unbound_plan: Option<saved_plan::Output>,
}

/// What the checks have read, for a command that works on the root module's state.
pub struct Checked {
    pub backend: Backend,
    pub requirements: Requirements,
    pub journals: Journals,
    pub state: Option<State>,
}

/// Completes the providers' policies with this run's files, and starts the run's time limit.
pub fn prepare(
    config: Option<&mut Config>,
    invocation: &Invocation,
    engine: &Engine,
    stop: &Stop,
) -> Result<()> {
    const VARIABLE: &str = "TFBOX_RUN_TIMEOUT";
    let limit = config.as_ref().and_then(|config| config.run_timeout);
    if let Some(config) = config {
        project::protected::protect(config, invocation, engine);
    }
    if let Some(text) = variable(VARIABLE) {
        stop.after(parse_duration(&text.to_string_lossy()).context(VARIABLE)?, VARIABLE);
    } else if let Some(limit) = limit {
        stop.after(limit, "run_timeout");
    }
    Ok(())
}

pub async fn load_providers<'a>(
    entries: impl IntoIterator<Item = &'a Sandboxed>,
    run: &Run,
) -> Result<Vec<Loaded>> {
    let entries = Vec::from_iter(entries);
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    let runtime = &component::runtime()?;
    try_join_all(entries.into_iter().map(|entry| async move {
        let provider = entry.component.load(runtime, run, &entry.name, entry.policy.clone());
        Ok((entry.clone(), provider.await?))
    }))
    .await
}

/// A configuration that can't be read is refused later, by the commands that need it.
fn is_configured(entry: &Sandboxed, requirements: &Result<Requirements>) -> bool {
    requirements.as_ref().is_ok_and(|it| selection::is_in_configuration(entry, it))
}

impl Host {
    /// Returns a host with no providers, which is all that some commands need.
    pub fn new(mode: Mode, invocation: &Invocation, engine: Engine, run: &Run) -> Self {
        Self {
            mode,
            invocation: invocation.clone(),
            run: run.clone(),
            engine,
            providers: Vec::new(),
            has_natives: false,
            recovery: None,
            requirements: None,
            unbound_plan: None,
        }
    }

    /// Loads the providers that the configuration or a saved plan uses.
    pub async fn load(&mut self, config: &Config) -> Result<()> {
        let requirements = Requirements::installed(&self.invocation, &self.engine);
        let of_plan = match config.providers.iter().all(|it| is_configured(it, &requirements)) {
            true => Vec::new(),
            false => saved_plan::makers(&self.invocation),
        };
        let invocation = &self.invocation.clone();
        let is_used = |it: &Sandboxed| {
            is_configured(it, &requirements)
                || of_plan.iter().any(|source| it.source.meets(source))
                || of_plan.is_empty() && selection::is_shown(it, invocation)
        };
        self.open_audit_log(config)?;
        self.load_more(config, is_used).await?;
        self.requirements = Some(requirements);
        Ok(())
    }

    pub fn open_audit_log(&self, config: &Config) -> Result<()> {
        audit::start(config, &self.run)
    }

    /// Loads the providers that are wanted and not loaded yet, and returns whether there were any.
    pub async fn load_more(
        &mut self,
        config: &Config,
        is_wanted: impl Fn(&Sandboxed) -> bool,
    ) -> Result<bool> {
        let is_new =
            |entry: &&Sandboxed| self.providers.iter().all(|(it, _)| it.name != entry.name);
        let new = load_providers(
            config.providers.iter().filter(is_new).filter(|it| is_wanted(it)),
            &self.run,
        )
        .await?;
        let has_more = !new.is_empty();
        self.providers.extend(new);
        Ok(has_more)
    }

    /// Loads the providers that only state uses. State is read if the caller has not done that.
    async fn load_for_state(
        &mut self,
        config: &Config,
        backend: &Backend,
        state: Option<&State>,
    ) -> Result<bool> {
        let is_needed = state.is_none() && self.providers.len() < config.providers.len();
        let read = if is_needed { backend.read_beside_engine().await.ok() } else { None };
        self.load_more(config, |it| selection::is_in_state(it, state.or(read.as_ref()))).await
    }

    /// Whether the command does a provider's real work, and so ends with a summary.
    fn is_reported(&self) -> bool {
        const REPORTING: [&str; 6] = ["plan", "apply", "destroy", "refresh", "import", "test"];
        REPORTING.contains(&self.invocation.command()) && self.invocation.kind() != Kind::Inert
    }

    /// Makes every check that comes before a provider's first call. Returns `None` for a command
    /// that doesn't use the root module's state.
    pub async fn check(&mut self, config: &Config) -> Result<Option<Checked>> {
        let backend = project::engine::backend(&self.invocation, &self.engine)?;
        let requirements = self.check_sandboxing(config, &backend)?;
        // A mirror's server from an earlier run may still be binding its plan, or hold the journal.
        run_directory::wait_for_earlier_runs().await?;
        // With any provider loaded, this waits until state has been read for the checks.
        let uses_state = matches!(self.invocation.kind(), Kind::Reading | Kind::Applying);
        if uses_state && self.providers.is_empty() || self.invocation.command() == "providers" {
            self.load_for_state(config, &backend, None).await?;
        }
        if self.is_reported() {
            match last_run::start(&self.invocation, &backend, &self.providers) {
                Ok(record) => self.run.keep_audit_log(record),
                Err(cause) => say::warning(format_args!(
                    "keeping no record of this run for `tfbox audit`: {cause}"
                )),
            }
        }

        let (invocation, providers) = (&self.invocation, &self.providers);
        drop_in::check_variables(providers, self.is_reported())?;
        // A saved plan's configuration and state were checked when the plan was made.
        let was_checked = saved_plan::check(invocation, providers)?;
        if !was_checked {
            constraints::check_installed(providers, &requirements, &backend).await?;
            slices::check(providers, &requirements, None)?;
            if self.mode == Mode::Driver {
                constraints::warn_of_locked(providers, &requirements);
            }
        }
        sensitive::hide(invocation, &requirements, &self.run);

        if !uses_state {
            if self.mode == Mode::Driver && invocation.command() == "test" {
                let journals = Journals::of(&backend, Some(config))?;
                self.recovery = Some(Recovery::start_tests(&journals, &self.run).await?);
            }
            return Ok(None);
        }
        let journals = Journals::of(&backend, Some(config))?;
        let is_applying = invocation.kind() == Kind::Applying;
        let may_write = is_applying && !providers.is_empty();
        let check_state = async || match self.mode {
            _ if !was_checked => {
                attributes::check(invocation, providers, &requirements, &backend).await
            }
            Mode::Driver => Ok(backend.read().await.ok()),
            Mode::Mirror => Ok(None),
        };
        let (recovery, state) = match self.mode {
            // A truncated state is restored from the journal's folder before it is read.
            Mode::Driver => {
                let mut recovery = Recovery::start(&backend, &journals, may_write).await?;
                recovery.guard_state(&backend, is_applying)?;
                (recovery, check_state().await?)
            }
            Mode::Mirror => {
                state_copy::refuse_emptied_state(&backend)?;
                let state = check_state().await?;
                (Recovery::start(&backend, &journals, may_write).await?, state)
            }
        };
        self.recovery = Some(recovery);
        if !was_checked {
            if !self.providers.is_empty()
                && self.load_for_state(config, &backend, state.as_ref()).await?
            {
                drop_in::check_variables(&self.providers, self.is_reported())?;
                attributes::check(&self.invocation, &self.providers, &requirements, &backend)
                    .await?;
            }
            slices::check(&self.providers, &requirements, state.as_ref())?;
        }
        Ok(Some(Checked { backend, requirements, journals, state }))
    }

    /// Refuses a run in which a provider would run outside the sandbox without the user's consent.
    fn check_sandboxing(&mut self, config: &Config, backend: &Backend) -> Result<Requirements> {
        if self.mode == Mode::Driver {
            natives::refuse_remote_execution(&self.invocation, backend)?;
        }
        let requirements = self.requirements.take().context("the providers were not loaded")??;
        if self.mode == Mode::Mirror {
            natives::refuse_locked_natives(config, &requirements)?;
        }
        let natives = natives::check(config, &requirements)?;
        if self.mode == Mode::Driver {
            natives::announce(&natives);
        }
        self.has_natives = !natives.is_empty();
        self.unbound_plan = saved_plan::Output::of(&self.invocation, natives);
        Ok(requirements)
    }

    /// Starts to record writes, and returns what earlier runs left that `state` doesn't hold.
    pub async fn open_journal(&mut self, state: Option<State>) -> Result<Vec<Pending>> {
        match &mut self.recovery {
            Some(recovery) => recovery.before_engine(&self.run, state).await,
            None => Ok(Vec::new()),
        }
    }

    pub fn awaits_plan(&self) -> bool {
        self.unbound_plan.is_some()
    }

    /// Records in the saved plan which components made it, once the engine has written the file.
    pub fn bind_plan(&mut self) -> Result<()> {
        let Some(mut plan) = self.unbound_plan.take() else { return Ok(()) };
        if !plan.bind(&self.providers)? {
            self.unbound_plan = Some(plan);
        }
        Ok(())
    }

    /// Ends the operations that have outlived their engine, and reports what each provider did.
    pub async fn stop(&mut self) -> Result<()> {
        self.run.cancel();
        self.run.idle().await;
        self.bind_plan()?;
        if self.mode == Mode::Mirror || self.is_reported() {
            summary::of_usage(&self.providers, &self.run);
        }
        Ok(())
    }

    /// Returns what state doesn't account for. `has_applied` says that an apply succeeded, and
    /// `timeout` bounds the wait for remote state.
    pub async fn close_journal(&self, has_applied: bool, timeout: Duration) -> Vec<Pending> {
        match &self.recovery {
            Some(recovery) => recovery.after_engine(has_applied, timeout).await,
            None => Vec::new(),
        }
    }
}
