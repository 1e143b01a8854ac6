//! The changes that the sandbox has planned for one run of the engine.
//!
//! For the user's own run, these are the approved changes themselves rather than a copy.

use std::collections::HashMap;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::Value as Json;
use tfbox_engine::Address;
use tfbox_runtime::contract::Diagnostic;
use tfbox_runtime::observer::{Action, ObjectId, Observer, PlannedChange};
use tfbox_runtime::value::Value;

use super::{Change, Plan};

type Changes = HashMap<(ObjectId, Action), Vec<Change>>;

#[derive(Default)]
pub struct Observed(Mutex<Changes>);

impl Observed {
    pub fn add(&self, planned: &PlannedChange<'_>) {
        let mut change = Change::default();
        if matches!(planned.action, Action::Create | Action::Update) {
            change.before = json(planned.prior).0;
            (change.after, change.after_unknown) = json(planned.planned);
        }
        self.0.lock().entry((planned.object.clone(), planned.action)).or_default().push(change);
    }

    pub fn has(&self, object: &ObjectId, action: Action) -> bool {
        self.0.lock().contains_key(&(object.clone(), action))
    }
}

impl Observer for Observed {
    fn planned<'a>(&'a self, change: PlannedChange<'a>) -> BoxFuture<'a, Vec<Diagnostic>> {
        self.add(&change);
        Box::pin(async { Vec::new() })
    }
}

impl Plan {
    /// Notes for each sandboxed change whether it is among the `approved` ones. `own` is what the
    /// sandbox planned for this plan.
    pub fn compare(&mut self, own: &Observed, approved: &Observed, sandboxed: &[Address]) {
        let (own, approved) = (own.0.lock(), approved.0.lock());
        // A provider isn't told addresses, so one verdict covers all changes with the same key.
        let mut verdicts = HashMap::new();
        for (key, changes) in own.iter() {
            let is_within = |change: &Change| {
                approved.get(key).into_iter().flatten().any(|earlier| match key.1 {
                    Action::Update => change.updates_as(earlier),
                    _ => earlier.covers(change),
                })
            };
            verdicts.insert(key, changes.iter().all(is_within));
        }
        for ((_, deposed), change) in &mut self.resource_changes {
            let provider = change.provider.parse().map(|it: Address| it.short());
            if !provider.is_ok_and(|it| sandboxed.iter().any(|ours| it.meets(ours))) {
                continue;
            }
            let object = |attributes| ObjectId::in_state(&change.type_name, attributes);
            let key = match change.actions()[..] {
                ["update"] => (object(&change.before), Action::Update),
                ["create"] | ["create", "delete"] => (object(&Json::Null), Action::Create),
                ["delete"] if deposed.is_none() => (object(&change.before), Action::Delete),
                // The refused delete shows that the user's run planned to delete this object.
                ["delete"] => {
                    change.is_sandboxed = true;
                    continue;
                }
                _ => continue,
            };
            change.was_approved = verdicts.get(&key).copied();
            change.is_sandboxed = true;
        }
    }
}

/// Returns a value and its unknowns, in the format of `show -json`.
fn json(value: &Value) -> (Json, Json) {
    let known = |json| (json, Json::Null);
    match value {
        Value::Null => known(Json::Null),
        Value::Unknown => (Json::Null, true.into()),
        Value::Bool(flag) => known((*flag).into()),
        Value::Number(number) => {
            let text = number.to_string();
            known(text.parse().unwrap_or(Json::String(text)))
        }
        Value::String(text) => known(text.as_str().into()),
        Value::List(elements) => {
            let (values, unknowns) = elements.iter().map(json).unzip();
            (Json::Array(values), Json::Array(unknowns))
        }
        Value::Map(members) => {
            let members = members.iter().map(|(name, member)| {
                let (value, unknown) = json(member);
                ((name.clone(), value), (name.clone(), unknown))
            });
            let (values, unknowns) = members.unzip();
            (Json::Object(values), Json::Object(unknowns))
        }
        Value::Dynamic(typed) => json(&typed.1),
    }
}
