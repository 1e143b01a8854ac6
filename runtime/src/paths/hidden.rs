//! Files that turn out to hold secrets only once a run is under way.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::names::Folded;
use super::resolve::spellings;

/// The files that are hidden from every provider of a run. Clones share the list.
#[derive(Clone, Default)]
pub(crate) struct HiddenFiles(Arc<Mutex<Vec<(PathBuf, Folded)>>>);

impl HiddenFiles {
    pub(crate) fn add(&self, file: &Path) {
        let Some(file) = std::path::absolute(file).ok().filter(|it| !it.is_dir()) else { return };
        let (paths, mut known) = (spellings(&file), self.0.lock());
        for path in paths {
            if known.iter().all(|(earlier, _)| *earlier != path) {
                known.push((path.clone(), Folded::new(&path)));
            }
        }
    }

    pub(crate) fn any(&self, test: impl Fn(&(PathBuf, Folded)) -> bool) -> bool {
        self.0.lock().iter().any(test)
    }
}
