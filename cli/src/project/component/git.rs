//! A component that `tfbox init` ports from a repository, and that other commands find in the cache.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tfbox_oci::lock::{self, Lock, PortPin};
use tfbox_port::{Commit, Entry, Ports, Source};

use super::checkout;
use crate::folders;
use crate::project::registry;
use crate::ui::hint;

#[derive(Clone, Debug)]
pub struct Repository {
    pub source: Source,
    pub lock: PathBuf,
    /// What `tfbox init` has chosen, and will pin if the component loads.
    pub chosen: Option<PortPin>,
}

impl Repository {
    pub fn new(source: Source) -> Self {
        Self { source, lock: lock::path(Path::new(".")), chosen: None }
    }

    /// Takes the lock file that is nearest to `folder`.
    pub fn anchor(&mut self, folder: &Path) {
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.into());
        let nearest = folder.ancestors().map(lock::path).find(|it| it.exists());
        self.lock = nearest.unwrap_or_else(|| lock::path(&folder));
    }

    pub fn name(&self) -> &str {
        let name = self.source.url.rsplit('/').next().unwrap_or_default().trim_end_matches(".git");
        name.strip_prefix("terraform-provider-").unwrap_or(name)
    }

    pub fn pin_in<'a>(&self, lock: &'a Lock) -> Option<&'a PortPin> {
        lock.ports.get(&self.source.to_string())
    }

    pub fn ports(&self, pin: &PortPin) -> Result<Ports> {
        let cache = folders::cache();
        let cache = cache.context("there is no home folder for the cache: set TFBOX_CACHE_DIR")?;
        // Nothing but its place shows that a port is of the pinned commit.
        ensure!(
            !checkout::is_in_project(&cache) || checkout::is_in_project(&self.lock),
            "the cache {} is inside the project, which could then replace a provider that {} pins. \
             Set TFBOX_CACHE_DIR to a folder outside it.",
            cache.display(),
            self.lock.display()
        );
        let (id, version) = (pin.commit.clone(), pin.version.clone());
        ensure!(
            tfbox_port::is_commit(&id)
                && version.as_deref().is_none_or(tfbox_port::is_safe_version),
            "its pin in {} is damaged. Restore the file, or run `{}`.",
            self.lock.display(),
            hint::tfbox("init -upgrade")
        );
        Ok(Ports::of(&cache.join("ports"), &self.source, &Commit { id, version }))
    }

    pub fn installed(&self) -> Result<Entry> {
        let (lock, init) =
            (Lock::read(&self.lock).map_err(registry::with_advice)?, hint::tfbox("init"));
        let pin = self.chosen.as_ref().or(self.pin_in(&lock));
        let pin =
            pin.with_context(|| format!("{} doesn't pin it. Run `{init}`.", self.lock.display()))?;
        self.ports(pin)?.find(pin.types.as_ref(), None).with_context(|| {
            format!("the cache has no port of commit {:.12}. Run `{init}` to build it.", pin.commit)
        })
    }
}
