//! What a configuration says about its providers, as far as can be read without evaluating it.
//!
//! A module's file that doesn't parse is left for the engine to report. The lock file must parse,
//! since the engine starts no installed provider that is not in it.

mod syntax;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};
use hcl::Value;
use serde::Deserialize;

pub use syntax::string;

use super::{Engine, Invocation};
use crate::address::Address;
use syntax::{blocks, labelled};

#[derive(Default)]
pub struct Requirements {
    pub mentions: Vec<Mention>,
    /// Whether any module has a file.
    pub has_configuration: bool,
    /// When each of the modules' files was last changed.
    pub edited: BTreeMap<PathBuf, Option<SystemTime>>,
}

/// An entry of `required_providers` or of the lock file, or a block that uses a provider.
pub struct Mention {
    pub source: Address,
    pub file: PathBuf,
    /// A version constraint.
    pub version: Option<String>,
    pub block: Value,
}

impl Requirements {
    /// Those of the root module, and of the modules that it calls by path.
    pub fn declared(invocation: &Invocation, engine: &Engine) -> Self {
        Self::of_modules(vec![invocation.folder().into()], engine)
    }

    /// Those too of the modules and providers that `init` installed.
    pub fn installed(invocation: &Invocation, engine: &Engine) -> Result<Self> {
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

        let file = invocation.folder().join(".terraform.lock.hcl");
        let unreadable =
            || format!("can't tell from {} which providers would run natively", file.display());
        let lock = if file.exists() {
            syntax::parse(&file).with_context(unreadable)?
        } else {
            Value::Null
        };
        for (source, entry) in labelled(&lock, "provider") {
            let source = source.parse().map_err(anyhow::Error::msg).with_context(unreadable)?;
            let version = string(entry, "version").map(Into::into);
            requirements.mentions.push(Mention {
                source,
                file: file.clone(),
                version,
                block: Value::Null,
            });
        }
        Ok(requirements)
    }

    pub fn of<'a>(&'a self, provider: &'a Address) -> impl Iterator<Item = &'a Mention> {
        self.mentions.iter().filter(|mention| mention.source.meets(provider))
    }

    fn of_modules(mut pending: Vec<PathBuf>, engine: &Engine) -> Self {
        let (mut requirements, mut seen) = (Self::default(), BTreeSet::new());
        while let Some(folder) = pending.pop() {
            if !folder.canonicalize().is_ok_and(|folder| seen.insert(folder)) {
                continue;
            }
            let paths = syntax::files(&folder, engine);
            let files: Vec<_> =
                paths.iter().filter_map(|path| Some((syntax::parse(path).ok()?, path))).collect();
            let calls = files.iter().flat_map(|(file, _)| labelled(file, "module"));
            let sources = calls
                .filter_map(|(_, call)| string(call, "source"))
                .filter(|source| is_local(source));
            pending.extend(sources.map(|source| folder.join(source)));
            requirements.add_module(&files, files.len() == paths.len());
            requirements.has_configuration |= !paths.is_empty();
            let edited =
                |path: &PathBuf| (path.clone(), path.metadata().and_then(|it| it.modified()).ok());
            requirements.edited.extend(paths.iter().map(edited));
        }
        requirements
    }

    /// Unless the module `is_whole`, a name that nothing declares may be declared in what is missing.
    fn add_module(&mut self, files: &[(Value, &PathBuf)], is_whole: bool) {
        let mut declared = BTreeMap::new();
        for (file, path) in files {
            let entries = blocks(file, "terraform")
                .flat_map(|settings| labelled(settings, "required_providers"));
            declared.extend(entries.map(|(name, entry)| (name, (entry, *path))));
        }
        let source_of = |name: &str| {
            let entry = declared.get(name).map(|(entry, _)| entry);
            let source = entry.and_then(|entry| string(entry, "source")).unwrap_or(name);
            let source =
                source.parse::<Address>().or_else(|_| format!("hashicorp/{source}").parse());
            source.ok().filter(|_| entry.is_some() || (is_whole && name != "terraform"))
        };
        for (name, (entry, path)) in &declared {
            let version = string(entry, "version").or(entry.as_str()).map(Into::into);
            self.mentions.extend(source_of(name).map(|source| Mention {
                source,
                file: path.into(),
                version,
                block: Value::Null,
            }));
        }
        for (file, path) in files {
            for (name, block) in labelled(file, "provider").chain(objects(file)) {
                self.mentions.extend(source_of(name).map(|source| Mention {
                    source,
                    file: path.into(),
                    version: None,
                    block: block.clone(),
                }));
            }
        }
    }
}

/// Each resource and data source, with its provider's local name: the one that it gives, as in
/// `${google-beta.west}`, or else the start of its type.
fn objects(file: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let by_type =
        ["resource", "data", "ephemeral"].into_iter().flat_map(|kind| labelled(file, kind));
    by_type.flat_map(|(type_name, by_name)| {
        let blocks = by_name.as_object().into_iter().flat_map(|by_name| by_name.values());
        blocks.filter_map(move |block| {
            let name = match string(block, "provider") {
                Some(reference) => reference.trim_start_matches("${").split(['.', '}']).next(),
                None => type_name.split('_').next(),
            };
            Some((name?, block))
        })
    })
}

fn is_local(source: &str) -> bool {
    source.is_empty() || source.starts_with("./") || source.starts_with("../")
}
