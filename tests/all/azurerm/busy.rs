//! Azure allows only one write at a time under a parent resource.

use serde_json::json;
use tfbox_tests::arm::{Arm, SUBSCRIPTION};
use tfbox_tests::{Project, on_both_engines};

use super::{APPLY, GROUP, NETWORK, SUBNET, insert_network, network, resource, start};

on_both_engines!(
    the_example_converges_with_no_busy_reply,
    subnets_of_one_network_take_turns_while_another_network_goes_on,
    parents_made_busy_from_outside_are_waited_for_and_keep_what_was_added,
);

fn the_example_converges_with_no_busy_reply(project: Project) {
    let arm = Arm::start();
    let url = arm.api.url();
    project.write("main.tf", include_str!("../../../examples/azure-network/main.tf"));
    project.write("fake_override.tf", format!("provider \"azurerm\" {{ endpoint = {url:?} }}"));
    project.write("tfbox.toml", include_str!("../../../examples/azure-network/tfbox.toml"));
    project.edit("tfbox.toml", "https://management.azure.com", &url);
    project.edit(
        "tfbox.toml",
        "https://login.microsoftonline.com/TENANT_ID",
        &format!("{url}/tenant"),
    );
    project.init();

    let apply = project.tfbox(APPLY).env("ARM_SUBSCRIPTION_ID", SUBSCRIPTION);
    let apply = apply.env("ARM_CLIENT_ID", "ci").env("ARM_CLIENT_SECRET", "the-client-secret");
    apply.succeeds().says("40 added");
    assert_eq!((arm.count(), arm.refusals()), (37, vec![]));
}

fn subnets_of_one_network_take_turns_while_another_network_goes_on(project: Project) {
    // The lock on a parent ignores the case of its name.
    let subnets = r#"resource "azurerm_subnet" "a" {
  count                = 6
  name                 = "s${count.index}"
  resource_group_name  = "rg"
  virtual_network_name = ["net", "NET", "other"][count.index % 3]
  address_prefixes     = ["10.0.${count.index}.0/24"]
}"#;
    let arm = start(&project, subnets);
    insert_network(&arm, NETWORK);
    insert_network(&arm, "virtualNetworks/other");
    let apply = |summary| {
        arm.hold("/subnets/");
        let apply = project.tfbox(APPLY).spawn();
        arm.wait_for_overlap(2);
        arm.release();
        apply.wait().exited(0).says(summary);
    };

    apply("6 added");
    project.edit("main.tf", "/24", "/25");
    apply("6 changed");
    project.write("main.tf", "");
    apply("6 destroyed");
    assert_eq!((arm.count(), arm.refusals()), (3, vec![]));
}

fn parents_made_busy_from_outside_are_waited_for_and_keep_what_was_added(project: Project) {
    let group = resource("network_security_group", "nsg", "location = \"westeurope\"");
    let arm = start(&project, &(network("net") + &group));
    arm.fail_next(GROUP, "RetryableError");
    project.apply();
    assert_eq!(arm.get(GROUP).unwrap()["properties"]["provisioningState"], "Succeeded");

    arm.occupy(NETWORK, 409, "AnotherOperationInProgress");
    arm.occupy(GROUP, 429, "RetryableErrorDueToAnotherOperation");
    project.edit("main.tf", "location =", "tags = { a = \"b\" }\nlocation =");
    let apply = project.tfbox(APPLY).spawn();
    arm.wait_for_refusal("AnotherOperationInProgress");
    arm.wait_for_refusal("RetryableErrorDueToAnotherOperation");
    arm.insert(SUBNET, json!({ "properties": { "addressPrefix": "10.0.1.0/24" } }));
    arm.release();

    apply.wait().exited(0).says("2 changed");
    assert_eq!(arm.get(NETWORK).unwrap()["tags"]["a"], "b");
    assert!(arm.get(SUBNET).is_some());
}
