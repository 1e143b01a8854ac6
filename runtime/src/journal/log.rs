//! The log that this run writes, wherever it is kept.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::entry::Record;
use super::log_file::LogFile;
use super::upload::Upload;

/// How long a non-urgent record may stay unsynced, so that it can share the next write's sync.
const LONGEST_UNSYNCED: Duration = Duration::from_millis(50);

pub(super) struct Log {
    pub(super) medium: Medium,
    sync_is_due: AtomicBool,
}

pub(super) enum Medium {
    File(Arc<LogFile>),
    Store(Arc<Upload>),
}

impl Log {
    pub(super) fn new(medium: Medium) -> Self {
        Self { medium, sync_is_due: false.into() }
    }

    pub(super) fn append(&self, record: &Record) -> io::Result<()> {
        match &self.medium {
            Medium::File(file) => file.append(record),
            Medium::Store(upload) => upload.append(record),
        }
    }

    /// Waits until everything appended so far is durable. Concurrent callers share one sync.
    pub(super) async fn sync(&self) -> io::Result<()> {
        match &self.medium {
            Medium::File(file) => file.sync().await,
            Medium::Store(upload) => upload.sync().await,
        }
    }

    pub(super) fn sync_soon(self: &Arc<Self>) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current()
            && !self.sync_is_due.swap(true, SeqCst)
        {
            let log = self.clone();
            runtime.spawn(async move {
                tokio::time::sleep(LONGEST_UNSYNCED).await;
                log.sync_is_due.store(false, SeqCst);
                log.sync().await
            });
        }
    }

    /// Releases the log, so that a later run can take over its entries.
    pub(super) async fn release(&self) -> io::Result<()> {
        match &self.medium {
            Medium::File(file) => file.release(),
            Medium::Store(upload) => upload.release().await,
        }
    }

    pub(super) async fn discard(&self) -> io::Result<()> {
        match &self.medium {
            Medium::File(file) => file.discard(),
            Medium::Store(upload) => upload.discard().await,
        }
    }
}
