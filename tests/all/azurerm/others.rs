//! Changes made by other tools are preserved.

use serde_json::json;
use tfbox_tests::arm::id;

use super::{APPLY, GROUP, NETWORK, SUBNET, insert_network, start, subnet};
use crate::project;

#[test]
fn an_update_does_not_respell_the_settings_of_a_subnet_that_stay_the_same() {
    let project = project();
    let import = format!("import {{\nto = azurerm_subnet.a\nid = {:?}\n}}\n", id(SUBNET));
    let arm = start(&project, &(subnet() + &import));
    insert_network(&arm, NETWORK);
    arm.insert(SUBNET, json!({ "properties": { "addressPrefixes": ["10.0.1.0/24"] } }));
    let endpoints = "service_endpoints = [\"Microsoft.Sql\"]\naddress_prefixes";
    project.edit("main.tf", "address_prefixes", endpoints);

    project.apply().says("1 imported, 0 added, 1 changed");
    let properties = &arm.get(SUBNET).unwrap()["properties"];
    assert_eq!(properties["addressPrefixes"], json!(["10.0.1.0/24"]));
    assert_eq!(properties.get("defaultOutboundAccess"), None);
    project.assert_no_changes();
}

#[test]
fn an_association_does_not_replace_a_group_that_was_attached_while_it_waited() {
    let project = project();
    let association = format!(
        "resource \"azurerm_subnet_network_security_group_association\" \"a\" {{\n\
         subnet_id = {:?}\nnetwork_security_group_id = {:?}\n}}\n",
        id(SUBNET),
        id(GROUP)
    );
    let arm = start(&project, &association);
    insert_network(&arm, NETWORK);
    arm.insert(SUBNET, json!({ "properties": { "addressPrefix": "10.0.1.0/24" } }));
    arm.insert(GROUP, json!({ "location": "westeurope" }));
    arm.occupy(NETWORK, 409, "AnotherOperationInProgress");
    let apply = project.tfbox(APPLY).spawn();
    arm.wait_for_refusal("AnotherOperationInProgress");
    let theirs = json!({ "id": id("networkSecurityGroups/theirs") });
    arm.edit(SUBNET, |it| it["properties"]["networkSecurityGroup"] = theirs);
    arm.release();

    apply.wait().failed().says("needs to be imported");
    let link = &arm.get(SUBNET).unwrap()["properties"]["networkSecurityGroup"];
    assert!(link["id"].as_str().unwrap().ends_with("/theirs"));
}
