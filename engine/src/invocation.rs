//! The engine's command line.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::variable;

/// A command line for the engine. tfbox parses it, and passes it on unchanged.
#[derive(Clone)]
pub struct Invocation {
    pub arguments: Vec<OsString>,
    chdir: Option<PathBuf>,
    /// The command and its arguments, including those that `TF_CLI_ARGS` adds.
    words: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Starts no provider.
    Inert,
    /// Starts no provider, but may remove an object from state.
    StateEdit,
    Init,
    /// Starts providers, but not on the root module's state.
    Stateless,
    /// Starts providers on the state, but changes no object. Includes unrecognised commands.
    Reading,
    Applying,
}

impl Invocation {
    pub fn parse(arguments: Vec<OsString>) -> Self {
        // The engine skips an empty argument before its command, such as an unset "$OPTIONS".
        let is_option =
            |argument: &&OsString| argument.is_empty() || argument.as_bytes().starts_with(b"-");
        let chdir = arguments
            .iter()
            .take_while(is_option)
            .find_map(|option| chdir(option))
            .map(PathBuf::from);
        let typed =
            arguments.iter().skip_while(is_option).map(|word| word.to_string_lossy().into_owned());
        let mut words: Vec<_> = typed.collect();
        if let Some(command) = words.first() {
            let added =
                [format!("TF_CLI_ARGS_{}", command.replace('-', "_")), "TF_CLI_ARGS".into()];
            let added = added
                .iter()
                .filter_map(|name| shlex::split(&variable(name)?.to_string_lossy()))
                .flatten();
            // As in the engine, the typed arguments come last, so they take precedence.
            words.splice(1..1, added.collect::<Vec<_>>());
        }
        Self { arguments, chdir, words }
    }

    /// The root module's folder.
    pub fn folder(&self) -> &Path {
        self.chdir.as_deref().unwrap_or(Path::new("."))
    }

    /// Where `init` puts what it installs.
    pub fn data_folder(&self) -> PathBuf {
        self.folder().join(variable("TF_DATA_DIR").unwrap_or_else(|| ".terraform".into()))
    }

    pub fn after_chdir(&self) -> &[OsString] {
        &self.arguments[self.arguments.first().and_then(|first| chdir(first)).map_or(0, |_| 1)..]
    }

    pub fn command(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    /// Returns the command's arguments, including those that `TF_CLI_ARGS` adds.
    pub fn after_command(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }

    pub fn kind(&self) -> Kind {
        let has = |word: &str| self.words.iter().skip(1).any(|other| other == word);
        let is_help = |word: &OsString| ["-help", "--help", "-h"].iter().any(|help| word == help);
        if self.arguments.iter().take_while(|word| *word != "--").any(is_help) {
            return Kind::Inert;
        }
        match self.command() {
            "" | "fmt" | "version" | "login" | "logout" | "get" | "output" | "force-unlock"
            | "metadata" | "modules" | "workspace" => Kind::Inert,
            "state" if has("rm") || has("mv") || has("push") => Kind::StateEdit,
            "state" if !has("show") => Kind::Inert,
            "providers" if !has("schema") => Kind::Inert,
            "init" => Kind::Init,
            "validate" | "test" | "providers" => Kind::Stateless,
            "apply" | "destroy" => Kind::Applying,
            _ => Kind::Reading,
        }
    }

    /// Returns whether a flag is set, as `-name` or `-name=true`. The last occurrence wins.
    pub fn has_flag(&self, name: &str) -> bool {
        let flags = self
            .words
            .iter()
            .filter_map(|word| word.strip_prefix('-')?.trim_start_matches('-').strip_prefix(name));
        let last = flags.rev().find(|rest| rest.is_empty() || rest.starts_with('='));
        last.is_some_and(|rest| ["", "=1", "=t", "=true"].contains(&&*rest.to_lowercase()))
    }

    /// Returns whether the command may change pinned versions.
    pub fn upgrades(&self) -> bool {
        self.has_flag("upgrade")
    }

    /// Returns whether the command is an `init` that copies state to another backend.
    pub fn migrates_state(&self) -> bool {
        self.kind() == Kind::Init && (self.has_flag("migrate-state") || self.has_flag("force-copy"))
    }

    /// The values of an option, given as `-name=value` or `-name value`.
    pub fn option<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.words.iter().enumerate().filter_map(move |(position, word)| {
            match word.strip_prefix('-')?.trim_start_matches('-').strip_prefix(name)? {
                "" => self.words.get(position + 1).map(String::as_str),
                rest => rest.strip_prefix('='),
            }
        })
    }
}

fn chdir(argument: &OsStr) -> Option<&OsStr> {
    argument.as_bytes().strip_prefix(b"-chdir=").map(OsStr::from_bytes)
}
