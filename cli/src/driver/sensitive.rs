//! Finds the values of `sensitive` variables, which the engine tells no provider of, so that the run
//! can keep them out of what it prints and stores.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use hcl::Value;
use prost::Message;
use tfbox_runtime::value::{self as cty, Type, msgpack};
use tfbox_runtime::{Run, text};

use super::Invocation;
use super::modules::{self, Requirements};
use super::ordering::arguments::Arguments;
use crate::{hint, say};

/// The part of the engine's plan that has its variables.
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

pub fn hide(invocation: &Invocation, requirements: &Requirements, run: &Run) {
    say::hide_sensitive_of(run);
    // What is kept from everyone who can read the state's store must be kept from the journal's too.
    if requirements.encrypts_state {
        let sources = requirements.edited.keys().flat_map(|file| text::read(file));
        run.store_nothing_in_the_clear(&Vec::from_iter(sources).join(" "));
    }
    let (variables, files) = (&requirements.variables, requirements.edited.keys());
    let sources = || files.clone().flat_map(|file| text::read(file));
    // A file that didn't parse may declare one.
    let has_unread = requirements.is_partial && sources().any(|text| text.contains("sensitive"));
    if variables.sensitive.is_empty()
        && variables.literals.is_empty()
        && variables.computed.is_empty()
        && !has_unread
    {
        return;
    }
    run.keep_visible(&hint::tfbox(""));
    let (mut given, is_whole) = given(invocation);
    let mut unknown = variables.computed.clone();
    for (name, default) in &variables.sensitive {
        let mut values = given.remove(name).unwrap_or_default();
        values.extend(default.clone());
        // With no value, the engine asks for one.
        unknown.extend((values.is_empty() || !is_whole).then(|| name.clone()));
        values.iter().flat_map(texts).for_each(|text| run.add_sensitive(&text));
    }
    variables.literals.iter().flat_map(|it| texts(&it.1)).for_each(|text| run.add_sensitive(&text));
    let known =
        Vec::from_iter(variables.sensitive.keys().chain(variables.literals.iter().map(|it| &it.0)));
    let arguments = modules::arguments_fed_by(&unknown, &known, files.clone());
    if !unknown.is_empty() || !arguments.is_empty() || has_unread {
        let others = given
            .values()
            .flatten()
            .flat_map(texts)
            .filter(|_| !variables.taints_others && !has_unread);
        let public = Vec::from_iter(sources().chain(others)).join(" ");
        run.suspect((!has_unread).then_some(arguments), &public);
    }
}

/// Every value that a file, an option, `TF_VAR_` or a saved plan gives each variable, since one that is
/// overridden is a secret too. The flag says that all of those could be read.
fn given(invocation: &Invocation) -> (BTreeMap<String, Vec<Value>>, bool) {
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
    // Reading a pipe would leave nothing for the engine.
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
    // A test file gives values of its own.
    (given, is_whole && invocation.command() != "test")
}

/// A variable's type decides whether such a text is a string or an expression.
fn typed(text: &str) -> Vec<Value> {
    let parsed = text
        .trim_start()
        .starts_with(['[', '{'])
        .then(|| hcl::from_str::<Value>(&format!("it = {text}\n")).ok());
    parsed.flatten().into_iter().chain([text.into()]).collect()
}

/// `None` if it is encrypted.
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

fn texts(value: &Value) -> Vec<String> {
    match value {
        // The parser leaves a template's escapes as they were written.
        Value::String(text) => vec![text.clone(), text.replace("$${", "${").replace("%%{", "%{")],
        Value::Number(number) => vec![number.to_string()],
        Value::Array(all) => all.iter().flat_map(texts).collect(),
        Value::Object(all) => all.values().flat_map(texts).collect(),
        Value::Null | Value::Bool(_) => Vec::new(),
    }
}
