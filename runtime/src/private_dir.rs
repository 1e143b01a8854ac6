//! Folders whose contents tfbox trusts.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

const GROUP_WRITES: u32 = 0o020;
const OTHERS_WRITE: u32 = 0o002;

/// Creates a folder with owner-only access, or checks that no other user can have written to it.
pub(crate) fn ensure(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let metadata = check(folder)?;
    if metadata.mode() & GROUP_WRITES == 0 {
        return Ok(());
    }
    // Kubernetes' `fsGroup` makes a volume group-writable on every mount, so undo that.
    let files = fs::read_dir(folder)?.map(|file| Ok(file?.path()));
    for path in files.chain([Ok(folder.into())]) {
        let closed = path.and_then(|path: std::path::PathBuf| {
            fs::set_permissions(&path, Permissions::from_mode(check(&path)?.mode() & 0o700))
        });
        closed.or_else(|it| if it.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(it) })?;
    }
    Ok(())
}

fn check(path: &Path) -> io::Result<fs::Metadata> {
    let (metadata, user) = (fs::metadata(path)?, rustix::process::geteuid().as_raw());
    let is_shared = metadata.mode() & GROUP_WRITES != 0 && !is_alone_in(metadata.gid(), user);
    if metadata.uid() != user || metadata.mode() & OTHERS_WRITE != 0 || is_shared {
        return Err(io::Error::other("another user owns the folder, or can write to it"));
    }
    Ok(metadata)
}

/// Returns whether `group` has no members but `user` and root. Only Linux lists all local accounts
/// in files, and a group from a directory service may have unlisted members.
fn is_alone_in(group: u32, user: u32) -> bool {
    let [users, groups] =
        ["/etc/passwd", "/etc/group"].map(|file| fs::read_to_string(file).unwrap_or_default());
    cfg!(target_os = "linux")
        && has_no_stranger(&users, &groups, group, user)
        && (rows(&groups).any(|row| row[2].parse() == Ok(group)) || !is_known(group))
}

fn rows(file: &str) -> impl Iterator<Item = Vec<&str>> {
    file.lines().map(|line| Vec::from_iter(line.split(':'))).filter(|row| row.len() >= 4)
}

fn has_no_stranger(users: &str, groups: &str, group: u32, user: u32) -> bool {
    let is_trusted = |account: &[&str]| [Ok(user), Ok(0)].contains(&account[2].parse());
    let named = rows(groups).filter(|row| row[2].parse() == Ok(group));
    let mut named = named.flat_map(|row| row[3].split(',')).filter(|name| !name.is_empty());
    named.all(|name| rows(users).any(|account| account[0] == name && is_trusted(&account)))
        && rows(users).all(|account| account[3].parse() != Ok(group) || is_trusted(&account))
}

fn is_known(group: u32) -> bool {
    let (mut entry, mut buffer) = (std::mem::MaybeUninit::uninit(), [0; 4096]);
    let mut found = std::ptr::null_mut();
    // SAFETY: each pointer is to memory of the size that the call takes, and none is used after it.
    let error = unsafe {
        libc::getgrgid_r(group, entry.as_mut_ptr(), buffer.as_mut_ptr(), buffer.len(), &mut found)
    };
    ![0, libc::ENOENT].contains(&error) || !found.is_null()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_is_the_users_own_if_no_other_account_is_in_it() {
        let users =
            "root:x:0:0::/:/bin/sh\nann:x:1000:1000::/:/bin/sh\nbob:x:1001:100::/:/bin/sh\n";
        let groups = "ann:x:1000:\nusers:x:100:\nown:x:7:ann,root\nteam:x:8:ann,bob\nfar:x:9:cy\n";
        for (group, is_own) in
            [(1000, true), (2000, true), (7, true), (100, false), (8, false), (9, false)]
        {
            assert_eq!(has_no_stranger(users, groups, group, 1000), is_own, "{group}");
        }
    }
}
