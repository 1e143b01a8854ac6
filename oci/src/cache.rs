//! The cache of pulled components. Every read is verified, so runs need no lock, and a corrupt
//! entry is just a cache miss.

use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::cosign::Signature;
use super::key::Key;
use super::{Digest, MAX_COMPONENT_BYTES};

pub struct Cache(PathBuf);

impl Cache {
    /// The folder is created on the first write.
    pub fn new(folder: PathBuf) -> Self {
        Self(folder)
    }

    pub(crate) fn get(&self, digest: &Digest) -> Option<Vec<u8>> {
        read(&self.blob(digest)).filter(|bytes| Digest::of(bytes) == *digest)
    }

    pub(crate) fn has_entry(&self, digest: &Digest) -> bool {
        self.blob(digest).exists()
    }

    pub(crate) fn put(&self, bytes: &[u8]) -> Result<()> {
        write(&self.blob(&Digest::of(bytes)), bytes)
    }

    /// Verifies the cached signature again, so that an entry can't be forged.
    pub(crate) fn is_signed(&self, manifest: &Digest, key: &Key) -> bool {
        read(&self.signature(manifest, key))
            .and_then(|bytes| serde_json::from_slice::<Signature>(&bytes).ok())
            .is_some_and(|signature| signature.vouches_for(manifest, key))
    }

    pub(crate) fn put_signature(
        &self,
        manifest: &Digest,
        key: &Key,
        signature: &Signature,
    ) -> Result<()> {
        write(&self.signature(manifest, key), &serde_json::to_vec(signature)?)
    }

    fn blob(&self, digest: &Digest) -> PathBuf {
        self.0.join("sha256").join(digest.hex())
    }

    fn signature(&self, manifest: &Digest, key: &Key) -> PathBuf {
        self.0.join("signatures").join(format!("{}-{}", manifest.hex(), key.id().hex()))
    }
}

fn read(path: &Path) -> Option<Vec<u8>> {
    fs::metadata(path)
        .ok()
        .filter(|entry| entry.is_file() && entry.len() <= MAX_COMPONENT_BYTES)?;
    fs::read(path).ok()
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let folder = path.with_file_name("");
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(|failed| failed.error)
    };
    write().with_context(|| format!("can't write {}", path.display()))
}
