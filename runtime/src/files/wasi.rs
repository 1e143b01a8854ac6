//! An implementation of `wasi:filesystem`. Wasmtime's own can't hide part of a preopened folder.
//!
//! Wasmtime's bindings fix the type of each handle, but a handle is only an index into the resource
//! table, so this module stores its own types there.

mod convert;
mod descriptor;

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use wasmtime::component::{HasData, Linker, Resource, ResourceTable};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Descriptor, DirectoryEntry, DirectoryEntryStream, ErrorCode,
};
use wasmtime_wasi::p2::{FsError, FsResult};

use super::Access;
use super::file::Node;
use super::listing::Listing;
use crate::operation::Current;

/// The parts of an instance that file calls need.
pub(crate) struct View<'a> {
    pub(crate) handles: &'a mut ResourceTable,
    pub(crate) current: &'a Arc<Current>,
    pub(crate) files: &'a Arc<super::Files>,
}

type SharedListing = Arc<Mutex<Listing>>;

struct Filesystem;

impl HasData for Filesystem {
    type Data<'a> = View<'a>;
}

/// Adds the interfaces to `linker`, which must allow shadowing.
pub(crate) fn link<T: Send + 'static>(
    linker: &mut Linker<T>,
    view: fn(&mut T) -> View<'_>,
) -> wasmtime::Result<()> {
    types::add_to_linker::<T, Filesystem>(linker, view)?;
    preopens::add_to_linker::<T, Filesystem>(linker, view)
}

impl View<'_> {
    fn access(&self) -> Access {
        Access(self.current.get(), self.files.clone())
    }

    fn keep<Kept: Send + 'static, T: 'static>(
        &mut self,
        kept: Kept,
    ) -> wasmtime::Result<Resource<T>> {
        Ok(Resource::new_own(self.handles.push(kept)?.rep()))
    }

    fn kept<Kept: Clone + 'static>(&self, place: u32) -> FsResult<Kept> {
        Ok(self.handles.get(&Resource::<Kept>::new_borrow(place))?.clone())
    }

    fn release<Kept: 'static>(&mut self, place: u32) -> wasmtime::Result<()> {
        self.handles.delete(Resource::<Kept>::new_own(place))?;
        Ok(())
    }
}

impl preopens::Host for View<'_> {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Resource<Descriptor>, String)>> {
        Ok(vec![(self.keep(Node::Folder("/".into()))?, "/".into())])
    }
}

impl types::Host for View<'_> {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> wasmtime::Result<Option<ErrorCode>> {
        Ok(self.handles.get(&error)?.downcast_ref::<io::Error>().map(ErrorCode::from))
    }
}

impl types::HostDirectoryEntryStream for View<'_> {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        let listing: SharedListing = self.kept(stream.rep())?;
        let next = self.access().run(move |access| listing.lock().next(access)).await?;
        Ok(next.map(|(name, found)| DirectoryEntry { type_: convert::kind(&found), name }))
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        self.release::<SharedListing>(stream.rep())
    }
}
