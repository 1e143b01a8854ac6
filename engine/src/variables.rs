//! The values that a run gives the root module's variables.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use hcl::Value;
use prost::Message;
use tfbox_runtime::value::{self as cty, Type, msgpack};

use crate::{Arguments, Invocation, modules};

/// The part of the engine's plan that holds its variables.
#[derive(Message)]
struct Plan {
    #[prost(btree_map = "string, message", tag = "2")]
    variables: BTreeMap<String, PlanValue>,
}

#[derive(Message, PartialEq)]
struct PlanValue {
    #[prost(bytes = "vec", tag = "1")]
    msgpack: Vec<u8>,
}

/// Returns every value that a file, an option, `TF_VAR_` or a saved plan gives each variable, since
/// an overridden value is still a secret. The flag is true if every source could be read.
pub fn given(invocation: &Invocation) -> (BTreeMap<String, Vec<Value>>, bool) {
    let (mut given, mut is_whole) = (BTreeMap::<_, Vec<_>>::new(), true);
    let folder = invocation.folder();
    let is_automatic = |name: &str| {
        let name = name.strip_suffix(".json").unwrap_or(name);
        name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
    };
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let files =
        files.filter(|it| is_automatic(&it.file_name().to_string_lossy())).map(|it| it.path());
    let files = files.chain(invocation.option("var-file").map(|name| folder.join(name)));
    // Skip pipes, since reading one would leave nothing for the engine.
    let mut sources =
        Vec::from_iter(files.map(|file| file.is_file().then(|| modules::parse(&file).ok())?));
    if let Some(name) =
        Arguments::of(invocation).saved_plan().filter(|_| invocation.command() == "apply")
    {
        sources.push(in_plan(&folder.join(name)));
    }
    for source in sources {
        let Some(Value::Object(values)) = source else {
            is_whole = false;
            continue;
        };
        values.into_iter().for_each(|(name, value)| given.entry(name).or_default().push(value));
    }
    for (name, value) in invocation.option("var").filter_map(|it| it.split_once('=')) {
        given.entry(name.into()).or_default().extend(typed(value));
    }
    for (name, value) in std::env::vars_os() {
        if let Some(name) = name.to_string_lossy().strip_prefix("TF_VAR_") {
            given.entry(name.into()).or_default().extend(typed(&value.to_string_lossy()));
        }
    }
    // A test file sets its own values, which are not read here.
    (given, is_whole && invocation.command() != "test")
}

/// Returns `text` as a string and, if it parses, as a collection, since the variable's type decides
/// which the engine uses.
fn typed(text: &str) -> Vec<Value> {
    let parsed = text
        .trim_start()
        .starts_with(['[', '{'])
        .then(|| hcl::from_str::<Value>(&format!("it = {text}\n")).ok());
    parsed.flatten().into_iter().chain([text.into()]).collect()
}

/// Returns the variables in a saved plan, or `None` if the plan is encrypted or unreadable.
fn in_plan(path: &Path) -> Option<Value> {
    fn convert(value: cty::Value) -> Value {
        match value {
            cty::Value::String(text) => text.into(),
            cty::Value::Number(number) => number.to_string().into(),
            cty::Value::List(all) => all.into_iter().map(convert).collect(),
            cty::Value::Map(all) => all.into_values().map(convert).collect(),
            cty::Value::Dynamic(typed) => convert(typed.1),
            _ => Value::Null,
        }
    }
    let mut archive = zip::ZipArchive::new(path.is_file().then(|| File::open(path).ok())??).ok()?;
    let mut encoded = Vec::new();
    archive.by_name("tfplan").ok()?.read_to_end(&mut encoded).ok()?;
    let variables = Plan::decode(&encoded[..]).ok()?.variables.into_iter();
    let decode = |(name, value): (_, PlanValue)| {
        Some((name, convert(msgpack::decode(&value.msgpack, &Type::Dynamic).ok()?)))
    };
    variables.map(decode).collect::<Option<_>>().map(Value::Object)
}

/// Returns every string and number in `value`.
pub fn texts(value: &Value) -> Vec<String> {
    match value {
        // The parser leaves a template's escapes as they were written.
        Value::String(text) => vec![text.clone(), text.replace("$${", "${").replace("%%{", "%{")],
        Value::Number(number) => vec![number.to_string()],
        Value::Array(all) => all.iter().flat_map(texts).collect(),
        Value::Object(all) => all.values().flat_map(texts).collect(),
        Value::Null | Value::Bool(_) => Vec::new(),
    }
}
