//! Access to the files that `allow_dirs` grants. Relative paths start at the root module.
//!
//! Files can be changed only in `create`, `update` and `delete`. The host tells the user what it
//! denied, and how to allow it.

mod error;

use wasip2::filesystem::preopens;
use wasip2::filesystem::types::{
    Descriptor, DescriptorFlags, DescriptorType, ErrorCode, OpenFlags, PathFlags,
};

pub use self::error::{Error, ErrorKind};
use crate::bindings::host::{self, CreateError, EntryKind};

const CHUNK: usize = 256 * 1024;

/// Reads a whole file.
pub fn read(path: &str) -> Result<Vec<u8>, Error> {
    let read = || {
        let file = open(path, OpenFlags::empty(), DescriptorFlags::READ)?;
        let mut content = Vec::new();
        loop {
            let (chunk, is_at_end) = file.read(CHUNK as u64, content.len() as u64)?;
            content.extend(chunk);
            if is_at_end {
                return Ok(content);
            }
        }
    };
    read().map_err(|code| Error::from_code("read", path, code))
}

/// Returns whether `path` is a folder. Fails if the path doesn't exist.
pub fn is_folder(path: &str) -> Result<bool, Error> {
    let found = at(path, |root, path| root.stat_at(PathFlags::SYMLINK_FOLLOW, path));
    let found = found.map_err(|code| Error::from_code("look at", path, code))?;
    Ok(found.type_ == DescriptorType::Directory)
}

/// Removes a file.
pub fn remove(path: &str) -> Result<(), Error> {
    at(path, Descriptor::unlink_file_at).map_err(|code| Error::from_code("remove", path, code))
}

/// Creates a folder and any missing parents, with `mode` masked by the user's umask.
pub fn create_folders(path: &str, mode: u32) -> Result<(), Error> {
    create_with_parents(path, EntryKind::Folder, mode, mode)
}

/// A file that is open for writing.
pub struct File {
    descriptor: Descriptor,
    path: String,
    size: u64,
}

impl File {
    /// Creates a file, or truncates an existing one. Other users never have more access to it than
    /// `mode` masked by the user's umask allows. Missing parents are created with `folder_mode`.
    pub fn create(path: &str, mode: u32, folder_mode: u32) -> Result<Self, Error> {
        // The owner needs permission to open the file, but not to write to it once it is open.
        let while_opening = mode | 0o600;
        create_with_parents(path, EntryKind::File, while_opening, folder_mode)?;
        let descriptor = open(path, OpenFlags::TRUNCATE, DescriptorFlags::WRITE)
            .map_err(|code| Error::from_code("write", path, code))?;
        if mode != while_opening {
            create_with_parents(path, EntryKind::File, mode, folder_mode)?;
        }
        Ok(Self { descriptor, path: path.into(), size: 0 })
    }

    /// Appends bytes to the file.
    pub fn write(&mut self, mut bytes: &[u8]) -> Result<(), Error> {
        while !bytes.is_empty() {
            let count = self.descriptor.write(&bytes[..bytes.len().min(CHUNK)], self.size);
            let count = count.map_err(|code| Error::from_code("write", &self.path, code))?;
            self.size += count;
            bytes = &bytes[count as usize..];
        }
        Ok(())
    }
}

/// Tries `path` before its parents, so that a denial names the path that the user wrote.
fn create_with_parents(
    path: &str,
    kind: EntryKind,
    mode: u32,
    folder_mode: u32,
) -> Result<(), Error> {
    let mut created = host::create_with_mode(path, kind, mode);
    if let (Err(CreateError::NoFolder), Some((parent, _))) = (&created, path.rsplit_once('/')) {
        create_folders(parent, folder_mode)?;
        created = host::create_with_mode(path, kind, mode);
    }
    created.map_err(|error| Error::from_creation(path, error))
}

fn open(path: &str, how: OpenFlags, flags: DescriptorFlags) -> Result<Descriptor, ErrorCode> {
    at(path, |root, path| root.open_at(PathFlags::SYMLINK_FOLLOW, path, how, flags))
}

/// Calls `call` with the host's only preopened folder, `/`, and `path` made relative to it.
fn at<T>(
    path: &str,
    call: impl FnOnce(&Descriptor, &str) -> Result<T, ErrorCode>,
) -> Result<T, ErrorCode> {
    let (root, _) = preopens::get_directories().pop().ok_or(ErrorCode::Access)?;
    let start = match path.chars().next() {
        None => return Err(ErrorCode::NoEntry),
        Some('/') => String::new(),
        Some(_) => wasip2::cli::environment::initial_cwd().unwrap_or_default(),
    };
    call(&root, &format!(".{start}/{path}"))
}
