use tfbox_sdk::Model;

use crate::id::{GROUP, Kind};
use crate::mapping::{Mapping, Tags};
use crate::object::{Object, resource};

/// A network security group. Its rules are resources of their own.
#[derive(Clone, Default, PartialEq, Model)]
pub struct SecurityGroup {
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
}

resource!(SecurityGroup, "azurerm_network_security_group");

impl Object for SecurityGroup {
    const KIND: Kind = &[GROUP, ("networkSecurityGroups", "name")];

    fn map(&mut self, mapping: &mut Mapping) {
        mapping.location_and_tags(&mut self.location, &mut self.tags);
    }
}
