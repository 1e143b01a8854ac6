//! What a provider may reach and use. Parsing is pure; the gateway and the sandbox enforce it.
//!
//! A [`Policy`] deserializes from a `[providers.NAME]` table of `tfbox.toml`, less its `source`
//! and `component`. The structs will grow: start from `default()` and set fields.

pub(crate) mod credentials;
mod dirs;
mod hosts;
mod limits;
mod origin;
mod path;
mod rules;
mod timeouts;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

pub use credentials::Credential;
pub use dirs::DirGrant;
pub use hosts::HostGrant;
pub use limits::Limits;
pub(crate) use origin::{AWS_SUFFIXES, Origin};
pub(crate) use path::{PathPattern, may_climb};
pub(crate) use rules::{Matcher, Rules, value_matches};
pub use rules::{ReplyRule, RequestRule};
pub use timeouts::{Timeouts, parse_duration};

/// The grants and limits of one provider. The default grants nothing.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Policy {
    /// Where it may send requests.
    pub allow_hosts: Vec<HostGrant>,
    /// The folders and files that it may read or change.
    pub allow_dirs: Vec<DirGrant>,
    /// The environment variables that it sees.
    pub allow_env: Vec<String>,
    /// Further variables that it sees, with their values.
    pub env: BTreeMap<String, String>,
    /// What the host adds to its requests, and it never sees.
    pub credentials: Vec<Credential>,
    /// The resource types and data sources that get the secrets which servers issue.
    pub reveal_secrets: Vec<String>,
    /// How long its operations may take.
    pub timeouts: Timeouts,
    /// How much they may use.
    pub limits: Limits,
    /// Certificates for its HTTPS requests.
    pub tls: Tls,
    /// Replies that mean "nothing happened, send it again".
    pub retry: Vec<ReplyRule>,
    /// Replies to a delete that mean "something still uses it".
    pub blocked: Vec<ReplyRule>,
    /// Operations that write under one match run one at a time.
    pub locks: Vec<RequestRule>,
    /// Requests that look like writes but are reads.
    pub reads: Vec<RequestRule>,
    /// Writes that it may send in a plan too.
    pub plan_writes: Vec<RequestRule>,
    /// Lets the creates, updates and deletes of a ported provider overlap.
    pub parallel_writes: bool,
    /// The header by which the API recognises a repeated write. The host fills it in.
    pub idempotency_header: Option<HeaderName>,
    /// Files and folders that no grant exposes, besides those known by their name or content.
    #[serde(skip)]
    pub hidden: Vec<PathBuf>,
    /// Files and folders that are loaded as configuration or code, besides those known by their
    /// name. Changing a file there takes a grant that names it.
    #[serde(skip)]
    pub configuration: Vec<PathBuf>,
    /// Where the provider's own relative paths start. The process's folder unless set.
    #[serde(skip)]
    pub root_module: PathBuf,
    /// Where those of `allow_dirs` do. They stay as written, since a denial prints them.
    #[serde(skip)]
    pub(crate) folder: PathBuf,
}

/// The name of an HTTP header.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct HeaderName(pub(crate) http::HeaderName);

impl TryFrom<String> for HeaderName {
    type Error = ParseError;

    fn try_from(name: String) -> Result<Self, ParseError> {
        name.trim()
            .parse()
            .map(Self)
            .map_err(|_| ParseError(format!("{name:?} is not a header's name")))
    }
}

/// PEM files that the host reads, and the provider never sees.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Tls {
    /// Roots to trust beside the system's, or a server's own certificate.
    pub ca_file: Option<PathBuf>,
    /// A client certificate, with its chain.
    pub cert_file: Option<PathBuf>,
    /// The client certificate's key.
    pub key_file: Option<PathBuf>,
}

impl Policy {
    /// Makes every relative path start at `folder`.
    pub fn anchor_paths(&mut self, folder: &Path) {
        self.folder = folder.join(&self.folder);
        let Tls { ca_file, cert_file, key_file } = &mut self.tls;
        for path in [ca_file, cert_file, key_file].into_iter().flatten() {
            *path = folder.join(&*path);
        }
        self.credentials.iter_mut().for_each(|credential| credential.anchor(folder));
    }
}

/// A setting that can't be understood.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(String);
