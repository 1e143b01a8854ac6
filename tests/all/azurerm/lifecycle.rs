//! Each resource, from create to destroy.

use std::time::Duration;

use serde_json::{Value, json};
use tfbox_tests::arm::{Arm, Polling, id};
use tfbox_tests::{Project, on_both_engines};

use super::{APPLY, GROUP, NETWORK, SUBNET, insert_network, network, start, subnet};

const RULE: &str = "networkSecurityGroups/nsg/securityRules/web";
const TABLE: &str = "routeTables/table";
const ROUTE: &str = "routeTables/table/routes/out";

/// Each resource type in `everything.tf`, with the path of its object.
const EVERYTHING: [(&str, &str); 8] = [
    ("resource_group", ""),
    ("virtual_network", NETWORK),
    ("subnet", SUBNET),
    ("network_security_group", GROUP),
    ("network_security_rule", RULE),
    ("subnet_network_security_group_association", SUBNET),
    ("route_table", TABLE),
    ("route", ROUTE),
];

on_both_engines!(
    every_resource_is_created_updated_mended_imported_and_destroyed,
    a_create_asks_for_an_import_of_an_object_that_exists,
);

fn property(arm: &Arm, path: &str, name: &str) -> Value {
    arm.get(path).unwrap_or_else(|| panic!("{path} is gone"))["properties"][name].take()
}

fn every_resource_is_created_updated_mended_imported_and_destroyed(project: Project) {
    let arm = start(&project, include_str!("everything.tf"));
    arm.remove("");
    project.apply().says("8 added");
    project.assert_no_changes();
    assert_eq!(property(&arm, SUBNET, "defaultOutboundAccess"), false);
    assert_eq!(property(&arm, TABLE, "disableBgpRoutePropagation"), true);
    assert_eq!(project.attributes("azurerm_subnet.it")["id"], id(SUBNET));
    let guid = property(&arm, NETWORK, "resourceGuid");
    assert_eq!(project.attributes("azurerm_virtual_network.it")["guid"], guid);

    // An update preserves child objects, the association, and properties that the provider has no
    // argument for.
    arm.poll_by(Polling::Location, None);
    arm.edit(NETWORK, |it| it["properties"]["enableDdosProtection"] = json!(true));
    arm.edit(SUBNET, |it| it["properties"]["natGateway"] = json!({ "id": "theirs" }));
    project.edit("main.tf", r#""one""#, r#""two""#);
    project.edit("main.tf", r#""West Europe""#, r#""WestEurope""#);
    project.edit("main.tf", r#"["10.0.1.0/24"]"#, r#"["10.0.1.0/24", "10.1.1.0/24"]"#);
    project.edit("main.tf", r#"range      = "80""#, r#"ranges = ["80", "443"]"#);
    project.edit("main.tf", "10.0.1.4", "10.0.1.5");
    project.apply().says("0 added, 7 changed, 0 destroyed");
    for path in ["", NETWORK, GROUP, TABLE] {
        assert_eq!(arm.get(path).unwrap()["tags"], json!({ "stage": "two" }));
    }
    assert_eq!(property(&arm, NETWORK, "enableDdosProtection"), true);
    assert_eq!(property(&arm, SUBNET, "natGateway")["id"], "theirs");
    assert_eq!(property(&arm, SUBNET, "addressPrefixes"), json!(["10.0.1.0/24", "10.1.1.0/24"]));
    assert!(property(&arm, SUBNET, "networkSecurityGroup").is_object());
    assert_eq!(property(&arm, RULE, "destinationPortRanges"), json!(["443", "80"]));
    assert_eq!(property(&arm, ROUTE, "nextHopIpAddress"), "10.0.1.5");

    // Make every object drift.
    arm.poll_by(Polling::State, None);
    for path in ["", GROUP, TABLE] {
        arm.edit(path, |it| it["tags"] = json!({}));
    }
    arm.edit(NETWORK, |it| it["properties"]["dhcpOptions"] = Value::Null);
    arm.edit(SUBNET, |it| it["properties"] = json!({ "addressPrefix": "10.0.9.0/24" }));
    arm.edit(RULE, |it| it["properties"]["access"] = json!("Deny"));
    arm.remove(ROUTE);
    project.apply().says("2 added, 6 changed, 0 destroyed");
    assert_eq!(property(&arm, RULE, "access"), "Allow");

    // Importing plans no change, which also shows that the drift was corrected.
    std::fs::remove_file(project.path("terraform.tfstate")).unwrap();
    std::fs::remove_file(project.path("terraform.tfstate.backup")).unwrap();
    let import = |(kind, path)| {
        format!("import {{\nto = azurerm_{kind}.it\nid = {:?}\n}}\n", id(path).to_lowercase())
    };
    project.write("imports.tf", EVERYTHING.map(import).concat());
    project.edit("main.tf", r#""net""#, r#""Net""#);
    project.apply().says("8 imported, 0 added, 0 changed, 0 destroyed");

    arm.poll_by(Polling::AsyncOperation, None);
    project.write("imports.tf", "");
    project.edit("main.tf", r#""nsg""#, r#""other""#);
    project.apply().says("3 added, 0 changed, 3 destroyed");
    assert_eq!(arm.get(GROUP), None);

    project.tfbox("destroy -auto-approve").succeeds();
    assert_eq!((arm.count(), arm.refusals()), (0, vec![]));
}

fn a_create_asks_for_an_import_of_an_object_that_exists(project: Project) {
    let association = format!(
        "resource \"azurerm_subnet_network_security_group_association\" \"a\" {{\n\
         subnet_id = {:?}\nnetwork_security_group_id = {:?}\n}}\n",
        id(SUBNET),
        id(GROUP)
    );
    let arm = start(&project, &(network("net") + &subnet() + &association));
    insert_network(&arm, "virtualNetworks/NET");
    let link = json!({ "id": id(GROUP) });
    let properties = json!({ "addressPrefix": "10.0.1.0/24", "networkSecurityGroup": link });
    arm.insert(SUBNET, json!({ "properties": properties }));

    let outcome = project.tfbox(APPLY).fails();
    outcome.says(&format!("tfbox import ADDRESS {}", id(SUBNET))).never_says("in doubt");
    assert_eq!(outcome.count("it needs to be imported"), 3);
    assert!(arm.api.writes().iter().all(|write| write.ends_with("/token")));
    assert!(project.instances("azurerm_virtual_network.net").is_empty());
}

#[test]
fn polling_honours_retry_after_and_a_failed_operation_leaves_its_object_tainted() {
    let project = crate::project();
    let arm = start(&project, &network("net"));
    arm.poll_by(Polling::AsyncOperation, Some(1));
    arm.fail_next(NETWORK, "InternalServerError");

    project.tfbox(APPLY).fails().says("InternalServerError: It failed.");
    assert_eq!(project.instances("azurerm_virtual_network.net")[0]["status"], "tainted");
    let requests = arm.api.requests();
    let put = requests.iter().position(|request| request.method == "PUT").unwrap();
    assert!(requests[put + 1].at - requests[put].at >= Duration::from_secs(1));
}
