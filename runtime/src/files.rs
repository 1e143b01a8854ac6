//! A provider's only way to files: `wasi:filesystem`, with the whole machine as its one preopened
//! folder, so that every path has its real name and every denial can say what was asked.
//!
//! Each call passes the same steps: `resolve` gives a path with no link or `..` in it, `rules` judge
//! that path, `entry` reaches it without following a link, and `access` judges what is there.
//! Whatever changes a file then passes `gate`. Every refusal goes through `denial`.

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

/// What all of one provider's instances share.
pub(crate) struct Files {
    /// Where the provider's relative paths start.
    pub(crate) root_module: PathBuf,
    /// Where the policy's do.
    policy_folder: PathBuf,
    rules: Rules,
    /// One permit for each file that may be open.
    slots: Arc<Semaphore>,
    /// Held from finding a file's end until writing there.
    appending: Mutex<()>,
}

impl Files {
    /// Links in the policy's own paths are followed now, and once.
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
