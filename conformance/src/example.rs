//! Evaluates an example configuration without an engine. Supports literals, variables, locals,
//! references and a few functions. With `count` or `for_each`, only the first instance is used.

mod convert;
mod functions;

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context as _, Result, bail, ensure};
use hcl::eval::{Context, Evaluate};
use hcl::{Block, Body, Expression, Map};
use tfbox_runtime::text;
use tfbox_runtime::value::Value;
use tfbox_runtime::value::schema::{self, ProviderSchema};

pub use convert::to_hcl;

/// `NAME=VALUE`.
#[derive(Clone)]
pub struct Setting(String, String);

impl FromStr for Setting {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
        Ok(Self(name.into(), value.into()))
    }
}

/// Selects the variables' initial or updated values.
#[derive(Clone, Copy)]
pub enum Stage {
    First,
    Updated,
}

pub struct Example {
    pub folder: PathBuf,
    /// The resources and data sources that [`Self::take`] has not returned yet.
    pending: Vec<Item>,
    providers: Vec<Block>,
    locals: Vec<hcl::Attribute>,
    /// The variables' values, indexed by [`Stage`].
    variables: [Map<String, hcl::Value>; 2],
    /// The objects created or read so far, keyed by the first part of their address.
    known: Map<String, hcl::Value>,
}

/// A `resource` or a `data` block.
pub struct Item {
    pub address: String,
    pub type_name: String,
    pub is_data: bool,
    body: Body,
}

/// Returns whether any type in `schema` defaults to the provider with this local name.
pub fn owns(schema: &ProviderSchema, name: &str) -> bool {
    let mut types = schema.resource_schemas.keys().chain(schema.data_source_schemas.keys());
    types.any(|type_name| type_name.split('_').next() == Some(name))
}

impl Example {
    pub fn read(path: &Path, settings: &[Setting], updates: &[Setting]) -> Result<Self> {
        let path = std::path::absolute(path)?;
        let (mut files, mut folder) = (vec![path.clone()], path.parent().unwrap_or(&path));
        if path.is_dir() {
            let entries = std::fs::read_dir(&path)?.flatten().map(|entry| entry.path());
            files = entries.filter(|file| file.extension().is_some_and(|it| it == "tf")).collect();
            files.sort();
            folder = &path;
        }
        let (mut pending, mut providers, mut locals) = (Vec::new(), Vec::new(), Vec::new());
        let mut variables = Map::new();
        for file in files {
            let text =
                text::read(&file).with_context(|| format!("can't read {}", file.display()))?;
            for block in
                hcl::parse(&text).with_context(|| file.display().to_string())?.into_blocks()
            {
                let labels: Vec<_> = block.labels.iter().map(|label| label.as_str()).collect();
                match (block.identifier(), &labels[..]) {
                    (kind @ ("resource" | "data"), [type_name, name]) => {
                        let is_data = kind == "data";
                        let address =
                            format!("{}{type_name}.{name}", if is_data { "data." } else { "" });
                        let type_name = type_name.to_string();
                        pending.push(Item { address, type_name, is_data, body: block.body });
                    }
                    ("variable", [name]) => {
                        let default = attribute(&block.body, "default");
                        let default = default.map(|it| it.evaluate(&Context::new())).transpose()?;
                        variables.insert(name.to_string(), default);
                    }
                    ("provider", [_]) if attribute(&block.body, "alias").is_none() => {
                        providers.push(block)
                    }
                    ("import", []) => bail!(
                        "an import block names an object that exists, which this would delete"
                    ),
                    ("locals", []) => locals.extend(block.body.into_attributes()),
                    _ => {}
                }
            }
        }
        ensure!(!pending.is_empty(), "{} has no resource or data block", path.display());
        let state = std::fs::read(folder.join("terraform.tfstate")).unwrap_or_default();
        let state: serde_json::Value = serde_json::from_slice(&state).unwrap_or_default();
        ensure!(
            state["resources"][0].is_null(),
            "the example has been applied, and this could overwrite and delete its objects: destroy them first"
        );
        let first = assign(&mut variables, settings)?;
        let variables = [first, assign(&mut variables, updates)?];
        Ok(Self { folder: folder.into(), pending, providers, locals, variables, known: Map::new() })
    }

    /// Returns the configuration of the provider with this schema.
    pub fn provider(&self, schema: &ProviderSchema) -> Result<Value> {
        let block = self.providers.iter().find(|block| owns(schema, block.labels[0].as_str()));
        let body = block.map(|block| block.body.clone()).unwrap_or_default();
        convert::config(&body, &schema.provider.block, &self.context(Stage::First))
            .context("the provider block")
    }

