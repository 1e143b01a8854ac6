//! Resolves, pulls and pins the `oci://` and `git+` components during `init`.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use tfbox_engine::{Invocation, Requirements, State, Version};
use tfbox_oci::lock::{self, Lock, Pin};
use tfbox_oci::{Digest, Registry, Remote};
use tfbox_port::Wanted;
use tfbox_runtime::Run;

use super::asks;
use super::ports::Install;
use crate::folders::FILE_NAME;
use crate::host::slices::Needs;
use crate::host::{Loaded, selection};
use crate::project::component::Component;
use crate::project::config::{Config, Sandboxed};
use crate::project::registry::{self, Terminal};
use crate::project::{package, porting};
use crate::ui::{hint, say};

/// The timeout for checking whether a pinned tag has moved, so that an offline `init` doesn't hang.
const TAG_CHECK: Duration = Duration::from_secs(5);

const HEADING: &str = "Written by `tfbox init`. Commit it; `tfbox init -upgrade` moves a pin.";

pub struct Pins {
    path: PathBuf,
    before: Lock,
    is_read_only: bool,
    upgrades: bool,
    /// Whether only this policy uses the lock file. Policies in the same folder share one.
    owns_file: bool,
}

impl Pins {
    pub fn open(config: &Config, invocation: &Invocation) -> Result<Self> {
        let path = lock::path(config.path.parent().unwrap_or(Path::new(".")));
        let siblings = std::fs::read_dir(path.with_file_name(".")).into_iter().flatten().flatten();
        let mut others = siblings.map(|it| it.path()).filter(|it| !it.ends_with(FILE_NAME));
        let may_be_shared =
            path.is_symlink() || others.any(|it| it.extension().is_some_and(|end| end == "toml"));
        Ok(Self {
            before: Lock::read(&path).map_err(registry::with_advice)?,
            path,
            is_read_only: invocation.option("lockfile").last() == Some("readonly"),
            upgrades: invocation.upgrades(),
            owns_file: config.path.ends_with(FILE_NAME) && !may_be_shared,
        })
    }

    /// Pulls each wanted component that isn't pulled yet, and notes in its entry which digest to load.
    pub async fn pull(
        &self,
        config: &mut Config,
        is_wanted: impl Fn(&Sandboxed) -> bool,
    ) -> Result<()> {
        // Two tables with one reference share a pin, even if its tag moves in between.
        let mut chosen = BTreeMap::new();
        for entry in config.providers.iter_mut().filter(|it| is_wanted(it)) {
            let Component::Oci(remote) = &mut entry.component else { continue };
            let reference = remote.reference.to_string();
            if let Some(digest) = &remote.chosen {
                chosen.insert(reference, digest.clone());
                continue;
            }
            let digest = match chosen.get(&reference) {
                Some(digest) => remote
                    .pull(&mut remote.registry(&Terminal), &registry::cache()?, digest)
                    .await
                    .map(|()| Digest::clone(digest)),
                None => self.choose(remote, self.upgrades).await,
            };
            let digest = digest.with_context(|| {
                format!("can't install provider {} from {reference}", entry.name)
            })?;
            remote.chosen = Some(digest.clone());
            chosen.insert(reference, digest);
        }
        Ok(())
    }

    async fn choose(&self, remote: &Remote, upgrade: bool) -> Result<Digest> {
        ensure!(!(upgrade && self.is_read_only), "-upgrade conflicts with -lockfile=readonly");
        let (cache, mut registry) = (registry::cache()?, remote.registry(&Terminal));
        if let Some(pinned) = remote.pin_in(&self.before).filter(|_| !upgrade) {
            let pulled = remote.pull(&mut registry, &cache, &pinned).await;
            match tag_now(remote, &mut registry).await {
                Ok(now) if now != pinned => say::warning(format_args!(
                    "the tag of {} has moved, and the pin in tfbox.lock holds.\n\
                     pinned  {pinned}\nthe tag {now}\n\
                     If its publisher meant that, `{}` follows it.",
                    remote.reference,
                    hint::tfbox("init -upgrade")
                )),
                Err(error) if pulled.is_ok() => say::note(format_args!(
                    "using {} as pinned, though its tag could not be checked: {error:#}",
                    remote.reference
                )),
                _ => {}
            }
            return pulled.map(|()| pinned);
        }
        ensure!(
            !self.is_read_only,
            "{} doesn't pin it, and -lockfile=readonly forbids a change",
            self.path.display()
        );
        let digest = remote.resolve(&mut registry).await?;
        remote.pull(&mut registry, &cache, &digest).await?;
        Ok(digest)
    }

    /// Keeps other root modules that share the lock file from widening a slice meanwhile. The turn
    /// lasts until the result is dropped.
    pub async fn take_turn(&mut self) -> Result<File> {
        let path = self.path.canonicalize().or_else(|_| std::path::absolute(&self.path))?;
        let (folder, reason) = (
            File::open(path.with_file_name(""))?,
            "waiting for another `init` that has the same tfbox.lock",
        );
        let turn = tfbox_port::wait_for_lock(folder, reason, &porting::Terminal).await;
        self.before.ports = Lock::read(&self.path).map_err(registry::with_advice)?.ports;
        Ok(turn)
    }

