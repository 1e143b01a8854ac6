//! What a configuration says about its providers, as far as can be read without evaluating it.
//!
//! A file that doesn't parse is passed over and left for the engine to report. The sandbox doesn't
//! depend on it: the engine starts no installed provider that is not in its lock file.

mod uses;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use hcl::Value;
use serde::Deserialize;
use tfbox_runtime::text;

pub use uses::{Use, uses};

use super::{Engine, Invocation};
use crate::address::Address;

#[derive(Default)]
pub struct Requirements(pub Vec<Requirement>);

/// One mention of a provider.
pub struct Requirement {
    pub source: Address,
    /// A version constraint.
    pub version: Option<String>,
    pub file: PathBuf,
}

impl Requirements {
    /// Those of the root module, and of the modules that it calls by path.
    pub fn declared(invocation: &Invocation, engine: &Engine) -> Self {
        Self::of_modules(vec![invocation.folder().into()], engine)
    }

    /// Those too of the modules and providers that `init` installed.
    pub fn installed(invocation: &Invocation, engine: &Engine) -> Self {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Installed {
            dir: PathBuf,
            source: String,
        }
        let list = std::fs::read(invocation.data_folder().join("modules/modules.json"))
            .unwrap_or_default();
        let list: BTreeMap<String, Vec<Installed>> =
            serde_json::from_slice(&list).unwrap_or_default();
        let remote = list.into_values().flatten().filter(|module| !is_local(&module.source));
        let folders = remote.map(|module| invocation.folder().join(module.dir));
        let mut requirements =
            Self::of_modules(folders.chain([invocation.folder().into()]).collect(), engine);
        requirements.add_locked(invocation.folder().join(".terraform.lock.hcl"));
        requirements
    }

    fn of_modules(roots: Vec<PathBuf>, engine: &Engine) -> Self {
        let mut requirements = Self::default();
        each_module(roots, engine, &["provider", "module"], |files| requirements.add_module(files));
        requirements
    }

    fn add_module(&mut self, files: &[(Value, PathBuf)]) {
        let mut by_local_name = BTreeMap::new();
        for (file, path) in files {
            let settings = blocks(file, "terraform");
            for (name, entry) in
                settings.flat_map(|settings| labelled(settings, "required_providers"))
            {
                let source = string(entry, "source").unwrap_or(name);
                let version = string(entry, "version").or(entry.as_str());
                by_local_name.insert(name, (source, version, path));
            }
        }
        for (source, version, path) in by_local_name.into_values() {
            let implied = || format!("hashicorp/{source}").parse();
            let Ok(source) = source.parse().or_else(|_| implied()) else { continue };
            self.0.push(Requirement {
                source,
                version: version.map(Into::into),
                file: path.clone(),
            });
        }
    }

    /// Reads the lock file line by line, since whatever the engine accepts in it must count. It
    /// writes each entry as `provider "ADDRESS" {` and then `version = "VERSION"`.
    fn add_locked(&mut self, file: PathBuf) {
        let lock = text::read(&file).unwrap_or_default();
        let lines: Vec<_> = lock.lines().map(str::trim).collect();
        let quoted =
            |line: Option<&&str>, key| Some(line?.strip_prefix(key)?.split('"').nth(1)?.to_owned());
        for position in 0..lines.len() {
            if let Some(source) =
                quoted(lines.get(position), "provider").and_then(|source| source.parse().ok())
            {
                let version = quoted(lines.get(position + 1), "version");
                self.0.push(Requirement { source, version, file: file.clone() });
            }
        }
    }
}

/// Visits modules and those that they call by path. Only a file with one of `keywords` is parsed.
fn each_module(
    mut pending: Vec<PathBuf>,
    engine: &Engine,
    keywords: &[&str],
    mut visit: impl FnMut(&[(Value, PathBuf)]),
) {
    let mut seen = BTreeSet::new();
    while let Some(folder) = pending.pop() {
        if folder.canonicalize().is_ok_and(|folder| seen.insert(folder)) {
            let files: Vec<_> = files(&folder, engine)
                .into_iter()
                .filter_map(|path| Some((parse(&path, keywords)?, path)))
                .collect();
            let calls = files.iter().flat_map(|(file, _)| labelled(file, "module"));
            let sources = calls
                .filter_map(|(_, call)| string(call, "source"))
                .filter(|source| is_local(source));
            pending.extend(sources.map(|source| folder.join(source)));
            visit(&files);
        }
    }
}

fn is_local(source: &str) -> bool {
    source.is_empty() || source.starts_with("./") || source.starts_with("../")
}

/// A module's files, with those that override others last.
fn files(folder: &Path, engine: &Engine) -> Vec<PathBuf> {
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

/// Both syntaxes give the same shape: a block is nested under its type and labels, and repeated
/// blocks are a list.
fn parse(path: &Path, keywords: &[&str]) -> Option<Value> {
    let text = text::read(path).ok()?;
    if !keywords.iter().any(|keyword| text.contains(keyword)) {
        return None;
    }
    let parsed = match path.extension()?.to_str()? {
        "json" => serde_json::from_str(&text).map_err(|error| error.to_string()),
        _ => hcl::from_str(&text).map_err(|error| error.to_string()),
    };
    parsed.inspect_err(|error| tracing::debug!("passing over {}: {error}", path.display())).ok()
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn blocks<'a>(parent: &'a Value, kind: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    parent.as_object().and_then(|parent| parent.get(kind)).into_iter().flat_map(one_or_many)
}

fn labelled<'a>(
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
