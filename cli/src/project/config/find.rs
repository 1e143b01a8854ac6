use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tfbox_engine::variable;

use crate::folders::{FILE_NAME, TERRAGRUNT_CACHE};

const VARIABLE: &str = "TFBOX_CONFIG";

/// Returns whether `TFBOX_CONFIG` names this file. A symlink to it from another folder counts as a
/// different policy, since relative paths are resolved from that folder.
pub(super) fn is_named(file: &Path) -> bool {
    let place = |path: &Path| {
        let path = std::path::absolute(path).ok()?;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    };
    variable(VARIABLE)
        .and_then(|named| place(named.as_ref()))
        .is_some_and(|it| Some(it) == place(file))
}

pub(super) fn find(folder: &Path) -> Result<Option<PathBuf>> {
    if let Some(named) = variable(VARIABLE) {
        let path = std::path::absolute(named)?;
        ensure!(
            path.symlink_metadata().is_ok(),
            "{VARIABLE} names {}, which doesn't exist",
            path.display()
        );
        return Ok(Some(path));
    }
    let folder =
        folder.canonicalize().with_context(|| format!("can't open {}", folder.display()))?;
    let mut ancestors: Vec<_> = folder.ancestors().collect();
    // Terragrunt runs in a copy of a module, so start above its cache. The copy's own policy or
    // repository must not count, and the unit's relative paths would not resolve from there.
    if let Some(cache) = ancestors.iter().rposition(|it| it.ends_with(TERRAGRUNT_CACHE)) {
        ancestors.drain(..=cache);
    }
    let searched = match ancestors.iter().position(|ancestor| ancestor.join(".git").exists()) {
        Some(root) => root + 1,
        None => 1 + ancestors[1..].iter().take_while(|ancestor| is_the_users_own(ancestor)).count(),
    };
    let mut candidates = ancestors[..searched].iter().map(|ancestor| ancestor.join(FILE_NAME));
    // A dangling link is an error to report, not a reason to take another policy.
    Ok(candidates.find(|candidate| candidate.symlink_metadata().is_ok()))
}

/// Returns whether the user owns `folder` and it isn't world-writable. Outside a repository, the
/// search stops before a folder such as `/tmp`, where someone else could have left a policy.
fn is_the_users_own(folder: &Path) -> bool {
    folder
        .metadata()
        .is_ok_and(|it| it.uid() == rustix::process::geteuid().as_raw() && it.mode() & 0o002 == 0)
}
