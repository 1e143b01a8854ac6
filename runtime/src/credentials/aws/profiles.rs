//! AWS's shared credentials and config files.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use configparser::ini::Ini;

use super::{expanded, variable};
use crate::credentials::source::read_file;
use crate::policy::credentials::{Command, Source};

/// A later file overrides an earlier one, and a credentials file any config file.
pub(crate) struct SharedFiles {
    pub(super) config: Vec<PathBuf>,
    pub(super) credentials: Vec<PathBuf>,
}

pub(crate) struct Profiles {
    by_name: HashMap<String, Profile>,
    /// The files, for an error.
    origin: String,
}

#[derive(Default)]
pub(super) struct Profile {
    settings: HashMap<String, String>,
    /// Its `credential_process`, or why that can't be run.
    pub(super) process: Option<Result<Source, String>>,
}

impl SharedFiles {
    /// The user's own.
    pub(crate) fn usual() -> Self {
        let find = |name, usual| {
            let named = variable(name).map(|path| expanded(&path));
            Vec::from_iter(named.or_else(|| Some(std::env::home_dir()?.join(usual))))
        };
        Self {
            config: find("AWS_CONFIG_FILE", ".aws/config"),
            credentials: find("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials"),
        }
    }

    fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.credentials.iter().chain(&self.config)
    }
}

impl fmt::Display for SharedFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Vec::from_iter(self.all().map(|path| path.to_string_lossy())).join(" or ") {
            paths if paths.is_empty() => f.write_str("any file, since there is no home folder"),
            paths => f.write_str(&paths),
        }
    }
}

impl Profiles {
    /// A file that isn't there counts as empty.
    pub(crate) fn read(files: &SharedFiles) -> Result<Self, String> {
        let mut by_name: HashMap<String, Profile> = HashMap::new();
        let config = files.config.iter().map(|path| (path, true));
        let all = config.chain(files.credentials.iter().map(|path| (path, false)));
        // Pointing a variable at /dev/null is a common way to turn a file off.
        for (path, is_config) in all.filter(|(path, _)| path.exists() && *path != "/dev/null") {
            let failed = |problem| format!("the file {} {problem}", path.display());
            let mut ini = Ini::new_cs();
            // A command may hold either mark.
            ini.set_inline_comment_symbols(Some(&[]));
            let sections = ini.read(read_file(path).map_err(failed)?);
            for (section, settings) in sections.map_err(|_| failed("is not valid INI".into()))? {
                let name = match section.split_once([' ', '\t']) {
                    _ if !is_config || section == "default" => &section,
                    Some(("profile", name)) => name.trim().trim_matches('"'),
                    _ => continue,
                };
                let profile = by_name.entry(name.into()).or_default();
                for (key, value) in settings {
                    profile.set(key.to_lowercase(), &value.unwrap_or_default(), path);
                }
            }
        }
        Ok(Self { by_name, origin: files.to_string() })
    }

    pub(super) fn get(&self, name: &str) -> Result<&Profile, String> {
        let lacking = || format!("there is no profile [{name}] in {}", self.origin);
        self.by_name.get(name).ok_or_else(lacking)
    }

    /// The token files that its profiles read, and the commands that they run.
    pub(crate) fn sources(&self) -> Vec<Source> {
        let of = |it: &Profile| {
            [it.token_file().map(Source::File), it.process.clone().and_then(Result::ok)]
        };
        self.by_name.values().flat_map(of).flatten().collect()
    }
}

impl Profile {
    pub(super) fn get(&self, key: &str) -> Option<String> {
        self.settings.get(key).cloned()
    }

    pub(super) fn token_file(&self) -> Option<PathBuf> {
        self.get("web_identity_token_file").map(|path| expanded(&path))
    }

    fn set(&mut self, key: String, value: &str, file: &Path) {
        let before_comment = value.split_whitespace().take_while(|it| !it.starts_with(['#', ';']));
        match Vec::from_iter(before_comment).join(" ") {
            plain if plain.is_empty() => {}
            _ if key == "credential_process" => self.process = Some(process(value, file)),
            plain => drop(self.settings.insert(key, plain)),
        }
    }
}

/// It runs in its file's folder, so that no relative path in it leads into a checkout.
fn process(line: &str, file: &Path) -> Result<Source, String> {
    let place = format!("the credential_process in {}", file.display());
    if !SharedFiles::usual().all().any(|own| own == file) {
        return Err(format!(
            "{place} is not run, since only your own AWS files may name a command. \
             If you trust this file, set AWS_CONFIG_FILE or AWS_SHARED_CREDENTIALS_FILE to it"
        ));
    }
    let words = shlex::split(line).unwrap_or_default();
    let (program, arguments) =
        words.split_first().ok_or_else(|| format!("{place} has an unclosed quote"))?;
    let file = std::path::absolute(file).map_err(|cause| format!("{place} is lost: {cause}"))?;
    Ok(Source::Command(Command {
        program: expanded(program).to_string_lossy().into(),
        arguments: arguments.into(),
        folder: file.parent().unwrap_or(&file).into(),
    }))
}
