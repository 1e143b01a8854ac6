//! Resolves a path to one with no link, `.` or `..` in it. The path need not exist.

use std::io;
use std::path::{Component, Path, PathBuf};

use rustix::io::Errno;

const MAX_LINKS: usize = 40;

/// Resolves a path, following only the links that `follows` accepts. `follows` gets the path up to
/// each component, and the remainder. Nothing else on disk is read.
pub(crate) fn resolve(
    absolute: &Path,
    mut follows: impl FnMut(&Path, &Path) -> bool,
) -> io::Result<PathBuf> {
    let (mut done, mut pending) = (PathBuf::from("/"), absolute.to_owned());
    'links: for _ in 0..=MAX_LINKS {
        let mut components = pending.components();
        while let Some(component) = components.next() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(done.pop()),
                Component::RootDir | Component::Prefix(_) => done = "/".into(),
                Component::Normal(name) => {
                    done.push(name);
                    let rest = components.as_path();
                    if follows(&done, rest)
                        && let Ok(target) = done.read_link()
                    {
                        done.pop();
                        pending = target.join(rest);
                        continue 'links;
                    }
                }
            }
        }
        return Ok(done);
    }
    Err(Errno::LOOP.into())
}

/// Returns the path as it reads at each link along the way, followed by the fully resolved path.
pub(crate) fn spellings(absolute: &Path) -> Vec<PathBuf> {
    let mut spellings = Vec::new();
    let real = resolve(absolute, |name, rest| {
        let is_link = name.is_symlink();
        // With an empty `rest`, `join` would add a trailing slash and make this a folder's path.
        spellings.extend(is_link.then(|| name.iter().chain(rest).collect::<PathBuf>()));
        is_link
    });
    spellings.extend(real);
    spellings
}

pub(crate) fn real(absolute: &Path) -> PathBuf {
    resolve(absolute, |_, _| true).unwrap_or_else(|_| absolute.into())
}
