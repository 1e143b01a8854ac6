//! A provider's schema, checked and indexed.

mod soundness;
pub(crate) mod timeouts;
mod values;

use std::collections::HashMap;
use std::sync::Arc;

use tfbox_value::Type;
use tfbox_value::schema::{Block, Function, ProviderSchema, Schema};

pub(crate) use values::{Fault, Unknowns, check, check_size, field, id_of, name_of, printed_names};

use crate::{Error, ErrorKind, text};

pub(crate) struct Catalog {
    provider_name: String,
    /// The schema as the provider declared it.
    pub(crate) declared: ProviderSchema,
    /// The schema that the engine sees, including the blocks that the host adds.
    pub(crate) served: ProviderSchema,
    resources: HashMap<String, Arc<ResourceType>>,
}

/// The types of a managed resource's values, as its provider knows them.
pub(crate) struct ResourceType {
    pub(crate) state: Type,
    pub(crate) identity: Option<Type>,
    /// The `timeouts` block is the host's, and the provider never sees it.
    pub(crate) host_timeouts: bool,
    /// The `id` attribute may be shown.
    pub(crate) shows_id: bool,
}

impl Catalog {
    pub(crate) fn new(provider_name: &str, json: &str) -> Result<Self, String> {
        let declared: ProviderSchema = serde_json::from_str(json)
            .map_err(|cause| format!("the schema is not valid: {cause}"))?;
        soundness::check(&declared).map_err(|cause| format!("the schema is not valid: {cause}"))?;
        let mut served = declared.clone();
        let resources = served.resource_schemas.iter_mut().map(|(name, schema)| {
            let resource = ResourceType {
                state: schema.block.implied_type(),
                identity: declared.resource_identity_schemas.get(name).map(|it| it.implied_type()),
                shows_id: schema.block.attributes.get("id").is_some_and(|id| !id.sensitive),
                host_timeouts: timeouts::add_block(&mut schema.block),
            };
            (name.clone(), Arc::new(resource))
        });
        Ok(Self {
            provider_name: provider_name.into(),
            resources: resources.collect(),
            declared,
            served,
        })
    }

    pub(crate) fn resource(&self, name: &str) -> Result<&Arc<ResourceType>, Error> {
        self.resources.get(name).ok_or_else(|| self.lacks("resource type", name))
    }

    /// The block of a managed resource, as its provider knows it.
    pub(crate) fn resource_block(&self, name: &str) -> Result<&Block, Error> {
        let schema = self.declared.resource_schemas.get(name);
        Ok(&schema.ok_or_else(|| self.lacks("resource type", name))?.block)
    }

    pub(crate) fn data_source(&self, name: &str) -> Result<&Schema, Error> {
        self.declared.data_source_schemas.get(name).ok_or_else(|| self.lacks("data source", name))
    }

    pub(crate) fn ephemeral(&self, name: &str) -> Result<&Schema, Error> {
        let schema = self.declared.ephemeral_resource_schemas.get(name);
        schema.ok_or_else(|| self.lacks("ephemeral resource type", name))
    }

    pub(crate) fn function(&self, name: &str) -> Result<&Function, Error> {
        self.declared.functions.get(name).ok_or_else(|| self.lacks("function", name))
    }

    fn lacks(&self, kind: &str, name: &str) -> Error {
        not_offered(&self.provider_name, &format!("the {kind} {}", text::line(name, 200)))
    }
}

pub(crate) fn not_offered(provider_name: &str, what: &str) -> Error {
    let detail = format!("Provider {provider_name} does not offer {what}.");
    Error::new(ErrorKind::NotOffered, "Not offered by this provider", detail)
}
