//! Guesses an argument's text by following its references to variables and locals.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hcl::Value;

use super::module::Variable;

const MAX_GUESSES: usize = 16;

/// References may form a cycle, or fan out.
const MAX_REFERENCES: usize = 200;
const MAX_TEXT: usize = 2000;

/// The variables and locals of each module, by its folder.
#[derive(Default)]
pub struct Values {
    pub(super) scopes: BTreeMap<PathBuf, Scope>,
}

#[derive(Default)]
pub(super) struct Scope {
    pub variables: BTreeMap<String, Variable>,
    pub locals: BTreeMap<String, Value>,
    /// Each `module` block that calls this module, with its own module's folder.
    pub calls: Vec<(PathBuf, Value)>,
}

/// A text that an argument may have.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Guess {
    pub text: String,
    /// If false, something that only the engine can compute follows `text`.
    pub is_whole: bool,
    /// The first reference that the text came through, such as `var.url`.
    pub through: Option<String>,
}

struct Search<'a> {
    values: &'a Values,
    /// The values that the run gives the root module's variables.
    given: &'a BTreeMap<String, Vec<Value>>,
    references_left: usize,
}

impl Values {
    /// Returns the texts that `template` may have in the module in `folder`. A sensitive variable is
    /// never followed.
    pub fn guess(
        &self,
        folder: &Path,
        template: &str,
        given: &BTreeMap<String, Vec<Value>>,
    ) -> Vec<Guess> {
        Search { values: self, given, references_left: MAX_REFERENCES }.expand(folder, template)
    }
}

impl<'a> Search<'a> {
    fn expand(&mut self, folder: &Path, template: &str) -> Vec<Guess> {
        let start = ["${", "%{"].into_iter().filter_map(|mark| template.find(mark)).min();
        let Some((before, rest)) = start.map(|start| template.split_at(start)) else {
            return vec![Guess { text: template.into(), is_whole: true, through: None }];
        };
        let (reference, after) = rest[2..].split_once('}').unwrap_or_default();
        let of_module = folder.to_str().filter(|_| reference.trim() == "path.module");
        let mut middles = Vec::from_iter(of_module.map(|text| Guess {
            text: text.into(),
            is_whole: true,
            through: None,
        }));
        for (folder, value) in self.follow(folder, reference.trim()) {
            middles.extend(match value {
                Value::String(text) => self.expand(folder, text),
                Value::Number(number) => self.expand(folder, &number.to_string()),
                _ => Vec::new(),
            });
        }
        if middles.is_empty() {
            return vec![Guess { text: before.into(), ..Guess::default() }];
        }
        let (ends, unknown) = (self.expand(folder, after), [Guess::default()]);
        let joined = middles.iter().flat_map(|middle| {
            let ends =
                if middle.is_whole && middle.text.len() < MAX_TEXT { &ends[..] } else { &unknown };
            ends.iter().map(move |end| Guess {
                text: [before, &middle.text, &end.text].concat(),
                is_whole: end.is_whole,
                through: Some(reference.trim().into()),
            })
        });
        joined.take(MAX_GUESSES).collect()
    }

    /// Returns the values of a reference such as `var.api.url`, each with the module that wrote it.
    fn follow(&mut self, folder: &Path, reference: &str) -> Vec<(&'a Path, &'a Value)> {
        let is_plain = reference.chars().all(|it| it.is_alphanumeric() || "._-".contains(it));
        let scope = self.values.scopes.get_key_value(folder).filter(|_| is_plain);
        let (mut names, left) = (reference.split('.'), self.references_left.checked_sub(1));
        let (Some((folder, scope)), Some(left), Some(kind), Some(name)) =
            (scope, left, names.next(), names.next())
        else {
            return Vec::new();
        };
        self.references_left = left;
        let member = |value: &'a Value, name: &str| value.as_object()?.get(name);
        let own = |value: &'a Value| (&**folder, value);
        let found: Vec<_> = match (kind, scope.variables.get(name)) {
            ("local", _) => scope.locals.get(name).map(own).into_iter().collect(),
            ("var", Some(Variable { is_sensitive: false, default })) if scope.calls.is_empty() => {
                match self.given.get(name) {
                    Some(given) => given.iter().map(own).collect(),
                    None => default.iter().map(own).collect(),
                }
            }
            ("var", Some(Variable { is_sensitive: false, default })) => {
                let of_call = |(caller, call): &'a (PathBuf, Value)| {
                    member(call, name).map(|it| (&**caller, it)).or(default.as_ref().map(own))
                };
                scope.calls.iter().filter_map(of_call).take(MAX_GUESSES).collect()
            }
            _ => Vec::new(),
        };
        let within = |(folder, value)| Some((folder, names.clone().try_fold(value, member)?));
        found.into_iter().filter_map(within).collect()
    }
}
