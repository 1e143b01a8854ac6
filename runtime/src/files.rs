//! A provider's only access to files: `wasi:filesystem`, with `/` as its one preopened folder, so
//! that every path has its real name and every denial can say what was requested.
//!
//! Each call passes the same steps: `paths::resolve` removes links and `..` from the path, `rules`
//! checks the result, `entry` opens it without following links, and `access` checks the file found.
//! Any change to a file then passes `gate`. Every refusal goes through `denial`. An instance's own
//! home and temporary folder are in `private`, and need no grant.

mod access;
mod change;
mod content;
mod denial;
mod entry;
mod file;
mod gate;
mod listing;
mod private;
mod rules;
mod stream;
pub(crate) mod wasi;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::paths::{HiddenFiles, resolve};
pub(crate) use access::Access;

use crate::Error;
use crate::policy::Policy;
use private::Private;
use rules::Rules;

/// An instance's files. It shares all but its private folders with the provider's other instances.
pub(crate) struct Files {
    /// The base of the provider's relative paths.
    pub(crate) root_module: PathBuf,
    /// The base of the policy's relative paths.
    policy_folder: PathBuf,
    rules: Arc<Rules>,
    /// One permit for each file that may be open.
    slots: Arc<Semaphore>,
    /// Held during an append, from reading the file's length until the write is done.
    appending: Arc<Mutex<()>>,
    private: Private,
    /// See the contract's `report-modes`.
    pub(crate) reports_modes: AtomicBool,
}

impl Files {
    /// Builds the rules. Links in the policy's own paths are resolved once, here.
    pub(crate) fn new(policy: &Policy, late: &HiddenFiles) -> Result<Self, Error> {
        let here =
            std::env::current_dir().map_err(|cause| Error::host("find its folder", cause))?;
        Ok(Self {
            root_module: resolve::real(&here.join(&policy.root_module)),
            policy_folder: resolve::real(&here.join(&policy.folder)),
            rules: Rules::new(policy, late, &here).into(),
            slots: Arc::new(Semaphore::new(policy.limits.files as usize)),
            appending: Arc::default(),
            private: Private::default(),
            reports_modes: false.into(),
        })
    }

    pub(crate) fn has_private_files(&self) -> bool {
        self.private.has_been_written()
    }

    pub(crate) fn for_new_instance(&self) -> Arc<Self> {
        Arc::new(Self {
            root_module: self.root_module.clone(),
            policy_folder: self.policy_folder.clone(),
            rules: self.rules.clone(),
            slots: self.slots.clone(),
            appending: self.appending.clone(),
            private: Private::default(),
            reports_modes: false.into(),
        })
    }
}
