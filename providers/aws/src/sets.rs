//! Sets that AWS changes by adding and removing members.

use tfbox_sdk::{Result, Set};

/// Calls `change` with the members of `these` that `those` lacks, if there are any.
pub fn beyond<T: PartialEq, R>(
    these: &[T],
    those: &[T],
    change: impl FnOnce(Vec<&T>) -> Result<R>,
) -> Result<()> {
    let members: Vec<_> = these.iter().filter(|member| !those.contains(member)).collect();
    if members.is_empty() { Ok(()) } else { change(members).map(drop) }
}

/// The members of a set that AWS fills in unless it is configured.
pub fn members(set: &Option<Set<String>>) -> &[String] {
    set.as_ref().map_or(&[], |set| set)
}
