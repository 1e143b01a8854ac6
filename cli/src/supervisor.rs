//! Supervises the engine's process, from its start to its exit code.
//!
//! The engine gets its own session, so a signal to tfbox's group reaches it only through tfbox.

mod interrupt;
mod job_control;
mod sweep;
pub mod watcher;

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use anyhow::{Context, Result};
use rustix::process::Pid;
use tfbox_engine::process::ignore_signals;
use tfbox_engine::terminal::{self, Modes, Terminal};
use tfbox_engine::{Engine, Invocation};
use tokio::process::Command;
use tokio::signal::unix::{self, SignalKind, signal};

use crate::host::sockets::Sockets;
use crate::stop::Stop;
use interrupt::Interrupter;
use watcher::{Streams, Watcher};

/// Runs the engine on the user's standard streams. `command` must have no arguments yet.
pub async fn run(
    engine: &Engine,
    mut command: Command,
    invocation: &Invocation,
    sockets: &Sockets,
    stop: &Stop,
) -> Result<ExitStatus> {
    let _modes = Modes::save();
    let suspensions = signal(SignalKind::from_raw(libc::SIGTSTP))?;
    let streams =
        Streams::of(&mut command, invocation).context("can't relay the engine's output")?;
    let watcher = Watcher::start(sockets.folder(), streams)?;
    supervise(engine, command, invocation, sockets, stop, watcher, Some(suspensions)).await
}

/// Runs the engine on the streams that `command` sets, so that the user doesn't see its output.
pub async fn run_unseen(
    engine: &Engine,
    command: Command,
    invocation: &Invocation,
    sockets: &Sockets,
    stop: &Stop,
) -> Result<ExitStatus> {
    let watcher = Watcher::start(sockets.folder(), Streams::default())?;
    supervise(engine, command, invocation, sockets, stop, watcher, None).await
}

async fn supervise(
    engine: &Engine,
    mut command: Command,
    invocation: &Invocation,
    sockets: &Sockets,
    stop: &Stop,
    watcher: Watcher,
    suspensions: Option<unix::Signal>,
) -> Result<ExitStatus> {
    command.args(&invocation.arguments);
    sockets.introduce_to(&mut command);
    // SIGHUP, from a supervisor or a closed terminal, would kill the engine before it saves state.
    ignore_signals(&mut command, &[libc::SIGHUP]);
    let mut terminal = Terminal::start_session(&mut command);
    watcher.enlist(&mut command);
    let mut child = command
        .spawn()
        .with_context(|| format!("can't start the engine {}", engine.program.display()))?;
    // Close this process's copies of the engine's ends of the streams.
    drop(command);
    let pid = child
        .id()
        .and_then(|id| Pid::from_raw(id.try_into().ok()?))
        .context("the engine has no process id")?;

    let interrupter = Interrupter { engine, pid, invocation, folder: sockets.folder(), stop };
    let status = tokio::select! {
        biased;
        status = child.wait() => status,
        never = interrupter.serve() => match never {},
        never = job_control::serve(pid, sockets.folder(), suspensions) => match never {},
        never = terminal::relay(&mut terminal) => match never {},
        never = watcher.follow_size() => match never {},
    };
    drop(terminal);
    watcher.finish().await;
    Ok(status?)
}

/// Returns the engine's exit code, except that a cancelled run never exits with 0 (success) or 2 (a
/// finished plan with changes).
pub fn exit_code(status: ExitStatus, if_cancelled: Option<i32>) -> i32 {
    match (status.code(), if_cancelled) {
        (None | Some(0 | 2), Some(code)) => code,
        (Some(code), _) => code,
        (None, None) => 128 + status.signal().unwrap_or_default(),
    }
}
