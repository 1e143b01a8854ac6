//! An instance's own home and temporary folder. They are made at their first use, and removed with
//! the instance.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once, Weak};

use parking_lot::Mutex;
use rustix::io::Errno;

use super::file::OpenFile;
use super::gate::ENTRY_COST;
use crate::paths::names::PRIVATE_FOLDER_PREFIX;

/// The names that the guest sees. They are the same in every run, so no random name reaches state.
const FOLDERS: [&str; 2] = ["tfbox-home", "tfbox-tmp"];

/// Removing a folder takes a file descriptor for each level.
const MAX_DEPTH: usize = 100;

/// The folders to remove if the process exits while their instances still exist.
static LIVE: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

#[derive(Default)]
pub(super) struct Private(Mutex<Option<Root>>);

struct Root {
    path: PathBuf,
    /// The lock shows other processes that the folder's owner is alive.
    _lock: File,
    /// At least as much as is in use. It is measured again when it passes the limit.
    charged: u64,
    /// A file that has been removed takes space for as long as it is open.
    open: Vec<Weak<OpenFile>>,
}

impl Private {
    pub(super) fn holds(path: &Path) -> bool {
        path.iter().nth(1).is_some_and(|first| FOLDERS.iter().any(|name| first == *name))
    }

    /// Returns where a path that [`Self::holds`] is on disk.
    pub(super) fn locate(&self, path: &Path, will_change: bool) -> io::Result<PathBuf> {
        let depth = path.iter().count() - 1;
        if depth > MAX_DEPTH {
            return Err(Errno::NAMETOOLONG.into());
        }
        let mut root = self.0.lock();
        let root = match &mut *root {
            Some(root) => root,
            // Most providers only ever look for a settings file.
            None if !will_change && depth > 1 => return Err(Errno::NOENT.into()),
            None => root.insert(Root::make()?),
        };
        Ok(root.path.iter().chain(path.iter().skip(1)).collect())
    }

    pub(super) fn has_been_written(&self) -> bool {
        self.0.lock().as_ref().is_some_and(|root| root.charged > 0)
    }

    pub(super) fn opened(&self, file: &Arc<OpenFile>) {
        if let Some(root) = &mut *self.0.lock() {
            root.open.retain(|other| other.strong_count() > 0);
            root.open.push(Arc::downgrade(file));
        }
    }

    /// Makes a change that takes up to `bytes`, or returns `None` if that would pass `limit`.
    pub(super) fn change<T>(
        &self,
        bytes: u64,
        limit: u64,
        change: impl FnOnce() -> T,
    ) -> Option<T> {
        let mut root = self.0.lock();
        let root = root.as_mut()?;
        if bytes > 0 && root.charged.saturating_add(bytes) > limit {
            root.charged =
                root.measure().ok().filter(|used| used.saturating_add(bytes) <= limit)?;
        }
        root.charged += bytes;
        Some(change())
    }
}

impl Root {
    fn make() -> io::Result<Self> {
        static SETUP: Once = Once::new();
        SETUP.call_once(|| {
            remove_abandoned();
            // SAFETY: the function is part of this program, and doesn't unwind.
            unsafe { libc::atexit(remove_live) };
        });
        let mut builder = tempfile::Builder::new();
        builder.prefix(PRIVATE_FOLDER_PREFIX).permissions(PermissionsExt::from_mode(0o700));
        let path = builder.tempdir_in(std::env::temp_dir().canonicalize()?)?.keep();
        LIVE.lock().insert(path.clone());
        let root = Self { _lock: File::open(&path)?, path, charged: 0, open: Vec::new() };
        // On a file system with no locks, nobody takes the folder for abandoned.
        let _ = root._lock.lock();
        FOLDERS.iter().try_for_each(|name| fs::create_dir(root.path.join(name)))?;
        Ok(root)
    }

    fn measure(&self) -> io::Result<u64> {
        let open = self.open.iter().filter_map(|file| file.upgrade()?.file.metadata().ok());
        let mut used: u64 = open.filter(|it| it.nlink() == 0).map(|it| it.len()).sum();
        let mut folders = vec![self.path.clone()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder)? {
                let (path, found) = entry.and_then(|it| Ok((it.path(), it.metadata()?)))?;
                used += ENTRY_COST + if found.is_dir() { 0 } else { found.len() };
                folders.extend(found.is_dir().then_some(path));
            }
        }
        Ok(used)
    }
}

impl Drop for Root {
    fn drop(&mut self) {
        remove(&self.path);
        LIVE.lock().remove(&self.path);
    }
}

fn remove(folder: &Path) {
    if let Some(cause) =
        fs::remove_dir_all(folder).err().filter(|it| it.kind() != ErrorKind::NotFound)
    {
        tracing::warn!("could not remove {}: {cause}", folder.display());
    }
}

extern "C" fn remove_live() {
    LIVE.lock().iter().for_each(|folder| drop(fs::remove_dir_all(folder)));
}

/// Removes what this user's killed processes have left. An owner locks its folder before filling it.
fn remove_abandoned() {
    for entry in fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
        let is_own =
            |it: fs::Metadata| it.is_dir() && it.uid() == rustix::process::geteuid().as_raw();
        if entry.file_name().to_string_lossy().starts_with(PRIVATE_FOLDER_PREFIX)
            && entry.metadata().is_ok_and(is_own)
            && FOLDERS.iter().any(|name| entry.path().join(name).exists())
            && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok())
        {
            remove(&entry.path());
        }
    }
}
