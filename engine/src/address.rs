//! Providers' source addresses.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

/// The registries that Terraform and OpenTofu use for an address with no host.
const DEFAULT_HOSTS: [&str; 2] = ["registry.terraform.io", "registry.opentofu.org"];

/// `[HOST/]NAMESPACE/TYPE`, in lower case as the engine keeps it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Address {
    host: Option<String>,
    namespace: String,
    pub type_name: String,
}

impl Address {
    /// Returns each full address that this address may stand for.
    pub fn spellings(&self) -> Vec<String> {
        let hosts = self.host.as_deref().map_or(DEFAULT_HOSTS.to_vec(), |host| vec![host]);
        hosts.iter().map(|host| format!("{host}/{}/{}", self.namespace, self.type_name)).collect()
    }

    /// Returns whether both addresses may refer to the same provider.
    pub fn meets(&self, other: &Self) -> bool {
        self.spellings().iter().any(|spelling| other.spellings().contains(spelling))
    }

    /// Returns whether the provider is built into the engine, like that of `terraform_data`.
    pub fn is_built_in(&self) -> bool {
        self.host.as_deref() == Some("terraform.io") && self.namespace == "builtin"
    }

    /// Returns the repository that the public registries require a provider of this name to have.
    pub fn conventional_repository(&self) -> Option<String> {
        let Self { host: None, namespace, type_name } = self.short() else { return None };
        Some(format!("https://github.com/{namespace}/terraform-provider-{type_name}"))
    }

    /// Returns the address without its host, if the host is a default registry.
    pub fn short(&self) -> Self {
        Self {
            host: self.host.clone().filter(|host| !DEFAULT_HOSTS.contains(&host.as_str())),
            ..self.clone()
        }
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        let is_name = |part: &str, others: &str| {
            part.starts_with(char::is_alphanumeric)
                && part.chars().all(|c| c.is_alphanumeric() || others.contains(c))
        };
        let (host, namespace, type_name) = match lower.split('/').collect::<Vec<_>>()[..] {
            [namespace, type_name] => (None, namespace, type_name),
            [host, namespace, type_name] => (Some(host), namespace, type_name),
            _ => (None, "", ""),
        };
        if !is_name(namespace, "-")
            || !is_name(type_name, "-")
            || !host.is_none_or(|host| is_name(host, "-.:"))
        {
            return Err(format!(
                "{text:?} is not a provider's source: write it as in required_providers, such as \"Mastercard/restapi\""
            ));
        }
        Ok(Self {
            host: host.map(Into::into),
            namespace: namespace.into(),
            type_name: type_name.into(),
        })
    }
}

impl TryFrom<String> for Address {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.host.iter().try_for_each(|host| write!(f, "{host}/"))?;
        write!(f, "{}/{}", self.namespace, self.type_name)
    }
}
