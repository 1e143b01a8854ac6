//! What a provider may reach and use. Parsing is pure; the gateway and the sandbox enforce it.
//!
//! A [`Policy`] deserializes from a `[providers.NAME]` table of `tfbox.toml`, without its `source`
//! and `component`. The structs will gain fields: start from `default()` and set what you need.

pub(crate) mod credentials;
mod dirs;
mod endpoint;
mod grant;
mod hosts;
mod limits;
mod origin;
mod path;
mod programs;
mod rules;
mod timeouts;
mod variables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

pub use credentials::Credential;
pub use dirs::DirGrant;
pub(crate) use endpoint::{Endpoint, Transport};
pub use grant::Grant;
pub use hosts::HostGrant;
pub use limits::Limits;
pub use origin::is_loopback;
pub(crate) use origin::{AWS_SUFFIXES, Origin, address_of, parse_host};
pub(crate) use path::{PathPattern, may_climb};
pub use programs::ProgramGrant;
pub(crate) use rules::{Matcher, Rules, value_matches};
pub use rules::{ReplyRule, RequestRule};
pub use timeouts::{Timeouts, parse_duration};
pub use variables::looks_secret;

/// The grants and limits of one provider. The default grants nothing.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Policy {
    /// The hosts to which the provider may send requests, and the sockets that it may open.
    pub allow_hosts: Vec<HostGrant>,
    /// The folders and files that the provider may read or change.
    pub allow_dirs: Vec<DirGrant>,
    /// The environment variables that are passed through to the provider.
    pub allow_env: Vec<String>,
    /// The variables that are set and deliberately not passed through.
    pub hide_env: Vec<String>,
    /// The commands that the host runs for the provider.
    pub allow_programs: Vec<ProgramGrant>,
    /// Extra environment variables for the provider, with their values.
    pub env: BTreeMap<String, String>,
    /// The credentials that the host adds to requests. The provider never sees them.
    pub credentials: Vec<Credential>,
    /// The resource types and data sources that may see the secrets that servers issue.
    pub reveal_secrets: Vec<String>,
    /// How long the provider's operations may take.
    pub timeouts: Timeouts,
    /// Caps on the resources that the provider may use.
    pub limits: Limits,
    /// Certificates for the provider's HTTPS requests.
    pub tls: Tls,
    /// Replies that mean "nothing happened, send it again".
    pub retry: Vec<ReplyRule>,
    /// Replies to a delete that mean "something still uses it".
    pub blocked: Vec<ReplyRule>,
    /// Operations whose writes match the same lock run one at a time.
    pub locks: Vec<RequestRule>,
    /// Requests that look like writes but are reads.
    pub reads: Vec<RequestRule>,
    /// Writes that the provider may also send during a plan.
    pub plan_writes: Vec<RequestRule>,
    /// Whether a ported provider's creates, updates and deletes overlap. Unless this is set they do,
    /// except for a provider with the `serial_writes` capability.
    pub parallel_writes: Option<bool>,
    /// The header by which the API recognises a repeated write. The host fills it in.
    pub idempotency_header: Option<HeaderName>,
    /// Files and folders that no grant exposes, besides those known by their name or content.
    #[serde(skip)]
    pub hidden: Vec<PathBuf>,
    /// Files and folders that are loaded as configuration or code, besides those known by their
    /// name. Changing a file there takes a grant that names it.
    #[serde(skip)]
    pub configuration: Vec<PathBuf>,
    /// The variables that a program doesn't get, besides those of this policy's credentials.
    #[serde(skip)]
    pub withheld: Vec<String>,
    /// The base of the provider's relative paths. Defaults to the process's working directory.
    #[serde(skip)]
    pub root_module: PathBuf,
    /// The base of the paths in `allow_dirs`, which stay as written since a denial prints them.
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
    /// Root certificates to trust in addition to the system's, or a server's own certificate.
    pub ca_file: Option<PathBuf>,
    /// A client certificate, with its chain.
    pub cert_file: Option<PathBuf>,
    /// The client certificate's key.
    pub key_file: Option<PathBuf>,
}

impl Policy {
    /// Makes `folder` the base of the policy's relative paths.
    pub fn anchor_paths(&mut self, folder: &Path) {
        self.folder = folder.join(&self.folder);
        let Tls { ca_file, cert_file, key_file } = &mut self.tls;
        for path in [ca_file, cert_file, key_file].into_iter().flatten() {
            *path = folder.join(&*path);
        }
        self.credentials.iter_mut().for_each(|credential| credential.anchor(folder));
    }
}

/// A setting that is invalid or can't be parsed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(String);
