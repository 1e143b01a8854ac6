//! Opening files, and reading and writing those that are open.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use cap_fs_ext::OpenOptionsSyncExt;
use cap_std::fs::{Metadata, OpenOptions};
use rustix::io::Errno;
use tokio::sync::OwnedSemaphorePermit;
use wasmtime_wasi::p2::bindings::filesystem::types::{DescriptorFlags, OpenFlags};

use super::Access;
use super::gate::ENTRY_COST;
use super::private::Private;
use super::rules::Need;

/// The maximum number of bytes that one call reads or writes.
pub(super) const CHUNK: usize = 256 * 1024;

/// What a guest's descriptor refers to.
#[derive(Clone)]
pub(super) enum Node {
    /// A folder is only a path, which grants nothing: each use of it is checked again.
    Folder(PathBuf),
    File(Arc<OpenFile>),
}

pub(super) struct OpenFile {
    pub(super) file: File,
    /// The file's path at the time it was opened.
    pub(super) path: PathBuf,
    pub(super) flags: DescriptorFlags,
    _slot: OwnedSemaphorePermit,
}

impl Access {
    pub(super) fn open(
        &self,
        path: PathBuf,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> io::Result<Node> {
        let changes = flags.contains(DescriptorFlags::WRITE)
            || how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE);
        if !changes && self.metadata(&path)?.is_dir() {
            return Ok(Node::Folder(path));
        }
        let need = if changes { Need::Write } else { Need::Read };
        let entry = self.admit(need, &path)?;
        if entry.found.is_some() && how.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE) {
            return Err(Errno::EXIST.into());
        } else if entry.is_folder() {
            return Err(Errno::ISDIR.into());
        } else if how.contains(OpenFlags::DIRECTORY) {
            return Err(Errno::NOTDIR.into());
        }

        let _slot = self.take_slot(need, &path)?;
        let mut options = OpenOptions::new();
        options.read(!changes || flags.contains(DescriptorFlags::READ)).write(changes);
        options.sync(flags.contains(DescriptorFlags::FILE_INTEGRITY_SYNC));
        options.dsync(flags.contains(DescriptorFlags::DATA_INTEGRITY_SYNC));
        let file = if entry.found.is_none() && how.contains(OpenFlags::CREATE) {
            options.create(true).create_new(how.contains(OpenFlags::EXCLUSIVE));
            self.change(&path, ENTRY_COST, || entry.open(&mut options))?
        } else {
            entry.open(&mut options)?
        };
        if how.contains(OpenFlags::TRUNCATE) {
            self.change(&path, 0, || file.set_len(0))?;
        }
        let open = Arc::new(OpenFile { file, path, flags, _slot });
        if Private::holds(&open.path) {
            self.files().private.opened(&open);
        }
        Ok(Node::File(open))
    }
}

impl Node {
    pub(super) fn metadata(&self, access: &Access) -> io::Result<Metadata> {
        match self {
            Self::Folder(path) => access.metadata(path),
            Self::File(open) => Metadata::from_file(&open.file),
        }
    }
}

impl OpenFile {
    pub(super) fn read(&self, length: u64, offset: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length.min(CHUNK as u64) as usize];
        let count = self.file.read_at(&mut bytes, offset)?;
        bytes.truncate(count);
        Ok(bytes)
    }

    /// Writes at `offset`, or appends if that is `None`.
    pub(super) fn write(
        &self,
        access: &Access,
        bytes: &[u8],
        offset: Option<u64>,
    ) -> io::Result<()> {
        let _turn = offset.is_none().then(|| access.files().appending.lock());
        let size = self.size_for_writing()?;
        let offset = offset.unwrap_or(size);
        // A hole counts as written, since some file systems fill it.
        let cost = offset.saturating_sub(size).saturating_add(bytes.len() as u64);
        access.change(&self.path, cost, || self.file.write_all_at(bytes, offset))
    }

    pub(super) fn set_size(&self, access: &Access, size: u64) -> io::Result<()> {
        let growth = size.saturating_sub(self.size_for_writing()?);
        access.change(&self.path, growth, || self.file.set_len(size))
    }

    fn size_for_writing(&self) -> io::Result<u64> {
        if !self.flags.contains(DescriptorFlags::WRITE) {
            return Err(Errno::BADF.into());
        }
        Ok(self.file.metadata()?.len())
    }
}
