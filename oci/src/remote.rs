//! Pulls an `oci://` component into the cache, and reads it back for the compiler.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::key::Key;
use super::lock::Lock;
use super::pace::Pace;
use super::{Access, Cache, Digest, Hint, Reference, Registry, Reporter, artifact, cosign};
use crate::report::Meter;

#[derive(Clone, Debug)]
pub struct Remote {
    pub reference: Reference,
    /// The path of the public key that the component must be signed with.
    pub key: Option<PathBuf>,
    /// The lock file that pins the component. A component named on the command line has none, and
    /// is pulled on use.
    pub lock: Option<PathBuf>,
    /// The digest that `tfbox init` has chosen, and will pin if the component loads.
    pub chosen: Option<Digest>,
}

impl Remote {
    pub fn new(reference: Reference) -> Self {
        Self { reference, key: None, lock: None, chosen: None }
    }

    pub fn registry(&self, reporter: &'static dyn Reporter) -> Registry {
        Registry::new(&self.reference, Access::Pull, reporter)
    }

    /// Returns the digest that the reference currently points to.
    pub async fn resolve(&self, registry: &mut Registry) -> Result<Digest> {
        if let Some(digest) = &self.reference.digest {
            return Ok(digest.clone());
        }
        let tag = self.reference.tag.as_deref().unwrap_or_default();
        let manifest = registry.tagged(tag).await?;
        Ok(Digest::of(&manifest.with_context(|| format!("the registry has no tag {tag} there"))?))
    }

    /// Returns the digest that `lock` pins, unless it conflicts with a digest in the reference.
    pub fn pin_in(&self, lock: &Lock) -> Option<Digest> {
        let pinned = &lock.components.get(&self.reference.to_string())?.digest;
        self.reference.digest.as_ref().is_none_or(|named| named == pinned).then(|| pinned.clone())
    }

    /// Fetches what the cache lacks. The signature is checked first, to avoid a needless download.
    pub async fn pull(
        &self,
        registry: &mut Registry,
        cache: &Cache,
        digest: &Digest,
    ) -> Result<()> {
        if let Some(path) = &self.key {
            let key = Key::read(path)?;
            if !cache.is_signed(digest, &key) {
                let signature = Pace::from_environment()?
                    .keep(
                        &self.reference.host,
                        &Meter::default(),
                        cosign::find(registry, digest, &key),
                    )
                    .await
                    .with_context(|| format!("it must be signed with {}", path.display()))?;
                cache.put_signature(digest, &key, &signature)?;
            }
        }
        let cached = cache.get(digest);
        let manifest = match &cached {
            Some(manifest) => manifest.clone(),
            None => registry.manifest(digest).await?,
        };
        let (layer, size) = artifact::component(&manifest)?;
        if cache.get(&layer).is_none() {
            let meter = registry.start_transfer(size);
            cache.put(&registry.blob(&layer, size, &meter).await?)?;
        }
        if cached.is_none() {
            cache.put(&manifest)?;
        }
        Ok(())
    }

    /// Returns the component, verified against its digest and its key.
    pub async fn read(&self, cache: &Cache, reporter: &'static dyn Reporter) -> Result<Vec<u8>> {
        let digest = match (&self.chosen, &self.lock) {
            (Some(chosen), _) => chosen.clone(),
            (None, Some(path)) => self
                .pin_in(&Lock::read(path)?)
                .ok_or_else(|| Hint::Install.error(format!("{} doesn't pin it", path.display())))?,
            (None, None) => {
                let mut registry = self.registry(reporter);
                let digest = self.resolve(&mut registry).await?;
                self.pull(&mut registry, cache, &digest).await?;
                digest
            }
        };
        let get = |digest: &Digest| {
            cache.get(digest).ok_or_else(|| {
                let problem = if cache.has_entry(digest) {
                    "the cached copy doesn't match the digest"
                } else {
                    "the cache doesn't have"
                };
                Hint::Pull.error(format!("{problem} {digest}"))
            })
        };
        let (layer, _) = artifact::component(&get(&digest)?)?;
        if let Some(path) = &self.key
            && !cache.is_signed(&digest, &Key::read(path)?)
        {
            let problem =
                format!("no signature by {} has been verified for {digest}", path.display());
            return Err(Hint::Install.error(problem));
        }
        get(&layer)
    }
}
