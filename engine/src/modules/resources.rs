//! Maps each resource to its configured provider. The engine passes a resource's state to that
//! provider, even if a different provider wrote it.

use std::collections::BTreeMap;

use super::module::Module;
use crate::Address;

/// Addresses here have no instance keys, as in `module.a.aws_vpc.b`.
#[derive(Default)]
pub struct Resources {
    providers: BTreeMap<String, Vec<Address>>,
    moves: Vec<(String, String)>,
}

impl Resources {
    pub(super) fn add(&mut self, calls: &[&str], module: &Module) {
        let prefix: String = calls.iter().map(|name| format!("module.{name}.")).collect();
        for (address, source) in &module.resources {
            self.providers.entry(format!("{prefix}{address}")).or_default().push(source.clone());
        }
        let whole = |reference: &str| format!("{prefix}{}", without_keys(reference));
        self.moves.extend(module.moves.iter().map(|(from, to)| (whole(from), whole(to))));
    }

    /// Returns whether `provider` may get the state at `address`, directly or via `moved` blocks.
    pub fn may_give(&self, address: &str, provider: &Address) -> bool {
        let (mut pending, mut moves) = (vec![address.to_owned()], Vec::from_iter(&self.moves));
        while let Some(address) = pending.pop() {
            if self.providers.get(&address).into_iter().flatten().any(|it| it.meets(provider)) {
                return true;
            }
            // Each move is followed once, so that a cycle ends.
            moves.retain(|(from, to)| {
                let rest = address.strip_prefix(from);
                let rest = rest.filter(|rest| rest.is_empty() || rest.starts_with('.'));
                pending.extend(rest.map(|rest| format!("{to}{rest}")));
                rest.is_none()
            });
        }
        false
    }
}

/// Strips the instance keys from a parsed reference, such as `${module.a["x"].aws_vpc.b}`.
fn without_keys(reference: &str) -> String {
    let mut parts = reference.trim_start_matches("${").trim_end_matches('}').split('[');
    let first = parts.next();
    first.into_iter().chain(parts.filter_map(|part| Some(part.rsplit_once(']')?.1))).collect()
}
