//! Parses configuration files. HCL and JSON give the same shape: a block is nested under its type
//! and labels, and repeated blocks form a list.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use hcl::Value;
use tfbox_runtime::text;

use crate::Engine;

/// Returns a module's files, with override files last.
pub(super) fn files(folder: &Path, engine: &Engine) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let names: BTreeSet<_> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    let mut files = Vec::new();
    for name in names.iter().filter(|name| !name.starts_with(['.', '#'])) {
        let (base, json) =
            name.strip_suffix(".json").map_or((name.as_str(), ""), |base| (base, ".json"));
        let stem = match base.rsplit_once('.') {
            Some((stem, "tofu")) if engine.is_tofu() => stem,
            Some((stem, "tf"))
                if !(engine.is_tofu() && names.contains(&format!("{stem}.tofu{json}"))) =>
            {
                stem
            }
            _ => continue,
        };
        files.push((stem == "override" || stem.ends_with("_override"), folder.join(name)));
    }
    files.sort();
    files.into_iter().map(|(_, path)| path).collect()
}

pub fn parse(path: &Path) -> Result<Value> {
    let text = text::read(path)?;
    let is_json = path.extension().is_some_and(|extension| extension == "json");
    Ok(if is_json { serde_json::from_str(&text)? } else { hcl::from_str(&text)? })
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

pub(super) fn blocks<'a>(
    parent: &'a Value,
    kind: &str,
) -> impl Iterator<Item = &'a Value> + use<'a> {
    parent.as_object().and_then(|parent| parent.get(kind)).into_iter().flat_map(one_or_many)
}

pub(super) fn labelled<'a>(
    parent: &'a Value,
    kind: &str,
) -> impl Iterator<Item = (&'a str, &'a Value)> + use<'a> {
    let by_label = blocks(parent, kind).filter_map(Value::as_object).flatten();
    by_label
        .flat_map(|(label, blocks)| one_or_many(blocks).iter().map(|block| (label.as_str(), block)))
}

pub fn string<'a>(block: &'a Value, attribute: &str) -> Option<&'a str> {
    block.as_object()?.get(attribute)?.as_str()
}
