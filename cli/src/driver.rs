//! Runs an engine command with the sandboxed providers served from this process.

mod asks;
mod attributes;
mod audit;
mod backend;
pub mod constraints;
mod drop_in;
mod engine;
mod install;
pub mod journals;
mod memory_file;
pub mod mirror;
mod modules;
pub mod natives;
mod ordering;
mod pins;
mod process;
mod protected;
mod recovery;
mod saved_plan;
mod sensitive;
mod sockets;
mod starter;
mod state;
mod state_copy;
mod status;
mod summary;
pub mod watcher;
mod whereabouts;

use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use tfbox_runtime::policy::parse_duration;
use tfbox_runtime::{Provider, Run};

pub use crate::invocation::Invocation;
pub use backend::Backend;
pub use engine::Engine;
pub use modules::Requirements;

use crate::config::{Config, FILE_NAME, Sandboxed};
use crate::folders::variable;
use crate::invocation::Kind;
use crate::stop::{Stop, Work};
use crate::{component, hint, say};
use install::Install;
use journals::{Journals, Purpose};
use ordering::Ordering;
use pins::Pins;
use recovery::{PATIENCE_AFTER_CANCEL, Recovery};
use sockets::Sockets;

/// A sandboxed provider, with its table in `tfbox.toml`.
type Loaded = (Sandboxed, Provider);

/// What there is once every check has passed.
struct Ready {
    engine: Engine,
    config: Option<Config>,
    providers: Vec<Loaded>,
    has_natives: bool,
    recovery: Option<Recovery>,
    ordering: Option<Ordering>,
    install: Option<Install>,
    plan: Option<saved_plan::Output>,
}

pub async fn drive(invocation: &Invocation) -> Result<i32> {
    let stop = Stop::listen(&Run::new())?;
    let (run, kind) = (stop.run(), invocation.kind());
    let ready = tokio::select! {
        biased;
        () = run.cancelled() => None,
        ready = prepare(invocation, &stop) => Some(ready),
    };
    let Some(mut ready) = ready.filter(|_| !run.is_cancelled()).transpose()? else {
        say::note("the engine was not started");
        return Ok(stop.exit_code());
    };

    run.watch_unprintable_names(watcher::escape_name);
    let is_testing = invocation.command() == "test";
    match kind {
        Kind::Applying => stop.expect(Work::Applying),
        Kind::Stateless if is_testing => stop.expect(Work::Testing),
        _ => {}
    }
    let ended = tokio::select! {
        ended = run_engine(&ready, invocation, &stop) => ended?,
        never = status::show(run) => match never {},
    };
    let was_cancelled = run.is_cancelled();
    let was_stopped = was_cancelled || stop.is_requested();
    // Anything still running has lost its engine.
    run.cancel();
    run.idle().await;
    if let Some(plan) = &mut ready.plan {
        plan.bind(&ready.providers)?;
    }

    if matches!(invocation.command(), "plan" | "apply" | "destroy" | "refresh" | "import" | "test")
        && kind != Kind::Inert
    {
        summary::of_usage(&ready.providers, run);
    }
    if was_cancelled {
        summary::of_cancelled_run(&stop, kind == Kind::Applying, ready.has_natives, &ready.engine);
    }
    if let Some(recovery) = &ready.recovery {
        let has_applied = kind == Kind::Applying && ended.success() && !was_cancelled;
        let patience = if was_cancelled { PATIENCE_AFTER_CANCEL } else { Duration::MAX };
        let report = if is_testing { summary::of_test_objects } else { summary::of_pending };
        report(&recovery.after_engine(has_applied, patience).await, &recovery.recover);
    }
    if let (Some(install), Some(config), true) = (&ready.install, &ready.config, ended.success()) {
        install.after_engine(config, &ready.providers, invocation, &ready.engine).await?;
    }
    Ok(process::exit_code(ended, was_stopped.then(|| stop.exit_code())))
}

async fn run_engine(ready: &Ready, invocation: &Invocation, stop: &Stop) -> Result<ExitStatus> {
    let Ready { engine, providers, ordering, recovery, .. } = ready;
    if let Some((ordering, recovery)) = ordering.as_ref().zip(recovery.as_ref()) {
        return ordering.apply(recovery).await;
    }
    let sockets = Sockets::serve(providers, engine)?;
    process::run(engine, engine.command(), invocation, &sockets, stop).await
}

