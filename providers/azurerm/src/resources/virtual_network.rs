use tfbox_sdk::{Model, Partial, Result, Set};

use crate::id::{GROUP, Kind};
use crate::mapping::{Mapping, Tags};
use crate::object::{Object, resource};

/// A virtual network. Its subnets are resources of their own.
#[derive(Clone, Default, PartialEq, Model)]
pub struct VirtualNetwork {
    /// Its id in Resource Manager.
    #[tf(computed, keep)]
    id: String,
    /// Its name.
    #[tf(replace)]
    name: String,
    /// The resource group that it is in.
    #[tf(replace)]
    resource_group_name: String,
    /// Its region, such as `westeurope` or `West Europe`.
    #[tf(replace)]
    location: String,
    /// Its tags.
    tags: Tags,
    /// Its address ranges, in CIDR notation.
    address_space: Set<String>,
    /// Its DNS servers. Set it to `[]` to go back to Azure's.
    #[tf(optional, computed, keep)]
    dns_servers: Vec<String>,
    /// How long an idle flow is tracked, from 4 to 30.
    flow_timeout_in_minutes: Option<u32>,
    /// The GUID that Azure gave it.
    #[tf(computed, keep)]
    guid: String,
}

resource!(VirtualNetwork, "azurerm_virtual_network");

impl Object for VirtualNetwork {
    const KIND: Kind = &[GROUP, ("virtualNetworks", "name")];

    fn map(&mut self, mapping: &mut Mapping) {
        mapping.location_and_tags(&mut self.location, &mut self.tags);
        mapping.field("addressSpace/addressPrefixes", &mut self.address_space);
        mapping.field("dhcpOptions/dnsServers", &mut self.dns_servers);
        mapping.field("flowTimeoutInMinutes", &mut self.flow_timeout_in_minutes);
        mapping.computed("resourceGuid", &mut self.guid);
    }

    fn check(config: &Partial) -> Result<()> {
        super::within(config, "flow_timeout_in_minutes", 4..=30)
    }

    fn learn(&mut self, found: Self) {
        self.guid = found.guid;
    }
}
