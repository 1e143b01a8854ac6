//! Refuses a run that needs a type which a sliced port was not cut for. The engine would only say
//! that the provider doesn't have it.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use tfbox_engine::modules::BlockType;
use tfbox_engine::{Address, Requirements, State};
use tfbox_port::Types;
use tfbox_runtime::{Provider, text};

use super::Loaded;
use crate::project::component::Component;
use crate::ui::hint;

/// The types whose schemas the engine will ask a provider for.
pub struct Needs(BTreeSet<BlockType>);

impl Needs {
    pub fn of(provider: &Address, requirements: &Requirements, state: Option<&State>) -> Self {
        let stored = state.into_iter().flat_map(|state| state.types_of(provider));
        Self(requirements.types_of(provider).chain(stored).collect())
    }

    pub fn names(&self) -> Types {
        self.0.iter().map(|it| it.name.clone()).collect()
    }

    /// Returns those that a wider slice might have. If a slice lacks a type that it was cut for, so
    /// does the whole provider.
    pub fn cut_from(&self, provider: &Provider) -> Vec<&str> {
        let Some(cut_for) = sliced_for(provider) else {
            return Vec::new();
        };
        let schema = provider.declared_schema();
        let is_cut = |BlockType { kind, name }: &&BlockType| {
            let schemas = match *kind {
                "resource" => &schema.resource_schemas,
                "data" => &schema.data_source_schemas,
                _ => &schema.ephemeral_resource_schemas,
            };
            !schemas.contains_key(name) && !cut_for.contains(name)
        };
        self.0.iter().filter(is_cut).map(|it| &*it.name).collect()
    }
}

/// Returns the types that a slice was cut for, or `None` for a whole provider.
pub fn sliced_for(provider: &Provider) -> Option<&Types> {
    provider.provenance()?.types.as_ref()
}

pub fn check(
    providers: &[Loaded],
    requirements: &Requirements,
    state: Option<&State>,
) -> Result<()> {
    for (entry, provider) in providers {
        let Some(cut_for) = sliced_for(provider) else {
            continue;
        };
        let needs = Needs::of(&entry.source, requirements, state);
        let missing = needs.cut_from(provider);
        if missing.is_empty() {
            continue;
        }
        let remedy = match entry.component {
            Component::Git(_) => format!("Run `{}` to port that part too.", hint::tfbox("init")),
            _ => format!(
                "Port it again with --types {}, or name its repository as the component and run `{}`.",
                text::line(
                    &Vec::from_iter(needs.names().union(cut_for).cloned()).join(","),
                    20_000
                ),
                hint::tfbox("init")
            ),
        };
        bail!(
            "the port of provider {} has only some of its services, and lacks {}.\n{remedy}",
            entry.name,
            text::line(&missing.join(", "), 2000)
        );
    }
    Ok(())
}
