//! Distinguishes a signal to tfbox alone from a sweep, in which a supervisor signals every process.
//!
//! The engine may take arbitrarily long to acknowledge a signal. So a decoy process runs beside it.
//! Nobody has a reason to signal only the decoy, so its death by a signal indicates a sweep.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use tfbox_engine::process::{ignore_signals, tree};
use tokio::process::{Child, Command};
use tokio::time::sleep;

/// How long an engine that was signalled by name, together with tfbox, gets to acknowledge it.
const BEFORE_PAUSE: Duration = Duration::from_millis(10);

/// The minimum wait. A sweep is normally over once its sender sleeps, but a script may sleep while
/// it runs a `kill` for each process, and a sender may not be visible from here.
const SHORTEST_SWEEP: Duration = Duration::from_millis(75);

/// A sender that has used this much CPU time since the signal, in hundredths of a second, is
/// assumed to be doing other work.
const LONGEST_SWEEP_TICKS: u64 = 5;
const LONGEST_SWEEP: Duration = Duration::from_secs(2);

pub struct Decoy(Option<Child>);

impl Decoy {
    /// Call this after the engine has started, so that a sweep which finds the decoy finds both.
    pub fn start() -> Self {
        // The decoy is a shell, since `pkill tfbox` would match a copy of tfbox.
        let mut decoy = Command::new("/bin/sh");
        decoy.args(["-c", "read line"]).env_clear().current_dir("/").process_group(0);
        decoy.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        ignore_signals(&mut decoy, &[libc::SIGHUP]);
        Self(decoy.kill_on_drop(true).spawn().ok())
    }

    /// Returns whether the engine was signalled too, once any sweep has ended and `is_early` is
    /// false. The engine's group is paused so that it starts nothing. The caller must resume it.
    pub async fn engine_is_signalled(
        mut self,
        sender: i32,
        engine: Pid,
        is_early: impl Fn() -> bool,
    ) -> bool {
        let (began, ticks) = (Instant::now(), activity(sender).map_or(0, |(_, ticks)| ticks));
        sleep(BEFORE_PAUSE).await;
        let _ = kill_process_group(engine, Signal::STOP);
        let mut is_sweeping = true;
        while (is_sweeping || is_early() || began.elapsed() < SHORTEST_SWEEP) && !self.has_ended() {
            sleep(Duration::from_millis(2)).await;
            is_sweeping &= began.elapsed() < LONGEST_SWEEP
                && activity(sender)
                    .is_some_and(|(is_awake, now)| is_awake && now < ticks + LONGEST_SWEEP_TICKS);
        }
        self.was_signalled().await || has_one_pending(tree::engine(engine))
    }

    fn has_ended(&mut self) -> bool {
        self.0.as_mut().is_some_and(|it| !matches!(it.try_wait(), Ok(None)))
    }

    /// `wait` closes the decoy's input. A pending signal kills the decoy before it can exit.
    async fn was_signalled(self) -> bool {
        let Some(mut decoy) = self.0 else { return false };
        let signal = decoy.wait().await.ok().and_then(|status| status.signal());
        matches!(signal, Some(libc::SIGINT | libc::SIGTERM))
    }
}

/// Returns whether any thread of a process is active, and the total CPU time. Linux only.
fn activity(process: i32) -> Option<(bool, u64)> {
    let (mut is_awake, mut ticks) = (false, 0);
    for thread in std::fs::read_dir(format!("/proc/{process}/task")).ok()?.flatten() {
        let fields = tree::stat(thread.path());
        is_awake |= ["R", "D"].contains(&&*fields[0]);
        ticks += fields.iter().skip(11).take(2).flat_map(|it| it.parse::<u64>()).sum::<u64>();
    }
    Some((is_awake, ticks))
}

/// Returns whether a SIGINT or SIGTERM arrived while the engine was paused.
fn has_one_pending(engine: Pid) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{engine}/status")).unwrap_or_default();
    let pending = status.lines().find_map(|line| line.strip_prefix("ShdPnd:"));
    let pending = pending.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    pending.is_some_and(|mask| mask & (1 << (libc::SIGINT - 1) | 1 << (libc::SIGTERM - 1)) != 0)
}
