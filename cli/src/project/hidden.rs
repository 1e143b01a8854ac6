//! The files that no provider may read or replace, and that can't be recognised by name.

use std::path::PathBuf;

use tfbox_engine::variable;
use tfbox_runtime::policy::Policy;

use crate::folders;

/// Protects tfbox's and the user's own files, which are the same for every project.
pub fn protect_own_files(policy: &mut Policy) {
    let named = |name| variable(name).map(PathBuf::from);
    policy.hidden.extend(["TFBOX_CONFIG", "GIT_DIR"].into_iter().filter_map(named));
    policy.hidden.extend(
        [folders::cache(), folders::state(), folders::journal().ok()].into_iter().flatten(),
    );
    policy.hidden.extend(policy.credential_files());
    policy.configuration.extend(policy.credential_programs());
    policy.configuration.extend(std::env::current_exe());
}
