//! Locates and loads components.

mod checkout;
mod git;

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use tfbox_oci::{MAX_COMPONENT_BYTES, Remote};
use tfbox_runtime::policy::Policy;
use tfbox_runtime::{Provider, Run, Runtime};

pub use git::Repository;

use super::registry::{self, Terminal};
use crate::folders;
use crate::ui::progress::Progress;
use crate::ui::{hint, say};

const SLOW_TO_COMPILE: usize = 4_000_000;

/// The first argument with which tfbox starts itself as its compiler.
pub const COMPILER_ARGUMENT: &str = "--compile-for-parent";

/// A provider that the binary bundles.
#[derive(Debug)]
pub struct Bundled {
    pub name: &'static str,
    /// The native provider that `tfbox init` proposes it for.
    pub drop_in_for: Option<&'static str>,
    /// The attribute of its blocks that holds a URL, if it makes requests.
    pub url_attribute: Option<&'static str>,
    pub uses_files: bool,
    wasm: &'static [u8],
}

pub const BUNDLED: &[Bundled] = &[
    Bundled {
        name: "aws",
        drop_in_for: None,
        url_attribute: None,
        uses_files: false,
        wasm: include_bytes!(concat!(env!("TFBOX_PROVIDERS"), "/tfbox_aws.wasm")),
    },
    Bundled {
        name: "azurerm",
        drop_in_for: None,
        url_attribute: None,
        uses_files: false,
        wasm: include_bytes!(concat!(env!("TFBOX_PROVIDERS"), "/tfbox_azurerm.wasm")),
    },
    Bundled {
        name: "http",
        drop_in_for: Some("hashicorp/http"),
        url_attribute: Some("url"),
        uses_files: false,
        wasm: include_bytes!(concat!(env!("TFBOX_PROVIDERS"), "/tfbox_http.wasm")),
    },
    Bundled {
        name: "local",
        drop_in_for: Some("hashicorp/local"),
        url_attribute: None,
        uses_files: true,
        wasm: include_bytes!(concat!(env!("TFBOX_PROVIDERS"), "/tfbox_local.wasm")),
    },
    Bundled {
        name: "restapi",
        drop_in_for: Some("Mastercard/restapi"),
        url_attribute: Some("uri"),
        uses_files: false,
        wasm: include_bytes!(concat!(env!("TFBOX_PROVIDERS"), "/tfbox_restapi.wasm")),
    },
];

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub enum Component {
    Bundled(&'static Bundled),
    File(PathBuf),
    Oci(Box<Remote>),
    Git(Box<Repository>),
}

pub fn runtime() -> Result<Runtime> {
    start_runtime(true)
}

/// See [`Runtime::compile_with`] for `may_be_quick`.
fn start_runtime(may_be_quick: bool) -> Result<Runtime> {
    let mut cache = folders::cache().map(|cache| cache.join("compiled"));
    // Cached code runs unverified, so it must not come from files that someone could commit.
    if let Some(inside) = cache.take_if(|cache| checkout::is_in_project(cache)) {
        say::warning(format_args!(
            "not using compiled code in {}, which is inside the project. Set TFBOX_CACHE_DIR to a folder outside it.",
            inside.display()
        ));
    }
    let runtime = cache.map_or_else(Runtime::new, Runtime::with_cache)?;
    let program = std::env::current_exe().context("can't find tfbox's own program")?;
    let compiler = move || {
        let mut command = std::process::Command::new(&program);
        command.arg(COMPILER_ARGUMENT).env_clear();
        command
    };
    runtime.compile_with(compiler, may_be_quick);
    runtime.observe_compiles(|size| {
        let megabytes = size / 1_000_000;
        let work = format!("compiling a provider of {megabytes} MB, which is done only once");
        (size >= SLOW_TO_COMPILE).then(|| Progress::start(work))
    });
    Ok(runtime)
}

/// Returns a policy that grants nothing, for starting a component only to inspect it.
pub fn trial_policy() -> Policy {
    let mut policy = Policy::default();
    policy.timeouts.default = Duration::from_secs(60);
    policy
}

/// Starts a component that the user built, to check that it works. Memory gets the highest limit,
/// since the real limit is up to the component's users.
pub async fn start_own(name: &str, wasm: Arc<[u8]>, run: &Run) -> Result<Provider> {
    let mut policy = trial_policy();
    policy.limits.memory = u32::MAX.into();
    Ok(Provider::load(&start_runtime(false)?, run, name, wasm, policy).await?)
}

impl Component {
    /// Resolves a relative path against `folder`.
    pub fn anchor(&mut self, folder: &Path) {
        match self {
            Self::File(path) => *path = folder.join(path.strip_prefix(".").unwrap_or(path)),
            Self::Git(repository) => repository.anchor(folder),
            Self::Bundled(_) | Self::Oci(_) => {}
        }
    }

    /// Returns the provider's name, for when no `tfbox.toml` gives one.
    pub fn name(&self) -> Cow<'_, str> {
        match self {
            Self::Bundled(bundled) => bundled.name.into(),
            Self::File(path) => path.file_stem().unwrap_or_default().to_string_lossy(),
            Self::Oci(remote) => {
                remote.reference.repository.rsplit('/').next().unwrap_or_default().into()
            }
            Self::Git(repository) => repository.name().into(),
        }
    }

    /// Adds the policy settings that a bundled provider needs by default.
    pub fn complete(&self, policy: &mut Policy) {
        if matches!(self, Self::Bundled(Bundled { name: "aws", .. })) {
            policy.sign_for_aws();
        }
    }

    pub async fn load(
        &self,
        runtime: &Runtime,
        run: &Run,
        name: &str,
        policy: Policy,
    ) -> Result<Provider> {
        let load = async {
            if let Self::Git(repository) = self {
                let entry = repository.installed()?;
                let file = (&*entry.path, &*entry.digest);
                let loaded = Provider::load_file(runtime, run, name, file, policy).await;
                let is_intact = loaded.as_ref().is_ok_and(|it| it.digest() == entry.digest);
                ensure!(
                    is_intact || entry.install().is_some(),
                    "its port in the cache was damaged. Run `{}` to build it again.",
                    hint::tfbox("init")
                );
                return Ok(loaded?);
            }
            let wasm = tokio::select! {
                biased;
                wasm = self.read() => wasm?,
                () = run.cancelled() => bail!("the pull was cancelled"),
            };
            anyhow::Ok(Provider::load(runtime, run, name, wasm, policy).await?)
        };
        load.await.with_context(|| format!("can't load provider {name} from {self}"))
    }

    pub async fn read(&self) -> Result<Cow<'static, [u8]>> {
        match self {
            Self::Bundled(bundled) => Ok(bundled.wasm.into()),
            Self::Oci(remote) => {
                let wasm = remote.read(&registry::cache()?, &Terminal).await;
                Ok(wasm.map_err(registry::with_advice)?.into())
            }
            Self::Git(repository) => {
                let wasm = repository.installed()?.install();
                Ok(wasm.context("its port in the cache was damaged")?.into())
            }
            Self::File(path) => {
                ensure!(path.try_exists()?, "there is no such file. Check the component's path");
                let metadata = std::fs::metadata(path)?;
                ensure!(metadata.is_file(), "it is not a file");
                ensure!(
                    metadata.len() <= MAX_COMPONENT_BYTES,
                    "it is larger than 1 GiB, the most that a component may be"
                );
                Ok(std::fs::read(path)?.into())
            }
        }
    }
}

