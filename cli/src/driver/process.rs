//! The engine's process, from its start to its exit code.
//!
//! It gets a session of its own, so that a terminal's Ctrl-C reaches it only through tfbox, and
//! tfbox's own standard streams, so that it can still write if tfbox dies.

use std::io::stdin;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, getpid, kill_process, kill_process_group};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};
use tokio::process::Command;
use tokio::signal::unix::{self, SignalKind, signal};
use tokio::time::{sleep, timeout};

use super::watcher::{Watcher, claim_interrupt};
use super::{Engine, Invocation, Kind, Sockets};
use crate::say;
use crate::stop::Stop;

/// How long an interrupted engine may take before tfbox says more, or ends an `init`.
const PATIENCE: Duration = Duration::from_secs(3);

/// `command` is the engine's, with no arguments yet.
pub async fn run(
    engine: &Engine,
    command: Command,
    invocation: &Invocation,
    sockets: &Sockets,
    stop: &Stop,
) -> Result<ExitStatus> {
    let _modes = TerminalModes::save();
    let suspensions = signal(SignalKind::from_raw(libc::SIGTSTP))?;
    supervise(engine, command, invocation, sockets, stop, Some(suspensions)).await
}

/// For a run that has nothing to do with the terminal.
pub async fn run_unseen(
    engine: &Engine,
    command: Command,
    invocation: &Invocation,
    sockets: &Sockets,
    stop: &Stop,
) -> Result<ExitStatus> {
    supervise(engine, command, invocation, sockets, stop, None).await
}

async fn supervise(
    engine: &Engine,
    mut command: Command,
    invocation: &Invocation,
    sockets: &Sockets,
    stop: &Stop,
    mut suspensions: Option<unix::Signal>,
) -> Result<ExitStatus> {
    let installs = invocation.kind() == Kind::Init || invocation.command() == "get";
    // git and ssh ask for passwords on /dev/tty, which a new session doesn't have.
    let shares_terminal = installs && std::fs::File::open("/dev/tty").is_ok();
    let watcher = Watcher::start(sockets.folder())?;
    command.args(&invocation.arguments);
    sockets.introduce_to(&mut command);
    watcher.enlist(&mut command, !shares_terminal);
    let mut child = command
        .spawn()
        .with_context(|| format!("can't start the engine {}", engine.program.display()))?;
    let pid = child
        .id()
        .and_then(|id| Pid::from_raw(id.try_into().ok()?))
        .context("the engine has no process id")?;

    let interrupt = async {
        stop.requested().await;
        if shares_terminal {
            // If the signal was the terminal's, the engine has it too, and ends by itself.
            sleep(Duration::from_millis(100)).await;
        }
        if claim_interrupt(sockets.folder()) && !stop.engine_has_had_one().await {
            // An install's git and ssh must stop too. A run's providers and provisioners are the engine's to stop.
            let send = if installs && !shares_terminal { kill_process_group } else { kill_process };
            let _ = send(pid, Signal::INT);
        }
        if installs && !invocation.migrates_state() {
            // It holds no unsaved state, and a backend that hangs keeps it from taking the interrupt.
            let _ = timeout(PATIENCE, stop.insisted()).await;
            let _ = kill_process(pid, Signal::KILL);
        } else {
            sleep(PATIENCE).await;
            say::note(format_args!(
                "waiting for {} to stop its native providers and save state. `kill -9 {}` would end it unsaved.",
                engine.name(),
                pid.as_raw_nonzero()
            ));
        }
        std::future::pending().await
    };
    let suspend = async {
        while let Some(suspensions) = &mut suspensions
            && suspensions.recv().await.is_some()
        {
            // Ctrl-Z doesn't reach another session, where the engine would go on reading the terminal.
            let _ = kill_process_group(pid, Signal::STOP);
            let _ = kill_process(getpid(), Signal::STOP);
            let _ = kill_process_group(pid, Signal::CONT);
        }
        std::future::pending().await
    };
    tokio::select! {
        biased;
        status = child.wait() => Ok(status?),
        never = interrupt => never,
        never = suspend => never,
    }
}

/// The engine's code, except that a cancelled run never looks like a success, or like a finished
/// plan with changes.
pub fn exit_code(status: ExitStatus, if_cancelled: Option<i32>) -> i32 {
    match (status.code(), if_cancelled) {
        (None | Some(0 | 2), Some(code)) => code,
        (Some(code), _) => code,
        (None, None) => 128 + status.signal().unwrap_or_default(),
    }
}

/// Restores the terminal's modes when dropped: an engine stopped at a secret's prompt leaves echo off.
struct TerminalModes(Option<Termios>);

impl TerminalModes {
    fn save() -> Self {
        Self(tcgetattr(stdin()).ok())
    }
}

impl Drop for TerminalModes {
    fn drop(&mut self) {
        // A background job that sets modes is suspended, and they aren't its to set.
        let is_ours = !rustix::termios::tcgetpgrp(stdin())
            .is_ok_and(|group| group != rustix::process::getpgrp());
        if let Some(saved) = self.0.as_ref().filter(|_| is_ours) {
            let _ = tcsetattr(stdin(), OptionalActions::Now, saved);
        }
    }
}
