//! Validation rules that a schema can't express.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use tfbox_sdk::value::Value;
use tfbox_sdk::{Diagnostic, Partial, Result};

pub const ONE: RangeInclusive<usize> = 1..=1;
pub const AT_MOST_ONE: RangeInclusive<usize> = 0..=1;
pub const AT_LEAST_ONE: RangeInclusive<usize> = 1..=usize::MAX;

/// Rejects a CIDR range with host bits set. AWS clears them, so every plan would show a diff.
pub fn cidr(range: &str) -> Result<()> {
    let host_bits = || {
        let (address, length) = range.split_once('/')?;
        let address = match address.parse().ok()? {
            IpAddr::V4(address) => u128::from(address.to_bits()) << 96,
            IpAddr::V6(address) => address.to_bits(),
        };
        Some(address.checked_shl(length.parse().ok()?).unwrap_or(0))
    };
    match host_bits() {
        Some(0) => Ok(()),
        _ => Err(Diagnostic::error(format!("{range:?} is not a network's address"))
            .detail("Write its first address and its length, as in 10.0.1.0/24.")),
    }
}

pub fn cidr_block(config: &Partial) -> Result<()> {
    let range = config.get::<String>("cidr_block")?;
    range.map_or(Ok(()), |range| cidr(&range)).map_err(|error| error.at("cidr_block"))
}

/// Returns the blocks called `name`, or none while a `dynamic` block is unknown.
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
        // An unknown element may expand to any number of blocks.
        _ if blocks.contains(&Value::Unknown) => return Ok(()),
        found if found < *allowed.start() => ("at least", allowed.start()),
        found if found > *allowed.end() => ("at most", allowed.end()),
        _ => return Ok(()),
    };
    Err(Diagnostic::error(format!("There must be {bound} {limit} `{path}` block")))
}

/// Rejects a block that sets both `first` and `second`.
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
