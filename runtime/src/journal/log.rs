//! One run's file: a header, then a record a line, each after its CRC-32.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::entry::{Entries, Record};
use crate::sync::Mutex;

const NAME: &str = "tfbox-journal";
/// Version 2 added `Made::ownership` and `Standing::Unreadable`, so it reads version 1 as it is.
const VERSION: u32 = 2;

/// How long a record that nothing waits for may stay in the operating system's cache, which only
/// the machine's own crash can lose.
const LONGEST_UNSYNCED: Duration = Duration::from_millis(50);

/// A log that this run writes. Its lock on the file tells other runs that it is alive.
pub(super) struct Log {
    path: PathBuf,
    file: File,
    length: Mutex<u64>,
    synced: tokio::sync::Mutex<u64>,
    sync_is_due: AtomicBool,
}

impl Log {
    /// Makes a log that holds `entries`, durably.
    pub(super) fn create(path: PathBuf, entries: &Entries) -> io::Result<Self> {
        let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path)?;
        let log = Self {
            path,
            file,
            length: Mutex::default(),
            synced: 0.into(),
            sync_is_due: false.into(),
        };
        let fill = || {
            log.file.lock()?;
            log.write(format!("{NAME} {VERSION}\n").as_bytes())?;
            entries.values().try_for_each(|entry| log.append(&Record::Entry(entry.clone())))?;
            log.file.sync_data()?;
            File::open(log.path.parent().unwrap_or(&log.path))?.sync_all()
        };
        fill().inspect_err(|_| drop(log.discard()))?;
        Ok(log)
    }

    pub(super) fn append(&self, record: &Record) -> io::Result<()> {
        let json = serde_json::to_string(record)?;
        self.write(format!("{:08x} {json}\n", crc32fast::hash(json.as_bytes())).as_bytes())
    }

    /// What a full disk leaves of a line has no line break, and the next line goes over it.
    fn write(&self, line: &[u8]) -> io::Result<()> {
        let mut length = self.length.lock();
        self.file.write_all_at(line, *length)?;
        *length += line.len() as u64;
        Ok(())
    }

    /// Waits until all that was appended is on disk. Callers that come together share one flush.
    pub(super) async fn sync(self: &Arc<Self>) -> io::Result<()> {
        let needed = *self.length.lock();
        let mut synced = self.synced.lock().await;
        if *synced < needed {
            let (log, length) = (self.clone(), *self.length.lock());
            tokio::task::spawn_blocking(move || log.file.sync_data()).await??;
            *synced = length;
        }
        Ok(())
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

    /// Leaves the log to whoever comes next.
    pub(super) fn release(&self) -> io::Result<()> {
        self.file.unlock()
    }

    pub(super) fn discard(&self) -> io::Result<()> {
        fs::remove_file(&self.path)
    }
}

/// Applies a log's records to `entries`. A torn end is what a crash leaves, and no write was sent
/// on the strength of it; damage before a sound record may hide one that was.
pub(super) fn read(path: &Path, file: &File, entries: &mut Entries) -> io::Result<()> {
    let problem = |what: String| {
        io::Error::other(format!("{} {what}", path.file_name().unwrap_or_default().display()))
    };
    let mut first_damaged = None;
    for (line, number) in BufReader::new(file).split(b'\n').zip(1..) {
        let line = line?;
        let text = str::from_utf8(&line).unwrap_or_default();
        match (text.split_once(' '), first_damaged) {
            (Some((NAME, version)), _) if number == 1 => {
                if version.parse().is_ok_and(|version: u32| version > VERSION) {
                    return Err(problem(format!(
                        "has format version {version}, which a later tfbox wrote"
                    )));
                }
            }
            (Some((checksum, json)), None) if is_intact(checksum, json) => {
                serde_json::from_str::<Record>(json)?.apply(entries);
            }
            (Some((checksum, json)), Some(damaged)) if is_intact(checksum, json) => {
                return Err(problem(format!(
                    "is damaged in line {damaged}. Check what it was about on the server, then delete that line"
                )));
            }
            _ => first_damaged = first_damaged.or(Some(number)),
        }
    }
    Ok(())
}

fn is_intact(checksum: &str, json: &str) -> bool {
    !json.is_empty() && u32::from_str_radix(checksum, 16) == Ok(crc32fast::hash(json.as_bytes()))
}
