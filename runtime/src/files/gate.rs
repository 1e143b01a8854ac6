//! The last step before anything on disk changes, whenever its file was opened.

use std::io;
use std::path::Path;

use super::Access;
use super::denial::Denial;
use super::rules::Need;
use crate::operation::WriteOutcome;
use crate::text;

/// What making a file or folder counts against `limits.written`, so that empty ones aren't free.
pub(super) const ENTRY_COST: u64 = 4096;

impl Access {
    pub(super) fn check_phase(&self, need: Need, path: &Path) -> io::Result<()> {
        if self.0.is_stopped() {
            Err(self.deny(need, path, Denial::Cancelled))
        } else if !self.0.is_applying() {
            Err(self.deny(need, path, Denial::NotApplying))
        } else {
            Ok(())
        }
    }

    /// Makes a change that takes up to `bytes` on disk, and records it as a write.
    pub(super) fn change<T>(
        &self,
        path: &Path,
        bytes: u64,
        change: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        self.check_phase(Need::Write, path)?;
        let summary = format!("write {}", text::line(&path.to_string_lossy(), 400));
        let mut ledger = self.0.ledger.lock();
        let written = ledger.written.saturating_add(bytes);
        if written > self.0.context.policy.limits.written {
            drop(ledger);
            return Err(self.deny(Need::Write, path, Denial::Limit("limits.written")));
        }
        ledger.written = written;
        let place = ledger.write_leaves(&summary);
        drop(ledger);

        let result = change();
        let mut ledger = self.0.ledger.lock();
        ledger.settle(
            place,
            if result.is_ok() { WriteOutcome::Accepted } else { WriteOutcome::Refused },
        );
        // A file takes many calls. Only one that adds something to the record stays in it.
        let repeats = matches!(&ledger.writes[..], [.., before, _] if before.outcome == WriteOutcome::Accepted);
        if ledger.writes.len() == place + 1 && (result.is_err() || repeats) {
            ledger.writes.pop();
        }
        result
    }
}
