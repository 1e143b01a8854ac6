use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tokio::process::Command;

use crate::address::Address;
use crate::config::{Config, EngineName, FILE_NAME};
use crate::folders::variable;
use crate::hint;

/// The `terraform` or `tofu` program.
#[derive(Clone)]
pub struct Engine {
    pub program: PathBuf,
    /// The variables that hold sandboxed providers' credentials.
    pub withheld: Vec<String>,
    /// The sources of the providers that it must never look for itself.
    pub sandboxed: Vec<Address>,
    /// It may start provisioners, and needs no other program to save state.
    pub needs_only_provisioners: bool,
}

impl Engine {
    pub fn find(config: Option<&Config>) -> Result<Self> {
        let usual = on_path(config.and_then(|config| config.engine));
        let program = match variable("TFBOX_ENGINE") {
            Some(named) => {
                let program = which::which(&named).ok().with_context(|| {
                    format!(
                        "the engine {} that TFBOX_ENGINE names is not a program here, or on PATH",
                        named.display()
                    )
                })?;
                if !usual.is_ok_and(|usual| is_same_file(&usual, &program)) {
                    hint::set_engine(named.as_ref());
                }
                program
            }
            None => usual?,
        };
        if std::env::current_exe().is_ok_and(|own| is_same_file(&own, &program)) {
            bail!(
                "the engine {} is tfbox itself: set TFBOX_ENGINE to the real one",
                program.display()
            );
        }
        let providers = config.iter().flat_map(|config| &config.providers);
        let sandboxed = providers.clone().map(|provider| provider.source.clone()).collect();
        let withheld = providers.flat_map(|provider| provider.policy.private_variables());
        Ok(Self {
            program,
            sandboxed,
            withheld: withheld.map(Into::into).collect(),
            ..Self::unknown()
        })
    }

    /// For reading a configuration that either engine may run.
    pub fn unknown() -> Self {
        Self {
            program: PathBuf::new(),
            withheld: Vec::new(),
            sandboxed: Vec::new(),
            needs_only_provisioners: false,
        }
    }

    /// The way to start it, so that it and its native providers inherit no credential.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        for name in &self.withheld {
            command.env_remove(name);
        }
        command
    }

    pub fn name(&self) -> String {
        self.program.file_name().unwrap_or_default().display().to_string()
    }

    /// Says on one line what a run of it wrote to standard error.
    pub fn failure(&self, command: &str, errors: &[u8]) -> String {
        let errors = String::from_utf8_lossy(errors);
        let words = errors.split_whitespace().collect::<Vec<_>>().join(" ");
        format!("`{} {command}` failed: {}", self.name(), tfbox_runtime::text::line(&words, 600))
    }

    pub fn is_tofu(&self) -> bool {
        self.name().contains("tofu")
    }
}

/// The engine where `TFBOX_ENGINE` names none.
fn on_path(configured: Option<EngineName>) -> Result<PathBuf> {
    if let Some(engine) = configured {
        let name = if engine == EngineName::Tofu { "tofu" } else { "terraform" };
        return which::which(name).ok().with_context(|| {
            format!(
                "the engine {name} that {FILE_NAME} names is not on PATH: install it, or set TFBOX_ENGINE"
            )
        });
    }
    match (which::which("terraform"), which::which("tofu")) {
        (Ok(only), Err(_)) | (Err(_), Ok(only)) => Ok(only),
        (Ok(_), Ok(_)) => bail!(
            "both terraform and tofu are on PATH. Choose the engine: set TFBOX_ENGINE, or put \
             engine = \"terraform\" or engine = \"tofu\" at the top of {FILE_NAME}"
        ),
        (Err(_), Err(_)) => bail!(
            "found no engine: neither terraform nor tofu is on PATH. Install one, or set TFBOX_ENGINE to its path"
        ),
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().ok() == other.canonicalize().ok()
}
