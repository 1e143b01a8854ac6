//! The blocks that use each provider, also one that no `required_providers` names.

use std::path::PathBuf;

use hcl::Value;

use super::{Engine, Invocation, blocks, each_module, labelled, string};
use crate::address::Address;

/// A `provider`, `resource`, `data` or `ephemeral` block.
pub struct Use {
    pub source: Address,
    pub block: Value,
}

/// Those of the root module, and of the modules that it calls by path.
pub fn uses(invocation: &Invocation, engine: &Engine) -> Vec<Use> {
    let mut uses = Vec::new();
    let keywords = ["provider", "module", "resource", "data", "ephemeral"];
    each_module(vec![invocation.folder().into()], engine, &keywords, |files| {
        let configurations = files.iter().flat_map(|(file, _)| labelled(file, "provider"));
        let objects = files.iter().flat_map(|(file, _)| objects(file));
        uses.extend(configurations.chain(objects).filter_map(|(local_name, block)| {
            Some(Use { source: source(files, local_name)?, block: block.clone() })
        }));
    });
    uses
}

/// Each with the local name of the provider that its type implies.
fn objects(file: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let by_type =
        ["resource", "data", "ephemeral"].into_iter().flat_map(|kind| labelled(file, kind));
    by_type.flat_map(|(type_name, by_name)| {
        let local_name = type_name.split('_').next().unwrap_or_default();
        let blocks = by_name.as_object().into_iter().flat_map(|by_name| by_name.values());
        blocks.map(move |block| (local_name, block))
    })
}

fn source(files: &[(Value, PathBuf)], local_name: &str) -> Option<Address> {
    let settings = files.iter().flat_map(|(file, _)| blocks(file, "terraform"));
    let required = settings.flat_map(|settings| labelled(settings, "required_providers"));
    let entry = required.filter(|(name, _)| *name == local_name).last();
    let source = entry.and_then(|(_, entry)| string(entry, "source")).unwrap_or(local_name);
    source.parse().or_else(|_| format!("hashicorp/{source}").parse()).ok()
}
