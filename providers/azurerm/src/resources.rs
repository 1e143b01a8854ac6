//! The resources, and the validation helpers that they share.

mod association;
mod resource_group;
mod route;
mod route_table;
mod security_group;
mod security_rule;
mod subnet;
mod virtual_network;

use std::ops::RangeInclusive;

use tfbox_sdk::{Diagnostic, Partial, Registry, Result};

use crate::client::Client;

pub fn register(registry: &mut Registry<Client>) {
    registry
        .resource::<association::Association>()
        .resource::<resource_group::ResourceGroup>()
        .resource::<route::Route>()
        .resource::<route_table::RouteTable>()
        .resource::<security_group::SecurityGroup>()
        .resource::<security_rule::SecurityRule>()
        .resource::<subnet::Subnet>()
        .resource::<virtual_network::VirtualNetwork>();
}

fn one_of(config: &Partial, name: &str, choices: &[&str]) -> Result<()> {
    match config.get::<Option<String>>(name)?.flatten() {
        Some(value) if !choices.contains(&value.as_str()) => {
            Err(invalid(name, format!("Use one of: {}.", choices.join(", "))))
        }
        _ => Ok(()),
    }
}

fn within(config: &Partial, name: &str, range: RangeInclusive<u32>) -> Result<()> {
    match config.get::<Option<u32>>(name)?.flatten() {
        Some(value) if !range.contains(&value) => {
            Err(invalid(name, format!("Use {} to {}.", range.start(), range.end())))
        }
        _ => Ok(()),
    }
}

fn invalid(name: &str, advice: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("Invalid `{name}`")).detail(advice).at(name)
}
