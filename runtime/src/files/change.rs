//! Changes to names, modes and times.

use std::fs::Permissions;
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use cap_fs_ext::DirExt;
use cap_std::fs::{DirBuilder, DirBuilderExt, MetadataExt, OpenOptions, OpenOptionsExt};
use rustix::fs::{AtFlags, Timestamps};
use rustix::io::Errno;

use super::Access;
use super::denial::Denial;
use super::entry::Entry;
use super::gate::ENTRY_COST;
use super::private::Private;
use super::rules::Need;

const PERMISSION_BITS: u32 = 0o777;

/// Every entry in a folder is checked before the folder is moved, so their number is capped.
const MAX_MOVED_ENTRIES: usize = 10_000;

impl Access {
    /// Implements the contract's `create-with-mode`.
    pub(crate) fn create_with_mode(
        &self,
        path: &str,
        is_folder: bool,
        mode: u32,
    ) -> io::Result<()> {
        let path = self.locate(&self.files().root_module, path, true)?;
        if mode & !PERMISSION_BITS != 0 {
            let denial = Denial::Forbidden("A mode can't have a setuid, setgid or sticky bit");
            return Err(self.deny(Need::Write, &path, denial));
        }
        if !is_folder {
            return self.make_file(&path, mode);
        }
        match self.make_folder(&path, mode) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                if self.metadata(&path)?.is_dir() { Ok(()) } else { Err(Errno::NOTDIR.into()) }
            }
            made => made,
        }
    }

    fn make_file(&self, path: &Path, mode: u32) -> io::Result<()> {
        let entry = self.admit(Need::Write, path)?;
        let mut options = OpenOptions::new();
        match &entry.found {
            None => {
                options.write(true).create_new(true).mode(mode);
                self.change(path, ENTRY_COST, || entry.open(&mut options).map(drop))
            }
            Some(found) if found.is_dir() => Err(Errno::ISDIR.into()),
            Some(found) if found.mode() & 0o7777 & !mode == 0 => Ok(()),
            Some(found) => {
                let file = entry.open(options.read(true))?;
                let narrower = Permissions::from_mode(found.mode() & mode);
                self.change(path, 0, || file.set_permissions(narrower))
            }
        }
    }

    pub(super) fn make_folder(&self, path: &Path, mode: u32) -> io::Result<()> {
        // A `mkdir -p` also tries existing parents that the guest may not change. Don't deny it.
        if let Ok(Ok(Entry { found: Some(_), .. })) = self.judge(Need::Look, path) {
            return Err(Errno::EXIST.into());
        }
        let Entry { folder, name, .. } = self.admit(Need::MakeFolder, path)?;
        // The host has to be able to empty a private folder.
        let mode = if Private::holds(path) { mode | 0o700 } else { mode };
        let make = || folder.create_dir_with(name, DirBuilder::new().mode(mode));
        self.change_as(Need::MakeFolder, path, ENTRY_COST, make)
    }

    pub(super) fn remove_file(&self, path: &Path) -> io::Result<()> {
        let Entry { folder, name, .. } = self.admit(Need::Remove, path)?;
        self.change_as(Need::Remove, path, 0, || folder.remove_file(name))
    }

    pub(super) fn remove_folder(&self, path: &Path) -> io::Result<()> {
        let Entry { folder, name, .. } = self.admit(Need::Remove, path)?;
        self.change_as(Need::Remove, path, 0, || folder.remove_dir(name))
    }

    pub(super) fn set_times(&self, path: &Path, times: &Timestamps) -> io::Result<()> {
        let Entry { folder, name, .. } = self.admit(Need::Write, path)?;
        let set = || Ok(rustix::fs::utimensat(folder, name, times, AtFlags::SYMLINK_NOFOLLOW)?);
        self.change(path, 0, set)
    }

    /// Refuses to make a link. The engine and the user's tools would follow it, outside the policy.
    pub(super) fn refuse_link(&self, path: &Path) -> io::Result<()> {
        Err(self.deny(Need::Write, path, Denial::LINK))
    }

    pub(super) fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        // An open file keeps the rights of the place where it was opened.
        if Private::holds(from) != Private::holds(to) {
            return Err(Errno::XDEV.into());
        }
        let source = self.admit_move(from, to)?;
        let target = self.admit(Need::Remove, to)?;
        if source.is_folder() {
            self.admit_contents(from, to)?;
        }
        self.change(to, 0, || source.folder.rename(source.name, &target.folder, target.name))?;
        if !Private::holds(from) {
            self.0.audit_file("remove", from);
        }
        Ok(())
    }

    /// A guest may move only what it could write under both names.
    fn admit_move(&self, from: &Path, to: &Path) -> io::Result<Entry> {
        let entry = self.admit(Need::Write, from)?;
        if entry.metadata()?.is_symlink() {
            self.refuse_link(from)?;
        }
        if Private::holds(to) {
            return self.files().private.locate(to, true).map(|_| entry);
        }
        let verdict = self.files().rules.judge(Need::Write, to);
        verdict.map_err(|denial| self.deny(Need::Write, to, denial))?;
        Ok(entry)
    }

    fn admit_contents(&self, from: &Path, to: &Path) -> io::Result<()> {
        let forbid = |reason| Err(self.deny(Need::Remove, from, Denial::Forbidden(reason)));
        // Another instance could write a granted file in this folder after the scan below.
        if self.files().rules.holds_a_grant(from) {
            return forbid("A folder with another grant inside it can't be moved");
        }
        let (mut pending, mut seen) = (vec![PathBuf::new()], 0);
        while let Some(inner) = pending.pop() {
            let Entry { folder, name, .. } = self.reach(Need::Read, &from.join(&inner))?;
            for child in folder.open_dir_nofollow(name)?.entries()? {
                seen += 1;
                if seen > MAX_MOVED_ENTRIES {
                    return forbid("A folder with over 10,000 entries can't be moved");
                }
                let child = inner.join(child?.file_name());
                if self.admit_move(&from.join(&child), &to.join(&child))?.is_folder() {
                    pending.push(child);
                }
            }
        }
        Ok(())
    }
}
