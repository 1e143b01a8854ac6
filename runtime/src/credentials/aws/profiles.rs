//! AWS's shared credentials and config files, read as leniently as the SDK for Go reads them.
//! aws-config refuses an indented key, and keeps the quotes around a value.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use super::{expanded, variable};
use crate::credentials::source::read_file;
use crate::policy::credentials::{Command, Source};

/// The keys that say where a profile's credentials come from.
pub(super) const SOURCE_KEYS: [&str; 8] = [
    "aws_access_key_id",
    "credential_process",
    "credential_source",
    "login_session",
    "role_arn",
    "sso_session",
    "sso_start_url",
    "web_identity_token_file",
];

/// The files to read. A later file overrides an earlier one, and credentials override config.
#[derive(Default)]
pub(crate) struct SharedFiles {
    pub(super) config: Vec<PathBuf>,
    pub(super) credentials: Vec<PathBuf>,
    /// Whether any of these files may name a command. Otherwise only the user's own files may.
    pub(super) are_trusted: bool,
}

pub(crate) struct Profiles {
    /// The sections, keyed by kind (such as `profile` or `sso-session`) and name.
    sections: BTreeMap<(String, String), Profile>,
    /// The files' names, for error messages.
    origin: String,
}

#[derive(Clone, Default)]
pub(super) struct Profile {
    /// A nested setting is keyed by both names, as in `ec2.endpoint_url`.
    pub(super) settings: BTreeMap<String, String>,
    /// The profile's `credential_process`, or the reason why it can't be run.
    pub(super) process: Option<Result<Source, String>>,
}

