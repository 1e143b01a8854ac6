use anyhow::Result;
use serde_json::{Map, json};
use tfbox_runtime::contract::{Diagnostic, PathStep, Severity};
use tfbox_runtime::value::{Path, Step, Type, Value, json as cty_json, msgpack};

/// The object that `tfbox call` prints.
#[derive(Default)]
pub struct Output {
    fields: Map<String, serde_json::Value>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Output {
    /// JSON has no unknown values, so they are printed as null and `unknown` lists their paths.
    pub fn set_value(&mut self, name: &str, encoded: &[u8], ty: &Type) -> Result<()> {
        let mut value = msgpack::decode(encoded, ty)?;
        let mut unknown = Vec::new();
        find_unknowns(&value, &mut Path::default(), &mut unknown);
        if !unknown.is_empty() {
            self.fields.insert("unknown".into(), unknown.into());
        }
        value.nullify_unknowns();
        self.fields.insert(name.into(), serde_json::from_str(&cty_json::encode(&value, ty)?)?);
        Ok(())
    }

    pub fn set_paths(&mut self, name: &str, paths: &[Vec<PathStep>]) {
        self.fields.insert(name.into(), paths.iter().map(|steps| path(steps)).collect());
    }

    pub fn failed(&self) -> bool {
        Diagnostic::any_error(&self.diagnostics)
    }

    pub fn to_json(&self) -> String {
        let diagnostics = self.diagnostics.iter().map(|diagnostic| {
            json!({
                "severity": if diagnostic.severity == Severity::Error { "error" } else { "warning" },
                "summary": diagnostic.summary,
                "detail": diagnostic.detail,
                "path": path(&diagnostic.path),
            })
        });
        let mut fields = self.fields.clone();
        fields.insert("diagnostics".into(), diagnostics.collect());
        format!("{:#}", serde_json::Value::Object(fields))
    }
}

pub fn path(steps: &[PathStep]) -> String {
    let convert = |step: &PathStep| match step {
        PathStep::Attribute(name) => Step::Attribute(name.clone()),
        PathStep::Key(key) => Step::Key(key.clone()),
        PathStep::Index(index) => Step::Index(usize::try_from(*index).unwrap_or_default()),
    };
    Path(steps.iter().map(convert).collect()).to_string()
}

fn find_unknowns(value: &Value, here: &mut Path, found: &mut Vec<String>) {
    let parts: Vec<_> = match value {
        Value::Unknown => return found.push(here.to_string()),
        Value::Dynamic(typed) => return find_unknowns(&typed.1, here, found),
        Value::List(elements) => (0..).map(Step::Index).zip(elements).collect(),
        Value::Map(members) => {
            members.iter().map(|(name, member)| (Step::Attribute(name.clone()), member)).collect()
        }
        _ => return,
    };
    for (step, part) in parts {
        here.0.push(step);
        find_unknowns(part, here, found);
        here.0.pop();
    }
}
