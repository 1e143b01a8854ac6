//! Compares planned values, parts of which may be unknown.

use std::collections::BTreeSet;

use serde_json::Value;

/// A planned value, and its `after_unknown` mask.
#[derive(Clone, Copy)]
pub struct Planned<'a>(pub &'a Value, pub &'a Value);

impl Planned<'_> {
    /// Returns whether `later` is a possible result of resolving this value's unknowns.
    pub fn covers(self, later: Self) -> bool {
        let at = |it: Self, index| Self(&it.0[index], &it.1[index]);
        match (self.0, later.0) {
            _ if *self.1 == true => true,
            _ if *later.1 == true => false,
            (Value::Object(_), Value::Object(_)) => {
                keys([self.0, self.1, later.0, later.1]).into_iter().all(|key| {
                    Self(&self.0[key], &self.1[key]).covers(Self(&later.0[key], &later.1[key]))
                })
            }
            (Value::Array(old), Value::Array(new)) => {
                let is_in_place = |i: usize| at(self, i).covers(at(later, i));
                let has_place = |j: usize| (0..old.len()).any(|i| at(self, i).covers(at(later, j)));
                let is_kept = |i: usize| (0..new.len()).any(|j| at(self, i).covers(at(later, j)));
                // Once its elements are known, a set may be in another order, and shorter.
                (old.len() == new.len() && (0..new.len()).all(is_in_place))
                    || (self.has_unknowns()
                        && new.len() <= old.len()
                        && (0..new.len()).all(has_place)
                        && (0..old.len()).all(is_kept))
            }
            (old, new) => old == new,
        }
    }

    pub fn has_unknowns(self) -> bool {
        let has_some = |part| Self(&Value::Null, part).has_unknowns();
        match self.1 {
            Value::Array(parts) => parts.iter().any(has_some),
            Value::Object(parts) => parts.values().any(has_some),
            flag => *flag == true,
        }
    }
}

pub fn keys<const N: usize>(objects: [&Value; N]) -> BTreeSet<&str> {
    objects
        .into_iter()
        .filter_map(Value::as_object)
        .flat_map(|it| it.keys())
        .map(String::as_str)
        .collect()
}
