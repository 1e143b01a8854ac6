//! A journal in an object store, which has neither appends nor locks.
//!
//! A run's log is a series of segment objects, `RUN.0`, `RUN.1` and so on, and is read up to the
//! first gap. While the run is alive it keeps renewing a lease, the object `RUN.lease`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;

use super::entry::Entries;
use super::format;

/// A run whose lease is older than this has ended.
pub(super) const LEASE: Duration = Duration::from_secs(8);
const LEASE_POLL: Duration = Duration::from_millis(250);
const MAX_DOWNLOADS: usize = 16;

/// One journal's location in an object store. A `PermissionDenied` error is not worth retrying.
pub trait Store: Send + Sync + 'static {
    /// Returns the location, for messages.
    fn url(&self) -> &str;
    /// Returns each object's name and its modification time by the store's clock.
    fn list(&self) -> BoxFuture<'_, io::Result<Vec<(String, SystemTime)>>>;
    /// Returns an object's contents, or a `NotFound` error.
    fn get(&self, name: String) -> BoxFuture<'_, io::Result<Bytes>>;
    /// Writes an object, and returns once it is durable.
    fn put(&self, name: String, contents: Bytes) -> BoxFuture<'_, io::Result<()>>;
    /// Deletes objects. A missing object is not an error.
    fn delete(&self, names: Vec<String>) -> BoxFuture<'_, io::Result<()>>;
}

/// A journal's client for a [`Store`].
pub struct Remote {
    pub(super) store: Box<dyn Store>,
    /// The store's time at a known local instant. Only a run with write access can learn it.
    clock: OnceLock<(SystemTime, Instant)>,
    /// A cache of the segments that this run has read or written. Segments are immutable.
    pub(super) known: Mutex<HashMap<String, Bytes>>,
}

/// The runs that had ended when the store was listed.
#[derive(Default)]
pub(super) struct Ended {
    runs: BTreeMap<String, Objects>,
    last_number: u64,
}

#[derive(Default)]
pub(super) struct Objects {
    pub(super) segments: BTreeSet<usize>,
    pub(super) lease: Option<SystemTime>,
}

impl Remote {
    /// Wraps a store. Nothing in it is changed until [`Self::check_writing`] has passed.
    pub fn new(store: impl Store) -> Self {
        Self { store: Box::new(store), clock: OnceLock::new(), known: Mutex::default() }
    }

    /// Tries to list the store.
    pub async fn check_reading(&self) -> io::Result<()> {
        self.store.list().await.map(drop)
    }

    /// Tries each kind of request that a run needs. `PermissionDenied` means that the caller may
    /// use another location. `ReadOnlyFilesystem` means that this one has entries but is read-only.
    pub async fn check_writing(&self) -> io::Result<()> {
        let probe = lease_name(&run_name(0));
        let write = async {
            // Delete first, or a run without delete permission would leave a probe each time.
            self.store.delete(vec![probe.clone()]).await?;
            self.store.put(probe.clone(), Bytes::new()).await
        };
        let (written, began): (io::Result<()>, _) = (write.await, Instant::now());
        let listed = self.store.list().await;
        if written.is_ok() {
            self.store.delete(vec![probe.clone()]).await?;
        }
        let listed = listed?;
        written.map_err(|cause| match cause.kind() {
            io::ErrorKind::PermissionDenied if listed.iter().any(|it| it.0.ends_with(".0")) => {
                io::Error::new(io::ErrorKind::ReadOnlyFilesystem, cause)
            }
            _ => cause,
        })?;
        let now = listed.into_iter().find(|(name, _)| *name == probe);
        let (_, now) =
            now.ok_or_else(|| io::Error::other("it does not list what has just been written"))?;
        self.clock.get_or_init(|| (now, began));
        Ok(())
    }

    pub(super) fn may_write(&self) -> bool {
        self.clock.get().is_some()
    }

    /// Reads the logs of the runs that have ended into `entries`. A run that has just crashed looks
    /// alive, so with `waits` this polls each lease until it is renewed or expires.
    pub(super) async fn read(&self, entries: &mut Entries, waits: bool) -> io::Result<Ended> {
        let mut tries = 0..3;
        loop {
            let ended = self.ended(waits && self.may_write()).await?;
            match self.download(&ended).await {
                // Another run has deleted the log since the listing.
                Err(error) if error.kind() == io::ErrorKind::NotFound && tries.next().is_some() => {
                    continue;
                }
                downloaded => downloaded?,
            }
            for (run, objects) in &ended.runs {
                format::read(run, &self.text(run, objects.whole_segments())[..], entries)?;
            }
            return Ok(ended);
        }
    }

