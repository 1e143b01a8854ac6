//! Deletes of objects that are in use or that contain other objects.

use serde_json::json;
use tfbox_tests::arm::id;
use tfbox_tests::{Project, on_both_engines};

use super::{APPLY, GROUP, NETWORK, SUBNET, insert_network, resource, start, subnet};

on_both_engines!(a_delete_that_is_refused_as_in_use_goes_through_once_the_user_has_gone);

fn a_delete_that_is_refused_as_in_use_goes_through_once_the_user_has_gone(project: Project) {
    let group = resource("network_security_group", "nsg", "location = \"westeurope\"");
    let table = resource("route_table", "table", "location = \"westeurope\"");
    let arm = start(&project, &(subnet() + &group + &table));
    insert_network(&arm, NETWORK);
    project.apply();

    let theirs = "virtualNetworks/net/subnets/theirs";
    let links = json!({
        "networkSecurityGroup": { "id": id(GROUP) },
        "routeTable": { "id": id("routeTables/table") },
    });
    arm.insert(theirs, json!({ "properties": links }));
    arm.attach_interface(SUBNET, true);
    project.write("main.tf", "");
    let apply = project.tfbox(APPLY).spawn();
    for kind in ["Subnet", "NetworkSecurityGroup", "RouteTable"] {
        arm.wait_for_refusal(&format!("InUse{kind}CannotBeDeleted"));
    }
    arm.remove(theirs);
    arm.attach_interface(SUBNET, false);

    apply.wait().exited(0).says("3 destroyed");
    assert_eq!(arm.count(), 2);
}

#[test]
fn a_group_that_holds_other_resources_is_deleted_only_if_features_allows_it() {
    let project = crate::project();
    let group =
        "resource \"azurerm_resource_group\" \"a\" {\nname = \"rg\"\nlocation = \"uksouth\"\n}";
    let arm = start(&project, group);
    arm.remove("");
    project.apply();
    insert_network(&arm, NETWORK);
    arm.insert("publicIPAddresses/theirs", json!({ "location": "uksouth" }));

    let setting = "prevent_deletion_if_contains_resources = false";
    let refused = project.tfbox("destroy -auto-approve").fails();
    refused.says(NETWORK).says("publicIPAddresses/theirs").says(setting);
    assert_eq!(arm.count(), 3);

    let features = format!("features {{\nresource_group {{ {setting} }}\n}}");
    project.edit("provider.tf", "features {}", &features);
    project.tfbox("destroy -auto-approve").succeeds();
    assert_eq!(arm.count(), 0);
}
