//! The parts of the engine's state that tfbox reads.

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use tfbox_runtime::journal::Held;

use crate::address::Address;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct State {
    lineage: Option<String>,
    resources: Vec<Resource>,
    /// Set in OpenTofu's encrypted state.
    encryption_version: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Resource {
    module: Option<String>,
    mode: String,
    #[serde(rename = "type")]
    pub type_name: String,
    name: String,
    provider: String,
    pub instances: Vec<Instance>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Instance {
    index_key: Option<Value>,
    deposed: Option<String>,
    pub schema_version: i64,
    pub attributes: Value,
}

impl State {
    pub fn parse(json: &[u8]) -> Result<Self> {
        if json.trim_ascii().is_empty() {
            Ok(Self::default())
        } else {
            Ok(serde_json::from_slice(json)?)
        }
    }

    pub fn is_encrypted(&self) -> bool {
        self.encryption_version.is_some()
    }

    pub fn has_been_written(&self) -> bool {
        self.lineage.is_some()
    }

    pub fn held(&self) -> Vec<Held> {
        let instances = self.managed().flat_map(|resource| {
            resource.instances.iter().map(move |instance| (resource, instance))
        });
        instances
            .map(|(resource, it)| {
                Held::new(resource.address(it), resource.type_name.clone(), it.attributes.clone())
            })
            .collect()
    }

    pub fn managed(&self) -> impl Iterator<Item = &Resource> {
        self.resources.iter().filter(|resource| resource.mode == "managed")
    }
}

impl Resource {
    /// State names its provider as `provider["ADDRESS"].alias`.
    pub fn source(&self) -> Option<Address> {
        let address: Address =
            self.provider.split("provider[\"").nth(1)?.split('"').next()?.parse().ok()?;
        // OpenTofu takes over state that names Terraform's registry.
        Some(address.short())
    }

    pub fn address(&self, instance: &Instance) -> String {
        let module = self.module.as_ref().map(|module| format!("{module}.")).unwrap_or_default();
        let key = instance.index_key.as_ref().map(|key| format!("[{key}]")).unwrap_or_default();
        let deposed =
            instance.deposed.as_ref().map(|key| format!(" (deposed {key})")).unwrap_or_default();
        format!("{module}{}.{}{key}{deposed}", self.type_name, self.name)
    }
}
