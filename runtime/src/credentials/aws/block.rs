//! The AWS keys in a `provider` block, which the host removes before the guest sees the block.

use std::path::{Path, PathBuf};

use aws_credential_types::Credentials;
use tfbox_value::{Type, Value, msgpack};

use super::keys::Keys;
use super::{Profiles, SharedFiles, expanded};
use crate::paths::HiddenFiles;
use crate::policy::credentials::Source;

const STRINGS: [&str; 4] = ["access_key", "secret_key", "token", "profile"];
const LISTS: [&str; 2] = ["shared_credentials_files", "shared_config_files"];

/// A block's AWS settings. An empty string or list counts as unset, as in the native provider.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Settings {
    pub(crate) access_key: Option<String>,
    pub(crate) secret_key: Option<String>,
    pub(crate) token: Option<String>,
    pub(crate) profile: Option<String>,
    pub(crate) credentials_files: Vec<PathBuf>,
    pub(crate) config_files: Vec<PathBuf>,
    /// The name of an attribute whose value is unknown until apply.
    pub(crate) unknown: Option<String>,
    /// Whether the block configures a backend. The engine runs any command that such a block's
    /// files name, so they are trusted.
    pub(crate) is_backend: bool,
}

impl Settings {
    /// Sets the key attributes in `config` to null, and hides the files that they name. Returns
    /// `None` if none of them was set.
    pub(in crate::credentials) fn take(
        root_module: &Path,
        hidden: &HiddenFiles,
        config: &mut Vec<u8>,
    ) -> Result<Option<Self>, String> {
        let settings = Self::take_attributes(root_module, config)?;
        if settings.is_empty() {
            return Ok(None);
        }
        settings.files().for_each(|file| hidden.add(file));
        // A file that can't be read is reported when a request needs it.
        for source in Profiles::read(&settings.shared_files()).iter().flat_map(Profiles::sources) {
            if let Source::File(token) = source {
                hidden.add(&token);
            }
        }
        Ok(Some(settings))
    }

    fn take_attributes(root_module: &Path, config: &mut Vec<u8>) -> Result<Self, String> {
        let mut settings = Self::default();
        let Some(mut fields) = msgpack::split_fields(config).map_err(|it| it.to_string())? else {
            return Ok(settings);
        };
        for (name, encoded) in &mut fields {
            let (ty, noun) = match *name {
                name if STRINGS.contains(&name) => (Type::String, "a string"),
                name if LISTS.contains(&name) => (Type::list(Type::String), "a list of strings"),
                _ => continue,
            };
            let value = msgpack::decode(std::mem::replace(encoded, msgpack::NULL), &ty)
                .map_err(|_| format!("{name} is not {noun}."))?;
            if !value.is_wholly_known() {
                settings.unknown = Some((*name).into());
            }
            let paths = || {
                let Value::List(items) = &value else { return Vec::new() };
                let paths = items.iter().filter_map(text);
                paths.map(|path| root_module.join(expanded(&path))).collect()
            };
            match *name {
                "access_key" => settings.access_key = text(&value),
                "secret_key" => settings.secret_key = text(&value),
                "token" => settings.token = text(&value),
                "profile" => settings.profile = text(&value),
                "shared_credentials_files" => settings.credentials_files = paths(),
                _ => settings.config_files = paths(),
            }
        }
        *config = msgpack::join_fields(&fields).map_err(|it| it.to_string())?;
        Ok(settings)
    }

    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Returns the block's keys. Unknown or incomplete keys are an error, so that another account's
    /// keys are never used instead.
    pub(super) fn keys(&self) -> Result<Option<Credentials>, String> {
        if let Some(name) = &self.unknown {
            return Err(format!(
                "{name} in the provider block is not known until the apply. \
                 First apply what it depends on, with -target"
            ));
        }
        match (self.access_key.clone(), self.secret_key.clone(), self.token.clone()) {
            (None, None, None) => Ok(None),
            (Some(access_key_id), Some(secret_access_key), session_token) => {
                let keys =
                    Keys { access_key_id, secret_access_key, session_token, expiration: None };
                keys.checked().map(Some)
            }
            _ => Err("keys in the provider block need both access_key and secret_key".into()),
        }
    }

    pub(in crate::credentials) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.credentials_files.iter().chain(&self.config_files)
    }

    /// Returns the files to read. Each list in the block replaces the default file of its kind.
    pub(super) fn shared_files(&self) -> SharedFiles {
        let usual = SharedFiles::usual();
        let or = |named: &Vec<_>, usual| if named.is_empty() { usual } else { named.clone() };
        SharedFiles {
            config: or(&self.config_files, usual.config),
            credentials: or(&self.credentials_files, usual.credentials),
            are_trusted: self.is_backend,
        }
    }
}

fn text(value: &Value) -> Option<String> {
    Some(value.as_str()?.trim().to_owned()).filter(|text| !text.is_empty())
}
