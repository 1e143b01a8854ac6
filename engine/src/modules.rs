//! Reads what a configuration says about its providers, without evaluating it.
//!
//! A module file that doesn't parse is skipped, since the engine may accept it. The lock file must
//! parse, because it lists every installed provider that the engine can start.

mod flow;
mod module;
mod resources;
mod syntax;
mod values;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use hcl::Value;
use serde::Deserialize;

pub use flow::arguments_fed_by;
pub use syntax::parse;
pub use values::Guess;

use crate::{Address, Engine, Invocation, variable};
use module::Module;
use resources::Resources;
use syntax::{blocks, labelled, string};
use values::Values;
use variables::Variables;

#[derive(Default)]
pub struct Requirements {
    pub mentions: Vec<Mention>,
    /// The providers of the modules that tests call, for the commands that install or check those.
    pub of_tests: Vec<Address>,
    /// Whether any module has a file.
    pub has_configuration: bool,
    /// When each of the modules' files was last changed.
    pub edited: BTreeMap<PathBuf, Option<SystemTime>>,
    pub resources: Resources,
    pub variables: Variables,
    pub values: Values,
    /// Whether a constraint may be missing, because a file or an expression couldn't be read.
    pub is_partial: bool,
    /// Whether a module is called and not installed.
    pub lacks_modules: bool,
    pub has_provisioners: bool,
    /// Whether OpenTofu's `encryption` block or `TF_ENCRYPTION` is set.
    pub encrypts_state: bool,
    constraints: Vec<Constraint>,
    types: BTreeSet<(Address, BlockType)>,
    loose_types: BTreeSet<BlockType>,
    locked: Vec<Locked>,
}

/// An entry of `required_providers` or of the lock file, or a block that uses a provider.
pub struct Mention {
    pub source: Address,
    pub block: Value,
    /// `provider`, `resource`, `data` or `ephemeral`, and empty if there is no block.
    pub kind: &'static str,
    /// The real path of the block's module.
    pub folder: PathBuf,
}

/// The `version` of an entry of `required_providers`, or of a `provider` block.
pub struct Constraint {
    source: Address,
    /// `None` if the constraint came from the output of the engine's `providers` command.
    file: Option<PathBuf>,
    pub text: String,
}

/// A resource and a data source may have the same name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlockType {
    /// `resource`, `data` or `ephemeral`.
    pub kind: &'static str,
    pub name: String,
}

/// An entry of the lock file.
pub struct Locked {
    pub source: Address,
    pub version: String,
    hashes: Vec<Value>,
}

/// An entry of the engine's list of modules.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Installed {
    /// The names of the `module` blocks that lead to this module, joined by dots.
    key: String,
    dir: PathBuf,
    source: String,
}

/// Follows the `module` blocks, and reads each folder once.
struct Walk<'a> {
    root: &'a Path,
    engine: &'a Engine,
    installed: &'a [Installed],
    modules: BTreeMap<PathBuf, Module>,
    /// The folders that lead to the current module. Used to stop at a cycle, which is invalid.
    callers: BTreeSet<PathBuf>,
    resources: Resources,
    variables: Variables,
    values: Values,
    lacks_modules: bool,
}

impl Requirements {
    /// Reads the requirements of the root module, and of the modules that it calls by local path.
    pub fn declared(invocation: &Invocation, engine: &Engine) -> Self {
        Self::of_modules(invocation, engine, &[])
    }

