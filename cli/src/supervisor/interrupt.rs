//! Gives the engine exactly one interrupt. At a second it abandons its work unsaved.

use std::convert::Infallible;
use std::io::stdin;
use std::path::Path;
use std::time::Duration;

use rustix::io::ioctl_fionbio;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use rustix::termios::{LocalModes, tcgetattr};
use tfbox_engine::process::tree;
use tfbox_engine::{Engine, Invocation, Kind};
use tokio::time::{sleep, timeout};

use super::sweep::Decoy;
use super::watcher::{claim_interrupt, close_to_natives, has_just_acknowledged, is_prompting};
use crate::stop::{Request, Stop, Work};
use crate::ui::say;

/// How long the engine gets to end by itself, before tfbox does or says more.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Interrupter<'a> {
    pub engine: &'a Engine,
    pub pid: Pid,
    pub invocation: &'a Invocation,
    pub folder: &'a Path,
    pub stop: &'a Stop,
}

/// The user's shell shares standard input's flags.
struct BlockingInput;

impl Drop for BlockingInput {
    fn drop(&mut self) {
        let _ = ioctl_fionbio(stdin(), false);
    }
}

impl Interrupter<'_> {
    /// For as long as the engine runs.
    pub async fn serve(&self) -> Infallible {
        let (mut decoy, stop) = (Decoy::start(), self.stop);
        let mut request = tokio::select! {
            biased;
            request = stop.requested() => Some(request),
            () = stop.run().cancelled() => None,
        };
        if let Some(first) = request.filter(|_| stop.is_testing()) {
            // At this one the engine skips the rest of the tests, and cleans up. It has no state to lose.
            self.interrupt(first, decoy, || true).await;
            decoy = Decoy::start();
            request = Some(stop.insisted().await);
        }
        close_to_natives(self.folder);
        self.bar_programs();
        let is_owed = || claim_interrupt(self.folder) && !stop.run().engine_is_stopping();
        match request {
            Some(request) => self.interrupt(request, decoy, is_owed).await,
            // The engine has asked for the cancel, so it has had one.
            None => drop(claim_interrupt(self.folder)),
        }
        self.lose_patience().await;
        std::future::pending().await
    }

    async fn interrupt(&self, request: &Request, decoy: Decoy, is_owed: impl Fn() -> bool) {
        // SIGTERM is what supervisors sweep with, and while a write has its grace there is no hurry.
        let is_patient = request.is_sigterm() && !self.stop.is_testing();
        let is_early = || is_patient && !self.stop.run().statuses().is_empty();
        let has_had_one = match request.sender {
            Some(sender) => {
                decoy.engine_is_signalled(sender, self.pid, is_early).await
                    || !self.stop.is_testing() && has_just_acknowledged(self.folder)
            }
            None => false,
        };
        if !has_had_one {
            self.end_hidden_prompt().await;
        }
        if is_owed() && !has_had_one {
            tree::interrupt(self.pid);
        }
        let _ = kill_process_group(self.pid, Signal::CONT);
    }

    /// At a prompt for a secret, any signal makes the engine exit with its lock held. So its read is made
    /// to fail, which it takes for a variable with no value, and it frees the lock.
    async fn end_hidden_prompt(&self) {
        let is_hidden =
            tcgetattr(stdin()).is_ok_and(|it| !it.local_modes.contains(LocalModes::ECHO));
        if is_hidden && is_prompting(self.folder) && ioctl_fionbio(stdin(), true).is_ok() {
            let _blocks_again = BlockingInput;
            // A read that is paused starts again, and only then sees the flag.
            let _ = kill_process_group(self.pid, Signal::STOP);
            sleep(Duration::from_millis(20)).await;
            let _ = kill_process_group(self.pid, Signal::CONT);
            sleep(PATIENCE).await;
        }
    }

    /// An interrupted engine goes on starting provisioners while it saves state, and for good if the
    /// interrupt came early. No program can start with no room for a stack, and the engine has its own.
    fn bar_programs(&self) {
        #[cfg(target_os = "linux")]
        if self.stop.work() == (Work::Applying { bars_programs: true }) {
            use rustix::process::{Resource, Rlimit, prlimit};
            let engine = tree::engine(self.pid);
            for resource in [Resource::Core, Resource::Stack] {
                let _ =
                    prlimit(Some(engine), resource, Rlimit { current: Some(0), maximum: Some(0) });
            }
        }
    }

    async fn lose_patience(&self) {
        let installs = self.invocation.kind() == Kind::Init || self.invocation.command() == "get";
        if installs && !self.invocation.migrates_state() {
            // It holds no unsaved state, and a backend that hangs keeps it from taking the interrupt.
            let _ = timeout(PATIENCE, self.stop.insisted()).await;
            let _ = kill_process(self.pid, Signal::KILL);
            return;
        }
        self.stop.run().idle().await;
        sleep(PATIENCE).await;
        say::note(format_args!(
            "waiting for {} to stop its native providers and save state. `kill -9 {}` would end it unsaved.",
            self.engine.name(),
            tree::engine(self.pid)
        ));
    }
}
