//! Resolves a guest's paths, and checks whether it may access them.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::{Metadata, MetadataExt};
use rustix::io::Errno;
use tokio::sync::OwnedSemaphorePermit;

use super::Files;
use super::denial::Denial;
use super::entry::Entry;
use super::private::Private;
use super::rules::Need;
use crate::operation::Operation;
use crate::paths::resolve::resolve;

const LONGEST_PATH: usize = 4096;

/// One operation's file access. The methods block, and take paths from [`Self::locate`].
pub(crate) struct Access(pub(crate) Arc<Operation>, pub(crate) Arc<Files>);

impl Access {
    /// Runs `call` on a blocking thread, so that a slow disk doesn't delay other guests.
    pub(crate) async fn run<T: Send + 'static>(
        self,
        call: impl FnOnce(&Self) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        tokio::task::spawn_blocking(move || call(&self)).await?
    }

    pub(super) fn files(&self) -> &Files {
        &self.1
    }

    /// Resolves a guest's path. It follows only links that the guest may see, so the answer tells
    /// nothing about the rest of the disk.
    pub(super) fn locate(&self, base: &Path, path: &str, follow_last: bool) -> io::Result<PathBuf> {
        if path.is_empty() {
            return Err(Errno::NOENT.into());
        }
        if base.as_os_str().len() + path.len() > LONGEST_PATH {
            return Err(Errno::NAMETOOLONG.into());
        }
        resolve(&base.join(path), |name, rest| {
            (follow_last || !rest.as_os_str().is_empty())
                && self.files().rules.judge(Need::Look, name).is_ok()
        })
    }

    pub(super) fn admit(&self, need: Need, path: &Path) -> io::Result<Entry> {
        if need.changes() {
            self.check_phase(need, path)?;
        }
        let entry = self.judge(need, path)?.map_err(|denial| self.deny(need, path, denial))?;
        if need == Need::Read && entry.found.is_some() && !Private::holds(path) {
            self.0.audit_file("read", path);
        }
        Ok(entry)
    }

    /// Checks access like [`Self::admit`], but ignores the phase and reports no denial to the user.
    pub(super) fn judge(&self, need: Need, path: &Path) -> io::Result<Result<Entry, Denial>> {
        if Private::holds(path) {
            return self.reach(need, path).map(Ok);
        }
        if let Err(denial) = self.files().rules.judge(need, path) {
            return Ok(Err(denial));
        }
        let entry = Entry::reach(path)?;
        let Some(found) = &entry.found else { return Ok(Ok(entry)) };
        if let Err(denial) = self.judge_kind(need, path, found) {
            return Ok(Err(denial));
        }
        Ok(if entry.is_state_or_plan()? { Err(Denial::HIDDEN) } else { Ok(entry) })
    }

    /// Finds a path on disk, with no check.
    pub(super) fn reach(&self, need: Need, path: &Path) -> io::Result<Entry> {
        match Private::holds(path) {
            true => Entry::reach(&self.files().private.locate(path, need.changes())?),
            false => Entry::reach(path),
        }
    }

    fn judge_kind(&self, need: Need, path: &Path, found: &Metadata) -> Result<(), Denial> {
        let rules = &self.files().rules;
        let is_special = !(found.is_file() || found.is_dir() || found.is_symlink());
        let has_other_names = found.is_file() && found.nlink() > 1;
        if is_special && need != Need::Look {
            Err(Denial::Forbidden("Pipes, sockets and devices are out of reach"))
        } else if found.is_file() && rules.hides_inode((found.dev(), found.ino())) {
            // This is a hidden file, reached by a hard link or by a symlink changed during the run.
            Err(Denial::HIDDEN)
        } else if has_other_names && matches!(need, Need::Read | Need::Write) {
            rules.require_naming(need, path, "It is a hard link to a file that may be anywhere")
        } else {
            Ok(())
        }
    }

    /// Takes a permit to keep one more file or listing open.
    pub(super) fn take_slot(&self, need: Need, path: &Path) -> io::Result<OwnedSemaphorePermit> {
        let slot = self.files().slots.clone().try_acquire_owned();
        slot.map_err(|_| self.deny(need, path, Denial::Limit("limits.files")))
    }

    pub(super) fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.admit(Need::Look, path)?.metadata().cloned()
    }

    pub(super) fn read_link(&self, path: &Path) -> io::Result<String> {
        let Entry { folder, name, .. } = self.admit(Need::Look, path)?;
        let target = folder.read_link_contents(name)?.into_os_string();
        target.into_string().map_err(|_| Errno::ILSEQ.into())
    }
}
