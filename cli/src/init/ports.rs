//! Chooses, fetches and ports the `git+` components during `init`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tfbox_engine::Version;
use tfbox_oci::lock::PortPin;
use tfbox_port::{BuildError, Commit, Options, Origin, Scope, Types, Wanted};
use tfbox_runtime::{Provenance, Run, text};

use crate::host::slices::Needs;
use crate::project::component::{self, Repository};
use crate::project::porting::{self, Terminal};
use crate::ui::hint;
use crate::ui::progress::Progress;

pub struct Install<'a> {
    pub repository: &'a Repository,
    pub release: Wanted<'a>,
    pub needs: Needs,
    /// The pin to keep. There is none at first, or with `-upgrade`.
    pub pinned: Option<&'a PortPin>,
    pub is_read_only: bool,
    pub run: &'a Run,
}

impl Install<'_> {
    /// Returns the pin of a port that is now in the cache. A pinned slice is widened only if it lacks
    /// a type, so that the pin doesn't depend on what the cache happens to hold.
    pub async fn run(&self) -> Result<PortPin> {
        let (mut pin, needed) = (self.choose().await?, self.needs.names());
        let mut types = pin.types.clone().unwrap_or_else(|| needed.clone());
        loop {
            let wasm = self.obtain(&pin, &types).await?;
            pin.types = sliced_for(&wasm);
            if pin.types.is_none() || needed.is_subset(&types) {
                return Ok(pin);
            }
            // A slice has whole services, and so more types than it was cut for.
            let provider = component::start_own("port", wasm, self.run).await?;
            let missing = self.needs.cut_from(&provider);
            if missing.is_empty() {
                return Ok(pin);
            }
            ensure!(
                !self.is_read_only,
                "its slice lacks {}, and -lockfile=readonly forbids a change",
                text::line(&missing.join(", "), 2000)
            );
            types.extend(needed.clone());
        }
    }

    /// Returns the whole port, or the slice for `types` if the provider is large.
    async fn obtain(&self, pin: &PortPin, types: &Types) -> Result<Arc<[u8]>> {
        let (ports, go) = (self.repository.ports(pin)?, tfbox_port::go_version().await);
        let cached = |go: Option<&str>| {
            [None, Some(types)].into_iter().find_map(|it| ports.find(it, go)?.install())
        };
        if let Some(wasm) = cached(go.as_deref().ok()) {
            return Ok(wasm.into());
        }
        let (go, _turn) = (go?, self.unless_cancelled(ports.take_turn(&Terminal)).await?);
        if let Some(wasm) = cached(Some(&go)) {
            return Ok(wasm.into());
        }
        let wasm: Arc<[u8]> = self.build(pin, types).await?.into();
        porting::check(wasm.clone(), self.run).await?;
        ports.put(sliced_for(&wasm).as_ref(), &go, &wasm)?;
        Ok(wasm)
    }

    async fn choose(&self) -> Result<PortPin> {
        let Some(pinned) = self.pinned else {
            ensure!(
                !self.is_read_only,
                "{} doesn't pin it, and -lockfile=readonly forbids a change",
                self.repository.lock.display()
            );
            let (source, scratch) = (&self.repository.source, scratch()?);
            let _progress = Progress::start(format_args!("listing the releases of {}", source.url));
            let resolved = self.unless_cancelled(source.resolve(&self.release, scratch.path()));
            let Commit { id, version } = resolved.await?;
            return self.check(PortPin { commit: id, version, types: None });
        };
        self.check(pinned.clone())
    }

    /// Spares the user a long build whose result would be refused.
    fn check(&self, pin: PortPin) -> Result<PortPin> {
        let version = pin.version.as_deref().and_then(Version::parse);
        let constraints = &self.release.constraints;
        if constraints.is_empty() || version.as_ref().is_some_and(|it| self.release.allows(it)) {
            return Ok(pin);
        }
        let found = version.map_or("has no tag vX.Y.Z".into(), |it| format!("is version {it}"));
        let remedy = match self.repository.source.reference {
            Some(_) => "Change the constraint, or what follows `#` in the component.".into(),
            None => format!("Run `{}` to choose again.", hint::tfbox("init -upgrade")),
        };
        bail!(
            "the configuration requires version {:?}, but commit {:.12} {found}.\n{remedy}",
            constraints.join(", "),
            pin.commit
        )
    }

    async fn build(&self, pin: &PortPin, types: &Types) -> Result<Vec<u8>> {
        let (source, checkout) = (&self.repository.source, scratch()?);
        let release = pin.version.as_ref().map_or(String::new(), |it| format!("version {it}, "));
        let fetching = Progress::start(format_args!(
            "fetching {release}commit {:.12} of {}",
            pin.commit, source.url
        ));
        self.unless_cancelled(source.fetch(&pin.commit, checkout.path())).await?;
        drop(fetching);
        tfbox_port::build(&self.options(pin, types, checkout.path()), self.run, &Terminal).await.map_err(
            |error| match error.downcast_ref::<BuildError>() {
                Some(_) => anyhow!(
                    "{error:#}Try another version, or clone the repository, run `tfbox port` on it with \
                     --stubs or --tags, and name that file as the component."
                ),
                None => error,
            },
        )
    }

    fn options(&self, pin: &PortPin, types: &Types, checkout: &Path) -> Options {
        let repository = Some(self.repository.source.url.clone());
        let (commit, version) = (Some(pin.commit.clone()), pin.version.clone());
        Options {
            folder: checkout.into(),
            fetched: Some(Origin { repository, commit, version }),
            scope: Scope::Fitting(types.clone()),
            version: None,
            tags: String::new(),
            stubs: None,
        }
    }

    async fn unless_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.run.unless_cancelled(work).await.context("cancelled")?
    }
}

fn sliced_for(wasm: &[u8]) -> Option<Types> {
    Provenance::split(wasm).1?.types
}

fn scratch() -> Result<tempfile::TempDir> {
    let folder = tempfile::Builder::new().prefix("tfbox-source-").tempdir();
    folder.context("can't make a temporary folder")
}
