//! A plan as `show -json` gives it, and whether one goes beyond another.

mod planned;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tfbox_runtime::observer::Action;

use crate::driver::state::State;
use planned::{Planned, keys};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub variables: BTreeMap<String, Value>,
    configuration: Value,
    #[serde(deserialize_with = "by_address")]
    resource_changes: Changes,
    output_changes: BTreeMap<String, Change>,
    action_invocations: Vec<Value>,
    #[serde(skip)]
    moves: OnceLock<BTreeMap<String, String>>,
}

/// By address and, for a deposed object, its key.
type Changes = BTreeMap<(String, Option<String>), Change>;

#[derive(Deserialize)]
struct ResourceChange {
    address: String,
    previous_address: Option<String>,
    deposed: Option<String>,
    change: Change,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Change {
    actions: Vec<String>,
    before: Value,
    after: Value,
    /// The shape of `after`, with `true` for each part that is not yet known.
    after_unknown: Value,
    importing: Value,
    #[serde(skip)]
    moved_from: Option<String>,
}

fn by_address<'de, D: Deserializer<'de>>(from: D) -> Result<Changes, D::Error> {
    let keyed = |it: ResourceChange| {
        ((it.address, it.deposed), Change { moved_from: it.previous_address, ..it.change })
    };
    Ok(Vec::deserialize(from)?.into_iter().map(keyed).collect())
}

impl Plan {
    /// What is done to an instance, unless it is a delete that waits for its dependents.
    pub fn action_before_dependents(&self, address: &str) -> Option<Action> {
        match self.current(self.after_moves(address))?.actions()[..] {
            ["update"] => Some(Action::Update),
            ["delete"] => Some(Action::Delete),
            ["delete", "create"] => Some(Action::Replace),
            _ => None,
        }
    }

    /// Where it puts the instance that state has at `address`.
    pub fn after_moves<'a>(&'a self, address: &'a str) -> &'a str {
        let moves = self.moves.get_or_init(|| {
            let changes = self.resource_changes.iter();
            changes.filter_map(|((to, _), it)| Some((it.moved_from.clone()?, to.clone()))).collect()
        });
        moves.get(address).map_or(address, String::as_str)
    }

    /// Whether it only deletes what is at `address`, and that is the object with these attributes.
    pub fn removes(&self, address: &str, attributes: &Value) -> bool {
        self.current(address)
            .is_some_and(|it| it.actions() == ["delete"] && it.before["id"] == attributes["id"])
    }

    /// The addresses whose old object has been replaced, or at least deleted, by the time of `state`.
    pub fn replaced_since(&self, state: &State) -> BTreeSet<String> {
        let mut replaced: BTreeSet<_> =
            self.resource_changes.keys().map(|(at, _)| at.clone()).collect();
        for (resource, instance) in state.instances() {
            let address = resource.address(instance);
            // The new object may have the old one's id, unless both must exist at once.
            let is_untouched = self.current(&address).is_some_and(|it| {
                it.before["id"] == instance.attributes["id"] && it.actions() != ["delete", "create"]
            });
            if is_untouched {
                replaced.remove(&address);
            }
        }
        replaced
    }

    /// If it does again what `approved` has done, as it will to a resource that changes on every
    /// run, the addresses of its other changes. Those at `pending` can't have been done.
    pub fn without_repeats(
        &self,
        approved: &Self,
        pending: &BTreeSet<String>,
    ) -> Option<Vec<&str>> {
        let changes = self.resource_changes.iter().filter(|(_, it)| it.actions() != ["no-op"]);
        let (repeats, rest): (Vec<_>, Vec<_>) = changes.partition(|((address, _), change)| {
            approved.current(address).is_some_and(|earlier| {
                change.beyond(Some(earlier)).is_some()
                    && earlier.actions == change.actions
                    && earlier.covers(change)
                    && !pending.contains(address)
            })
        });
        (!repeats.is_empty())
            .then(|| rest.into_iter().map(|((address, _), _)| &**address).collect())
    }

