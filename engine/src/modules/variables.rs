//! Where the values of a configuration's `sensitive` variables come from.

use std::collections::BTreeMap;

use hcl::Value;

use super::module::Module;

#[derive(Default)]
pub struct Variables {
    /// The root module's variables that are sensitive or feed a sensitive one, with their defaults.
    pub sensitive: BTreeMap<String, Option<Value>>,
    /// The sensitive variables of called modules that are set to a literal, with their values.
    pub literals: Vec<(String, Value)>,
    /// The sensitive variables of called modules whose values only the engine can compute.
    pub computed: Vec<String>,
    /// Whether a `computed` value may come from a variable that isn't marked sensitive.
    pub taints_others: bool,
}

impl Variables {
    /// Records a module's sensitive variables, and the variables that it `passes_on` to sensitive
    /// ones. `call` is its `module` block. Returns the caller's variables that feed them.
    pub(super) fn add(
        &mut self,
        module: &Module,
        passes_on: &[String],
        call: Option<&Value>,
    ) -> Vec<String> {
        let mut of_caller = Vec::new();
        let variables = module.variables.iter();
        for (name, it) in variables.filter(|(name, it)| it.is_sensitive || passes_on.contains(name))
        {
            let Some(call) = call else {
                self.sensitive.insert(name.clone(), it.default.clone());
                continue;
            };
            let argument = call.as_object().and_then(|arguments| arguments.get(name));
            match argument.and_then(Value::as_str).and_then(variable_in) {
                Some(name) => of_caller.push(name.into()),
                None if argument.is_some_and(is_computed) => {
                    let text = serde_json::to_string(&argument).unwrap_or_default();
                    self.taints_others |=
                        ["each.", "local.", "var."].iter().any(|it| text.contains(it));
                    self.computed.push(name.clone());
                }
                None => {
                    let value = argument.or(it.default.as_ref());
                    self.literals.extend(value.map(|value| (name.clone(), value.clone())));
                }
            }
        }
        of_caller
    }
}

/// Returns the name in `${var.NAME}`, which is the parser's form of a plain reference.
fn variable_in(expression: &str) -> Option<&str> {
    let name = expression.strip_prefix("${var.")?.strip_suffix('}')?;
    name.chars().all(|it| it.is_alphanumeric() || "-_".contains(it)).then_some(name)
}

fn is_computed(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains("${") || text.contains("%{"),
        Value::Array(all) => all.iter().any(is_computed),
        Value::Object(all) => all.values().any(is_computed),
        _ => false,
    }
}
