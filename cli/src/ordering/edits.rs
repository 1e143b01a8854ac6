//! The state edits that move a delete after the updates, and the edits that undo them.
//!
//! A removed instance is flagged `create_before_destroy`. A replaced instance is also deposed, as
//! the engine itself does for that flag, so that the next plan creates its successor first.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tfbox_engine::state::{Instance, Resource};
use tfbox_engine::{Address, State};
use tfbox_runtime::observer::{Action, ObjectId};

use super::plan::Plan;

const FLAG: &str = "create_before_destroy";

/// The prefix of the deposed keys that tfbox generates. It lets any machine tell them from the
/// engine's keys, which are eight random hex digits.
const KEY_PREFIX: &str = "7fb0c5";

/// Providers whose objects exist only in state, so deleting an old one can't affect its successor.
const LOGICAL_PROVIDERS: [&str; 4] =
    ["hashicorp/null", "hashicorp/random", "hashicorp/time", "hashicorp/tls"];

#[derive(Debug, PartialEq)]
pub enum Edit {
    Flag,
    Unflag,
    Depose(String),
    Restore,
    Forget,
}

/// A list of edits, each with its instance's address.
pub type Edits = Vec<(String, Edit)>;

pub fn is_ours(instance: &Instance) -> bool {
    instance.deposed.as_ref().is_some_and(|key| key.starts_with(KEY_PREFIX))
}

pub fn is_logical(resource: &Resource, instance: &Instance) -> bool {
    let source = resource.source(instance);
    source.is_some_and(|it| it.is_built_in() || LOGICAL_PROVIDERS.contains(&&*it.to_string()))
}

/// Returns the instances that succeed a deposed object and have the type and id of `object`.
pub fn twins<'a>(
    state: &'a State,
    object: &'a ObjectId,
) -> impl Iterator<Item = (&'a Resource, &'a Instance)> {
    current(state).filter(move |(resource, it)| {
        object.id.is_some()
            && resource.type_name == object.type_name
            && resource.object(it) == *object
            && our_keys(resource, it).next().is_some()
    })
}

fn current(state: &State) -> impl Iterator<Item = (&Resource, &Instance)> {
    state.instances().filter(|(_, it)| it.deposed.is_none())
}

/// Returns the edits that make the engine delete the `stuck` instances after updating dependents.
pub fn to_reorder(
    state: &State,
    stuck: &[String],
    approved: &Plan,
    sandboxed: &[Address],
) -> Result<Edits> {
    let going: Vec<_> = current(state)
        .filter_map(|(resource, it)| {
            let address = resource.address(it);
            Some((approved.ends(&address, &it.attributes)?, address, resource, it))
        })
        .collect();
    let found: Vec<_> = going.iter().filter(|(_, address, ..)| stuck.contains(address)).collect();
    ensure!(!found.is_empty(), "someone has changed the object or its state. Apply again");
    // Their dependencies must be deleted last too, or the engine's graph has a cycle.
    let needed: BTreeSet<_> = found.iter().flat_map(|(.., it)| &it.dependencies).collect();

    let mut edits = Edits::new();
    for (action, address, resource, instance) in &going {
        if !stuck.contains(address) && !needed.contains(&resource.block()) {
            continue;
        }
        if *action == Action::Replace {
            let is_logical = is_logical(resource, instance);
            let block = resource.block();
            let held_up = |how: &str| {
                format!(
                    "{address} is being replaced too, {how}, and can't be deleted before {}. Apply \
                     the two changes one after the other, or give {block} create_before_destroy",
                    found[0].1
                )
            };
            // Only in the sandbox can tfbox stop a delete that would hit the new object.
            ensure!(
                is_logical || resource.is_among(instance, sandboxed),
                held_up("by a native provider")
            );
            // A deposed object's provisioners never run. A refused delete has already run its own.
            ensure!(
                stuck.contains(address) || !approved.has_provisioners(&block),
                held_up("has a provisioner")
            );
            ensure!(
                is_logical || !approved.may_keep_identity(address),
                "the new {address} can't be told from the old one, which is in use, so the two can't \
                 exist at once. Give it another name, or first apply a configuration in which \
                 nothing uses it"
            );
            edits.push((address.clone(), Edit::Depose(next_key(resource, instance)?)));
        } else if !instance.create_before_destroy {
            edits.push((address.clone(), Edit::Flag));
        }
    }
    ensure!(!edits.is_empty(), "the engine deletes it first even so");
    Ok(edits)
}

