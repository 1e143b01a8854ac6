//! Parses a plan from `show -json`, and checks whether one plan does more than another.

mod data;
mod observed;
mod planned;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;
use std::time::SystemTime;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tfbox_engine::State;
use tfbox_runtime::observer::{Action, ObjectId};

pub use observed::Observed;

use planned::{Planned, keys};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub variables: BTreeMap<String, Value>,
    terraform_version: String,
    configuration: Value,
    prior_state: Value,
    relevant_attributes: Vec<data::Relevant>,
    #[serde(deserialize_with = "by_address")]
    resource_changes: Changes,
    output_changes: BTreeMap<String, Change>,
    action_invocations: Vec<Value>,
    /// When planning finished, if this is only a copy of the plan that the user saw.
    #[serde(skip)]
    pub copied_at: Option<SystemTime>,
    #[serde(skip)]
    moves: OnceLock<BTreeMap<String, String>>,
}

/// A plan's changes, keyed by address and, for a deposed object, its deposed key.
type Changes = BTreeMap<(String, Option<String>), Change>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResourceChange {
    address: String,
    previous_address: Option<String>,
    deposed: Option<String>,
    #[serde(rename = "type")]
    type_name: String,
    provider_name: String,
    action_reason: String,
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
    #[serde(skip)]
    type_name: String,
    #[serde(skip)]
    provider: String,
    /// Whether `-replace` requested the change.
    #[serde(skip)]
    is_asked_for: bool,
    #[serde(skip)]
    is_sandboxed: bool,
    /// Whether the sandbox planned the same change in the user's own run, if that is known.
    #[serde(skip)]
    was_approved: Option<bool>,
}

fn by_address<'de, D: Deserializer<'de>>(from: D) -> Result<Changes, D::Error> {
    let keyed = |it: ResourceChange| {
        let change = Change {
            moved_from: it.previous_address,
            type_name: it.type_name,
            provider: it.provider_name,
            is_asked_for: it.action_reason == "replace_by_request",
            ..it.change
        };
        ((it.address, it.deposed), change)
    };
    Ok(Vec::deserialize(from)?.into_iter().map(keyed).collect())
}

impl Plan {
    /// Returns whether the engine that made the plan is version 1.`minor` or later.
    pub fn is_from_at_least(&self, minor: u32) -> bool {
        let mut numbers = self.terraform_version.split('.').map(|it| it.parse().unwrap_or(0));
        (numbers.next(), numbers.next()) >= (Some(1), Some(minor))
    }

    /// Returns the planned action, if it is an update, a delete or a delete-first replace.
    pub fn action_before_dependents(&self, address: &str) -> Option<Action> {
        self.current(self.after_moves(address))?.action_before_dependents()
    }

    /// Returns the address of the instance at `address` after the plan's moves.
    pub fn after_moves<'a>(&'a self, address: &'a str) -> &'a str {
        let moves = self.moves.get_or_init(|| {
            let changes = self.resource_changes.iter();
            changes.filter_map(|((to, _), it)| Some((it.moved_from.clone()?, to.clone()))).collect()
        });
        moves.get(address).map_or(address, String::as_str)
    }

    /// Returns the delete or delete-first replace that is still to be done to the object at
    /// `address` with these attributes.
    pub fn ends(&self, address: &str, attributes: &Value) -> Option<Action> {
        let change = self.current(address).filter(|it| it.before["id"] == attributes["id"])?;
        // A replacement that has finished may have kept the id.
        let is_done = change.attributes().any(|name| {
            let after = &change.after[name];
            !after.is_null() && *after == attributes[name] && *after != change.before[name]
        });
        change.action_before_dependents().filter(|action| *action != Action::Update && !is_done)
    }

    /// Returns whether the replacement at `address` may have the old object's id. If the type has
    /// no id, only a different name tells the two apart.
    pub fn may_keep_identity(&self, address: &str) -> bool {
        self.current(address).is_none_or(|Change { before, after, type_name, .. }| {
            match ObjectId::in_state(type_name, before).id {
                Some(_) => after["id"] == before["id"],
                None => after["name"].is_null() || after["name"] == before["name"],
            }
        })
    }

