//! Sends the engine exactly one interrupt. A second would make it exit without saving state.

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
use crate::stop::{Request, Stop};
use crate::ui::say;

/// How long the engine gets to exit by itself, before tfbox escalates or prints a note.
const TIME_TO_EXIT: Duration = Duration::from_secs(3);

pub struct Interrupter<'a> {
    pub engine: &'a Engine,
    pub pid: Pid,
    pub invocation: &'a Invocation,
    pub folder: &'a Path,
    pub stop: &'a Stop,
}

/// Makes standard input blocking again when dropped, since the user's shell shares its flags.
struct BlockingInput;

impl Drop for BlockingInput {
    fn drop(&mut self) {
        let _ = ioctl_fionbio(stdin(), false);
    }
}

impl Interrupter<'_> {
    /// Handles stop requests until the future is dropped.
    pub async fn serve(&self) -> Infallible {
        let (mut decoy, stop) = (Decoy::start(), self.stop);
        let mut request = tokio::select! {
            biased;
            request = stop.requested() => Some(request),
            () = stop.run().cancelled() => None,
        };
        if let Some(first) = request.filter(|_| stop.is_testing()) {
            // The first interrupt makes the engine skip to the clean-up. It has no state to lose.
            self.interrupt(first, decoy, || true).await;
            decoy = Decoy::start();
            request = Some(stop.insisted().await);
        }
        close_to_natives(self.folder);
        self.bar_programs();
        let is_owed = || claim_interrupt(self.folder) && !stop.run().engine_is_stopping();
        match request {
            Some(request) => self.interrupt(request, decoy, is_owed).await,
            // The engine asked for the cancel, so it has already been interrupted.
            None => drop(claim_interrupt(self.folder)),
        }
        self.wait_for_exit().await;
        std::future::pending().await
    }

    async fn interrupt(&self, request: &Request, decoy: Decoy, is_owed: impl Fn() -> bool) {
        // A supervisor may send SIGTERM to the engine too. While an operation is still in its grace
        // period, there is time to wait and see.
        let can_wait = request.is_sigterm() && !self.stop.is_testing();
        let is_early = || can_wait && !self.stop.run().statuses().is_empty();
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

    /// Ends a prompt for a secret, where any signal makes the engine exit with its state lock held.
    /// Failing the read instead looks like a variable with no value, so the lock is released.
    async fn end_hidden_prompt(&self) {
        let is_hidden =
            tcgetattr(stdin()).is_ok_and(|it| !it.local_modes.contains(LocalModes::ECHO));
        if is_hidden && is_prompting(self.folder) && ioctl_fionbio(stdin(), true).is_ok() {
            let _blocks_again = BlockingInput;
            // Stop and continue the engine, since a blocked read sees the flag only on restart.
            let _ = kill_process_group(self.pid, Signal::STOP);
            sleep(Duration::from_millis(20)).await;
            let _ = kill_process_group(self.pid, Signal::CONT);
            sleep(TIME_TO_EXIT).await;
        }
    }

    /// Blocks the engine from starting programs. An interrupted engine keeps starting provisioners
    /// while it saves state, and indefinitely if the interrupt came early. A stack limit of zero
    /// makes new programs fail, and doesn't affect the engine's existing stacks.
    fn bar_programs(&self) {
        #[cfg(target_os = "linux")]
        if self.stop.work() == (crate::stop::Work::Applying { bars_programs: true }) {
            use rustix::process::{Resource, Rlimit, prlimit};
            let engine = tree::engine(self.pid);
            for resource in [Resource::Core, Resource::Stack] {
                let _ =
                    prlimit(Some(engine), resource, Rlimit { current: Some(0), maximum: Some(0) });
            }
        }
    }

    async fn wait_for_exit(&self) {
        let installs = self.invocation.kind() == Kind::Init || self.invocation.command() == "get";
        if installs && !self.invocation.migrates_state() {
            // The engine has no unsaved state here, and a hung backend makes it ignore interrupts.
            let _ = timeout(TIME_TO_EXIT, self.stop.insisted()).await;
            let _ = kill_process(self.pid, Signal::KILL);
            return;
        }
        self.stop.run().idle().await;
        sleep(TIME_TO_EXIT).await;
        say::note(format_args!(
            "waiting for {} to stop its native providers and save state. `kill -9 {}` would end it unsaved.",
            self.engine.name(),
            tree::engine(self.pid)
        ));
    }
}
