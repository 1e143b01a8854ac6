//! Which arguments a variable's value may reach, by the names in their expressions.
//!
//! It takes no notice of which module a name is in, so it errs towards more.

use std::collections::BTreeSet;
use std::path::PathBuf;

use hcl::Value;

use super::syntax::{self, blocks, labelled};

/// The functions that leave a text whole, in a spelling that the run's masking knows.
const KEEPING: &str = "base64encode can chomp coalesce compact concat distinct element flatten \
    format formatlist join jsonencode keys length lookup merge nonsensitive one sensitive tolist \
    tomap toset tostring trimspace try urlencode values yamlencode zipmap";

/// An expression, and how others refer to its value.
struct Binding {
    reference: String,
    text: String,
    /// Its name, if a provider gets it.
    argument: Option<String>,
}

/// The names of the arguments of resources, data sources and providers that depend on an `unknown`
/// variable, or on what a function has made of a `known` one.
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

/// The bindings that depend on `references`, directly or not.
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
