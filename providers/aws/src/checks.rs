//! Rules for a configuration that a schema can't state.

use std::ops::RangeInclusive;

use tfbox_sdk::value::Value;
use tfbox_sdk::{Diagnostic, Result};

pub const ONE: RangeInclusive<usize> = 1..=1;
pub const AT_MOST_ONE: RangeInclusive<usize> = 0..=1;
pub const AT_LEAST_ONE: RangeInclusive<usize> = 1..=usize::MAX;

/// The blocks called `name`. There are none while a `dynamic` block is unknown.
pub fn blocks<'a>(parent: &'a Value, name: &str) -> &'a [Value] {
    match parent.get(name) {
        Some(Value::List(blocks)) => blocks,
        _ => &[],
    }
}

/// Checks how often the block at a path such as `a.b` occurs in each of its parents.
pub fn count(parent: &Value, path: &str, allowed: &RangeInclusive<usize>) -> Result<()> {
    if let Some((outer, rest)) = path.split_once('.') {
        return blocks(parent, outer).iter().try_for_each(|block| count(block, rest, allowed));
    }
    let Some(Value::List(blocks)) = parent.get(path) else { return Ok(()) };
    let (bound, limit) = match blocks.len() {
        // An unknown one may stand for any number.
        _ if blocks.contains(&Value::Unknown) => return Ok(()),
        found if found < *allowed.start() => ("at least", allowed.start()),
        found if found > *allowed.end() => ("at most", allowed.end()),
        _ => return Ok(()),
    };
    Err(Diagnostic::error(format!("There must be {bound} {limit} `{path}` block")))
}

/// Refuses a block that sets both of two arguments.
pub fn exclusive(block: &Value, first: &str, second: &str) -> Result<()> {
    let is_set = |name| match block.get(name) {
        None | Some(Value::Null | Value::Unknown) => false,
        Some(Value::List(elements)) => !elements.is_empty(),
        Some(_) => true,
    };
    if is_set(first) && is_set(second) {
        return Err(Diagnostic::error(format!("Set `{first}` or `{second}`, not both")));
    }
    Ok(())
}
