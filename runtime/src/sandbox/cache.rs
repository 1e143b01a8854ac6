use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::Component;

use super::backend::Tier;
use crate::{Provenance, private_dir};

/// The cache of compiled components. An entry is Wasmtime's image followed by its checksum, in a
/// file named for the component's content and the engine's version and settings.
pub(super) struct Cache {
    folder: PathBuf,
}

/// All that loading takes from a component's bytes, once its code is in the cache.
#[derive(Serialize, Deserialize)]
pub(super) struct Known {
    pub(super) key: String,
    pub(super) provenance: Option<Provenance>,
}

/// Returns the SHA-256 of a component, in hex.
pub(super) fn digest(wasm: &[u8]) -> String {
    hex::encode(Sha256::digest(wasm))
}

impl Cache {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder: std::path::absolute(&folder).unwrap_or(folder) }
    }

    /// A cache that is missing, damaged or unusable costs time, and never fails a run.
    pub(super) fn if_usable(&self) -> Option<&Self> {
        let warn = |cause| {
            tracing::warn!("not using the compile cache in {}: {cause}", self.folder.display())
        };
        private_dir::ensure(&self.folder).map_err(warn).ok().map(|()| self)
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn load(&self, engine: &Engine, digest: &str) -> Option<Component> {
        let entry = self.entry(engine, digest);
        let log =
            |cause| tracing::debug!("compiling, since {} is no use: {cause}", entry.display());
        load(engine, &entry).map_err(log).ok()
    }

    /// Renames the finished file into place: other runs may have the old one mapped.
    pub(super) fn store(&self, engine: &Engine, digest: &str, image: &[u8]) {
        let entry = self.entry(engine, digest);
        let store = || -> io::Result<File> {
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            // Linux caches one large write in units of megabytes, and maps all of a unit when any of
            // it is used. Most of a port's code never runs.
            image.chunks(1 << 14).try_for_each(|piece| file.write_all(piece))?;
            file.write_all(&crc32fast::hash(image).to_le_bytes())?;
            Ok(file.persist(&entry)?)
        };
        if let Err(cause) = store() {
            tracing::warn!("could not write {}: {cause}", entry.display());
        }
    }

    pub(super) fn recall(&self, digest: &str) -> Option<Known> {
        serde_json::from_slice(&fs::read(self.folder.join(format!("{digest}.v1.json"))).ok()?).ok()
    }

    /// A file that is cut short doesn't parse, and is written again.
    pub(super) fn remember(&self, digest: &str, known: &Known) {
        let json = serde_json::to_vec(known).unwrap_or_default();
        let _ = fs::write(self.folder.join(format!("{digest}.v1.json")), json);
    }

    /// Returns whether nobody is compiling this entry, and no attempt has failed.
    pub(super) fn wants_optimising(&self, engine: &Engine, digest: &str) -> bool {
        self.claim(engine, digest).is_ok_and(|claim| claim.is_some())
    }

    /// Locks an entry's claim, which has a line for each attempt. One that a reboot or the end of a CI
    /// job has cut short looks like a failure, so there may be a few.
    fn claim(&self, engine: &Engine, digest: &str) -> io::Result<Option<File>> {
        const MAX_ATTEMPTS: u64 = 10;
        let claim = self.entry(engine, digest).with_extension("claim");
        let claim = File::options().create(true).append(true).open(claim)?;
        Ok((claim.try_lock().is_ok() && claim.metadata()?.len() < MAX_ATTEMPTS).then_some(claim))
    }

    /// Stores the optimised `engine`'s image, and removes the quickly compiled one.
    pub(super) fn replace_quick(
        &self,
        engine: &Engine,
        digest: &str,
        compile: impl FnOnce() -> wasmtime::Result<Vec<u8>>,
    ) -> io::Result<()> {
        private_dir::ensure(&self.folder)?;
        let entry = self.entry(engine, digest);
        let Some(mut claim) = self.claim(engine, digest)?.filter(|_| !entry.exists()) else {
            return Ok(());
        };
        claim.write_all(b"\n")?;
        self.store(engine, digest, &compile().map_err(io::Error::other)?);
        entry.metadata()?;
        fs::remove_file(entry.with_extension("claim"))?;
        fs::remove_file(self.entry(&Tier::Quick.engine().map_err(io::Error::other)?, digest))
    }

    fn entry(&self, engine: &Engine, digest: &str) -> PathBuf {
        let mut settings = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut settings);
        self.folder.join(format!("{digest}-{:016x}.v1", settings.finish()))
    }
}

fn load(engine: &Engine, entry: &Path) -> wasmtime::Result<Component> {
    if !is_intact(File::open(entry)?)? {
        fs::remove_file(entry)?;
        wasmtime::bail!("it is damaged");
    }
    // SAFETY: only this user can write to the folder, so `store` wrote the file; it is intact, and
    // entries are replaced but never changed in place.
    unsafe { Component::deserialize_file(engine, entry) }
}

fn is_intact(mut file: File) -> io::Result<bool> {
    /// The CRC-32 of any data that is followed by its own CRC-32.
    const RESIDUE: u32 = 0x2144_df1c;
    let mut checksum = crc32fast::Hasher::new();
    let mut buffer = vec![0; 1 << 16];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(checksum.finalize() == RESIDUE),
            length => checksum.update(&buffer[..length]),
        }
    }
}
