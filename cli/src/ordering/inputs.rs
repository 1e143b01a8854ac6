//! The files that a plan is made from.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tfbox_engine::{Invocation, Requirements};
use tfbox_runtime::text;
use walkdir::{DirEntry, WalkDir};

pub struct Inputs {
    /// When each of the modules' files was last changed, before the engine started.
    edited: BTreeMap<PathBuf, Option<SystemTime>>,
    var_files: Vec<PathBuf>,
    started: SystemTime,
    has_triggers: OnceLock<bool>,
}

impl Inputs {
    pub fn new(invocation: &Invocation, requirements: &Requirements) -> Self {
        let var_files = invocation.option("var-file").map(|file| invocation.folder().join(file));
        Self {
            edited: requirements.edited.clone(),
            var_files: var_files.collect(),
            started: SystemTime::now(),
            has_triggers: OnceLock::new(),
        }
    }

    pub fn has_been_edited(&self, now: &Requirements) -> bool {
        now.edited != self.edited
    }

    /// Returns whether the configuration may use `replace_triggered_by`.
    pub fn has_replace_triggers(&self) -> bool {
        let has_one = |path: &PathBuf| {
            fs::read_to_string(path).is_ok_and(|it| it.contains("replace_triggered_by"))
        };
        *self.has_triggers.get_or_init(|| self.edited.keys().any(has_one))
    }

    /// Returns a file that a plan may read and that last changed between the run's start and `end`.
    /// State and logs never match, since they have been written again after `end`.
    pub fn file_changed_before(&self, end: SystemTime) -> Option<String> {
        let folders: BTreeSet<_> = self.edited.keys().filter_map(|file| file.parent()).collect();
        let named = self.named_files(&folders);
        let roots = folders.into_iter().chain(self.var_files.iter().chain(&named).map(|it| &**it));
        let is_input = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            // tfbox writes its marker beside the state as the run starts.
            entry.depth() == 0
                || !([".git", ".terraform"].contains(&&*name) || name.ends_with(".tfbox"))
        };
        let entries = roots.flat_map(|root| WalkDir::new(root).into_iter().filter_entry(is_input));
        let is_changed =
            |path: &Path| changed(path).is_some_and(|at| (self.started..end).contains(&at));
        let changed = entries.flatten().find(|entry| is_changed(entry.path()))?;
        Some(text::line(&changed.path().display().to_string(), 200))
    }

    /// Returns the files that the modules name by a literal path, which may be outside `folders`.
    fn named_files(&self, folders: &BTreeSet<&Path>) -> BTreeSet<PathBuf> {
        let texts = Vec::from_iter(self.edited.keys().flat_map(fs::read_to_string));
        let paths = texts.iter().flat_map(|text| text.split('"')).filter_map(|literal| {
            let rest = literal.strip_prefix("${path.").and_then(|it| it.split_once("}/"));
            Some(rest.map_or(literal, |(_, path)| path)).filter(|it| it.starts_with(['.', '/']))
        });
        let paths = paths.flat_map(|path| folders.iter().map(move |folder| folder.join(path)));
        paths.filter(|path| path.is_file()).collect()
    }
}

/// Returns the file's ctime. Unlike the mtime, it can't be set back, and a rename updates it.
fn changed(path: &Path) -> Option<SystemTime> {
    let file = path.metadata().ok()?;
    let since = Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
    UNIX_EPOCH.checked_add(since)
}
