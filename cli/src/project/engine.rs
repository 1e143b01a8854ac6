//! Finds a project's engine and backend.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use tfbox_engine::{Backend, BackendError, Engine, Invocation, variable};

use super::config::{Config, EngineName};
use crate::folders::FILE_NAME;
use crate::ui::hint;

pub fn find(config: Option<&Config>) -> Result<Engine> {
    let usual = on_path(config.and_then(|config| config.engine));
    let program = match variable("TFBOX_ENGINE") {
        Some(named) => {
            let program = which::which(&named).ok().with_context(|| {
                format!(
                    "TFBOX_ENGINE is {}, which is not a program. Set it to terraform, tofu or the path of one",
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
        bail!("the engine {} is tfbox itself: set TFBOX_ENGINE to the real one", program.display());
    }
    let providers = config.iter().flat_map(|config| &config.providers);
    let sandboxed = providers.clone().map(|provider| provider.source.clone()).collect();
    let withheld = providers.flat_map(|provider| provider.policy.private_variables());
    Ok(Engine { program, sandboxed, withheld: withheld.map(Into::into).collect() })
}

/// Finds the policy, for a command that reviews it and may have no use for the engine.
pub fn with_policy(invocation: &Invocation) -> Result<(Config, Engine)> {
    let mut config = Config::find(invocation.folder())?.with_context(|| {
        format!(
            "found no {FILE_NAME} in this folder or above it.\nRun `{}` to write a starter, or set TFBOX_CONFIG.",
            hint::tfbox("init")
        )
    })?;
    let engine = find(Some(&config)).unwrap_or_default();
    super::protected::protect(&mut config, invocation, &engine);
    Ok((config, engine))
}

pub fn backend(invocation: &Invocation, engine: &Engine) -> Result<Backend> {
    Backend::of(invocation, engine).map_err(|error| match error {
        BackendError::DamagedRecord { path, cause } => {
            anyhow!(
                "{} is damaged: delete it, and run `{}`: {cause}",
                path.display(),
                hint::tfbox("init")
            )
        }
        other => other.into(),
    })
}

/// Returns the engine to use when `TFBOX_ENGINE` is not set.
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
            "neither terraform nor tofu is on PATH. Install one, or set TFBOX_ENGINE to its path"
        ),
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().ok() == other.canonicalize().ok()
}
