//! Keeps a create-before-destroy replacement from deleting its own new object.
//!
//! Some servers handle a create with an existing name by overwriting that object, so the old and
//! new objects are the same. But ids also repeat across collections and servers, so two objects
//! that are read from different places count as distinct.

use std::collections::{HashMap, HashSet};

use tfbox_engine::State;
use tfbox_runtime::observer::{Action, ObjectId};

use super::edits::{is_logical, is_ours, twins};

#[derive(Clone, Default)]
pub struct Guard {
    has_deposed: bool,
    /// The objects on a server that a repair has deposed.
    deposed: HashSet<ObjectId>,
    /// Where each new object that has a deposed object's id is read from, if that is known.
    created: HashMap<ObjectId, Vec<Option<String>>>,
    spared: HashSet<ObjectId>,
}

impl Guard {
    pub fn of(state: &State) -> Self {
        let mut guard = Self::default();
        for (resource, old) in state.instances().filter(|(_, it)| is_ours(it)) {
            let object = resource.object(old);
            guard.has_deposed = true;
            if is_logical(resource, old) {
                continue;
            }
            if twins(state, &object).next().is_some() {
                guard.created.insert(object.clone(), vec![None]);
            }
            guard.deposed.insert(object);
        }
        guard
    }

    pub fn is_empty(&self) -> bool {
        !self.has_deposed
    }

    /// Returns the objects whose deletes the guard has blocked.
    pub fn spared(&self) -> HashSet<ObjectId> {
        self.spared.clone()
    }

    pub fn wants_place(&self, object: &ObjectId, action: Action) -> bool {
        match action {
            Action::Create => object.id.is_some() && self.deposed.contains(object),
            _ => self.created.contains_key(object),
        }
    }

    pub fn note_created(&mut self, object: &ObjectId, place: Option<String>) {
        if self.wants_place(object, Action::Create) {
            self.created.entry(object.clone()).or_default().push(place);
        }
    }

    pub fn forbids_delete(&mut self, object: &ObjectId, place: Option<String>) -> Option<String> {
        let is_elsewhere = |new: &Option<String>| new.is_some() && place.is_some() && *new != place;
        let may_be_new = !self.created.get(object)?.iter().all(is_elsewhere);
        may_be_new.then(|| {
            self.spared.insert(object.clone());
            "The new object has the id of the old one, so the server seems to have overwritten the \
             old object and made no other. Deleting the old one would delete the new one too, so \
             nothing was deleted, and state keeps the new one alone. If they are two objects after \
             all, delete the old one yourself.\n\n\
             To replace it, give the new object another name, or first apply a configuration in \
             which nothing uses the old one."
                .into()
        })
    }
}
