//! Lists a folder's entries, omitting the hidden ones.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use cap_fs_ext::DirExt;
use cap_std::fs::{Metadata, ReadDir};
use tokio::sync::OwnedSemaphorePermit;

use super::Access;
use super::entry::Entry;
use super::rules::Need;

pub(super) struct Listing {
    path: PathBuf,
    entries: ReadDir,
    _slot: OwnedSemaphorePermit,
}

impl Listing {
    pub(super) fn open(access: &Access, path: PathBuf) -> io::Result<Self> {
        let Entry { folder, name, .. } = access.admit(Need::Read, &path)?;
        let _slot = access.take_slot(Need::Read, &path)?;
        Ok(Self { path, entries: folder.open_dir_nofollow(name)?.entries()?, _slot })
    }

    pub(super) fn next(&mut self, access: &Access) -> io::Result<Option<(String, Metadata)>> {
        for entry in &mut self.entries {
            // WASI names are Unicode, so a guest could not use any other name.
            let Ok(name) = entry?.file_name().into_string() else { continue };
            match access.judge(Need::Look, &self.path.join(&name)) {
                Ok(Ok(Entry { found: Some(found), .. })) => return Ok(Some((name, found))),
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        Ok(None)
    }
}
