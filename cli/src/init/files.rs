//! Guesses the files that the blocks of hashicorp/local use, for a first table.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tfbox_engine::modules::{Guess, Mention};
use tfbox_engine::{Address, Invocation, Requirements, variables};
use tfbox_runtime::policy::{DirGrant, Policy};

use crate::project::protected;

const MAX_FILES: usize = 100;

/// Returns `allow_dirs`, without the entries that have a risk. `folder` is the policy's.
pub fn guess(
    source: &Address,
    folder: &Path,
    requirements: &Requirements,
    invocation: &Invocation,
) -> String {
    let [folder, root] =
        [folder, invocation.folder()].map(|it| it.canonicalize().unwrap_or_default());
    let (given, _) = variables::given(invocation);
    let mut is_written = BTreeMap::<PathBuf, bool>::new();
    for Mention { block, folder: module, kind, .. } in requirements.of(source) {
        for (name, writes) in [("filename", *kind == "resource"), ("source", false)] {
            let Some(template) = block.as_object().and_then(|it| it.get(name)?.as_str()) else {
                continue;
            };
            for Guess { text, is_whole, .. } in requirements.values.guess(module, template, &given)
            {
                // Of a name that ends in something unknown, only the folder is known.
                let known =
                    if is_whole { &text } else { text.rsplit_once('/').unwrap_or_default().0 };
                let path = PathBuf::from_iter(root.join(known).components());
                if let Some(path) = path.strip_prefix(&folder).ok().filter(|_| path != root) {
                    *is_written.entry(path.into()).or_default() |= writes;
                }
            }
        }
    }

    let mut policy = Policy::default();
    policy.anchor_paths(&folder);
    (policy.root_module, policy.configuration) = (root, protected::loaded_by(invocation));
    let entries = is_written.iter().take(MAX_FILES).filter_map(|(path, writes)| {
        let path = path.to_str().filter(|it| !it.contains(".terraform"))?;
        let entry = DirGrant::new(path, *writes).ok()?;
        let mut added = Policy::default();
        added.allow_dirs.push(entry.clone());
        let is_harmless = policy.permissions_of(&added).iter().all(|it| it.risks.is_empty());
        is_harmless.then(|| format!("    {entry},\n"))
    });
    match String::from_iter(entries) {
        none if none.is_empty() => "allow_dirs = []\n".into(),
        entries => {
            format!(
                "# These are a guess, from `filename` and `source`.\nallow_dirs = [\n{entries}]\n"
            )
        }
    }
}
