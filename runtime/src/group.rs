//! A command that doesn't outlive the work that started it.

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::Child;

/// Kills a command, and any process group that it leads, if dropped before the command exits.
pub(crate) struct Group(pub(crate) Child);

impl Drop for Group {
    fn drop(&mut self) {
        // `id` returns `None` once the leader is reaped, so the pid can't have been reused.
        if let Some(leader) = self.0.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}
