//! One run's log, as segments in an object store.

use std::io;
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, join_all};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::entry::{Entries, Record};
use super::format;
use super::remote::{LEASE, Objects, Remote, lease_name, segment_name};

const RENEWAL: Duration = Duration::from_secs(2);

/// With a limit of one, a write would often wait for two uploads in a row. With a high limit,
/// writes would never be batched.
const MAX_UPLOADS: usize = 3;

pub(super) struct Upload {
    remote: Arc<Remote>,
    run: String,
    queue: Mutex<Queue>,
    slots: Arc<Semaphore>,
    /// When the lease was last renewed. The wall clock is used, since it advances during suspend.
    renewed: Mutex<SystemTime>,
    /// Whether this run still owns the log. The lock is held during a renewal.
    is_leased: tokio::sync::Mutex<bool>,
}

#[derive(Default)]
struct Queue {
    /// The lines that are not in a segment yet. `cut` is the length in bytes of those that are.
    waiting: String,
    cut: usize,
    segment_count: usize,
    unconfirmed: Vec<Segment>,
    is_closed: bool,
}

struct Segment {
    number: usize,
    start: usize,
    sending: Sending,
}

type Sending = Shared<BoxFuture<'static, Result<(), String>>>;

impl Upload {
    /// Creates and uploads a log that holds `entries`. The log has a lease only if `for_a_run`.
    pub(super) async fn create(
        remote: &Arc<Remote>,
        run: String,
        entries: &Entries,
        for_a_run: bool,
    ) -> io::Result<Arc<Self>> {
        let upload = Arc::new(Self {
            remote: remote.clone(),
            run,
            queue: Mutex::new(Queue { waiting: format::header(), ..Queue::default() }),
            slots: Arc::new(Semaphore::new(MAX_UPLOADS)),
            renewed: Mutex::new(SystemTime::now()),
            is_leased: for_a_run.into(),
        });
        entries
            .values()
            .try_for_each(|entry| upload.append(&Record::Entry(entry.clone().into())))?;
        upload.renew().await?;
        upload.sync().await?;
        tokio::spawn(keep_renewing(Arc::downgrade(&upload)));
        Ok(upload)
    }

    pub(super) fn append(&self, record: &Record) -> io::Result<()> {
        let line = format::line(record)?;
        self.queue.lock().waiting += &line;
        Ok(())
    }

    pub(super) async fn sync(&self) -> io::Result<()> {
        let needed = {
            let queue = self.queue.lock();
            queue.cut + queue.waiting.len()
        };
        // Retry failed uploads first, so that new segments don't pile up while the store is down.
        confirm(self.repeat_failed()).await?;
        if self.queue.lock().cut < needed {
            let slot = self.slots.clone().acquire_owned().await.map_err(io::Error::other)?;
            self.cut(needed, slot);
        }
        let owed = {
            let queue = self.queue.lock();
            let owed = queue.unconfirmed.iter().filter(|it| it.start < needed);
            owed.map(|it| it.sending.clone()).collect()
        };
        confirm(owed).await?;
        if self.has_lapsed() { self.renew().await } else { Ok(()) }
    }

    /// Uploads the waiting lines as a segment, unless the first `needed` bytes are already sent.
    fn cut(&self, needed: usize, slot: OwnedSemaphorePermit) {
        let mut queue = self.queue.lock();
        if queue.cut >= needed || queue.is_closed {
            return;
        }
        let (number, start) = (queue.segment_count, queue.cut);
        let lines = Bytes::from(std::mem::take(&mut queue.waiting));
        (queue.segment_count, queue.cut) = (number + 1, start + lines.len());
        self.remote.known.lock().insert(segment_name(&self.run, number), lines);
        queue.unconfirmed.push(Segment { number, start, sending: self.send(number, Some(slot)) });
    }

    fn repeat_failed(&self) -> Vec<Sending> {
        let mut queue = self.queue.lock();
        queue.unconfirmed.retain(|it| it.sending.peek() != Some(&Ok(())));
        let is_open = !queue.is_closed;
        let failed =
            queue.unconfirmed.iter_mut().filter(|it| is_open && it.sending.peek().is_some());
        let repeat = |segment: &mut Segment| {
            segment.sending = self.send(segment.number, None);
            segment.sending.clone()
        };
        failed.map(repeat).collect()
    }

    /// Starts uploading a segment. The upload continues even if the caller is cancelled.
    fn send(&self, number: usize, slot: Option<OwnedSemaphorePermit>) -> Sending {
        let (remote, name) = (self.remote.clone(), segment_name(&self.run, number));
        let send = async move {
            let _slot = slot;
            let lines = remote.known.lock().get(&name).cloned().unwrap_or_default();
            remote.store.put(name, lines).await.map_err(|cause| cause.to_string())
        };
        let sending = send.boxed().shared();
        tokio::spawn(sending.clone());
        sending
    }

    fn has_lapsed(&self) -> bool {
        self.renewed.lock().elapsed().is_ok_and(|age| age > LEASE - RENEWAL)
    }

    async fn renew(&self) -> io::Result<()> {
        let (is_leased, began) = (self.is_leased.lock().await, SystemTime::now());
        if !*is_leased {
            return Ok(());
        }
        self.remote.store.put(lease_name(&self.run), Bytes::new()).await?;
        if self.has_lapsed() {
            // Another run may have seen the lease expire, and deleted this run's log.
            let stored = self.remote.runs().await?.remove(&self.run).unwrap_or_default().segments;
            let missing = (0..self.queue.lock().segment_count).filter(|it| !stored.contains(it));
            confirm(missing.map(|number| self.send(number, None)).collect()).await?;
        }
        *self.renewed.lock() = began;
        Ok(())
    }

    pub(super) async fn release(&self) -> io::Result<()> {
        self.sync().await?;
        self.close().await;
        self.remote.store.delete(vec![lease_name(&self.run)]).await
    }

    pub(super) async fn discard(&self) -> io::Result<()> {
        self.close().await;
        let segments = (0..self.queue.lock().segment_count).collect();
        self.remote.remove(&self.run, &Objects { segments, lease: Some(SystemTime::now()) }).await
    }

    /// Waits for in-flight uploads and stops renewing the lease, so that no object appears later.
    async fn close(&self) {
        let under_way = {
            let mut queue = self.queue.lock();
            queue.is_closed = true;
            queue.unconfirmed.iter().map(|it| it.sending.clone()).collect()
        };
        let _ = confirm(under_way).await;
        *self.is_leased.lock().await = false;
    }

    /// Reads the whole log into `entries`, including what has not been uploaded.
    pub(super) fn read(&self, entries: &mut Entries) -> io::Result<()> {
        let queue = self.queue.lock();
        let mut text = self.remote.text(&self.run, queue.segment_count);
        text.extend(queue.waiting.bytes());
        format::read(&self.run, &text[..], entries)
    }
}

async fn confirm(sendings: Vec<Sending>) -> io::Result<()> {
    join_all(sendings).await.into_iter().collect::<Result<(), _>>().map_err(io::Error::other)
}

async fn keep_renewing(upload: Weak<Upload>) {
    loop {
        tokio::time::sleep(RENEWAL).await;
        let Some(upload) = upload.upgrade() else { return };
        if let Err(cause) = upload.renew().await {
            tracing::debug!("could not renew the journal's lease: {cause}");
        }
    }
}
