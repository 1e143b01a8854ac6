//! The last check before any change on disk, regardless of when the file was opened.

use std::io;
use std::path::Path;

use super::Access;
use super::denial::Denial;
use super::private::Private;
use super::rules::Need;
use crate::text;

/// The bytes that a new file or folder counts against `limits.written`, so empty ones aren't free.
pub(super) const ENTRY_COST: u64 = 4096;

impl Access {
    pub(super) fn check_phase(&self, need: Need, path: &Path) -> io::Result<()> {
        if self.0.stop.is_stopped() {
            Err(self.deny(need, path, Denial::Cancelled))
        } else if Private::holds(path) {
            Ok(())
        } else if !self.0.has_its_variables() {
            Err(self.deny(need, path, Denial::Cancelled))
        } else if !self.0.is_applying() && !self.files().rules.allows_in_a_plan(need, path) {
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
        self.change_as(Need::Write, path, bytes, change)
    }

    pub(super) fn change_as<T>(
        &self,
        need: Need,
        path: &Path,
        bytes: u64,
        change: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        self.check_phase(need, path)?;
        if Private::holds(path) {
            let limit = self.0.context.policy.limits.temporary;
            let result = self.files().private.change(bytes, limit, change);
            return result
                .ok_or_else(|| self.deny(need, path, Denial::Limit("limits.temporary")))?;
        }
        let summary = format!("write {}", text::line(&path.to_string_lossy(), 400));
        let limit = self.0.context.policy.limits.written;
        let Some(position) = self.0.ledger.lock().add_file_write(&summary, bytes, limit) else {
            return Err(self.deny(Need::Write, path, Denial::Limit("limits.written")));
        };
        let result = change();
        self.0.ledger.lock().settle_file_write(position, result.is_ok());
        if result.is_ok() {
            self.0.audit_file(if need == Need::Remove { "remove" } else { "write" }, path);
        }
        result
    }
}