    pub(super) async fn runs(&self) -> io::Result<BTreeMap<String, Objects>> {
        let mut runs = BTreeMap::<_, Objects>::new();
        for (name, written) in self.store.list().await? {
            let Some((run, part)) = name.split_once('.').filter(|it| number_of(it.0).is_some())
            else {
                continue;
            };
            let objects = runs.entry(run.to_owned()).or_default();
            objects.segments.extend(part.parse::<usize>());
            objects.lease = objects.lease.or((part == "lease").then_some(written));
        }
        Ok(runs)
    }

    async fn ended(&self, waits: bool) -> io::Result<Ended> {
        let (began, mut first_seen, mut alive) = (Instant::now(), HashMap::new(), HashSet::new());
        loop {
            let mut runs = self.runs().await?;
            let last_number = runs.keys().filter_map(|run| number_of(run)).max().unwrap_or(0);
            let now =
                self.clock.get().map_or_else(SystemTime::now, |(then, at)| *then + at.elapsed());
            let mut is_unsure = false;
            runs.retain(|run, objects| {
                let Some(renewed) = objects.lease else { return true };
                if *first_seen.entry(run.clone()).or_insert(renewed) != renewed {
                    alive.insert(run.clone());
                }
                let has_run_out = now.duration_since(renewed).is_ok_and(|age| age > LEASE);
                is_unsure |= !has_run_out && !alive.contains(run) && objects.whole_segments() > 0;
                has_run_out
            });
            if !waits || !is_unsure || began.elapsed() > 2 * LEASE {
                return Ok(Ended { runs, last_number });
            }
            tokio::time::sleep(LEASE_POLL).await;
        }
    }

    async fn download(&self, ended: &Ended) -> io::Result<()> {
        let mut names = Vec::new();
        for (run, objects) in &ended.runs {
            names.extend((0..objects.whole_segments()).map(|number| segment_name(run, number)));
        }
        names.retain(|name| !self.known.lock().contains_key(name));
        let download = |name: String| async move {
            let contents = self.store.get(name.clone()).await?;
            self.known.lock().insert(name, contents);
            Ok(())
        };
        stream::iter(names).map(download).buffer_unordered(MAX_DOWNLOADS).try_collect().await
    }

    /// Returns the first `count` segments of a log, which must already be cached.
    pub(super) fn text(&self, run: &str, count: usize) -> Vec<u8> {
        let known = self.known.lock();
        let segments = (0..count).filter_map(|number| known.get(&segment_name(run, number)));
        Vec::from_iter(segments.map(|it| &it[..])).concat()
    }

    /// Deletes a log, starting with its first segment. That invalidates the rest, so a crash
    /// partway through leaves no partial log.
    pub(super) async fn remove(&self, run: &str, objects: &Objects) -> io::Result<()> {
        let mut names = Vec::from_iter(objects.segments.iter().map(|it| segment_name(run, *it)));
        names.extend(objects.lease.map(|_| lease_name(run)));
        let rest = names.split_off(names.len().min(1));
        for names in [names, rest].into_iter().filter(|it| !it.is_empty()) {
            self.store.delete(names).await?;
        }
        Ok(())
    }
}

impl Ended {
    /// Returns a run name that sorts after those of all the listed runs.
    pub(super) fn next_run(&self) -> String {
        run_name(self.last_number.saturating_add(1))
    }

    /// Deletes the oldest logs first, so that a crash partway through leaves the same entries.
    pub(super) async fn remove_from(&self, remote: &Arc<Remote>) -> io::Result<()> {
        for (run, objects) in &self.runs {
            remote.remove(run, objects).await?;
        }
        Ok(())
    }
}

impl Objects {
    /// Counts the segments before the first gap. No write that was sent relied on a later segment.
    fn whole_segments(&self) -> usize {
        self.segments.iter().zip(0..).take_while(|(number, place)| *number == place).count()
    }
}

fn run_name(number: u64) -> String {
    format!("{number:06}-{}", &uuid::Uuid::new_v4().simple().to_string()[..12])
}

fn number_of(run: &str) -> Option<u64> {
    run.split_once('-')?.0.parse().ok()
}

pub(super) fn segment_name(run: &str, number: usize) -> String {
    format!("{run}.{number}")
}

pub(super) fn lease_name(run: &str) -> String {
    format!("{run}.lease")
}
