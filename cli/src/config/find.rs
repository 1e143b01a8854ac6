use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::FILE_NAME;
use crate::folders::variable;

/// The file that `TFBOX_CONFIG` names.
pub(super) fn named() -> Result<Option<PathBuf>> {
    Ok(variable("TFBOX_CONFIG").map(std::path::absolute).transpose()?)
}

pub(super) fn find(folder: &Path) -> Result<Option<PathBuf>> {
    if let Some(named) = named()? {
        return Ok(Some(named));
    }
    let folder =
        folder.canonicalize().with_context(|| format!("can't open {}", folder.display()))?;
    let mut ancestors: Vec<_> = folder.ancestors().collect();
    // Terragrunt runs in a copy of a module, whose own policy or repository must not count, and
    // from which the relative paths of the unit's policy would lead nowhere.
    if let Some(cache) = ancestors.iter().rposition(|it| it.ends_with(".terragrunt-cache")) {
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

/// Outside a repository the search stops short of a folder, such as `/tmp`, where someone else
/// could have left a policy.
fn is_the_users_own(folder: &Path) -> bool {
    folder
        .metadata()
        .is_ok_and(|it| it.uid() == rustix::process::geteuid().as_raw() && it.mode() & 0o002 == 0)
}