    /// Ports each `git+` component, and notes in its entry which port to load. The engine's locked
    /// versions are taken from `earlier`.
    pub async fn port(
        &self,
        config: &mut Config,
        earlier: &Requirements,
        requirements: &Requirements,
        state: Option<&State>,
        run: &Run,
    ) -> Result<()> {
        ensure!(
            !(self.upgrades && self.is_read_only),
            "-upgrade conflicts with -lockfile=readonly"
        );
        // Two tables with one repository share a pin.
        let mut chosen = BTreeMap::new();
        for entry in
            config.providers.iter_mut().filter(|it| selection::is_used(it, requirements, state))
        {
            let Component::Git(repository) = &mut entry.component else { continue };
            let reference = repository.source.to_string();
            let locked = earlier.locked(&entry.source).find(|it| package::is_native(it));
            let pinned = repository.pin_in(&self.before).filter(|_| !self.upgrades);
            let install = Install {
                repository,
                release: Wanted {
                    locked: locked
                        .filter(|_| !self.upgrades)
                        .and_then(|it| Version::parse(&it.version)),
                    constraints: requirements
                        .constraints_on(&entry.source)
                        .map(|it| &*it.text)
                        .collect(),
                },
                needs: Needs::of(&entry.source, requirements, state),
                pinned: chosen.get(&reference).or(pinned),
                is_read_only: self.is_read_only,
                run,
            };
            let failed = || format!("can't install provider {} from {reference}", entry.name);
            let pin = install.run().await.with_context(failed)?;
            repository.chosen = Some(pin.clone());
            chosen.insert(reference, pin);
        }
        Ok(())
    }

    /// Writes the pins. Call this last, so that a component that fails to load is never pinned.
    pub fn record(self, config: &Config, providers: &[Loaded]) -> Result<()> {
        // Read again, since another policy's `init` may have added to it during the pull.
        let current = Lock::read(&self.path).map_err(registry::with_advice)?;
        let mut after = current.clone();
        if self.owns_file {
            // A table that this module doesn't use keeps its pin, for the modules that do.
            let named = Vec::from_iter(config.providers.iter().map(|it| it.component.to_string()));
            after.components.retain(|reference, _| named.contains(reference));
            after.ports.retain(|repository, _| named.contains(repository));
        }
        let mut news = Vec::new();
        for (entry, provider) in providers {
            if let Component::Git(repository) = &entry.component {
                let pin = repository.chosen.clone().context("the component was not ported")?;
                if repository.pin_in(&self.before).is_none_or(|it| it.commit != pin.commit) {
                    news.push(format!("pinned {} to commit {}", repository.source, pin.commit));
                }
                after.ports.insert(repository.source.to_string(), pin);
                continue;
            }
            let asked = asks::of(provider.manifest(), &entry.policy);
            let Component::Oci(remote) = &entry.component else {
                if matches!(entry.component, Component::File(_)) {
                    asks::show(&entry.name, &entry.component.to_string(), &asked, None);
                }
                continue;
            };
            let digest = remote.chosen.clone().context("the component was not pulled")?;
            let replaced = self.earlier(remote).filter(|earlier| earlier.digest != digest);
            let pinned = format!("oci://{}@{digest}", remote.reference.name());
            asks::show(&entry.name, &pinned, &asked, replaced.map(|earlier| &earlier.asks[..]));
            if remote.pin_in(&self.before).as_ref() != Some(&digest) {
                let signed = if remote.key.is_some() { ", whose signature verifies" } else { "" };
                news.push(format!("pinned {} to {digest}{signed}", remote.reference));
            }
            let asks = asked.into_iter().map(|ask| ask.what).collect();
            after.components.insert(remote.reference.to_string(), Pin { digest, asks });
        }
        if after != current && !self.is_read_only {
            after.write(&self.path, HEADING)?;
        }
        news.iter().for_each(say::note);
        Ok(())
    }

    /// Returns the earlier pin of the same reference or, if the tag was edited, the same
    /// repository.
    fn earlier(&self, remote: &Remote) -> Option<&Pin> {
        let (pins, name) = (&self.before.components, format!("oci://{}", remote.reference.name()));
        let is_sibling =
            |other: &str| other.strip_prefix(&name).is_some_and(|end| end.starts_with([':', '@']));
        pins.get(&remote.reference.to_string())
            .or_else(|| pins.iter().find(|(other, _)| is_sibling(other)).map(|(_, pin)| pin))
    }
}

async fn tag_now(remote: &Remote, registry: &mut Registry) -> Result<Digest> {
    let now = tokio::time::timeout(TAG_CHECK, remote.resolve(registry)).await;
    now.map_err(|_| anyhow!("{} didn't answer in time", remote.reference.host))?
}
