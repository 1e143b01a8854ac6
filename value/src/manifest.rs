//! What a provider says about itself. A manifest only asks; the user's policy grants.
//!
//! A field that this version doesn't know is ignored. The structs will grow: start from
//! `default()` and set fields.

use serde::{Deserialize, Serialize};

/// A provider's description of itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    /// The provider's type name, such as `restapi`.
    pub name: String,
    /// The component's own version.
    pub version: String,
    /// The native provider that this is a drop-in for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<Replaces>,
    /// The grants that it would use.
    #[serde(default)]
    pub asks: Asks,
}

/// One release of a native provider.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replaces {
    /// Its address in `required_providers`.
    pub source: String,
    /// Its version.
    pub version: String,
}

/// The grants that a provider would use.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Asks {
    /// Entries for `allow_hosts`.
    pub hosts: Vec<String>,
    /// Entries for `allow_env`.
    pub env: Vec<String>,
}
