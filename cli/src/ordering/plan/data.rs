//! Compares the data source results in the approved plan with those in its copy.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use tfbox_engine::State;
use tfbox_runtime::text;

use super::Plan;
use super::planned::keys;

/// An attribute that a planned change depends on, according to the engine.
#[derive(Deserialize)]
pub struct Relevant {
    resource: String,
    #[serde(default)]
    attribute: Value,
}

impl Plan {
    /// Returns a data source whose result in this copy differs from the approved plan's result,
    /// which `state` records.
    ///
    /// An attribute that differs at every read, such as a response's date, is ignored unless a
    /// change in `later` depends on it.
    pub fn data_that_changed(&self, state: &State, later: &Self) -> Option<String> {
        let data = state.resources.iter().filter(|resource| !resource.is_managed());
        let approved: BTreeMap<_, _> = data
            .flat_map(|data| data.instances.iter().map(|it| (data.address(it), &it.attributes)))
            .collect();
        let read_later = later.data();
        let has_changed = |(address, copied): &(&str, Value)| {
            let Some(approved) = approved.get(*address).map(|it| untyped(it)) else { return true };
            let mut names = keys([&approved, copied]).into_iter();
            let is_settled =
                |name| read_later.get(address).is_some_and(|it| it[name] == copied[name]);
            let mut paths = later.relevant_attributes.iter().filter(|it| it.resource == *address);
            names.any(|name| approved[name] != copied[name] && is_settled(name))
                || paths.any(|it| at(&approved, &it.attribute) != at(copied, &it.attribute))
        };
        let is_read_in_the_plan = |(address, _): &(&str, Value)| self.current(address).is_none();
        let changed = self.data().into_iter().filter(is_read_in_the_plan).find(has_changed);
        changed.map(|(address, _)| text::line(address, 200))
    }

    fn data(&self) -> BTreeMap<&str, Value> {
        let (mut data, mut modules) =
            (BTreeMap::new(), vec![&self.prior_state["values"]["root_module"]]);
        while let Some(module) = modules.pop() {
            let list = |name: &str| module[name].as_array().into_iter().flatten();
            modules.extend(list("child_modules"));
            let found = list("resources").filter(|it| it["mode"] == "data");
            data.extend(
                found.filter_map(|it| Some((it["address"].as_str()?, untyped(&it["values"])))),
            );
        }
        data
    }
}

fn at<'a>(value: &'a Value, path: &Value) -> &'a Value {
    path.as_array().into_iter().flatten().fold(value, |value, step| match step {
        Value::String(name) if value.is_object() => &value[name],
        // If a step can't be followed, as into a set, use the whole value.
        _ => step.as_u64().and_then(|index| value.get(index as usize)).unwrap_or(value),
    })
}

/// Removes the type wrappers that state puts around dynamic values, since a plan has none.
fn untyped(value: &Value) -> Value {
    match value {
        Value::Object(members) if keys([value]).into_iter().eq(["type", "value"]) => {
            untyped(&members["value"])
        }
        Value::Object(members) => members.iter().map(|(name, it)| (name, untyped(it))).collect(),
        Value::Array(elements) => elements.iter().map(untyped).collect(),
        _ => value.clone(),
    }
}
