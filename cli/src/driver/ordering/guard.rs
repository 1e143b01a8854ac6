//! Keeps a replacement that creates first from deleting its own new object.
//!
//! Some servers answer a create under a name that is taken by overwriting what has that name. The
//! old object and the new one are then the same.

use std::collections::HashSet;

use tfbox_runtime::observer::ObjectId;

use super::edits::{is_ours, twin};
use crate::driver::state::State;

#[derive(Clone, Default)]
pub struct Guard {
    /// The objects that a repair has deposed.
    deposed: HashSet<ObjectId>,
    created: HashSet<ObjectId>,
}

impl Guard {
    pub fn of(state: &State) -> Self {
        let mut guard = Self::default();
        for (resource, old) in state.instances().filter(|(_, it)| is_ours(it)) {
            guard.deposed.insert(resource.object(old));
            if twin(state, &resource.object(old), |at| at == resource.home(old)).is_some() {
                guard.created.insert(resource.object(old));
            }
        }
        guard
    }

    pub fn is_empty(&self) -> bool {
        self.deposed.is_empty()
    }

    pub fn note_created(&mut self, object: &ObjectId) {
        if object.id.is_some() && self.deposed.contains(object) {
            self.created.insert(object.clone());
        }
    }

    pub fn forbids_delete(&self, object: &ObjectId) -> Option<String> {
        self.created.contains(object).then(|| {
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
