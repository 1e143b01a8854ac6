//! The parts of the engine's state that tfbox reads.

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use tfbox_runtime::journal::Held;
use tfbox_runtime::observer::ObjectId;

use crate::Address;
use crate::modules::BlockType;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct State {
    lineage: Option<String>,
    pub resources: Vec<Resource>,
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
    /// Overrides the resource's provider, if the provider uses OpenTofu's `for_each`.
    provider: Option<String>,
    status: Option<String>,
    pub deposed: Option<String>,
    pub schema_version: i64,
    pub attributes: Value,
    /// Addresses of blocks, as [`Resource::block`] gives them.
    pub dependencies: Vec<String>,
    pub create_before_destroy: bool,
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

    pub fn instances(&self) -> impl Iterator<Item = (&Resource, &Instance)> {
        self.managed().flat_map(|resource| resource.instances.iter().map(move |it| (resource, it)))
    }

    pub fn into_held(self) -> Vec<Held> {
        let mut held = Vec::new();
        for mut resource in self.resources.into_iter().filter(Resource::is_managed) {
            for it in std::mem::take(&mut resource.instances) {
                held.push(Held::new(
                    resource.address(&it),
                    resource.type_name.clone(),
                    it.attributes,
                ));
            }
        }
        held
    }

    /// Returns the types of a provider's resources and data sources.
    pub fn types_of<'a>(&'a self, provider: &'a Address) -> impl Iterator<Item = BlockType> {
        let providers = std::slice::from_ref(provider);
        let is_its = |it: &&Resource| it.instances.iter().any(|one| it.is_among(one, providers));
        self.resources.iter().filter(is_its).map(|it| BlockType {
            kind: if it.is_managed() { "resource" } else { "data" },
            name: it.type_name.clone(),
        })
    }

    pub fn managed(&self) -> impl Iterator<Item = &Resource> {
        self.resources.iter().filter(|resource| resource.is_managed())
    }
}

impl Resource {
    pub fn is_managed(&self) -> bool {
        self.mode == "managed"
    }

    /// State names a provider as `provider["ADDRESS"].alias["KEY"]`.
    pub fn source(&self, instance: &Instance) -> Option<Address> {
        let provider = instance.provider.as_ref().unwrap_or(&self.provider);
        let address: Address =
            provider.split("provider[\"").nth(1)?.split('"').next()?.parse().ok()?;
        // OpenTofu also accepts state that names Terraform's registry.
        Some(address.short())
    }

    pub fn is_among(&self, instance: &Instance, providers: &[Address]) -> bool {
        self.source(instance).is_some_and(|it| providers.iter().any(|other| it.meets(other)))
    }

    pub fn object(&self, instance: &Instance) -> ObjectId {
        ObjectId::in_state(&self.type_name, &instance.attributes)
    }

    /// Returns the address of the resource's block, with no instance keys, even for its modules.
    pub fn block(&self) -> String {
        let (mut path, mut is_key, mut is_quoted) = (String::new(), false, false);
        let mut characters = self.module.iter().flat_map(|module| module.chars().chain(['.']));
        while let Some(character) = characters.next() {
            match character {
                '\\' if is_quoted => drop(characters.next()),
                '"' => is_quoted = !is_quoted,
                '[' | ']' if !is_quoted => is_key = character == '[',
                _ if !is_key => path.push(character),
                _ => {}
            }
        }
        format!("{path}{}.{}", self.type_name, self.name)
    }

    pub fn address(&self, instance: &Instance) -> String {
        let deposed =
            instance.deposed.as_ref().map(|key| format!(" (deposed {key})")).unwrap_or_default();
        self.home(instance) + &deposed
    }

    /// The address that an instance has, or had before it was deposed.
    pub fn home(&self, instance: &Instance) -> String {
        let module = self.module.as_ref().map(|module| format!("{module}.")).unwrap_or_default();
        let mode = if self.is_managed() { "" } else { "data." };
        let key = instance.index_key.as_ref().map(|key| format!("[{key}]")).unwrap_or_default();
        format!("{module}{mode}{}.{}{key}", self.type_name, self.name)
    }
}

impl Instance {
    pub fn is_tainted(&self) -> bool {
        self.status.as_deref() == Some("tainted")
    }
}
