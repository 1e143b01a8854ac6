//! The methods of a descriptor.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use cap_std::fs::Metadata;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    Advice, Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntryStream,
    ErrorCode, HostDescriptor, MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

use super::{SharedListing, View, convert};
use crate::files::Access;
use crate::files::file::{CHUNK, Node, OpenFile};
use crate::files::listing::Listing;
use crate::files::stream::{Reader, Writer};

type Handle = Resource<Descriptor>;

impl View<'_> {
    fn file(&self, handle: &Handle) -> FsResult<Arc<OpenFile>> {
        match self.kept(handle.rep())? {
            Node::File(file) => Ok(file),
            Node::Folder(_) => Err(ErrorCode::IsDirectory.into()),
        }
    }

    fn folder(&self, handle: &Handle) -> FsResult<PathBuf> {
        match self.kept(handle.rep())? {
            Node::Folder(path) => Ok(path),
            Node::File(_) => Err(ErrorCode::NotDirectory.into()),
        }
    }

    /// Resolves a path relative to a folder's handle, and passes the result to `call`.
    async fn at<T: Send + 'static>(
        &mut self,
        (base, flags, path): (Handle, PathFlags, String),
        call: impl FnOnce(&Access, &Path) -> io::Result<T> + Send + 'static,
    ) -> FsResult<T> {
        let (base, follow) = (self.folder(&base)?, flags.contains(PathFlags::SYMLINK_FOLLOW));
        let call = move |access: &Access| call(access, &access.locate(&base, &path, follow)?);
        Ok(self.access().run(call).await?)
    }

    async fn metadata(&mut self, handle: Handle) -> FsResult<Metadata> {
        let node: Node = self.kept(handle.rep())?;
        Ok(self.access().run(move |access| node.metadata(access)).await?)
    }

    fn writer(
        &mut self,
        handle: &Handle,
        offset: Option<u64>,
    ) -> FsResult<Resource<DynOutputStream>> {
        let writer = Writer {
            file: self.file(handle)?,
            offset,
            current: self.current.clone(),
            files: self.files.clone(),
        };
        Ok(self.handles.push(Box::new(writer) as DynOutputStream)?)
    }
}