impl SharedFiles {
    /// Returns the user's own files, from the environment or the default locations.
    pub(crate) fn usual() -> Self {
        let find = |name, usual| {
            let named = variable(name).map(|path| expanded(&path));
            Vec::from_iter(named.or_else(|| Some(std::env::home_dir()?.join(usual))))
        };
        Self {
            config: find("AWS_CONFIG_FILE", ".aws/config"),
            credentials: find("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials"),
            are_trusted: true,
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
    /// Reads the files. A missing file counts as empty.
    pub(crate) fn read(files: &SharedFiles) -> Result<Self, String> {
        let mut profiles = Self { sections: BTreeMap::new(), origin: files.to_string() };
        let config = files.config.iter().map(|path| (path, true));
        let all = config.chain(files.credentials.iter().map(|path| (path, false)));
        // Pointing a variable at /dev/null is a common way to turn a file off.
        for (path, is_config) in all.filter(|(path, _)| path.exists() && *path != "/dev/null") {
            let text = read_file(path)
                .map_err(|problem| format!("the file {} {problem}", path.display()))?;
            let sections = sections(&text);
            let has_full_default =
                sections.iter().any(|(title, _)| title[..] == ["profile", "default"]);
            for (title, settings) in sections {
                let (kind, name) = match (is_config, &title[..]) {
                    (true, ["default"]) if !has_full_default => ("profile", "default".into()),
                    (true, [kind, name @ ..]) if !name.is_empty() => (*kind, name.join(" ")),
                    (true, _) | (false, ["profile", _, ..]) => continue,
                    (false, name) => ("profile", name.join(" ")),
                };
                let section = profiles.sections.entry((kind.into(), unquoted(&name).into()));
                section.or_default().extend(settings, path, files.are_trusted);
            }
        }
        Ok(profiles)
    }

    pub(super) fn get(&self, name: &str) -> Result<&Profile, String> {
        let lacking = || format!("there is no profile [{name}] in {}", self.origin);
        self.section("profile", name).ok_or_else(lacking)
    }

    pub(super) fn section(&self, kind: &str, name: &str) -> Option<&Profile> {
        self.sections.get(&(kind.into(), name.into()))
    }

    /// Replaces a profile's credential source with the web identity role from the environment.
    pub(super) fn use_web_identity(
        &mut self,
        name: &str,
        role: String,
        token_file: String,
        session: Option<String>,
    ) {
        let profile = self.sections.entry(("profile".into(), name.into())).or_default();
        let replaced = ["source_profile", "role_session_name", "mfa_serial"];
        profile
            .settings
            .retain(|key, _| !SOURCE_KEYS.contains(&&**key) && !replaced.contains(&&**key));
        profile
            .settings
            .extend([("role_arn".into(), role), ("web_identity_token_file".into(), token_file)]);
        profile.settings.extend(session.map(|name| ("role_session_name".into(), name)));
        profile.process = None;
    }

    /// Returns the token files that the profiles read, and the commands that they run.
    pub(crate) fn sources(&self) -> Vec<Source> {
        let of = |it: &Profile| {
            [it.token_file().map(Source::File), it.process.clone().and_then(Result::ok)]
        };
        self.sections.values().flat_map(of).flatten().collect()
    }
}

impl Profile {
    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.settings.get(key).map(String::as_str)
    }

    pub(super) fn has_a_source(&self) -> bool {
        SOURCE_KEYS.iter().any(|key| self.settings.contains_key(*key))
    }

    pub(super) fn token_file(&self) -> Option<PathBuf> {
        self.get("web_identity_token_file").map(expanded)
    }

    fn extend(&mut self, settings: Vec<(String, &str)>, file: &Path, is_trusted: bool) {
        // Keys from two files are never mixed.
        if settings.iter().any(|(key, _)| key == "aws_access_key_id") {
            self.settings
                .retain(|key, _| key != "aws_secret_access_key" && key != "aws_session_token");
        }
        for (key, line) in settings {
            let comment =
                [" #", " ;", "\t#", "\t;"].iter().filter_map(|mark| line.find(mark)).min();
            let value = unquoted(line[..comment.unwrap_or(line.len())].trim());
            if key == "credential_process" && !value.is_empty() {
                // Pass the whole line, since the shell can tell a comment from a quoted `#`.
                self.process = Some(process(unquoted(line.trim()), file, is_trusted));
            }
            if !value.is_empty() {
                self.settings.insert(key, value.into());
            }
        }
    }
}

type Section<'a> = (Vec<&'a str>, Vec<(String, &'a str)>);

/// Splits a file into sections: the words of each title, and each key with the rest of its line.
/// Other lines are ignored.
fn sections(text: &str) -> Vec<Section<'_>> {
    let (mut sections, mut parent) = (Vec::<Section<'_>>::new(), None);
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        let bare = line.split(['#', ';']).next().unwrap_or_default().trim();
        if let Some(title) = bare.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            sections.push((title.split_whitespace().collect(), Vec::new()));
            parent = None;
        } else if let Some(((key, value), (_, settings))) =
            line.split_once(['=', ':']).zip(sections.last_mut())
        {
            let key = key.trim().to_lowercase();
            match &parent {
                Some(parent) if line.starts_with([' ', '\t']) => {
                    settings.push((format!("{parent}.{key}"), value))
                }
                _ => {
                    parent = value.trim().is_empty().then(|| key.clone());
                    settings.push((key, value));
                }
            }
        }
    }
    sections
}

fn unquoted(text: &str) -> &str {
    let inside =
        |mark| text.strip_prefix(mark)?.strip_suffix(mark).filter(|it: &&str| !it.contains(mark));
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

/// Parses a `credential_process`. The command runs in its file's folder, so that a relative path in
/// it can't resolve into a checkout.
fn process(line: &str, file: &Path, is_trusted: bool) -> Result<Source, String> {
    let place = format!("the credential_process in {}", file.display());
    if !is_trusted && !SharedFiles::usual().all().any(|own| own == file) {
        return Err(format!(
            "{place} is not run, since only your own AWS files may name a command. \
             If you trust this file, set AWS_CONFIG_FILE or AWS_SHARED_CREDENTIALS_FILE to it"
        ));
    }
    let words = shlex::split(line).unwrap_or_default();
    let (program, arguments) =
        words.split_first().ok_or_else(|| format!("{place} has an unclosed quote"))?;
    let file = std::path::absolute(file).map_err(|cause| format!("{place} is lost: {cause}"))?;
    let path = |word: &String| {
        expanded(&word.replacen("$HOME/", "~/", 1).replacen("${HOME}/", "~/", 1))
            .to_string_lossy()
            .into()
    };
    Ok(Source::Command(Command {
        program: path(program),
        arguments: arguments.iter().map(path).collect(),
        shell_line: Some(line.into()),
        folder: file.parent().unwrap_or(&file).into(),
    }))
}