/// Returns the keys of the objects that tfbox has deposed at the address of `instance`.
fn our_keys<'a>(
    resource: &'a Resource,
    instance: &'a Instance,
) -> impl Iterator<Item = &'a String> {
    let ours = resource.instances.iter().filter(|it| is_ours(it));
    ours.filter(|it| resource.home(it) == resource.home(instance)).flat_map(|it| &it.deposed)
}

/// Returns a deposed key that sorts after the keys from earlier repairs.
fn next_key(resource: &Resource, instance: &Instance) -> Result<String> {
    let last = our_keys(resource, instance).max();
    let mut keys = (0..=u8::MAX).map(|number| format!("{KEY_PREFIX}{number:02x}"));
    keys.find(|key| Some(key) > last).context("too many of its old objects are still in state")
}

/// Returns the edits that undo an unfinished repair. `listed` gives the object that was edited at
/// an address, if that was recorded. `spared` holds the objects that a new one seems to have
/// overwritten.
pub fn to_undo(
    state: &State,
    listed: impl Fn(&str) -> Option<ObjectId>,
    spared: &HashSet<ObjectId>,
) -> Edits {
    let deposed: Vec<_> = state.instances().filter(|(_, it)| is_ours(it)).collect();
    let taken: BTreeSet<_> = current(state).map(|(resource, it)| resource.address(it)).collect();
    let (mut edits, mut back, mut needed) = (Edits::new(), Vec::new(), BTreeSet::new());
    for (resource, old) in deposed {
        let (address, home) = (resource.address(old), resource.home(old));
        let object = resource.object(old);
        match twins(state, &object).find(|(its, new)| its.address(new) == home) {
            Some((_, new)) if new.is_tainted() => {
                edits.extend([(home, Edit::Forget), (address, Edit::Restore)]);
            }
            Some(_) => edits.push((address, Edit::Forget)),
            // Instances that are replaced together may have swapped their names.
            None if spared.contains(&object) => edits.push((address, Edit::Forget)),
            None if !taken.contains(&home)
                && our_keys(resource, old).max() == old.deposed.as_ref() =>
            {
                back.push((resource, address, Edit::Restore));
            }
            // The old object has a successor, so the next apply deletes it.
            None => needed.extend(&old.dependencies),
        }
    }
    for (resource, it) in current(state).filter(|(_, it)| it.create_before_destroy) {
        let address = resource.address(it);
        if listed(&address) == Some(resource.object(it)) {
            back.push((resource, address, Edit::Unflag));
        }
    }
    let back = back.into_iter().filter(|(resource, ..)| !needed.contains(&resource.block()));
    edits.extend(back.map(|(_, address, edit)| (address, edit)));
    edits
}

/// Returns the state `json` with `edits` applied and its serial incremented.
pub fn make(json: &[u8], edits: &Edits) -> Result<Value> {
    let (parsed, mut state) = (State::parse(json)?, serde_json::from_slice::<Value>(json)?);
    for (at, resource) in parsed.resources.iter().enumerate().filter(|(_, it)| it.is_managed()) {
        let Some(stored) = state["resources"][at]["instances"].as_array_mut() else { continue };
        let mut addresses = resource.instances.iter().map(|it| resource.address(it));
        stored.retain_mut(|instance| {
            let address = addresses.next();
            let edit = edits.iter().find(|(at, _)| Some(at) == address.as_ref());
            let Some(((_, edit), members)) = edit.zip(instance.as_object_mut()) else {
                return true;
            };
            match edit {
                Edit::Flag => members.extend([(FLAG.into(), true.into())]),
                Edit::Depose(key) => {
                    members
                        .extend([(FLAG.into(), true.into()), ("deposed".into(), (&**key).into())]);
                }
                Edit::Unflag | Edit::Restore => {
                    members.retain(|name, _| name != FLAG && name != "deposed");
                }
                Edit::Forget => return false,
            }
            true
        });
    }
    let serial = state["serial"].as_u64().and_then(|serial| serial.checked_add(1));
    state["serial"] = serial.context("the state has no serial")?.into();
    Ok(state)
}

#[cfg(test)]
mod tests;