    /// Returns whether this `resource` block has provisioners. A plan doesn't say when they run.
    pub fn has_provisioners(&self, block: &str) -> bool {
        let (mut module, mut rest) = (&self.configuration["root_module"], block);
        while let Some((name, within)) =
            rest.strip_prefix("module.").and_then(|it| it.split_once('.'))
        {
            (module, rest) = (&module["module_calls"][name]["module"], within);
        }
        let mut resources = module["resources"].as_array().into_iter().flatten();
        resources.any(|it| it["address"] == rest && !it["provisioners"].is_null())
    }

    /// Returns the addresses whose `-replace` has not begun in `state`. Delete-first replacements
    /// are left out, since only their create remains by then.
    pub fn replacements_still_asked_for(&self, state: &State) -> Vec<&str> {
        let untouched = state.instances().filter_map(|(resource, instance)| {
            let key = (resource.address(instance), None);
            let ((address, _), it) = self.resource_changes.get_key_value(&key)?;
            let is_left = it.is_asked_for && it.actions() == ["create", "delete"];
            (is_left && it.before["id"] == instance.attributes["id"]).then_some(&**address)
        });
        untouched.collect()
    }

    /// If this plan has extra changes to leave out, returns the addresses of its other changes.
    ///
    /// A change is extra if it repeats what `approved` did to a resource that changes on every run,
    /// unless its address is in `pending`. If `approved` is a saved plan, a change that its
    /// `-target` excluded is also extra.
    pub fn without_extras(
        &self,
        approved: &Self,
        pending: &BTreeSet<String>,
        is_saved: bool,
    ) -> Option<Vec<&str>> {
        let changes = self.resource_changes.iter().filter(|(_, it)| it.actions() != ["no-op"]);
        let (extras, rest): (Vec<_>, Vec<_>) =
            changes.partition(|(key, change)| match approved.current(&key.0) {
                Some(earlier) => change.repeats(earlier) && !pending.contains(&key.0),
                None => is_saved && !approved.resource_changes.contains_key(key),
            });
        (!extras.is_empty()).then(|| rest.into_iter().map(|((address, _), _)| &**address).collect())
    }

    /// Returns whether the plan changes anything that the sandbox doesn't see.
    pub fn has_unobserved_changes(&self) -> bool {
        let mut changes = self.resource_changes.values().chain(self.output_changes.values());
        changes.any(|it| !it.is_sandboxed && !matches!(it.actions()[..], ["no-op" | "read"]))
            || !self.action_invocations.is_empty()
    }

    /// Describes the first thing that this plan would do and `approved` would not.
    pub fn beyond(&self, approved: &Self) -> Option<String> {
        let resources = self.resource_changes.iter().find_map(|(key, change)| {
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

    fn action_before_dependents(&self) -> Option<Action> {
        match self.actions()[..] {
            ["update"] => Some(Action::Update),
            ["delete"] => Some(Action::Delete),
            ["delete", "create"] => Some(Action::Replace),
            _ => None,
        }
    }

    /// Returns whether this change repeats one that `approved` has already made.
    fn repeats(&self, approved: &Self) -> bool {
        self.beyond(Some(approved)).is_some()
            && self.actions == approved.actions
            && approved.covers(self)
            && (self.before != approved.before || self.actions() == ["delete", "create"])
    }

    /// Returns a verb for what this change does and `approved` doesn't.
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
            _ if self.was_approved == Some(false) => false,
            // The copy may have read the object after someone changed it.
            ["update"] if self.was_approved == Some(true) => true,
            // A create or a delete may be the remaining half of a replacement.
            ["create"] => has("create") && approved.covers(self),
            ["delete"] => has("delete") && is_same_object,
            // The approved delete ran before the refused one, so this would be a second
            // replacement.
            ["delete", "create"] => false,
            ["update"] => has("update") && is_same_object && self.updates_as(approved),
            _ => self.actions == approved.actions && is_same_object && approved.covers(self),
        };
        (!is_within).then(|| self.actions.join(" and "))
    }

    /// Returns whether this update changes only what `approved` does, from and to the same values.
    /// An update that recurs in every plan has already been applied once, so its values differ.
    fn updates_as(&self, approved: &Self) -> bool {
        let changed: Vec<_> = self.attributes().filter(|name| self.changes(name)).collect();
        // The prior value of a computed attribute may have changed on the server.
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
