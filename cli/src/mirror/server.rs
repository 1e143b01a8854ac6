//! The mirror's long-lived process. It runs the providers for one engine run, and then exits.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tfbox_engine::process::Process;
use tfbox_engine::{Invocation, variable};
use tfbox_runtime::Run;
use tokio::time::sleep;
use walkdir::{DirEntry, WalkDir};

use super::ordering_check::OrderingCheck;
use crate::folders::FILE_NAME;
use crate::host::run_directory::{POLL, RunDirectory};
use crate::host::sockets::Sockets;
use crate::host::{self, Checked, Host, Mode, summary};
use crate::project;
use crate::project::config::Config;
use crate::stop::Stop;
use crate::ui::{hint, say};

/// How long the server waits for remote state after the engine exits. On a timeout, the next run
/// tidies the journal.
const STATE_TIMEOUT: Duration = Duration::from_secs(5);

/// How often the server checks for the plan that the engine saves just before it exits.
const PLAN_POLL: Duration = Duration::from_millis(1);

/// Variables whose paths are relative to the folder before `-chdir`, which a plugin can't find.
const PATH_VARIABLES: [&str; 7] = [
    "TFBOX_CONFIG",
    "TFBOX_JOURNAL_DIR",
    "TFBOX_AUDIT_LOG",
    "TFBOX_CACHE_DIR",
    "TF_CLI_CONFIG_FILE",
    "TERRAFORM_CONFIG",
    "TF_LOG_PATH",
];

/// `engine` is a [`Process::name`].
pub async fn run(engine: &str) -> Result<i32> {
    let stop = Stop::listen(&Run::new())?;
    let engine = Process::named(engine).context("this is for a mirror's plugin to start")?;
    let run_directory = RunDirectory::of(engine)?;
    run_directory.sign()?;
    let mut serving: Option<(Host, Sockets)> = None;
    let serve = async {
        let prepared = prepare(engine, &stop).await;
        let verdict =
            prepared.as_ref().map(|(_, sockets)| sockets.served.iter().cloned().collect());
        run_directory.publish(&verdict.map_err(|error| format!("{error:#}")))?;
        serving = prepared.ok();
        while !run_directory.is_cancelled() {
            let awaits_plan = serving.as_mut().is_some_and(|(host, _)| bind_plan(host));
            sleep(if awaits_plan { PLAN_POLL } else { POLL }).await;
        }
        stop.run().cancel();
        std::future::pending::<Result<()>>().await
    };
    tokio::select! {
        failed = serve => failed?,
        () = engine.ended() => {}
    }

    run_directory.announce_end();
    if let Some((mut host, _sockets)) = serving {
        bind_plan(&mut host);
        host.stop().await.unwrap_or_else(|error| say::error(format!("{error:#}")));
        // The engine's exit code isn't known here, so only state can show what was saved.
        host.close_journal(false, STATE_TIMEOUT).await;
    }
    run_directory.close();
    Ok(0)
}

/// Binds the saved plan as soon as it appears, and returns whether it is still awaited. This can't
/// wait for the engine to exit, since the user's next command may move the file at once.
fn bind_plan(host: &mut Host) -> bool {
    host.bind_plan().unwrap_or_else(|error| say::error(format!("{error:#}")));
    host.awaits_plan()
}

async fn prepare(parent: Process, stop: &Stop) -> Result<(Host, Sockets)> {
    let invocation = &invocation(parent)?;
    let mut config = Config::find(invocation.folder())?.with_context(|| {
        format!(
            "found no {FILE_NAME} in the root module's folder or above it, and a provider from a \
             tfbox mirror never runs without one. Write it, or set TFBOX_CONFIG."
        )
    })?;
    let engine = project::engine::find(Some(&config))?;
    host::prepare(Some(&mut config), invocation, &engine, stop)?;
    protect_launchers(&mut config, invocation);

    let mut host = Host::new(Mode::Mirror, invocation, engine, stop.run());
    host.load(&config).await?;
    if let Some(Checked { backend, journals, state, .. }) = host.check(&config).await? {
        summary::of_pending(&host.open_journal(state).await?, &journals.recover);
        let check = Arc::new(OrderingCheck::new(invocation, backend, journals.local(), stop.run()));
        for (_, provider) in &mut host.providers {
            *provider = provider.observed_by(check.clone());
        }
    }
    let sockets = Sockets::serve(&host.providers, &host.engine)?;
    Ok((host, sockets))
}

/// Returns the engine's command line without `-chdir`, since plugins start in the root module.
fn invocation(engine: Process) -> Result<Invocation> {
    let (_, arguments) = engine.command_line()?;
    let is_chdir = |word: &std::ffi::OsString| word.as_encoded_bytes().starts_with(b"-chdir=");
    let (chdir, arguments): (Vec<_>, _) = arguments.into_iter().partition(is_chdir);
    for name in PATH_VARIABLES {
        ensure!(
            chdir.is_empty() || variable(name).is_none_or(|path| Path::new(&path).is_absolute()),
            "with -chdir and a mirror, {name} must be an absolute path"
        );
    }
    if !chdir.is_empty() {
        hint::set_folder(std::env::current_dir()?);
    }
    Ok(Invocation::parse(arguments))
}

/// Keeps providers from modifying the mirror or the tfbox binary. The engine runs a launcher again
/// during an apply, through a symlink to its folder in the mirror.
fn protect_launchers(config: &mut Config, invocation: &Invocation) {
    let installed = WalkDir::new(invocation.data_folder().join("providers")).into_iter().flatten();
    let links = installed.filter(DirEntry::path_is_symlink);
    // Protect the folder above NAMESPACE/TYPE/VERSION/PLATFORM, since a later `init` would also
    // install a package that was added there.
    let registry =
        |link: DirEntry| Some(link.path().canonicalize().ok()?.ancestors().nth(4)?.into());
    let mut loaded: Vec<PathBuf> = links.filter_map(registry).collect();
    loaded.extend(which::which(variable("TFBOX_BIN").unwrap_or_else(|| "tfbox".into())));
    for provider in &mut config.providers {
        provider.policy.configuration.extend_from_slice(&loaded);
    }
}
