use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tfbox_runtime::{Provider, Run, text};

use crate::address::Address;
use crate::config::{Config, FILE_NAME};
use crate::driver::{self, Engine, Invocation, Requirements, drop_in, natives, plain, versions};
use crate::mirror::Package;
use crate::say;

const LOCK_FILE: &str = ".terraform.lock.hcl";

/// Write a provider mirror, so that plain terraform or tofu runs the providers in the sandbox.
///
/// Standard output is the CLI configuration to use.
#[derive(clap::Args)]
pub struct Mirror {
    /// The mirror's folder, which is made if it is missing
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

/// The commands of a mirror's own processes. Launchers that are in use name the first.
#[derive(clap::Subcommand)]
pub enum Process {
    #[command(hide = true)]
    MirrorPlugin { source: Address },
    #[command(hide = true)]
    MirrorHost { engine: String },
}

impl Process {
    pub async fn run(self) -> Result<i32> {
        match self {
            Self::MirrorPlugin { source } => plain::relay::run(source).await,
            Self::MirrorHost { engine } => plain::host::run(&engine).await,
        }
    }
}

impl Mirror {
    pub async fn run(self, invocation: &Invocation) -> Result<i32> {
        let config = Config::find(invocation.folder())?.with_context(|| {
            format!(
                "found no {FILE_NAME} in this folder or above it. Write one, or set TFBOX_CONFIG."
            )
        })?;
        ensure!(!config.providers.is_empty(), "{} names no provider", config.path.display());
        // The engine only decides whether `.tofu` files count, so none has to be chosen yet.
        let engine = Engine::find(Some(&config)).unwrap_or_else(|_| Engine::unknown());
        let requirements = Requirements::installed(invocation, &engine)?;
        natives::announce(&natives::check(&config, &requirements)?);
        let providers = driver::load(&config, &Run::new()).await?;
        drop_in::check_pins(&providers, &requirements);

        let mirror = std::path::absolute(invocation.folder().join(&self.folder))?;
        let mut packages = Vec::new();
        for (entry, provider) in &providers {
            let version = version(&entry.source, provider, &requirements)?;
            let package = Package { source: entry.source.clone(), version };
            package.refuse_rivals(&mirror)?;
            packages.push(package);
        }
        let lock = text::read(&invocation.folder().join(LOCK_FILE)).unwrap_or_default();
        for package in &packages {
            package.write(&mirror)?;
            let (Package { source, version }, hash) = (package, package.hash());
            say::note(format_args!("mirrored {source} as version {version}, with the hash {hash}"));
            if requirements.of(source).any(|it| it.file.ends_with(LOCK_FILE))
                && !lock.contains(&hash)
            {
                say::warning(format_args!(
                    "{LOCK_FILE} pins the native {source}, which the engine goes on running if it is installed.\n\
                     Delete that `provider` block from it before `init`."
                ));
            }
        }
        say::result(settings(&mirror, &packages))?;
        say::note(format_args!(
            "put that configuration in the file that TF_CLI_CONFIG_FILE names, or in ~/.terraformrc, and run the engine's `init`.\n\
             Then commit {LOCK_FILE}: its one hash for each holds on every platform, and keeps the native provider out."
        ));
        Ok(0)
    }
}

/// The version is only a label, since `tfbox.toml` chooses the code. One that is locked is kept.
fn version(source: &Address, provider: &Provider, requirements: &Requirements) -> Result<String> {
    let pins = |is_locked: bool| {
        let mentions = requirements.of(source);
        let mentions = mentions.filter(move |it| it.file.ends_with(LOCK_FILE) == is_locked);
        mentions.filter_map(|it| it.version.as_deref())
    };
    let manifest = provider.manifest();
    let own = manifest.replaces.iter().map(|it| it.version.as_str()).chain([&*manifest.version]);
    let constraints: Vec<_> = pins(false).collect();
    versions::choose(pins(true).chain(own), &constraints).with_context(|| {
        format!("no release of {source} can satisfy all of the configuration's {constraints:?}")
    })
}

/// Without `exclude`, the engine would take a newer native release from the registry.
fn settings(mirror: &Path, packages: &[Package]) -> String {
    let sources = packages.iter().flat_map(|package| package.source.spellings());
    let sources: String = sources.map(|source| format!("      \"{source}\",\n")).collect();
    let path = serde_json::Value::from(mirror.to_string_lossy());
    format!(
        "provider_installation {{
  filesystem_mirror {{
    path = {path}
    include = [\n{sources}    ]
  }}
  direct {{
    exclude = [\n{sources}    ]
  }}
}}"
    )
}
