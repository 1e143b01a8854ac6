//! The cache of ports that were built from git, which all configurations share.
//!
//! Each commit has a folder. A port's name there is `TYPES_GO_SHA256.wasm`, so that a run can find
//! it without Go, and can tell if it is damaged.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use include_dir::{Dir, DirEntry};
use sha2::{Digest, Sha256};

use super::slice::Types;
use super::{ADAPTER, Commit, Reporter, Source, checker, slice, wrap};

const POLL: Duration = Duration::from_millis(200);

/// The ports of one commit, as this release of tfbox builds them.
pub struct Ports(PathBuf);

pub struct Entry {
    pub path: PathBuf,
    /// The SHA-256 that the file must have, in hex.
    pub digest: String,
}

impl Ports {
    pub fn of(cache: &Path, source: &Source, commit: &Commit) -> Self {
        let mut key = Sha256::new();
        key.update(format!("{:?}", (env!("CARGO_PKG_VERSION"), &source.url, &commit.version)));
        for folder in [&ADAPTER, &checker::SOURCE, &slice::SOURCE, &wrap::CONTRACT] {
            hash(folder, &mut key);
        }
        Self(cache.join(format!("{}_{:.16x}", commit.id, key.finalize())))
    }

    /// Returns the port that `go` built or, without `go`, the one that was last installed.
    pub fn find(&self, types: Option<&Types>, go: Option<&str>) -> Option<Entry> {
        let start = name_of(types) + "_" + &go.map_or(String::new(), |it| short_hash(it) + "_");
        let entry = |file: fs::DirEntry| {
            let name = file.file_name().into_string().ok()?;
            let digest = name.strip_prefix(&start)?.strip_suffix(".wasm")?.rsplit('_').next()?;
            let installed = file.metadata().and_then(|it| it.modified()).ok()?;
            Some((installed, Entry { path: file.path(), digest: digest.into() }))
        };
        let entries = fs::read_dir(&self.0).ok()?.flatten().filter_map(entry);
        entries.max_by_key(|(installed, _)| *installed).map(|(_, entry)| entry)
    }

    /// Waits until no other run is building this commit. The turn lasts until the file is dropped.
    pub async fn take_turn(&self, reporter: &dyn Reporter) -> Result<File> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&self.0);
        let lock = made.and_then(|()| File::create(self.0.join("lock")));
        let lock = lock.with_context(|| format!("can't write to {}", self.0.display()))?;
        Ok(wait_for_lock(lock, "waiting for another run, which is porting it", reporter).await)
    }

    /// Adds a port. Call [`Self::take_turn`] first.
    pub fn put(&self, types: Option<&Types>, go: &str, wasm: &[u8]) -> Result<()> {
        let name = format!("{}_{}_{:x}.wasm", name_of(types), short_hash(go), Sha256::digest(wasm));
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
            file.write_all(wasm)?;
            file.persist(self.0.join(name)).map(drop).map_err(|failed| failed.error)
        };
        write().with_context(|| format!("can't write to {}", self.0.display()))
    }
}

impl Entry {
    /// Makes this the one that later runs find, and returns its bytes. A damaged one is removed.
    pub fn install(&self) -> Option<Vec<u8>> {
        let is_intact = |wasm: &Vec<u8>| format!("{:x}", Sha256::digest(wasm)) == self.digest;
        let wasm = fs::read(&self.path).ok().filter(is_intact);
        // Neither matters in a cache that can't be written.
        let _ = match wasm {
            Some(_) => File::open(&self.path).and_then(|it| it.set_modified(SystemTime::now())),
            None => fs::remove_file(&self.path),
        };
        wasm
    }
}

/// Locks a file or a folder, until it is dropped. Where nothing can be locked, this doesn't wait.
pub async fn wait_for_lock(file: File, reason: &str, reporter: &dyn Reporter) -> File {
    let mut waiting = None;
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        waiting.get_or_insert_with(|| reporter.start(reason));
        tokio::time::sleep(POLL).await;
    }
    file
}

fn name_of(types: Option<&Types>) -> String {
    types.map_or("whole".into(), |types| short_hash(&Vec::from_iter(types.clone()).join(",")))
}

fn short_hash(text: &str) -> String {
    format!("{:.16x}", Sha256::digest(text))
}

fn hash(folder: &Dir<'_>, into: &mut Sha256) {
    for entry in folder.entries() {
        match entry {
            DirEntry::Dir(inner) => hash(inner, into),
            DirEntry::File(file) => into.update(file.contents()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ports(cache: &Path, url: &str) -> Ports {
        let ports =
            Ports::of(cache, &url.parse().unwrap(), &Commit { id: "1".into(), version: None });
        fs::create_dir_all(&ports.0).unwrap();
        ports
    }

    #[test]
    fn a_port_is_found_by_its_repository_types_and_go() {
        let cache = tempfile::tempdir().unwrap();
        let (ports, other) =
            (ports(cache.path(), "git+file:///a"), ports(cache.path(), "git+file:///b"));
        let types = Types::from(["a_b".into()]);
        ports.put(None, "go1.26", b"newer").unwrap();
        ports.put(None, "go1.25", b"older").unwrap();
        ports.put(Some(&types), "go1.26", b"slice").unwrap();
        let found = |types, go| ports.find(types, go).and_then(|it| it.install());

        assert_eq!(found(Some(&types), None).unwrap(), b"slice");
        for (go, expected) in [("go1.26", b"newer"), ("go1.25", b"older")] {
            assert_eq!(found(None, Some(go)).unwrap(), expected);
            assert_eq!(found(None, None).unwrap(), expected);
        }
        assert_eq!(found(None, Some("go1.27")), None);
        assert_eq!(found(Some(&Types::new()), None), None);
        assert!(other.find(None, None).is_none());
    }

    #[test]
    fn a_damaged_port_is_removed() {
        let cache = tempfile::tempdir().unwrap();
        let ports = ports(cache.path(), "git+file:///a");
        ports.put(None, "go1.26", b"port").unwrap();
        let entry = ports.find(None, None).unwrap();
        fs::write(&entry.path, b"pork").unwrap();

        assert_eq!(entry.install(), None);
        assert!(ports.find(None, None).is_none());
    }
}
