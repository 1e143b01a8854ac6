//! Reads the declarations in one module's files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hcl::Value;

use super::syntax::{self, blocks, labelled, string};
use super::{BlockType, Constraint, Mention};
use crate::{Address, Engine};

#[derive(Default)]
pub(super) struct Module {
    pub mentions: Vec<Mention>,
    pub constraints: Vec<Constraint>,
    /// Whether a file, or a constraint's expression, couldn't be read.
    pub is_partial: bool,
    pub has_provisioners: bool,
    pub encrypts_state: bool,
    /// The `source` and arguments of each `module` block, keyed by the block's name.
    pub calls: BTreeMap<String, (String, Value)>,
    pub variables: BTreeMap<String, Variable>,
    pub locals: BTreeMap<String, Value>,
    /// Each `resource` block, as `TYPE.NAME`, with its provider.
    pub resources: Vec<(String, Address)>,
    /// The provider and the type of each block.
    pub types: Vec<(Address, BlockType)>,
    /// The types of the blocks in files that couldn't be parsed, whose providers are unknown.
    pub loose_types: Vec<BlockType>,
    /// The `from` and `to` of each `moved` block.
    pub moves: Vec<(String, String)>,
    pub edited: BTreeMap<PathBuf, Option<SystemTime>>,
}

#[derive(Default)]
pub(super) struct Variable {
    /// Also true for an ephemeral variable, which must not be stored either.
    pub is_sensitive: bool,
    pub default: Option<Value>,
}

impl Module {
    pub(super) fn read(folder: &Path, engine: &Engine) -> Self {
        let paths = syntax::files(folder, engine);
        let parse = |path| syntax::parse(path).ok().filter(Value::is_object);
        let files: Vec<_> = paths.iter().filter_map(|path| Some((parse(path)?, path))).collect();
        let is_whole = files.len() == paths.len();
        let mut module = Self::default();
        module.add_providers(&files, is_whole);
        let unparsed = paths.iter().filter(|path| files.iter().all(|(_, other)| other != path));
        let texts = unparsed.filter_map(|path| tfbox_runtime::text::read(path).ok());
        texts.for_each(|text| module.loose_types.extend(text.lines().filter_map(type_in_header)));
        let expressions = module.constraints.extract_if(.., |it| it.text.contains('{')).count();
        module.is_partial = !is_whole || expressions > 0;
        for (file, _) in &files {
            for (name, block) in labelled(file, "variable") {
                let variable = module.variables.entry(name.into()).or_default();
                let marks =
                    ["sensitive", "ephemeral"].into_iter().flat_map(|mark| blocks(block, mark));
                variable.is_sensitive |=
                    { marks }.any(|it| it.as_bool() == Some(true) || it.as_str() == Some("true"));
                let default = block.as_object().and_then(|it| it.get("default")).cloned();
                variable.default = default.or(variable.default.take());
            }
            let locals = blocks(file, "locals").filter_map(Value::as_object).flatten();
            module.locals.extend(locals.map(|(name, value)| (name.clone(), value.clone())));
            let call = |(name, block): (&str, &Value)| {
                Some((name.into(), (string(block, "source")?.into(), block.clone())))
            };
            module.calls.extend(labelled(file, "module").filter_map(call));
            let resources = objects(file, "resource").map(|(.., block)| block);
            module.has_provisioners |= resources
                .chain(blocks(file, "removed"))
                .any(|block| blocks(block, "provisioner").next().is_some());
            module.encrypts_state |=
                blocks(file, "terraform").any(|it| blocks(it, "encryption").next().is_some());
            let moved = |it| Some((string(it, "from")?.into(), string(it, "to")?.into()));
            module.moves.extend(blocks(file, "moved").filter_map(moved));
        }
        let edited =
            |path: &PathBuf| (path.clone(), path.metadata().and_then(|it| it.modified()).ok());
        module.edited.extend(paths.iter().map(edited));
        module
    }