impl FromStr for Component {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(name) = text.trim().strip_prefix("builtin:") {
            let found =
                BUNDLED.iter().find(|bundled| bundled.name.eq_ignore_ascii_case(name.trim()));
            return found.map(Self::Bundled).ok_or_else(|| {
                let all: Vec<_> =
                    BUNDLED.iter().map(|bundled| Self::Bundled(bundled).to_string()).collect();
                format!("tfbox bundles no provider {name:?}; it has {}", all.join(", "))
            });
        }
        if text.trim().starts_with("oci://") {
            return Ok(Self::Oci(Box::new(Remote::new(text.parse()?))));
        }
        if text.trim().starts_with("git+") && text.contains(':') {
            return Ok(Self::Git(Box::new(Repository::new(text.parse()?))));
        }
        if text.trim().is_empty() || text.contains("://") {
            return Err(format!(
                "{text:?} is not a component: give the path of a .wasm file, builtin:NAME, git+https://HOST/REPOSITORY or oci://HOST/REPOSITORY:TAG"
            ));
        }
        Ok(Self::File(text.trim().into()))
    }
}

impl TryFrom<String> for Component {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bundled(bundled) => write!(f, "builtin:{}", bundled.name),
            Self::File(path) => path.display().fmt(f),
            Self::Oci(remote) => remote.reference.fmt(f),
            Self::Git(repository) => repository.source.fmt(f),
        }
    }
}
