//! A create first checks whether the object exists, but a rerun after an interrupted create never
//! asks for an import.

use serde_json::json;
use tfbox_tests::arm::{Arm, SUBSCRIPTION, id};
use tfbox_tests::{Project, Signal, on_both_engines};

use super::{APPLY, GROUP, NETWORK, SUBNET, insert_network, network, start, subnet};
use crate::recovery::listed;

const ADDRESS: &str = "azurerm_virtual_network.net";

on_both_engines!(
    a_create_that_is_cancelled_while_polling_is_tainted_and_then_replaced,
    creates_that_crash_while_polling_or_before_their_reply_are_taken_over,
);

fn wait_for_poll(arm: &Arm) {
    arm.api.wait_for(1, "GET", &format!("/subscriptions/{SUBSCRIPTION}/providers/"));
}

fn crash(project: &Project, wait: impl FnOnce()) {
    let (apply, engine) = project.spawn_with_engine(project.tfbox(APPLY));
    wait();
    engine.kill_with(apply);
}

fn a_create_that_is_cancelled_while_polling_is_tainted_and_then_replaced(project: Project) {
    let arm = start(&project, &network("net"));
    arm.hold(NETWORK);
    let apply = project.tfbox(APPLY).spawn();
    wait_for_poll(&arm);
    apply.signal(Signal::INT);
    apply.wait().failed();
    assert_eq!(project.instances(ADDRESS)[0]["status"], "tainted");

    // The network is still provisioning when the next run starts.
    let apply = project.tfbox(APPLY).spawn();
    arm.wait_for_refusal("AnotherOperationInProgress");
    arm.release();
    apply.wait().exited(0).never_says("import");
    assert!(project.instances(ADDRESS)[0]["status"].is_null());
    assert_eq!(arm.count(), 2);
}

fn creates_that_crash_while_polling_or_before_their_reply_are_taken_over(project: Project) {
    let (lost, linked) = ("virtualNetworks/lost", "virtualNetworks/theirs/subnets/b");
    let association = format!(
        "resource \"azurerm_subnet_network_security_group_association\" \"b\" {{\n\
         subnet_id = {:?}\nnetwork_security_group_id = {:?}\n}}\n",
        id(linked),
        id(GROUP)
    );
    let arm = start(&project, &(network("net") + &network("lost") + &association));
    insert_network(&arm, "virtualNetworks/theirs");
    arm.insert(linked, json!({ "properties": { "addressPrefix": "10.0.1.0/24" } }));
    arm.insert(GROUP, json!({ "location": "westeurope" }));
    arm.hold("virtualNetworks");
    arm.lose_next_reply(lost);
    arm.lose_next_reply(linked);
    crash(&project, || {
        arm.wait_for_overlap(3);
        wait_for_poll(&arm);
    });

    // A third read of each object shows that the run is polling it.
    arm.api.take_requests();
    let apply = project.tfbox(APPLY).spawn();
    [NETWORK, lost, linked].iter().for_each(|path| drop(arm.api.wait_for(3, "GET", &id(path))));
    arm.release();
    apply.wait().exited(0).says("3 added").never_says("import").never_says("in doubt");
    assert!(arm.api.writes().iter().all(|write| write.ends_with("/token")));
    assert_eq!(
        project.attributes(ADDRESS)["guid"],
        arm.get(NETWORK).unwrap()["properties"]["resourceGuid"]
    );
    assert!(listed(&project, "in_doubt").is_empty());
}

#[test]
fn an_object_that_is_not_what_the_lost_write_asked_for_is_left_alone() {
    let project = crate::project();
    let arm = start(&project, &subnet());
    insert_network(&arm, NETWORK);
    arm.lose_next_reply(SUBNET);
    crash(&project, || drop(arm.api.wait_for(1, "PUT", &id(SUBNET))));
    arm.insert(SUBNET, json!({ "properties": { "addressPrefix": "10.0.7.0/24" } }));

    project.tfbox(APPLY).fails().says("needs to be imported").says("in doubt");
    assert_eq!(arm.get(SUBNET).unwrap()["properties"]["addressPrefix"], "10.0.7.0/24");
    assert!(project.instances("azurerm_subnet.a").is_empty());

    // With the name free again, the same write is safe to repeat.
    arm.remove(SUBNET);
    project.apply();
    assert_eq!(arm.get(SUBNET).unwrap()["properties"]["addressPrefix"], "10.0.1.0/24");
}
