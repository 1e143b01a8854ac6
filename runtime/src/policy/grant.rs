use serde::{Deserialize, Serialize};

use super::Policy;
use crate::text;

/// An entry that would allow what was denied, if it were added to one of a policy's lists. The
/// provider chose its text, so it is untrusted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Grant {
    /// The list's key, such as `allow_hosts`.
    pub key: String,
    /// The entry, as a TOML value.
    pub entry: String,
    /// The entry names a variable whose name or value looks like a secret.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub secret: bool,
}

impl Grant {
    pub(crate) fn new(key: &str, entry: impl ToString) -> Self {
        Self { key: key.into(), entry: entry.to_string(), secret: false }
    }

    pub(crate) fn of_name(key: &str, name: &str) -> Self {
        Self::new(key, text::quoted(name))
    }
}

impl Policy {
    /// Whether this policy already allows all that the lists of `added` would, or hides it on purpose.
    pub fn settles(&self, added: &Self) -> bool {
        fn has<T: PartialEq>(own: &[T], added: &[T]) -> bool {
            added.iter().all(|it| own.contains(it))
        }
        let has_host = |host: &super::HostGrant| {
            self.allow_hosts
                .iter()
                .any(|it| it.includes(host) && it.says_private() >= host.says_private())
        };
        // Some files need a grant that names them, so a folder's grant may not be enough.
        let has_path = |file: &super::DirGrant| {
            let allows =
                |it: &super::DirGrant| it.write >= file.write && it.plan_writes >= file.plan_writes;
            self.allow_dirs.iter().any(|it| it.path == file.path && allows(it))
        };
        added.allow_hosts.iter().all(has_host)
            && added.allow_dirs.iter().all(has_path)
            && added
                .allow_env
                .iter()
                .all(|name| !self.overlooks(name) || self.env.contains_key(name))
            && has(&self.allow_programs, &added.allow_programs)
            && has(&self.reads, &added.reads)
            && has(&self.plan_writes, &added.plan_writes)
            && has(&self.reveal_secrets, &added.reveal_secrets)
    }
}
