//! A provider's manifest. A manifest can only ask for access, and the user's policy grants it.
//!
//! Unknown fields are ignored. The structs will gain fields, so start from `default()` and set the
//! ones you need.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A provider's description of itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    /// The provider's type name, such as `restapi`.
    pub name: String,
    /// The component's own version.
    pub version: String,
    /// The native provider that this one is a drop-in replacement for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<Replaces>,
    /// The grants that the provider asks for.
    #[serde(default)]
    pub asks: Asks,
    /// The provider's rules for its API.
    #[serde(default)]
    pub rules: Rules,
}

/// One release of a native provider.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replaces {
    /// The provider's address in `required_providers`.
    pub source: String,
    /// The release's version.
    pub version: String,
}

/// The grants that a provider asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Asks {
    /// Entries for `allow_hosts`.
    pub hosts: Vec<String>,
    /// Entries for `allow_env`.
    pub env: Vec<String>,
}

/// A provider's rules for its API. They have the same meaning as the rules in `tfbox.toml`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Rules {
    /// Replies that mean "nothing happened, send it again".
    pub retry: Vec<Rule>,
    /// Replies to a delete that mean "something still uses it".
    pub blocked: Vec<Rule>,
    /// Writes that must not overlap.
    pub locks: Vec<Rule>,
    /// Requests that look like writes but are reads. These rules widen what a plan may send, so
    /// they apply only once the user has granted them.
    pub reads: Vec<Rule>,
}

/// Matches the requests or replies that satisfy every field that is set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Rule {
    /// A pattern as in `allow_hosts`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The request's method.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    /// The leading segments of the request's path. `*` matches any one segment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The request's headers. A final `*` matches the rest of a value.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub header: BTreeMap<String, String>,
    /// The fields of the request's query or form. A final `*` matches the rest of a value.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub form: BTreeMap<String, String>,
    /// The reply's status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// A substring of the reply's body.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
}
