//! Runs an engine command, with the sandboxed providers served from this process.

use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{Result, ensure};
use tfbox_engine::{Invocation, Kind};
use tfbox_runtime::Run;

use crate::folders::FILE_NAME;
use crate::host::journals::{Journals, Purpose, explain_if_slow};
use crate::host::sockets::Sockets;
use crate::host::{self, Checked, Host, Mode, run_directory, summary};
use crate::init::{Init, starter};
use crate::ordering::Ordering;
use crate::project;
use crate::project::config::Config;
use crate::stop::{Stop, Work};
use crate::supervisor::{self, watcher};
use crate::ui::{hint, say, status};

/// How long a cancelled run waits for remote state. On a timeout, the next run tidies the journal.
const STATE_TIMEOUT_AFTER_CANCEL: Duration = Duration::from_secs(2);

/// A command that has passed every check.
struct Ready {
    host: Host,
    work: Work,
    ordering: Option<Ordering>,
    init: Option<Init>,
}

pub async fn drive(invocation: &Invocation) -> Result<i32> {
    let stop = Stop::listen(&Run::new())?;
    let run = stop.run();
    let ready = tokio::select! {
        biased;
        () = run.cancelled() => None,
        ready = prepare(invocation, &stop) => Some(ready),
    };
    let Some(mut ready) = ready.filter(|_| !run.is_cancelled()).transpose()? else {
        say::note("the run was cancelled before it began, so nothing was changed");
        return Ok(stop.exit_code());
    };

    run.watch_unprintable_names(watcher::escape_name);
    stop.expect(ready.work);
    let ended = tokio::select! {
        ended = run_engine(&ready, invocation, &stop) => ended?,
        never = status::show(run) => match never {},
    };
    if let Some(init) = ready.init.as_mut().filter(|_| ended.success()) {
        let ported = init.port(&mut ready.host, invocation, run).await;
        if run.is_cancelled() {
            return Ok(stop.exit_code());
        }
        ported?;
    }
    let was_cancelled = run.is_cancelled();
    let was_stopped = was_cancelled || stop.is_requested();

    let Ready { host, work, init, .. } = &mut ready;
    host.stop().await?;
    if was_cancelled {
        summary::of_cancelled_run(&stop, host.has_natives);
    }
    let has_applied = matches!(work, Work::Applying { .. }) && ended.success() && !was_cancelled;
    let timeout = if was_cancelled { STATE_TIMEOUT_AFTER_CANCEL } else { Duration::MAX };
    let pending = host.close_journal(has_applied, timeout).await;
    if let Some(recovery) = &host.recovery {
        let report =
            if *work == Work::Testing { summary::of_test_objects } else { summary::of_pending };
        report(&pending, &recovery.recover);
    }
    match init {
        Some(init) if ended.success() => init.after_engine(host, invocation).await?,
        Some(init) => init.after_failure(host, invocation).await?,
        None => {}
    }
    Ok(supervisor::exit_code(ended, was_stopped.then(|| stop.exit_code())))
}

async fn run_engine(ready: &Ready, invocation: &Invocation, stop: &Stop) -> Result<ExitStatus> {
    let Host { engine, providers, recovery, .. } = &ready.host;
    if let Some((ordering, recovery)) = ready.ordering.as_ref().zip(recovery.as_ref()) {
        return ordering.apply(recovery).await;
    }
    let sockets = Sockets::serve(providers, engine)?;
    supervisor::run(engine, engine.command(), invocation, &sockets, stop).await
}

async fn prepare(invocation: &Invocation, stop: &Stop) -> Result<Ready> {
    let kind = invocation.kind();
    let mut config = Config::find(invocation.folder())?;
    let mut engine = project::engine::find(config.as_ref())?;
    let needs_starter = config.is_none() && kind == Kind::Init;
    if needs_starter {
        config = starter::write(invocation, &engine).await?.map(Config::load).transpose()?;
        engine = project::engine::find(config.as_ref())?;
    }
    host::prepare(config.as_mut(), invocation, &engine, stop)?;
    let host = Host::new(Mode::Driver, invocation, engine, stop.run());
    let mut ready = Ready { host, work: Work::Other, ordering: None, init: None };

    let Some(config) = config else {
        ensure!(
            matches!(kind, Kind::Inert | Kind::StateEdit | Kind::Init),
            "found no {FILE_NAME} in this folder or above it, so no provider would be sandboxed.\n\
             Run `{}` to write a starter, or set TFBOX_CONFIG.",
            hint::tfbox("init")
        );
        return Ok(ready);
    };
    let host = &mut ready.host;
    match kind {
        Kind::Inert => {}
        Kind::Init => {
            ready.init = Some(Init::before_engine(host, config, needs_starter, invocation).await?);
        }
        Kind::StateEdit => {
            host.load(&config).await?;
            tidy_journal(host, &config, invocation).await?;
        }
        Kind::Stateless | Kind::Reading | Kind::Applying => {
            host.load(&config).await?;
            match host.check(&config).await? {
                Some(checked) => ready.open_state(checked, &config, invocation, stop).await?,
                None if invocation.command() == "test" => ready.work = Work::Testing,
                None => {}
            }
        }
    }
    Ok(ready)
}

/// Tidies the journal before a state edit. Otherwise an object that the edit removes from state
/// would look like one that was never saved.
async fn tidy_journal(host: &Host, config: &Config, invocation: &Invocation) -> Result<()> {
    run_directory::wait_for_earlier_runs().await?;
    let backend = project::engine::backend(invocation, &host.engine)?;
    let journal = Journals::of(&backend, Some(config))?.open(Purpose::Tidying).await?;
    explain_if_slow(journal.tidy(None)).await?;
    Ok(())
}

impl Ready {
    async fn open_state(
        &mut self,
        checked: Checked,
        config: &Config,
        invocation: &Invocation,
        stop: &Stop,
    ) -> Result<()> {
        let is_applying = invocation.kind() == Kind::Applying;
        if is_applying {
            self.work = Work::Applying { bars_programs: bars_programs(&self.host, &checked) };
        }
        if is_applying && invocation.command() == "apply" {
            self.ordering = Some(Ordering::new(config, invocation, &self.host, &checked, stop)?);
        }
        let pending = self.host.open_journal(checked.state).await?;
        if is_applying && !pending.is_empty() {
            say::note(format_args!(
                "an interrupted run left {} in the journal, which `{}` lists",
                summary::counted(pending.len() as u64, "operation"),
                checked.journals.recover
            ));
        }
        Ok(())
    }
}

/// Returns whether a cancel should block the engine from starting programs. That stops
/// provisioners, but is safe only if the engine needs no program to save state.
fn bars_programs(host: &Host, Checked { requirements, journals, .. }: &Checked) -> bool {
    let is_remote = host.recovery.as_ref().is_some_and(|it| it.journal().is_remote());
    requirements.has_provisioners
        && !requirements.encrypts_state
        && !journals.backend_may_run_programs(is_remote)
}