    /// Like [`Self::declared`], but includes the modules and providers that `init` installed.
    pub fn installed(invocation: &Invocation, engine: &Engine) -> Result<Self> {
        let list = std::fs::read(invocation.data_folder().join("modules/modules.json"))
            .unwrap_or_default();
        let list: BTreeMap<String, Vec<Installed>> =
            serde_json::from_slice(&list).unwrap_or_default();
        let list: Vec<_> = list.into_values().flatten().collect();
        let mut requirements = Self::of_modules(invocation, engine, &list);

        let file = invocation.folder().join(".terraform.lock.hcl");
        let unreadable =
            || format!("can't tell from {} which providers would run natively", file.display());
        let lock = if file.exists() {
            syntax::parse(&file).with_context(unreadable)?
        } else {
            Value::Null
        };
        for (source, entry) in labelled(&lock, "provider") {
            let source: Address =
                source.parse().map_err(anyhow::Error::msg).with_context(unreadable)?;
            requirements.mentions.push(Mention::new(&source, &Value::Null, ""));
            requirements.locked.push(Locked {
                source,
                version: string(entry, "version").unwrap_or_default().into(),
                hashes: blocks(entry, "hashes").cloned().collect(),
            });
        }
        Ok(requirements)
    }

    /// Parses the constraints from the tree that the engine's `providers` command prints.
    pub fn listed(tree: &str) -> Self {
        let constraint = |line: &str| {
            let entry = line.trim_start_matches(['│', '├', '└', '─', ' ', '\u{a0}']);
            let (source, text) = entry.strip_prefix("provider[")?.split_once("] ")?;
            let source = source.parse::<Address>().ok()?.short();
            Some(Constraint { source, file: None, text: text.into() })
        };
        Self { constraints: tree.lines().filter_map(constraint).collect(), ..Self::default() }
    }

    /// Adds the constraints that the engine has [listed](Self::listed), for when [`Self::is_partial`].
    pub fn add_constraints(&mut self, listed: Self) {
        self.constraints.extend(listed.constraints);
    }

    pub fn of<'a>(&'a self, provider: &'a Address) -> impl Iterator<Item = &'a Mention> {
        self.mentions.iter().filter(|mention| mention.source.meets(provider))
    }

    /// Returns the types of a provider's blocks, also of those that have no instance.
    pub fn types_of<'a>(&'a self, provider: &'a Address) -> impl Iterator<Item = BlockType> {
        // The types of `google-beta` start with `google`.
        let prefix = provider.type_name.split('-').next();
        let loose = self.loose_types.iter().filter(move |it| it.name.split('_').next() == prefix);
        let known = self.types.iter().filter(|(source, _)| source.meets(provider));
        known.map(|(_, it)| it).chain(loose).cloned()
    }

    pub fn constraints_on<'a>(
        &'a self,
        provider: &'a Address,
    ) -> impl Iterator<Item = &'a Constraint> + Clone {
        self.constraints.iter().filter(|constraint| constraint.source.meets(provider))
    }

    pub fn locked<'a>(&'a self, provider: &'a Address) -> impl Iterator<Item = &'a Locked> {
        self.locked.iter().filter(|locked| locked.source.meets(provider))
    }

    fn of_modules(invocation: &Invocation, engine: &Engine, installed: &[Installed]) -> Self {
        let root = invocation.folder();
        let mut walk = Walk {
            root,
            engine,
            installed,
            modules: BTreeMap::new(),
            callers: BTreeSet::new(),
            resources: Resources::default(),
            variables: Variables::default(),
            values: Values::default(),
            lacks_modules: false,
        };
        walk.visit(&[], root, None);
        let variables = std::mem::take(&mut walk.variables);
        let resources = std::mem::take(&mut walk.resources);
        if invocation.command() == "test" {
            walk.visit_installed(|module| module.key.starts_with("test."));
        }
        // The list still has modules that are no longer called. Ignore their constraints, but count
        // their providers, in case the call is in a file that didn't parse.
        let called: BTreeSet<_> = walk.modules.keys().cloned().collect();
        walk.visit_installed(|module| !is_local(&module.source));

        let encrypts_state = variable("TF_ENCRYPTION").is_some();
        let mut requirements = Self { resources, variables, encrypts_state, ..Self::default() };
        if ["init", "validate", "providers"].contains(&invocation.command()) {
            for module in installed.iter().filter(|module| module.key.starts_with("test.")) {
                let module = Module::read(&root.join(&module.dir), engine);
                requirements.of_tests.extend(module.mentions.into_iter().map(|it| it.source));
                if invocation.command() == "init" {
                    requirements.types.extend(module.types);
                }
            }
        }
        for (folder, module) in walk.modules {
            let scope = walk.values.scopes.entry(folder.clone()).or_default();
            (scope.variables, scope.locals) = (module.variables, module.locals);
            let placed = |mention| Mention { folder: folder.clone(), ..mention };
            requirements.mentions.extend(module.mentions.into_iter().map(placed));
            if called.contains(&folder) {
                requirements.constraints.extend(module.constraints);
                requirements.types.extend(module.types);
                requirements.loose_types.extend(module.loose_types);
                requirements.is_partial |= module.is_partial;
            }
            requirements.has_provisioners |= module.has_provisioners;
            requirements.encrypts_state |= module.encrypts_state;
            requirements.has_configuration |= !module.edited.is_empty();
            requirements.edited.extend(module.edited);
        }
        Self { values: walk.values, lacks_modules: walk.lacks_modules, ..requirements }
    }
}

