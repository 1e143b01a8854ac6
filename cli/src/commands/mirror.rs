use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tfbox_engine::{Address, Invocation, Requirements, Version};
use tfbox_runtime::{Provider, Run};

use crate::folders::FILE_NAME;
use crate::host::{self, constraints, natives, selection};
use crate::mirror;
use crate::project;
use crate::project::config::{Config, Sandboxed};
use crate::project::package::{self, Package};
use crate::ui::say;

const LOCK_FILE: &str = ".terraform.lock.hcl";

/// Write a provider mirror, so that plain terraform or tofu runs the providers in the sandbox.
///
/// Standard output is the CLI configuration to use.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tfbox mirror ~/tfbox-mirror > ~/tfbox.tfrc")]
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
            Self::MirrorPlugin { source } => mirror::relay::run(source).await,
            Self::MirrorHost { engine } => mirror::server::run(&engine).await,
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
        let engine = project::engine::find(Some(&config)).unwrap_or_default();
        let requirements = Requirements::installed(invocation, &engine)?;
        natives::announce(&natives::check(&config, &requirements)?);
        // One mirror serves every root module of a policy, so it has the other tables too if it can.
        let (mut providers, run) = (Vec::new(), Run::new());
        for entry in &config.providers {
            match host::load_providers([entry], &run).await {
                Err(_) if !selection::is_in_configuration(entry, &requirements) => {
                    say::note(format_args!(
                        "left out {}, which is not installed. Run this again in a root module that uses it.",
                        entry.source
                    ));
                }
                loaded => providers.extend(loaded?),
            }
        }
        constraints::check(&providers, &requirements)?;

        let mirror = std::path::absolute(invocation.folder().join(&self.folder))?;
        let mut packages = Vec::new();
        for (entry, provider) in &providers {
            let version = label(entry, provider, &requirements);
            let package = Package { source: entry.source.clone(), version };
            package.refuse_rivals(&mirror)?;
            packages.push(package);
        }
        for package in &packages {
            package.write(&mirror)?;
            let (Package { source, version }, hash) = (package, Package::hash(&package.source));
            say::note(format_args!("mirrored {source} as version {version}, with the hash {hash}"));
            if requirements.locked(source).any(package::is_native) {
                say::warning(format_args!(
                    "{LOCK_FILE} pins the native {source}, which the engine goes on running if it is installed.\n\
                     Delete that `provider` block from it before `init`."
                ));
            }
        }
        say::result(settings(&mirror, &config.providers))?;
        say::note(format_args!(
            "put that configuration in the file that TF_CLI_CONFIG_FILE names, or in ~/.terraformrc, and run the engine's `init`.\n\
             Then commit {LOCK_FILE}: its one hash for each holds on every platform, and keeps the native provider out."
        ));
        Ok(0)
    }
}

/// Returns the package's version: the locked one while it meets the constraints, or else the
/// component's. The version is only a label, since each run checks the component itself.
fn label(entry: &Sandboxed, provider: &Provider, requirements: &Requirements) -> String {
    let locked = requirements.locked(&entry.source).filter(|it| !package::is_native(it));
    let locked = locked.filter_map(|it| Version::parse(&it.version));
    let constraints = requirements.constraints_on(&entry.source).map(|it| it.text.as_str());
    let mut versions = locked.chain(constraints::version_of(entry, provider));
    let fitting = versions.find(|it| it.is_allowed_by(constraints.clone()));
    // Only a provider with no constraint can reach this point without a version.
    fitting.map_or("0.0.1".into(), |it| it.to_string())
}

/// Returns the CLI configuration. Without `exclude`, the engine would install a newer native
/// release from the registry.
fn settings(mirror: &Path, providers: &[Sandboxed]) -> String {
    let sources = providers.iter().flat_map(|it| it.source.spellings());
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
