use tfbox_sdk::{Model, Partial, Result, Set};

use super::{one_of, within};
use crate::id::{GROUP, Kind};
use crate::mapping::Mapping;
use crate::object::{Object, resource};

const DIRECTIONS: &[&str] = &["Inbound", "Outbound"];
const ACCESSES: &[&str] = &["Allow", "Deny"];
const PROTOCOLS: &[&str] = &["*", "Tcp", "Udp", "Icmp", "Esp", "Ah"];

/// A rule of a network security group.
#[derive(Clone, Default, PartialEq, Model)]
pub struct SecurityRule {
    /// Its id in Resource Manager.
    #[tf(computed, keep)]
    id: String,
    /// Its name.
    #[tf(replace)]
    name: String,
    /// The resource group that it is in.
    #[tf(replace)]
    resource_group_name: String,
    /// The network security group that it belongs to.
    #[tf(replace)]
    network_security_group_name: String,
    /// From 100 to 4096. The lowest that matches decides.
    priority: u32,
    /// `Inbound` or `Outbound`.
    direction: String,
    /// `Allow` or `Deny`.
    access: String,
    /// `Tcp`, `Udp`, `Icmp`, `Esp`, `Ah` or `*`.
    protocol: String,
    /// What it is for.
    description: Option<String>,
    /// The port or range that traffic comes from, or `*`.
    source_port_range: Option<String>,
    /// Several ports or ranges instead.
    source_port_ranges: Option<Set<String>>,
    /// The address, range or service tag that traffic comes from, or `*`.
    source_address_prefix: Option<String>,
    /// Several addresses or ranges instead.
    source_address_prefixes: Option<Set<String>>,
    /// Application security groups instead.
    source_application_security_group_ids: Option<Set<String>>,
    /// The port or range that traffic goes to, or `*`.
    destination_port_range: Option<String>,
    /// Several ports or ranges instead.
    destination_port_ranges: Option<Set<String>>,
    /// The address, range or service tag that traffic goes to, or `*`.
    destination_address_prefix: Option<String>,
    /// Several addresses or ranges instead.
    destination_address_prefixes: Option<Set<String>>,
    /// Application security groups instead.
    destination_application_security_group_ids: Option<Set<String>>,
}

resource!(SecurityRule, "azurerm_network_security_rule");

impl Object for SecurityRule {
    const KIND: Kind = &[
        GROUP,
        ("networkSecurityGroups", "network_security_group_name"),
        ("securityRules", "name"),
    ];

    fn map(&mut self, mapping: &mut Mapping) {
        mapping.field("priority", &mut self.priority);
        mapping.choice("direction", &mut self.direction, DIRECTIONS);
        mapping.choice("access", &mut self.access, ACCESSES);
        mapping.choice("protocol", &mut self.protocol, PROTOCOLS);
        mapping.field("description", &mut self.description);
        mapping.field("sourcePortRange", &mut self.source_port_range);
        mapping.field("sourcePortRanges", &mut self.source_port_ranges);
        mapping.field("sourceAddressPrefix", &mut self.source_address_prefix);
        mapping.field("sourceAddressPrefixes", &mut self.source_address_prefixes);
        let groups = &mut self.source_application_security_group_ids;
        mapping.keyed("sourceApplicationSecurityGroups", "id", groups);
        mapping.field("destinationPortRange", &mut self.destination_port_range);
        mapping.field("destinationPortRanges", &mut self.destination_port_ranges);
        mapping.field("destinationAddressPrefix", &mut self.destination_address_prefix);
        mapping.field("destinationAddressPrefixes", &mut self.destination_address_prefixes);
        let groups = &mut self.destination_application_security_group_ids;
        mapping.keyed("destinationApplicationSecurityGroups", "id", groups);
    }

    fn check(config: &Partial) -> Result<()> {
        within(config, "priority", 100..=4096)?;
        one_of(config, "direction", DIRECTIONS)?;
        one_of(config, "access", ACCESSES)?;
        one_of(config, "protocol", PROTOCOLS)
    }
}