    /// Removes and returns the next block, in dependency order.
    pub fn take(&mut self) -> Option<Item> {
        let context = self.context(Stage::First);
        // A local has no value until what it refers to has one.
        let unset = |local: &&hcl::Attribute| local.expr.evaluate(&context).is_err();
        let locals = self.locals.iter().filter(unset).map(|local| format!("local.{}", local.key));
        let missing: Vec<_> =
            self.pending.iter().map(|it| it.address.clone()).chain(locals).collect();
        let is_ready = |item: &Item| !missing.iter().any(|address| mentions(&item.body, address));
        let position = self.pending.iter().position(is_ready).unwrap_or(0);
        (!self.pending.is_empty()).then(|| self.pending.remove(position))
    }

    /// Returns whether a later block may refer to `item`.
    pub fn needs(&self, item: &Item) -> bool {
        let locals = Body::from_iter(self.locals.clone());
        self.pending
            .iter()
            .any(|later| [&later.body, &locals].iter().any(|it| mentions(it, &item.address)))
    }

    pub fn config(&self, item: &Item, block: &schema::Block, stage: Stage) -> Result<Value> {
        ensure!(attribute(&item.body, "provider").is_none(), "provider aliases are not supported");
        let mut context = self.context(stage);
        if let Some((name, key)) = first_instance(&item.body, &context)? {
            context.declare_var(name, key);
        }
        convert::config(&item.body, block, &context)
    }

    /// Lets later blocks refer to `item`.
    pub fn learn(&mut self, item: &Item, state: &Value) -> Result<()> {
        let value = match first_instance(&item.body, &self.context(Stage::First))? {
            None => to_hcl(state),
            Some((_, key)) => match key.get("key") {
                Some(hcl::Value::String(key)) => Map::from([(key.clone(), to_hcl(state))]).into(),
                _ => vec![to_hcl(state)].into(),
            },
        };
        let (path, name) = item.address.rsplit_once('.').unwrap_or_default();
        let mut members = &mut self.known;
        for word in path.split('.') {
            let entry =
                members.entry(word.into()).or_insert_with(|| hcl::Value::Object(Map::new()));
            members = entry.as_object_mut().context("two blocks' addresses overlap")?;
        }
        members.insert(name.into(), value);
        Ok(())
    }

    fn context(&self, stage: Stage) -> Context<'static> {
        let mut context = functions::context();
        context.declare_var("var", self.variables[stage as usize].clone());
        for (name, value) in &self.known {
            context.declare_var(hcl::Identifier::unchecked(name), value.clone());
        }
        // Locals may refer to each other in any order.
        let mut locals = Map::<String, hcl::Value>::new();
        loop {
            context.declare_var("local", locals.clone());
            let unset = self.locals.iter().filter(|local| !locals.contains_key(local.key()));
            let found: Vec<_> = unset
                .filter_map(|it| Some((it.key().into(), it.expr.evaluate(&context).ok()?)))
                .collect();
            if found.is_empty() {
                return context;
            }
            locals.extend(found);
        }
    }
}

/// Applies `settings`, and returns the variables that have a value.
fn assign(
    variables: &mut Map<String, Option<hcl::Value>>,
    settings: &[Setting],
) -> Result<Map<String, hcl::Value>> {
    for Setting(name, text) in settings {
        let slot = variables.get_mut(name).with_context(|| format!("it has no variable {name}"))?;
        *slot = Some(match slot {
            None | Some(hcl::Value::Null | hcl::Value::String(_)) => text.as_str().into(),
            _ => text.parse::<Expression>().context(name.clone())?.evaluate(&Context::new())?,
        });
    }
    Ok(variables.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?))).collect())
}

/// Returns the `count` or `each` variable for the block's first instance.
fn first_instance(
    body: &Body,
    context: &Context,
) -> Result<Option<(&'static str, Map<String, hcl::Value>)>> {
    if let Some(count) = attribute(body, "count") {
        ensure!(count.evaluate(context)?.as_u64() != Some(0), "count is 0");
        return Ok(Some(("count", Map::from([("index".into(), 0.into())]))));
    }
    let Some(each) = attribute(body, "for_each") else { return Ok(None) };
    let first = match each.evaluate(context)? {
        hcl::Value::Array(keys) => keys.into_iter().next().map(|key| (key.clone(), key)),
        hcl::Value::Object(members) => members.into_iter().next().map(|(key, it)| (key.into(), it)),
        _ => None,
    };
    let Some((key, value)) = first else { bail!("for_each has no element") };
    Ok(Some(("each", Map::from([("key".into(), key), ("value".into(), value)]))))
}

fn attribute<'a>(body: &'a Body, name: &str) -> Option<&'a Expression> {
    body.attributes().find(|attribute| attribute.key() == name).map(hcl::Attribute::expr)
}

fn mentions(body: &Body, address: &str) -> bool {
    let text = hcl::format::to_string(body).unwrap_or_default();
    let is_word = |c: char| c.is_alphanumeric() || "_-".contains(c);
    text.match_indices(address).any(|(start, _)| {
        !text[..start].ends_with(|c| is_word(c) || c == '.')
            && !text[start + address.len()..].starts_with(is_word)
    })
}
