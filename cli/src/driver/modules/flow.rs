//! Which arguments a variable's value may reach, by the names in their expressions.
//!
//! It takes no notice of which module a name is in, so it errs towards more.

use std::collections::BTreeSet;
use std::path::PathBuf;

use hcl::Value;

use super::syntax::{self, blocks, labelled};

/// An expression, and how others refer to its value.
struct Binding {
    reference: String,
    text: String,
    /// Its name, if a provider gets it.
    argument: Option<String>,
}

/// The names of the arguments of resources, data sources and providers that depend on `variables`.
pub fn arguments_fed_by<'a>(
    variables: &[String],
    files: impl Iterator<Item = &'a PathBuf>,
) -> BTreeSet<String> {
    let mut left =
        Vec::from_iter(files.flat_map(|file| syntax::parse(file)).flat_map(|it| bindings(&it)));
    let mut references = Vec::from_iter(variables.iter().map(|name| format!("var.{name}")));
    let mut arguments = BTreeSet::new();
    while let Some(reference) = references.pop() {
        let goes_on = |rest: &str| rest.starts_with(|it: char| it.is_alphanumeric() || it == '_');
        let is_fed =
            |it: &mut Binding| it.text.split(&reference).skip(1).any(|rest| !goes_on(rest));
        for fed in left.extract_if(.., is_fed) {
            references.push(fed.reference);
            arguments.extend(fed.argument);
        }
    }
    arguments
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
