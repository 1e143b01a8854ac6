//! Streams on an open file. They are unbuffered, so each write is checked and completed within the
//! call and the operation that makes it.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use wasmtime_wasi::async_trait;
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

use super::Access;
use super::file::{CHUNK, OpenFile};
use crate::operation::Current;

pub(super) struct Reader {
    pub(super) file: Arc<OpenFile>,
    pub(super) offset: u64,
}

pub(super) struct Writer {
    pub(super) file: Arc<OpenFile>,
    /// `None` to append.
    pub(super) offset: Option<u64>,
    pub(super) current: Arc<Current>,
    pub(super) files: Arc<super::Files>,
}

impl InputStream for Reader {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        let bytes = self.file.read(size as u64, self.offset).map_err(failed)?;
        if bytes.is_empty() && size > 0 {
            return Err(StreamError::Closed);
        }
        self.offset = self.offset.saturating_add(bytes.len() as u64);
        Ok(bytes.into())
    }
}

impl OutputStream for Writer {
    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(CHUNK)
    }

    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        check_permit(bytes.len())?;
        let access = Access(self.current.get(), self.files.clone());
        self.file.write(&access, &bytes, self.offset).map_err(failed)?;
        self.offset = self.offset.map(|offset| offset.saturating_add(bytes.len() as u64));
        Ok(())
    }

    fn write_zeroes(&mut self, count: usize) -> StreamResult<()> {
        check_permit(count)?;
        self.write(vec![0; count].into())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }
}

#[async_trait]
impl Pollable for Reader {
    async fn ready(&mut self) {}
}

#[async_trait]
impl Pollable for Writer {
    async fn ready(&mut self) {}
}

fn check_permit(count: usize) -> StreamResult<()> {
    if count > CHUNK {
        return Err(StreamError::trap("it wrote more to a file's stream than check-write permits"));
    }
    Ok(())
}

fn failed(error: io::Error) -> StreamError {
    StreamError::LastOperationFailed(error.into())
}
