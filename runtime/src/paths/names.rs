//! Classifies files as private or as configuration by their names.

use std::path::{Path, PathBuf};

use icu_normalizer::DecomposingNormalizerBorrowed;

const PRIVATE: [&str; 4] = [".git", "tfbox.toml", "tfbox.lock", "credentials.tfrc.json"];

/// Each instance's private files are in a temporary folder whose name starts with this.
pub(crate) const PRIVATE_FOLDER_PREFIX: &str = "tfbox-private-";

/// Each ending also matches with `.json` after it.
const CONFIGURATION_ENDINGS: [&str; 7] =
    [".tf", ".tofu", ".tfvars", ".tfbackend", ".tfrc", "terraform.rc", "tofurc"];

/// Each of these is followed by `.hcl` or `.json` in a file's name.
const HCL_KINDS: [&str; 5] = [".tftest", ".tofutest", ".tfmock", ".tfquery", "terragrunt"];

/// The engine installs the providers that it finds under a folder of this name.
const PLUGIN_FOLDER: &str = "terraform.d";

/// A case-folded, Unicode-normalized path, so names that any file system treats as equal compare
/// equal. It is used only to deny access, so on stricter file systems it errs on the safe side.
pub(crate) struct Folded(PathBuf);

impl Folded {
    pub(crate) fn new(path: &Path) -> Self {
        let cased = path.to_string_lossy().to_lowercase().to_uppercase();
        let lower: String =
            cased.chars().filter(|&it| !is_ignored(it)).flat_map(char::to_lowercase).collect();
        Self(DecomposingNormalizerBorrowed::new_nfd().normalize(&lower).into_owned().into())
    }

    pub(crate) fn is_within(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }

    pub(crate) fn is_private(&self) -> bool {
        self.names().any(|name| {
            PRIVATE.contains(&name)
                || name.starts_with(".terraform")
                || name.starts_with(PRIVATE_FOLDER_PREFIX)
                || name.ends_with(".tfplan")
                || name.ends_with(".tfstate")
                || name.contains(".tfstate.")
        })
    }

    pub(crate) fn is_configuration(&self) -> bool {
        let name = self.names().next_back().unwrap_or_default();
        let (json, hcl) = (name.strip_suffix(".json"), name.strip_suffix(".hcl"));
        CONFIGURATION_ENDINGS.iter().any(|ending| json.unwrap_or(name).ends_with(ending))
            || json.or(hcl).is_some_and(|stem| HCL_KINDS.iter().any(|kind| stem.ends_with(kind)))
            || self.names().any(|name| name == PLUGIN_FOLDER)
    }

    fn names(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().filter_map(|name| name.to_str())
    }
}

/// HFS+ ignores these characters when it compares names.
fn is_ignored(character: char) -> bool {
    matches!(character, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folded(path: &str) -> Folded {
        Folded::new(Path::new(path))
    }

    #[test]
    fn spellings_that_a_file_system_confuses_are_one_name() {
        for path in
            ["/a/.GIT/config", "/a/.g\u{200c}it", "/a/x.tf\u{17f}tate", "/a/x.tf\u{fb06}ate"]
        {
            assert!(folded(path).is_private(), "{path}");
        }
        assert!(folded("/Cafe\u{301}/key").is_within(&folded("/caf\u{e9}")));
    }

    #[test]
    fn lookalikes_are_ordinary_files() {
        for path in ["/a/.gitignore", "/a/.github/ci", "/a/font.ttf", "/a/vault.hcl", "/a.tf/b"] {
            assert!(!folded(path).is_private() && !folded(path).is_configuration(), "{path}");
        }
    }
}
