//! Validation of writes, independent of any running operation.

use serde_json::Value;

use super::objects::{Objects, children_key, group, kind, links, list, parent, text};
use super::{Refusal, refuse};

/// Returns a kind's optional and required properties, according to the API reference.
fn properties_of(kind: &str) -> (&'static str, &'static str) {
    match kind {
        "virtualnetworks" => (
            "dhcpOptions flowTimeoutInMinutes subnets resourceGuid enableDdosProtection",
            "addressSpace",
        ),
        "subnets" => (
            "addressPrefix addressPrefixes networkSecurityGroup routeTable natGateway \
             serviceEndpoints delegations ipConfigurations defaultOutboundAccess \
             privateEndpointNetworkPolicies privateLinkServiceNetworkPolicies",
            "",
        ),
        "networksecuritygroups" => ("securityRules subnets resourceGuid flushConnection", ""),
        "securityrules" => (
            "description sourcePortRange sourcePortRanges destinationPortRange \
             destinationPortRanges sourceAddressPrefix sourceAddressPrefixes \
             destinationAddressPrefix destinationAddressPrefixes sourceApplicationSecurityGroups \
             destinationApplicationSecurityGroups",
            "protocol access priority direction",
        ),
        "routetables" => ("routes subnets resourceGuid disableBgpRoutePropagation", ""),
        "routes" => ("nextHopIpAddress", "addressPrefix nextHopType"),
        _ => ("", ""),
    }
}

pub fn check_put(objects: &Objects, id: &str, body: &Value) -> Result<(), Refusal> {
    let (kind, properties) = (kind(id), &body["properties"]);
    let is_child = parent(id) != id.to_lowercase();
    if kind != "resourcegroups" && !objects.has(&group(id)) {
        return refuse(404, "ResourceGroupNotFound", "The resource group could not be found.");
    }
    if is_child && !objects.has(&parent(id)) {
        return refuse(404, "ResourceNotFound", "The parent was not found.");
    }
    if !is_child && text(&body["location"]).is_empty() {
        return refuse(400, "LocationRequired", "The location property is required.");
    }
    if objects.render(id).is_some_and(|old| old["location"] != body["location"]) {
        return refuse(409, "InvalidResourceLocation", "It exists in another location.");
    }
    let (optional, required) = properties_of(&kind);
    let known = format!("{optional} {required} provisioningState");
    let mut given = properties.as_object().into_iter().flat_map(|it| it.keys());
    if let Some(name) = given.find(|name| !known.split(' ').any(|known| known == *name)) {
        return refuse(400, "InvalidRequestFormat", format!("{name} is not a property."));
    }
    if let Some(name) = required.split_whitespace().find(|name| properties[name].is_null()) {
        return refuse(400, "InvalidRequestFormat", format!("{name} is required."));
    }
    if let Some(link) = links(body).find(|link| !objects.has(link)) {
        return refuse(400, "InvalidResourceReference", format!("{link} was not found."));
    }

    let one_of = |names: &str| {
        let is_set =
            |name: &&str| properties[name].is_string() || !list(&properties[name]).is_empty();
        match names.split(' ').filter(is_set).count() {
            1 => Ok(()),
            _ => refuse(400, "InvalidRequestFormat", format!("Give exactly one of {names}.")),
        }
    };
    if kind == "subnets" {
        one_of("addressPrefix addressPrefixes")?;
    } else if kind == "securityrules" {
        for s in ["source", "destination"] {
            one_of(&format!("{s}PortRange {s}PortRanges"))?;
            one_of(&format!("{s}AddressPrefix {s}AddressPrefixes {s}ApplicationSecurityGroups"))?;
        }
        let clashes = |other: &Value| {
            !text(&other["id"]).eq_ignore_ascii_case(id)
                && ["priority", "direction"]
                    .iter()
                    .all(|it| other["properties"][it] == properties[it])
        };
        if objects.below(&parent(id)).any(clashes) {
            return refuse(
                400,
                "SecurityRuleConflict",
                "Rules cannot share a priority and direction.",
            );
        }
    } else if let Some(key) = children_key(id) {
        let is_kept =
            |old: &&Value| list(&properties[key]).iter().any(|it| it["name"] == old["name"]);
        let mut dropped = objects.below(id).filter(|old| !is_kept(old));
        dropped.try_for_each(|child| check_delete(objects, text(&child["id"])))?;
    }
    Ok(())
}

pub fn check_delete(objects: &Objects, id: &str) -> Result<(), Refusal> {
    let object = objects.render(id).unwrap_or_default();
    let (code, users) = match kind(id).as_str() {
        "networksecuritygroups" => ("InUseNetworkSecurityGroupCannotBeDeleted", objects.users(id)),
        "routetables" => ("InUseRouteTableCannotBeDeleted", objects.users(id)),
        "subnets" => {
            let users = list(&object["properties"]["ipConfigurations"]);
            ("InUseSubnetCannotBeDeleted", users.iter().map(|it| text(&it["id"])).collect())
        }
        "virtualnetworks" => {
            return objects.below(id).try_for_each(|it| check_delete(objects, text(&it["id"])));
        }
        _ => return Ok(()),
    };
    if users.is_empty() {
        return Ok(());
    }
    let name = text(&object["name"]);
    refuse(400, code, format!("{name} is in use by {} and cannot be deleted.", users.join(", ")))
}
