use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use wasmtime::Engine;
use wasmtime::component::Component;

use crate::private_dir;

/// The cache of compiled components. An entry is Wasmtime's image followed by its checksum, in a
/// file named for the component's content and the engine's version and settings.
pub(super) struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// A cache that is missing, damaged or unusable costs time, and never fails a run.
    pub(super) fn load_or(
        &self,
        engine: &Engine,
        digest: &str,
        compile: impl FnOnce() -> wasmtime::Result<Component>,
    ) -> wasmtime::Result<Component> {
        if let Err(cause) = private_dir::ensure(&self.folder) {
            tracing::warn!("not using the compile cache in {}: {cause}", self.folder.display());
            return compile();
        }
        let entry = self.entry(engine, digest);
        match load(engine, &entry) {
            Ok(component) => return Ok(component),
            Err(cause) => {
                tracing::debug!("compiling, since {} is no use: {cause}", entry.display())
            }
        }
        let component = compile()?;
        if let Err(cause) = self.store(&component, &entry) {
            tracing::warn!("could not write {}: {cause}", entry.display());
        }
        Ok(component)
    }

    fn entry(&self, engine: &Engine, digest: &str) -> PathBuf {
        let mut settings = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut settings);
        self.folder.join(format!("{digest}-{:016x}.v1", settings.finish()))
    }

    /// Renames the finished file into place: other runs may have the old one mapped.
    fn store(&self, component: &Component, entry: &Path) -> wasmtime::Result<()> {
        let image = component.serialize()?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&image)?;
        file.write_all(&crc32fast::hash(&image).to_le_bytes())?;
        file.persist(entry)?;
        Ok(())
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
