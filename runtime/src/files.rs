//! A provider's only access to files: `wasi:filesystem`, with `/` as its one preopened folder, so
//! that every path has its real name and every denial can say what was requested.
//!
//! Each call passes the same steps: `paths::resolve` removes links and `..` from the path, `rules`
//! checks the result, `entry` opens it without following links, and `access` checks the file found.
//! Any change to a file then passes `gate`. Every refusal goes through `denial`.

mod access;
mod change;
mod content;
mod denial;
mod entry;
mod file;
mod gate;
mod listing;
mod rules;
mod stream;
pub(crate) mod wasi;

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::paths::{HiddenFiles, resolve};
pub(crate) use access::Access;

use crate::Error;
use crate::policy::Policy;
use rules::Rules;

/// The file access state that all of one provider's instances share.
pub(crate) struct Files {
    /// The base of the provider's relative paths.
    pub(crate) root_module: PathBuf,
    /// The base of the policy's relative paths.
    policy_folder: PathBuf,
    rules: Rules,
    /// One permit for each file that may be open.
    slots: Arc<Semaphore>,
    /// Held during an append, from reading the file's length until the write is done.
    appending: Mutex<()>,
}

impl Files {
    /// Builds the rules. Links in the policy's own paths are resolved once, here.
    pub(crate) fn new(policy: &Policy, late: &HiddenFiles) -> Result<Self, Error> {
        let here =
            std::env::current_dir().map_err(|cause| Error::host("find its folder", cause))?;
        Ok(Self {
            root_module: resolve::real(&here.join(&policy.root_module)),
            policy_folder: resolve::real(&here.join(&policy.folder)),
            rules: Rules::new(policy, late, &here),
            slots: Arc::new(Semaphore::new(policy.limits.files as usize)),
            appending: Mutex::default(),
        })
    }
}
