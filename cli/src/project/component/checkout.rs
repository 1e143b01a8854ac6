//! Distinguishes a project's files, which anyone may have committed, from the user's own.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tfbox_engine::Invocation;

use crate::folders::FILE_NAME;

/// Returns whether `path` is in the repository that tfbox runs in, or under its `tfbox.toml`. A
/// home folder never counts as a project, even if it is kept in git.
pub fn is_in_project(path: &Path) -> bool {
    let invocation = Invocation::parse(std::env::args_os().skip(1).collect());
    let (Ok(here), Ok(path)) = (invocation.folder().canonicalize(), std::path::absolute(path))
    else {
        return false;
    };
    let home = accounts_home().and_then(|home| home.canonicalize().ok());
    let above: Vec<_> = path.ancestors().filter_map(|folder| folder.canonicalize().ok()).collect();
    here.ancestors()
        .filter(|folder| folder.join(".git").exists() || folder.join(FILE_NAME).exists())
        .filter(|project| !home.as_ref().is_some_and(|home| home.starts_with(project)))
        .any(|project| above.iter().any(|folder| folder.starts_with(project)))
}

/// Returns the account's home folder, since CI often points `HOME` at the checkout.
fn accounts_home() -> Option<PathBuf> {
    let (mut strings, mut found) = (vec![0; 1 << 14], std::ptr::null_mut());
    // SAFETY: all zeroes is a valid `passwd`. The call fills it in with pointers into `strings`.
    unsafe {
        let mut entry: libc::passwd = std::mem::zeroed();
        libc::getpwuid_r(
            libc::geteuid(),
            &mut entry,
            strings.as_mut_ptr(),
            strings.len(),
            &mut found,
        );
        let home =
            (!found.is_null() && !entry.pw_dir.is_null()).then(|| CStr::from_ptr(entry.pw_dir));
        home.map(|home| OsStr::from_bytes(home.to_bytes()).into())
    }
}
