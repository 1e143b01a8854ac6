//! Connects the OCI client to tfbox's cache, output and commands.

use anyhow::{Context, Result, anyhow};
use tfbox_oci::{Access, Cache, Hint, Reference, Reporter, Transfer};

use crate::folders;
use crate::ui::progress::Progress;
use crate::ui::{hint, say};

pub struct Terminal;

impl Reporter for Terminal {
    fn transfer(&self, access: Access, reference: &Reference, size: u64) -> Box<dyn Transfer> {
        let verb = match access {
            Access::Pull => "pulling",
            Access::Push => "pushing",
        };
        Box::new(Progress::of_bytes(format_args!("{verb} {reference}"), size))
    }

    fn no_credential(&self, host: &str, cause: &anyhow::Error) {
        say::warning(format_args!("going on with no credential for {host}: {cause:#}"));
    }
}

pub fn cache() -> Result<Cache> {
    let cache = folders::cache();
    let cache = cache.context("there is no home folder for the cache: set TFBOX_CACHE_DIR")?;
    Ok(Cache::new(cache.join("oci")))
}

/// Adds the command that the error's hint calls for, if it has a hint.
pub fn with_advice(error: anyhow::Error) -> anyhow::Error {
    let init = hint::tfbox("init");
    match Hint::of(&error) {
        Some(Hint::RestoreLockFile) => {
            anyhow!("{error:#}\nRestore it, or delete it and run `{init}` to pin afresh.")
        }
        Some(Hint::Install) => anyhow!("{error:#}. Run `{init}`."),
        Some(Hint::Pull) => anyhow!("{error:#}. Run `{init}` to pull it."),
        None => error,
    }
}
