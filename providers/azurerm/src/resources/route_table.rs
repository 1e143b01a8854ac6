use serde_json::json;
use tfbox_sdk::{Model, Set};

use crate::id::{GROUP, Kind};
use crate::mapping::{Mapping, Tags};
use crate::object::{Object, resource};

/// A route table. Its routes are resources of their own.
#[derive(Clone, Default, PartialEq, Model)]
pub struct RouteTable {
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
    /// Whether it takes the routes that gateways learn by BGP.
    #[tf(default = true)]
    bgp_route_propagation_enabled: bool,
    /// The ids of the subnets that use it.
    #[tf(computed)]
    subnets: Set<String>,
}

resource!(RouteTable, "azurerm_route_table");

impl Object for RouteTable {
    const KIND: Kind = &[GROUP, ("routeTables", "name")];

    fn map(&mut self, mapping: &mut Mapping) {
        mapping.location_and_tags(&mut self.location, &mut self.tags);
        let propagates = &mut self.bgp_route_propagation_enabled;
        mapping.flag("disableBgpRoutePropagation", propagates, json!(false), json!(true));
        if mapping.is_reading() {
            let mut subnets = None;
            mapping.keyed("subnets", "id", &mut subnets);
            self.subnets = subnets.unwrap_or_default();
        }
    }

    fn learn(&mut self, found: Self) {
        self.subnets = found.subnets;
    }
}
