//! What state held before this run changed anything.

use std::collections::HashMap;

use super::Held;

/// The instances' addresses, by type and id.
#[derive(Default)]
pub(super) struct Baseline(HashMap<(String, Option<String>), Vec<String>>);

impl Baseline {
    pub(super) fn of(state: Vec<Held>) -> Self {
        let mut baseline = Self::default();
        for Held { address, type_name, id, .. } in state {
            baseline.0.entry((type_name, id)).or_default().push(address);
        }
        baseline
    }

    pub(super) fn addresses(&self, type_name: &str, id: Option<String>) -> Vec<String> {
        self.0.get(&(type_name.into(), id)).cloned().unwrap_or_default()
    }

    /// Forgets the instance with this id, unless several instances share the id.
    pub(super) fn remove(&mut self, type_name: &str, id: Option<String>) {
        if let Some(only) = self.0.get_mut(&(type_name.into(), id)).filter(|all| all.len() == 1) {
            only.clear();
        }
    }
}