    /// The first thing that it would do and `approved` would not. `held` are the addresses in state.
    pub fn beyond(&self, approved: &Self, held: &BTreeSet<String>) -> Option<String> {
        let resources = self.resource_changes.iter().find_map(|(key, change)| {
            // A server may be slow to show a new object.
            if change.actions() == ["create"] && held.contains(&key.0) {
                return Some(format!("would create {} again", key.0));
            }
            // The old object of a replacement has become a deposed one.
            let earlier = approved.resource_changes.get(key).or_else(|| approved.current(&key.0));
            Some(format!("would {} {}", change.beyond(earlier)?, key.0))
        });
        let has_other_inputs =
            self.configuration != approved.configuration || self.variables != approved.variables;
        let mut outputs = self.output_changes.iter().filter(|(_, it)| it.actions() != ["no-op"]);
        let is_new = |(name, change): &(&String, &Change)| {
            approved.output_changes.get(*name).is_none_or(|it| !it.covers(change))
        };
        let invokes =
            self.action_invocations.iter().any(|it| !approved.action_invocations.contains(it));
        let excess = resources
            .or_else(|| outputs.find(is_new).map(|(name, _)| format!("would change output.{name}")))
            .or_else(|| invokes.then(|| "would invoke an action".into()));
        let excess = excess.map(|excess| format!("{excess}, which goes beyond the approved one"));
        excess.or_else(|| {
            has_other_inputs.then(|| "has another configuration or other variables".into())
        })
    }

    fn current(&self, address: &str) -> Option<&Change> {
        self.resource_changes.get(&(address.into(), None))
    }
}

impl Change {
    fn actions(&self) -> Vec<&str> {
        self.actions.iter().map(String::as_str).collect()
    }

    /// What it does that `approved` doesn't, as a verb.
    fn beyond(&self, approved: Option<&Self>) -> Option<String> {
        let nothing = Self::default();
        let approved = approved.unwrap_or(&nothing);
        if !self.importing.is_null() && self.importing != approved.importing {
            return Some("import".into());
        }
        if self.moved_from.is_some() && self.moved_from != approved.moved_from {
            return Some("move".into());
        }
        let has = |action| approved.actions().contains(&action);
        let is_same_object = match &self.before["id"] {
            Value::Null => self.before == approved.before,
            id => *id == approved.before["id"],
        };
        let is_within = match self.actions()[..] {
            ["no-op" | "read"] => true,
            // These may be what is left of a replacement.
            ["create"] => has("create") && approved.covers(self),
            ["delete"] => has("delete") && is_same_object,
            // Its delete came before the refused one, so this would be a second replacement.
            ["delete", "create"] => false,
            ["update"] => has("update") && is_same_object && self.updates_as(approved),
            _ => self.actions == approved.actions && is_same_object && approved.covers(self),
        };
        (!is_within).then(|| self.actions.join(" and "))
    }

    /// Whether it changes only what `approved` does, from and to the same values. An update that is
    /// planned anew each time has been done once already, so its values have moved on.
    fn updates_as(&self, approved: &Self) -> bool {
        let changed: Vec<_> = self.attributes().filter(|name| self.changes(name)).collect();
        // What the server computes may have moved on by itself.
        let is_computed = |name: &str| self.after_unknown[name] == true;
        let has_known = changed.iter().any(|name| !is_computed(name));
        changed.into_iter().all(|name| {
            approved.changes(name)
                && approved.part(name).covers(self.part(name))
                && (self.before[name] == approved.before[name] || (has_known && is_computed(name)))
        })
    }

    fn attributes(&self) -> impl Iterator<Item = &str> {
        keys([&self.before, &self.after, &self.after_unknown]).into_iter()
    }

    fn changes(&self, name: &str) -> bool {
        self.part(name).has_unknowns() || self.after[name] != self.before[name]
    }

    fn part(&self, name: &str) -> Planned<'_> {
        Planned(&self.after[name], &self.after_unknown[name])
    }

    fn covers(&self, later: &Self) -> bool {
        Planned(&self.after, &self.after_unknown)
            .covers(Planned(&later.after, &later.after_unknown))
    }
}

#[cfg(test)]
mod tests;