impl Walk<'_> {
    /// Visits the module in `folder`. `calls` names the `module` blocks that lead to it, and `call`
    /// is the last of those blocks. Returns the caller's variables that feed a sensitive variable.
    fn visit(&mut self, calls: &[&str], folder: &Path, call: Option<&Value>) -> Vec<String> {
        let Ok(real) = folder.canonicalize() else { return Vec::new() };
        if !self.callers.insert(real.clone()) {
            return Vec::new();
        }
        let module =
            self.modules.entry(real.clone()).or_insert_with(|| Module::read(folder, self.engine));
        self.resources.add(calls, module);
        let mut passes_on = Vec::new();
        for (name, (source, block)) in module.calls.clone() {
            let calls = [calls, &[&name]].concat();
            let key = calls.join(".");
            // OpenTofu allows an expression as the source. Its module list records the result.
            let called = match is_local(&source) && !source.contains("${") {
                true => Some(folder.join(source)),
                false => {
                    self.installed.iter().find(|it| it.key == key).map(|it| self.root.join(&it.dir))
                }
            };
            self.lacks_modules |= called.is_none();
            let Some(called) = called else { continue };
            passes_on.extend(self.visit(&calls, &called, Some(&block)));
            if let Ok(called) = called.canonicalize() {
                self.values.scopes.entry(called).or_default().calls.push((real.clone(), block));
            }
        }
        self.callers.remove(&real);
        self.variables.add(&self.modules[&real], &passes_on, call)
    }

    fn visit_installed(&mut self, is_wanted: impl Fn(&Installed) -> bool) {
        for module in self.installed.iter().filter(|it| is_wanted(it)) {
            self.visit(&Vec::from_iter(module.key.split('.')), &self.root.join(&module.dir), None);
        }
    }
}

impl Mention {
    fn new(source: &Address, block: &Value, kind: &'static str) -> Self {
        Self { source: source.clone(), block: block.clone(), kind, folder: PathBuf::new() }
    }
}

impl Locked {
    pub fn first_hash(&self) -> Option<&str> {
        self.hashes.first()?.as_str()
    }

    /// Returns whether the entry's hashes rule out the package with this `hash`.
    pub fn excludes(&self, hash: &str) -> bool {
        !self.hashes.is_empty() && self.hashes.iter().all(|it| it.as_str() != Some(hash))
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.file.as_ref().map_or("the configuration".into(), |file| {
            let file: PathBuf = file.strip_prefix(".").unwrap_or(file).components().collect();
            tfbox_runtime::text::line(&file.to_string_lossy(), 400)
        });
        write!(f, "{place} requires {} in version {:?}", self.source, self.text)
    }
}

fn is_local(source: &str) -> bool {
    source.is_empty() || source.starts_with("./") || source.starts_with("../")
}
