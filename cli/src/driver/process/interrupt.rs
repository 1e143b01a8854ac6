//! Gives the engine exactly one interrupt. At a second it abandons its work unsaved.

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::time::{sleep, timeout};

use super::sweep::Decoy;
use super::tree;
use crate::driver::watcher::{claim_interrupt, close_to_natives, has_just_acknowledged};
use crate::driver::{Engine, Invocation, Kind};
use crate::say;
use crate::stop::{Request, Stop};

/// How long an interrupted engine may take before tfbox ends an `init`.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Interrupter<'a> {
    pub engine: &'a Engine,
    pub pid: Pid,
    pub invocation: &'a Invocation,
    pub folder: &'a Path,
    pub stop: &'a Stop,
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
        let has_had_one = match request.sender {
            Some(sender) => {
                decoy.engine_is_signalled(sender, self.pid).await
                    || !self.stop.is_testing() && has_just_acknowledged(self.folder)
            }
            None => false,
        };
        if is_owed() && !has_had_one {
            tree::interrupt(self.pid);
        }
        let _ = kill_process_group(self.pid, Signal::CONT);
    }

    /// An interrupted engine goes on starting provisioners while it saves state, and for good if the
    /// interrupt came early. No program can start with no room for a stack, and the engine has its own.
    fn bar_programs(&self) {
        #[cfg(target_os = "linux")]
        if self.engine.needs_only_provisioners {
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
