//! Replies that point elsewhere, or say nothing of the object.

use serde_json::json;
use tfbox_tests::arm::{Arm, SUBSCRIPTION};
use tfbox_tests::{Api, Reply};

use super::{NETWORK, network, start};
use crate::{DESTROY, project};

fn refuse(arm: &Arm, method: &'static str, below: &str, status: u16, code: &'static str) {
    arm.api.on(method, &format!("/subscriptions/{SUBSCRIPTION}/{below}"), move |_, _| {
        Reply::json(status, &json!({ "error": { "code": code, "message": "No." } }))
    });
}

#[test]
fn polling_urls_and_next_pages_on_another_host_are_read_at_the_endpoint() {
    let (project, other) = (project(), Api::start());
    let arm = start(&project, include_str!("everything.tf"));
    arm.remove("");
    arm.link_to(other.url());

    project.apply();
    project.tfbox(DESTROY).succeeds();
    assert_eq!((arm.count(), other.requests().len()), (0, 0));
}

#[test]
fn the_object_decides_when_its_operation_cannot_be_read() {
    let project = project();
    let arm = start(&project, &network("net"));
    refuse(&arm, "GET", "providers/", 403, "AuthorizationFailed");
    project.apply().says("1 added");

    arm.fail_next(NETWORK, "InternalServerError");
    project.tfbox(DESTROY).fails().says("Azure did not delete").says("(Failed)");
    project.tfbox(DESTROY).succeeds();
    assert_eq!(arm.get(NETWORK), None);
}

#[test]
fn objects_in_a_subscription_that_is_not_found_stay_in_state() {
    let project = project();
    let arm = start(&project, &network("net"));
    project.apply();
    refuse(&arm, "*", "", 404, "SubscriptionNotFound");

    project.tfbox(DESTROY).fails().says("SubscriptionNotFound");
    project.tfbox(&format!("{DESTROY} -refresh=false")).fails().says("SubscriptionNotFound");
    assert_eq!(project.instances("azurerm_virtual_network.net").len(), 1);
}
