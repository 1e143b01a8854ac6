//! The login settings in a `provider` block, which the host removes before the guest sees the block.

use std::collections::BTreeMap;
use std::path::PathBuf;

use tfbox_value::{Type, Value, msgpack};

use super::*;
use crate::credentials::aws::expanded;
use crate::paths::HiddenFiles;

const TAKEN: [&str; 16] = [
    CLIENT_FILE,
    CERTIFICATE,
    CERTIFICATE_FILE,
    PASSWORD,
    SECRET,
    SECRET_FILE,
    USE_OIDC,
    USE_AKS,
    OIDC_TOKEN,
    OIDC_FILE,
    JOB_URL,
    JOB_TOKEN,
    CONNECTION,
    USE_MSI,
    MSI_URL,
    MSI_VERSION,
];

/// The provider needs these too.
const SHARED: [&str; 4] = [TENANT, CLIENT, ENVIRONMENT, USE_CLI];

pub(super) struct Block<'a> {
    policy: &'a Policy,
    attributes: BTreeMap<String, String>,
}

/// Sets the attributes that hold or lead to a secret to null, and hides the files that they name.
/// Returns `None` if the block says nothing about the login.
pub(in crate::credentials) fn take_login(
    policy: &Policy,
    hidden: &HiddenFiles,
    config: &mut Vec<u8>,
) -> Result<Option<Login>, String> {
    let Some(mut fields) = msgpack::split_fields(config).map_err(|it| it.to_string())? else {
        return Ok(None);
    };
    let (mut block, mut unknown) = (Block::empty(policy), None);
    for (name, encoded) in &mut fields {
        let is_among = |all: &[&str]| all.iter().flat_map(|it| it.split(' ')).any(|it| it == *name);
        let given = match () {
            () if is_among(&TAKEN) => std::mem::replace(encoded, msgpack::NULL),
            () if is_among(&SHARED) => encoded,
            () => continue,
        };
        let ty = if name.starts_with("use_") { Type::Bool } else { Type::String };
        let text = match msgpack::decode(given, &ty).map_err(|it| format!("{name}: {it}."))? {
            Value::String(text) => text,
            Value::Bool(is_on) => is_on.to_string(),
            other => {
                unknown = unknown.or((!other.is_wholly_known()).then(|| name.to_owned()));
                continue;
            }
        };
        block.attributes.insert((*name).into(), text);
    }
    block.files().for_each(|file| hidden.add(&file));
    let login = match unknown {
        Some(name) => Some(Login::impossible(format!(
            "{name} in the provider block is not known until the apply. \
             First apply what it depends on, with -target"
        ))),
        None => (!block.attributes.is_empty()).then(|| Login::new(&block)),
    };
    *config = msgpack::join_fields(&fields).map_err(|it| it.to_string())?;
    Ok(login)
}

impl<'a> Block<'a> {
    pub(super) fn empty(policy: &'a Policy) -> Self {
        Self { policy, attributes: BTreeMap::new() }
    }

    pub(super) fn files(&self) -> impl Iterator<Item = PathBuf> {
        FILES.iter().filter_map(|names| Some(self.path(self.text(names)?.trim())))
    }
}

impl Settings for Block<'_> {
    fn text(&self, names: &str) -> Option<String> {
        let Policy { env, hide_env, .. } = self.policy;
        // An empty attribute is set, so its variables don't count.
        let first = names.split(' ').find_map(|name| match name.starts_with(char::is_uppercase) {
            true if hide_env.iter().any(|it| it == name) => None,
            true => env.get(name).cloned().or_else(|| variable(name)),
            false => self.attributes.get(name).cloned(),
        });
        first.filter(|it| !it.is_empty())
    }

    fn path(&self, path: &str) -> PathBuf {
        self.policy.root_module.join(expanded(path))
    }
}
