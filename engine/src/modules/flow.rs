//! Finds the arguments that a variable's value may reach, by matching names in expressions.
//!
//! The analysis ignores which module a name is in, so it may report too many arguments.

use std::collections::BTreeSet;
use std::path::PathBuf;

use hcl::Value;

use super::syntax::{self, blocks, labelled};

/// The functions that keep a string intact, or encode it in a way that masking recognises.
const KEEPING: &str = "base64encode can chomp coalesce compact concat distinct element flatten \
    format formatlist join jsonencode keys length lookup merge nonsensitive one sensitive tolist \
    tomap toset tostring trimspace try urlencode values yamlencode zipmap";

/// An expression, and the reference by which other expressions use its value.
struct Binding {
    reference: String,
    text: String,
    /// The argument's name, if the value is passed to a provider.
    argument: Option<String>,
}

/// Returns the names of the resource, data source and provider arguments that depend on an
/// `unknown` variable, or on a `known` variable that a function has transformed.
pub fn arguments_fed_by<'a>(
    unknown: &[String],
    known: &[&String],
    files: impl Iterator<Item = &'a PathBuf>,
) -> BTreeSet<String> {
    let all =
        Vec::from_iter(files.flat_map(|file| syntax::parse(file)).flat_map(|it| bindings(&it)));
    let variable = |name: &String| format!("var.{name}");
    let mut rewritten = fed(&all, known.iter().copied().map(variable).collect());
    rewritten.retain(|it| it.rewrites());
    let references = rewritten.iter().map(|it| it.reference.clone());
    let further = fed(&all, references.chain(unknown.iter().map(variable)).collect());
    rewritten.into_iter().chain(further).filter_map(|it| it.argument.clone()).collect()
}

/// Returns the bindings that depend on `references`, directly or indirectly.
fn fed(all: &[Binding], mut references: Vec<String>) -> Vec<&Binding> {
    let (mut left, mut found) = (Vec::from_iter(all), Vec::new());
    while let Some(reference) = references.pop() {
        let is_fed = |it: &mut &Binding| {
            it.text.split(&reference).skip(1).any(|rest| !rest.starts_with(is_in_name))
        };
        for binding in left.extract_if(.., is_fed) {
            references.push(binding.reference.clone());
            found.push(binding);
        }
    }
    found
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

impl Binding {
    fn rewrites(&self) -> bool {
        let mut called = self.text.match_indices('(').filter_map(|(at, _)| {
            self.text[..at].rsplit(|it| !is_in_name(it)).next().filter(|name| !name.is_empty())
        });
        called.any(|name| !KEEPING.split(' ').any(|it| it == name))
    }
}

fn bindings(file: &Value) -> Vec<Binding> {
    fn members(block: &Value) -> impl Iterator<Item = (&str, &Value)> {
        block.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
    }
    let bind = |prefix: &str, (name, value): (&str, &Value), is_argument: bool| Binding {
        reference: if name == "for_each" {
            "each.value".into()
        } else {
            format!("{prefix}.{name}")
        },
        text: serde_json::to_string(value).unwrap_or_default(),
        argument: is_argument.then(|| name.into()),
    };
    let objects =
        ["data", "ephemeral", "resource"].into_iter().flat_map(|kind| labelled(file, kind));
    let objects =
        objects.flat_map(|(_, by_name)| members(by_name)).chain(labelled(file, "provider"));
    let arguments = objects.flat_map(|(_, block)| members(block).chain(labelled(block, "dynamic")));
    let inputs = labelled(file, "module").flat_map(|(_, block)| members(block));
    (arguments.map(|it| bind("", it, true)))
        .chain(inputs.map(|it| bind("var", it, false)))
        .chain(blocks(file, "locals").flat_map(members).map(|it| bind("local", it, false)))
        .chain(labelled(file, "output").map(|it| bind("", it, false)))
        .collect()
}