    /// Records the providers that `files` use. Unless the module `is_whole`, an undeclared name is
    /// skipped, since an unreadable file may declare it. Override files come last, so they win.
    fn add_providers(&mut self, files: &[(Value, &PathBuf)], is_whole: bool) {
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
        let mut mention = |name: &str, block: &Value, kind| {
            let source = source_of(name)?;
            self.mentions.push(Mention::new(&source, block, kind));
            Some(source)
        };
        let constraint = |source: Option<Address>, version: Option<&Value>, file: &PathBuf| {
            let text = match version? {
                Value::String(text) => text.clone(),
                Value::Number(number) => number.to_string(),
                _ => return None,
            };
            Some(Constraint { source: source?, file: Some(file.clone()), text })
        };

        for (name, (entry, path)) in &declared {
            // In the syntax from before Terraform 0.13, the entry is the constraint itself.
            let version = blocks(entry, "version").next().or(Some(entry));
            self.constraints.extend(constraint(mention(name, &Value::Null, ""), version, path));
        }
        let of_kind = |kind, name: &str| BlockType { kind, name: name.into() };
        let mut of_blocks = BTreeMap::new();
        for (file, path) in files {
            for (name, block) in labelled(file, "provider") {
                let found = constraint(
                    mention(name, block, "provider"),
                    blocks(block, "version").next(),
                    path,
                );
                of_blocks.extend(found.map(|it| ((name, string(block, "alias")), it)));
            }
            for kind in ["resource", "data", "ephemeral"] {
                for (address, name, block) in objects(file, kind) {
                    let Some(source) = mention(name, block, kind) else { continue };
                    self.types
                        .extend(type_in(&address).map(|it| (source.clone(), of_kind(kind, it))));
                    if kind == "resource" {
                        self.resources.push((address, source));
                    }
                }
            }
            let checks = labelled(file, "check").flat_map(|(_, check)| objects(check, "data"));
            let checks = checks.map(|(address, name, _)| ("data", address, name));
            // With -generate-config-out, an import is the only block of its type.
            let imports = blocks(file, "import").filter_map(|block| {
                let address = string(block, "to")?.trim_start_matches("${");
                Some(("resource", address.to_owned(), provider_of(type_in(address)?, block)?))
            });
            for (kind, address, name) in checks.chain(imports) {
                let source = mention(name, &Value::Null, "");
                self.types.extend(source.zip(type_in(&address).map(|it| of_kind(kind, it))));
            }
        }
        self.constraints.extend(of_blocks.into_values());
    }
}

/// Returns each block of a kind, with its address and its provider's local name.
fn objects<'a>(
    file: &'a Value,
    kind: &str,
) -> impl Iterator<Item = (String, &'a str, &'a Value)> + use<'a> {
    labelled(file, kind).flat_map(|(type_name, by_name)| {
        by_name.as_object().into_iter().flatten().filter_map(move |(name, block)| {
            Some((format!("{type_name}.{name}"), provider_of(type_name, block)?, block))
        })
    })
}

/// Returns the local name in the `provider` argument, as in `${google-beta.west}`, or else the
/// type's prefix.
fn provider_of<'a>(type_name: &'a str, block: &'a Value) -> Option<&'a str> {
    match string(block, "provider") {
        Some(reference) => reference.trim_start_matches("${").split(['.', '}']).next(),
        None => type_name.split('_').next(),
    }
}

/// Returns the type in an address of this module's own.
fn type_in(address: &str) -> Option<&str> {
    address.split('.').next().filter(|first| *first != "module")
}

/// Returns the type in a line such as `resource "aws_vpc" "main" {`.
fn type_in_header(line: &str) -> Option<BlockType> {
    let mut words =
        line.split(|it: char| it.is_whitespace() || it == '"').filter(|it| !it.is_empty());
    let (first, name) = (words.next()?, words.next()?);
    let kind = ["resource", "data", "ephemeral"].into_iter().find(|kind| *kind == first)?;
    let is_name = name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
    (is_name && line.contains('{')).then(|| BlockType { kind, name: name.into() })
}
