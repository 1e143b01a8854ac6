//! One name in one open folder. No component of the path is followed as a link, so a call acts on
//! the file that was checked, even if the path has changed since it was resolved.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata, OpenOptions};
use rustix::io::Errno;

use super::content;

pub(super) struct Entry {
    pub(super) folder: Dir,
    pub(super) name: PathBuf,
    /// The entry's metadata at the time of the lookup, or `None` if it didn't exist.
    pub(super) found: Option<Metadata>,
}

impl Entry {
    pub(super) fn reach(resolved: &Path) -> io::Result<Self> {
        let mut folder = Dir::open_ambient_dir("/", ambient_authority())?;
        for name in resolved.parent().into_iter().flatten().skip(1) {
            folder = folder.open_dir_nofollow(name)?;
        }
        let name = PathBuf::from(resolved.file_name().unwrap_or(".".as_ref()));
        let found = match folder.symlink_metadata(&name) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            found => Some(found?),
        };
        Ok(Self { folder, name, found })
    }

    pub(super) fn metadata(&self) -> io::Result<&Metadata> {
        self.found.as_ref().ok_or_else(|| Errno::NOENT.into())
    }

    pub(super) fn is_folder(&self) -> bool {
        self.found.as_ref().is_some_and(Metadata::is_dir)
    }

    /// Opens a regular file. The open is non-blocking, in case a FIFO has just replaced the file.
    pub(super) fn open(&self, options: &mut OpenOptions) -> io::Result<File> {
        let options = options.follow(FollowSymlinks::No).nonblock(true);
        let file = self.folder.open_with(&self.name, options)?.into_std();
        if file.metadata()?.is_file() { Ok(file) } else { Err(Errno::NOTSUP.into()) }
    }

    pub(super) fn is_state_or_plan(&self) -> io::Result<bool> {
        if !self.found.as_ref().is_some_and(|found| found.is_file() && found.len() > 0) {
            return Ok(false);
        }
        match self.open(OpenOptions::new().read(true)) {
            // If the host can't read the file, neither can the guest.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(false),
            file => content::is_state_or_plan(file?),
        }
    }
}