impl HostDescriptor for View<'_> {
    async fn open_at(
        &mut self,
        base: Handle,
        follow: PathFlags,
        path: String,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Handle> {
        let open = move |access: &Access, path: &Path| access.open(path.into(), how, flags);
        let node = self.at((base, follow, path), open).await?;
        self.keep(node).map_err(FsError::trap)
    }

    fn drop(&mut self, handle: Handle) -> wasmtime::Result<()> {
        self.release::<Node>(handle.rep())
    }

    fn read_via_stream(
        &mut self,
        handle: Handle,
        offset: u64,
    ) -> FsResult<Resource<DynInputStream>> {
        let reader = Reader { file: self.file(&handle)?, offset };
        Ok(self.handles.push(Box::new(reader) as DynInputStream)?)
    }

    fn write_via_stream(
        &mut self,
        handle: Handle,
        offset: u64,
    ) -> FsResult<Resource<DynOutputStream>> {
        self.writer(&handle, Some(offset))
    }

    fn append_via_stream(&mut self, handle: Handle) -> FsResult<Resource<DynOutputStream>> {
        self.writer(&handle, None)
    }

    async fn read(
        &mut self,
        handle: Handle,
        length: u64,
        offset: u64,
    ) -> FsResult<(Vec<u8>, bool)> {
        let file = self.file(&handle)?;
        let bytes = self.access().run(move |_| file.read(length, offset)).await?;
        let is_at_end = bytes.is_empty() && length > 0;
        Ok((bytes, is_at_end))
    }

    async fn write(&mut self, handle: Handle, mut bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        bytes.truncate(CHUNK);
        let (file, count) = (self.file(&handle)?, bytes.len() as u64);
        self.access().run(move |access| file.write(access, &bytes, Some(offset))).await?;
        Ok(count)
    }

    async fn set_size(&mut self, handle: Handle, size: u64) -> FsResult<()> {
        let file = self.file(&handle)?;
        Ok(self.access().run(move |access| file.set_size(access, size)).await?)
    }

    /// WASI allows the advice to be ignored.
    async fn advise(&mut self, handle: Handle, _: u64, _: u64, _: Advice) -> FsResult<()> {
        self.file(&handle).map(drop)
    }

    /// WASI allows this to be a no-op for a descriptor that isn't open for writing.
    async fn sync(&mut self, handle: Handle) -> FsResult<()> {
        match self.kept(handle.rep())? {
            Node::File(open) if open.flags.contains(DescriptorFlags::WRITE) => {
                Ok(self.access().run(move |_| open.file.sync_all()).await?)
            }
            _ => Ok(()),
        }
    }

    async fn sync_data(&mut self, handle: Handle) -> FsResult<()> {
        self.sync(handle).await
    }

    async fn get_flags(&mut self, handle: Handle) -> FsResult<DescriptorFlags> {
        Ok(match self.kept(handle.rep())? {
            Node::File(open) => open.flags,
            Node::Folder(_) => DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY,
        })
    }

    async fn get_type(&mut self, handle: Handle) -> FsResult<DescriptorType> {
        Ok(match self.kept(handle.rep())? {
            Node::File(_) => DescriptorType::RegularFile,
            Node::Folder(_) => DescriptorType::Directory,
        })
    }

    async fn stat(&mut self, handle: Handle) -> FsResult<DescriptorStat> {
        Ok(convert::stat(&self.metadata(handle).await?, self.files.reports_modes.load(Relaxed)))
    }

    async fn stat_at(
        &mut self,
        base: Handle,
        follow: PathFlags,
        path: String,
    ) -> FsResult<DescriptorStat> {
        let found = self.at((base, follow, path), Access::metadata).await?;
        Ok(convert::stat(&found, self.files.reports_modes.load(Relaxed)))
    }

    async fn metadata_hash(&mut self, handle: Handle) -> FsResult<MetadataHashValue> {
        Ok(convert::hash(&self.metadata(handle).await?))
    }

    async fn metadata_hash_at(
        &mut self,
        base: Handle,
        follow: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        Ok(convert::hash(&self.at((base, follow, path), Access::metadata).await?))
    }

    async fn is_same_object(&mut self, one: Handle, other: Handle) -> wasmtime::Result<bool> {
        Ok(match (self.metadata(one).await, self.metadata(other).await) {
            (Ok(one), Ok(other)) => convert::inode(&one) == convert::inode(&other),
            _ => false,
        })
    }

    async fn set_times(
        &mut self,
        handle: Handle,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let times = convert::times(accessed, modified)?;
        let path = match self.kept(handle.rep())? {
            Node::File(open) => open.path.clone(),
            Node::Folder(path) => path,
        };
        Ok(self.access().run(move |access| access.set_times(&path, &times)).await?)
    }

    async fn set_times_at(
        &mut self,
        base: Handle,
        follow: PathFlags,
        path: String,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let times = convert::times(accessed, modified)?;
        self.at((base, follow, path), move |access, path| access.set_times(path, &times)).await
    }

    async fn read_directory(&mut self, handle: Handle) -> FsResult<Resource<DirectoryEntryStream>> {
        let path = self.folder(&handle)?;
        let listing = self.access().run(move |access| Listing::open(access, path)).await?;
        self.keep(SharedListing::new(parking_lot::Mutex::new(listing))).map_err(FsError::trap)
    }

    async fn create_directory_at(&mut self, base: Handle, path: String) -> FsResult<()> {
        self.at((base, PathFlags::empty(), path), |access, path| access.make_folder(path, 0o777))
            .await
    }

    async fn remove_directory_at(&mut self, base: Handle, path: String) -> FsResult<()> {
        self.at((base, PathFlags::empty(), path), Access::remove_folder).await
    }

    async fn unlink_file_at(&mut self, base: Handle, path: String) -> FsResult<()> {
        self.at((base, PathFlags::empty(), path), Access::remove_file).await
    }

    async fn rename_at(
        &mut self,
        base: Handle,
        path: String,
        new_base: Handle,
        new_path: String,
    ) -> FsResult<()> {
        let new_base = self.folder(&new_base)?;
        self.at((base, PathFlags::empty(), path), move |access, from| {
            access.rename(from, &access.locate(&new_base, &new_path, false)?)
        })
        .await
    }

    async fn readlink_at(&mut self, base: Handle, path: String) -> FsResult<String> {
        self.at((base, PathFlags::empty(), path), Access::read_link).await
    }

    async fn symlink_at(&mut self, base: Handle, _: String, path: String) -> FsResult<()> {
        self.at((base, PathFlags::empty(), path), Access::refuse_link).await
    }

    async fn link_at(
        &mut self,
        _: Handle,
        _: PathFlags,
        _: String,
        base: Handle,
        path: String,
    ) -> FsResult<()> {
        self.at((base, PathFlags::empty(), path), Access::refuse_link).await
    }
}