async fn prepare(invocation: &Invocation, stop: &Stop) -> Result<Ready> {
    let kind = invocation.kind();
    let mut found = Config::find(invocation.folder())?;
    let mut engine = Engine::find(found.as_ref())?;
    let mut is_starter = false;
    if found.is_none() && kind == Kind::Init {
        found = starter::write(invocation, &engine)?.map(Config::load).transpose()?;
        engine = Engine::find(found.as_ref())?;
        is_starter = found.is_some();
    }
    if let Some(config) = &mut found {
        protected::protect(config, invocation, &engine);
    }
    limit_run(found.as_ref(), stop)?;
    let pins = match &mut found {
        Some(config) if kind == Kind::Init => Some(Pins::pull(config, invocation).await?),
        _ => None,
    };
    let mut ready = Ready {
        engine,
        config: found,
        providers: Vec::new(),
        has_natives: false,
        recovery: None,
        ordering: None,
        install: None,
        plan: None,
    };
    let Some(config) = &ready.config else {
        ensure!(
            matches!(kind, Kind::Inert | Kind::StateEdit | Kind::Init),
            "found no {FILE_NAME} in this folder or above it, so no provider would be sandboxed.\n\
             Run `{}` to write a starter, or set TFBOX_CONFIG.",
            hint::tfbox("init")
        );
        return Ok(ready);
    };

    if kind == Kind::Inert {
        return Ok(ready);
    }
    audit::start(config, stop.run())?;
    ready.providers = load(config, stop.run()).await?;
    if let Some(pins) = pins {
        constraints::check(&ready.providers, &Requirements::declared(invocation, &ready.engine))?;
        pins.record(&ready.providers)?;
        ready.install =
            Some(Install::before_engine(config, is_starter, invocation, &ready.engine).await?);
        return Ok(ready);
    }
    mirror::wait_for_earlier_runs().await?;
    let backend = Backend::of(invocation, &ready.engine)?;
    let journals = Journals::of(&backend, Some(config));
    if kind == Kind::StateEdit {
        // Otherwise an object that is taken out of state would look like one that never got there.
        journals::patiently(journals?.open(Purpose::Tidying).await?.tidy(None)).await?;
        return Ok(ready);
    }

    natives::refuse_remote_execution(invocation, &backend)?;
    let requirements = Requirements::installed(invocation, &ready.engine)?;
    let natives = natives::check(config, &requirements)?;
    natives::announce(&natives);
    ready.has_natives = !natives.is_empty();
    drop_in::check_variables(&ready.providers)?;
    let is_checked = saved_plan::check(invocation, &ready.providers)?;
    if !is_checked {
        constraints::check_installed(&ready.providers, &requirements, &backend).await?;
        constraints::warn_of_locked(&ready.providers, &requirements);
    }
    sensitive::hide(invocation, &requirements, stop.run());
    ready.plan = saved_plan::Output::of(invocation, natives);
    if kind == Kind::Stateless {
        if invocation.command() == "test" {
            ready.recovery = Some(Recovery::start_tests(&journals?, stop.run()).await?);
        }
        return Ok(ready);
    }

    let is_applying = kind == Kind::Applying;
    let may_write = is_applying && !ready.providers.is_empty();
    let recovery = ready.recovery.insert(Recovery::start(&backend, &journals?, may_write).await?);
    recovery.guard_state(&backend, is_applying)?;
    let is_beside_state = config.journal.is_none() && recovery.journal().is_remote();
    ready.engine.needs_only_provisioners = is_applying
        && requirements.has_provisioners
        && !requirements.encrypts_state
        && !backend.may_run_programs(is_beside_state);
    let (engine, providers) = (&ready.engine, &ready.providers);
    let ordering = (is_applying && invocation.command() == "apply").then(|| {
        Ordering::new(config, invocation, engine, &backend, providers, &requirements, stop)
    });
    ready.ordering = ordering.transpose()?;
    let state = if is_checked {
        backend.read().await.ok()
    } else {
        attributes::check(invocation, providers, &requirements, &backend).await?
    };
    if let Some((ordering, state)) = ready.ordering.as_mut().zip(state.as_ref()) {
        ordering.start_from(state);
    }
    let pending = recovery.before_engine(stop.run(), state).await?;
    if is_applying && !pending.is_empty() {
        say::note(format_args!(
            "an interrupted run left {} in the journal, which `{}` lists",
            summary::counted(pending.len() as u64, "operation"),
            recovery.recover
        ));
    }
    Ok(ready)
}

fn limit_run(config: Option<&Config>, stop: &Stop) -> Result<()> {
    const VARIABLE: &str = "TFBOX_RUN_TIMEOUT";
    if let Some(text) = variable(VARIABLE) {
        stop.after(parse_duration(&text.to_string_lossy()).context(VARIABLE)?, VARIABLE);
    } else if let Some(limit) = config.and_then(|config| config.run_timeout) {
        stop.after(limit, "run_timeout");
    }
    Ok(())
}

pub async fn load(config: &Config, run: &Run) -> Result<Vec<Loaded>> {
    let runtime = &component::runtime()?;
    try_join_all(config.providers.iter().map(|entry| async move {
        Ok((
            entry.clone(),
            entry.component.load(runtime, run, &entry.name, entry.policy.clone()).await?,
        ))
    }))
    .await
}
