use serde_json::Value;
use tfbox_sdk::host::{self, Outlook};
use tfbox_sdk::{Diagnostic, Model, Result};

use super::route_table::RouteTable;
use super::security_group::SecurityGroup;
use super::virtual_network::VirtualNetwork;
use crate::client::{Client, RESOURCES_VERSION};
use crate::id::{Id, Kind};
use crate::mapping::{Json, Mapping, Tags};
use crate::object::{Object, resource};

/// A resource group.
#[derive(Clone, Default, PartialEq, Model)]
pub struct ResourceGroup {
    /// Its id in Resource Manager.
    #[tf(computed, keep)]
    id: String,
    /// Its name.
    #[tf(replace)]
    name: String,
    /// Its region, such as `westeurope` or `West Europe`.
    #[tf(replace)]
    location: String,
    /// Its tags.
    tags: Tags,
}

resource!(ResourceGroup, "azurerm_resource_group");

impl Object for ResourceGroup {
    const KIND: Kind = &[("resourceGroups", "name")];

    fn map(&mut self, mapping: &mut Mapping) {
        mapping.location_and_tags(&mut self.location, &mut self.tags);
    }

    /// Checks that the group is empty, since Azure deletes its contents too, whoever made them.
    fn before_delete(id: &Id, client: &Client) -> Result<()> {
        if !client.protects_groups {
            return Ok(());
        }
        loop {
            let held = contents(id, client)?;
            let ids: Vec<_> = held.iter().map(|it| String::from_json(&it["id"])).collect();
            if held.is_empty() {
                return Ok(());
            } else if held.iter().all(|it| it["provisioningState"] == "Deleting") {
                host::still_in_use(&ids.join(", "), Outlook::Leaving);
            } else {
                return Err(Diagnostic::error(format!("{id} still contains resources"))
                    .detail(format!("  {}", ids.join("\n  ")))
                    .detail(
                        "Delete them first. To have them deleted with the group, write in the \
                         provider block:\n\n  features {\n    resource_group {\n      \
                         prevent_deletion_if_contains_resources = false\n    }\n  }",
                    ));
            }
        }
    }
}

fn contents(id: &Id, client: &Client) -> Result<Vec<Value>> {
    let query = format!("$expand=provisioningState&api-version={RESOURCES_VERSION}");
    let mut url = format!("{}{}/resources?{query}", client.endpoint, id.url_path());
    let (mut held, subject) = (Vec::new(), format!("the contents of {id}"));
    while !url.is_empty() {
        let page = client.get_url(&client.at_endpoint(&url), &subject)?.unwrap_or_default();
        for item in Vec::<Value>::from_json(&page["value"]) {
            // The listing can be stale, and may include objects that this run has just deleted.
            let kinds = [VirtualNetwork::KIND, SecurityGroup::KIND, RouteTable::KIND];
            let text = String::from_json(&item["id"]);
            match kinds.into_iter().find_map(|kind| Id::parse(kind, &text).ok()) {
                Some(known) if client.get(&known)?.is_none() => {}
                _ => held.push(item),
            }
        }
        url = String::from_json(&page["nextLink"]);
    }
    Ok(held)
}
