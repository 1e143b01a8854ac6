use tfbox_sdk::{Model, Partial, Result};

use crate::id::{GROUP, Kind};
use crate::mapping::Mapping;
use crate::object::{Object, resource};

const HOPS: &[&str] =
    &["None", "Internet", "VirtualAppliance", "VirtualNetworkGateway", "VnetLocal"];

/// A route of a route table.
#[derive(Clone, Default, PartialEq, Model)]
pub struct Route {
    /// Its id in Resource Manager.
    #[tf(computed, keep)]
    id: String,
    /// Its name.
    #[tf(replace)]
    name: String,
    /// The resource group that it is in.
    #[tf(replace)]
    resource_group_name: String,
    /// The route table that it belongs to.
    #[tf(replace)]
    route_table_name: String,
    /// The range or service tag that it applies to.
    address_prefix: String,
    /// `Internet`, `VirtualAppliance`, `VirtualNetworkGateway`, `VnetLocal` or `None`.
    next_hop_type: String,
    /// The address of the `VirtualAppliance`.
    next_hop_in_ip_address: Option<String>,
}

resource!(Route, "azurerm_route");

impl Object for Route {
    const KIND: Kind = &[GROUP, ("routeTables", "route_table_name"), ("routes", "name")];

    fn map(&mut self, mapping: &mut Mapping) {
        mapping.field("addressPrefix", &mut self.address_prefix);
        mapping.choice("nextHopType", &mut self.next_hop_type, HOPS);
        mapping.field("nextHopIpAddress", &mut self.next_hop_in_ip_address);
    }

    fn check(config: &Partial) -> Result<()> {
        super::one_of(config, "next_hop_type", HOPS)
    }
}
