//! Checks a resolved path against the policy, regardless of what kind of file is there.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::denial::Denial;
use crate::paths::HiddenFiles;
use crate::paths::names::Folded;
use crate::paths::resolve::spellings;
use crate::policy::{DirGrant, Policy};

/// These folders expose a process's memory, environment and open files as plain files.
const PROCESS_FOLDERS: [&str; 2] = ["/proc", "/dev/fd"];

/// What a guest wants to do with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Need {
    /// Learn whether it exists, and what it is.
    Look,
    /// Read a file, or list a folder.
    Read,
    MakeFolder,
    /// Unlink the name, which doesn't affect what it links to.
    Remove,
    Write,
}

/// A policy's file rules. Each list has its paths both through their links and fully resolved.
pub(super) struct Rules {
    grants: Vec<DirGrant>,
    working_folders: Vec<PathBuf>,
    hidden: Vec<(PathBuf, Folded)>,
    late: HiddenFiles,
    configuration: Vec<Folded>,
}

impl Need {
    pub(super) fn changes(self) -> bool {
        !matches!(self, Self::Look | Self::Read)
    }
}

impl Rules {
    /// Builds the rules. `here` is the process's working directory.
    pub(super) fn new(policy: &Policy, late: &HiddenFiles, here: &Path) -> Self {
        let spelled = |path: &PathBuf| spellings(&here.join(path));
        let grants = policy.allow_dirs.iter().flat_map(|grant| {
            spelled(&policy.folder.join(&grant.path))
                .into_iter()
                .map(move |path| DirGrant { path, ..*grant })
        });
        // The engine's `path.cwd` and `abspath` use the shell's `PWD`, which may contain links.
        let shell_folder = std::env::var_os("PWD").map(PathBuf::from);
        let working_folders = shell_folder.iter().chain([&policy.root_module]).flat_map(spelled);

        let mut hidden = policy.hidden.clone();
        hidden.extend(policy.tls.key_file.clone());
        hidden.extend(PROCESS_FOLDERS.map(PathBuf::from));
        let mut configuration = policy.configuration.clone();
        // A link in the root module gives its target the same protection as the link's name has.
        let entries = here.join(&policy.root_module).read_dir().into_iter().flatten().flatten();
        for link in entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_symlink())) {
            let name = Folded::new(link.file_name().as_ref());
            hidden.extend(name.is_private().then(|| link.path()));
            configuration.extend(name.is_configuration().then(|| link.path()));
        }
        let with_folded = |path: PathBuf| (path.clone(), Folded::new(&path));
        Self {
            grants: grants.collect(),
            working_folders: working_folders.collect(),
            hidden: hidden.iter().flat_map(spelled).map(with_folded).collect(),
            late: late.clone(),
            configuration: configuration
                .iter()
                .flat_map(spelled)
                .map(|it| Folded::new(&it))
                .collect(),
        }
    }

    pub(super) fn judge(&self, need: Need, path: &Path) -> Result<(), Denial> {
        let folded = Folded::new(path);
        if folded.is_private() || self.any_hidden(|(_, hidden)| folded.is_within(hidden)) {
            return Err(Denial::HIDDEN);
        }
        let is_granted = self.grants_for(need).any(|grant| path.starts_with(grant));
        let leads_to_grant = self.grants_for(need).any(|grant| grant.starts_with(path));
        let is_allowed = match need {
            Need::Look => {
                leads_to_grant || self.working_folders.iter().any(|it| it.starts_with(path))
            }
            Need::MakeFolder => leads_to_grant,
            Need::Read | Need::Remove | Need::Write => false,
        };
        if !is_granted && !is_allowed {
            return Err(Denial::Ungranted);
        }
        if !need.changes() || need == Need::MakeFolder && leads_to_grant {
            return Ok(());
        }
        if need != Need::MakeFolder && self.holds_protected(&folded) {
            return Err(Denial::Forbidden("It leads to state, configuration or tfbox's own files"));
        }
        if folded.is_configuration() || self.configuration.iter().any(|it| folded.is_within(it)) {
            return self.require_naming(need, path, "It could be loaded as configuration or code");
        }
        Ok(())
    }

    pub(super) fn allows_in_a_plan(&self, need: Need, path: &Path) -> bool {
        self.grants.iter().filter(|grant| grant.plan_writes).any(|grant| {
            path.starts_with(&grant.path)
                || need == Need::MakeFolder && grant.path.starts_with(path)
        })
    }

    pub(super) fn require_naming(
        &self,
        need: Need,
        path: &Path,
        reason: &'static str,
    ) -> Result<(), Denial> {
        let is_named = self.grants_for(need).any(|grant| grant == path);
        if is_named { Ok(()) } else { Err(Denial::Unnamed(reason)) }
    }

    pub(super) fn holds_a_grant(&self, folder: &Path) -> bool {
        self.grants.iter().any(|grant| grant.path != folder && grant.path.starts_with(folder))
    }

    /// Whether a hidden file has this device and inode.
    pub(super) fn hides_inode(&self, inode: (u64, u64)) -> bool {
        self.any_hidden(|(path, _)| path.metadata().is_ok_and(|it| (it.dev(), it.ino()) == inode))
    }

    fn holds_protected(&self, folder: &Folded) -> bool {
        let is_inside = |path: &Folded| path.is_within(folder) && !folder.is_within(path);
        self.any_hidden(|(_, path)| is_inside(path)) || self.configuration.iter().any(is_inside)
    }

    fn any_hidden(&self, test: impl Fn(&(PathBuf, Folded)) -> bool) -> bool {
        self.hidden.iter().any(&test) || self.late.any(test)
    }

    fn grants_for(&self, need: Need) -> impl Iterator<Item = &Path> {
        let suffices = move |grant: &&DirGrant| grant.write || !need.changes();
        self.grants.iter().filter(suffices).map(|grant| grant.path.as_path())
    }
}
