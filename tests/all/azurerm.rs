//! `builtin:azurerm`, against a strict fake of Resource Manager.

mod busy;
mod deletes;
mod interruptions;
mod lifecycle;
mod others;
mod replies;
mod settings;

use serde_json::json;
use tfbox_tests::Project;
use tfbox_tests::arm::Arm;

use crate::APPLY;

const NETWORK: &str = "virtualNetworks/net";
const SUBNET: &str = "virtualNetworks/net/subnets/a";
const GROUP: &str = "networkSecurityGroups/nsg";

/// Writes the configuration, runs `init`, and returns a fake that already has the resource group.
fn start(project: &Project, configuration: &str) -> Arm {
    let arm = Arm::start();
    arm.insert("", json!({ "location": "westeurope" }));
    arm.serve(project);
    project.write("main.tf", configuration);
    project.init();
    arm
}

/// A resource in the resource group, with `name` as both its block label and its Azure name.
fn resource(kind: &str, name: &str, lines: &str) -> String {
    format!(
        "resource \"azurerm_{kind}\" {name:?} {{\n\
         name = {name:?}\nresource_group_name = \"rg\"\n{lines}\n}}\n"
    )
}

fn network(name: &str) -> String {
    resource(
        "virtual_network",
        name,
        "location = \"westeurope\"\naddress_space = [\"10.0.0.0/16\"]",
    )
}

fn subnet() -> String {
    resource("subnet", "a", "virtual_network_name = \"net\"\naddress_prefixes = [\"10.0.1.0/24\"]")
}

/// Makes a network that the configuration doesn't manage.
fn insert_network(arm: &Arm, path: &str) {
    let space = json!({ "addressSpace": { "addressPrefixes": ["10.0.0.0/16"] } });
    arm.insert(path, json!({ "location": "westeurope", "properties": space }));
}
