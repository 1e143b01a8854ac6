//! Encoded replies, redirects, and replies that don't describe the object.

use serde_json::json;
use tfbox_tests::arm::{Arm, Polling, SUBSCRIPTION, id};
use tfbox_tests::{Api, Reply, compress};

use super::{NETWORK, insert_network, network, start};
use crate::{APPLY, DESTROY, project};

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

/// Answers every poll of an operation with this reply.
fn answer_polls(arm: &Arm, reply: impl Fn() -> Reply + Send + 'static) {
    arm.api.on("GET", &format!("/subscriptions/{SUBSCRIPTION}/providers/"), move |_, _| reply());
}

#[test]
fn an_operation_ends_however_azure_spells_its_end() {
    let project = project();
    let arm = start(&project, &network("net"));
    project.apply();
    project.edit("main.tf", "address_space", "tags = { round = \"<0>\" }\naddress_space");
    let rounds = [
        (Polling::AsyncOperation, json!({ "status": "Cancelled" }), Some("Cancelled")),
        (Polling::AsyncOperation, json!({ "status": "CANCELED" }), Some("CANCELED")),
        (
            Polling::AsyncOperation,
            json!({ "properties": { "provisioningState": "failed" } }),
            Some("failed"),
        ),
        (Polling::Location, json!({ "status": "Cancelled" }), Some("Cancelled")),
        (Polling::AsyncOperation, json!({ "status": "Completed" }), None),
        (Polling::AsyncOperation, json!({ "status": "" }), None),
    ];
    for (round, (polling, body, failure)) in rounds.into_iter().enumerate() {
        project.edit("main.tf", &format!("<{round}>"), &format!("<{}>", round + 1));
        arm.poll_by(polling, None);
        answer_polls(&arm, move || Reply::json(200, &body));
        match failure {
            Some(status) => project.tfbox(APPLY).fails().says(&format!("({status})")),
            None => project.apply().says("1 changed"),
        };
    }
}

#[test]
fn an_object_that_is_left_as_cancelled_ends_an_update_and_a_delete() {
    let project = project();
    let arm = start(&project, &network("net"));
    project.apply();
    let mut object = arm.get(NETWORK).unwrap();
    object["properties"]["provisioningState"] = "Cancelled".into();
    arm.api.on("*", &id(NETWORK), move |_, _| Reply::json(200, &object));

    project.edit("main.tf", "10.0.0.0/16", "10.0.0.0/15");
    project.tfbox(APPLY).fails().says("Azure did not write").says("(Cancelled)");
    project.tfbox(DESTROY).fails().says("Azure did not delete").says("(Cancelled)");
}

#[test]
fn objects_statuses_and_refusals_are_read_when_they_are_encoded() {
    fn encoded(status: u16, body: &serde_json::Value) -> Reply {
        let body = compress("gzip", format!("\u{feff}{body}"));
        Reply::new(status, body).header("content-encoding", "gzip")
    }
    let project = project();
    let arm = start(&project, &network("net"));
    let import = format!("import azurerm_virtual_network.net {}", id(NETWORK));
    insert_network(&arm, NETWORK);
    let object = arm.get(NETWORK).unwrap();
    arm.api.on("GET", &id(NETWORK), move |_, _| encoded(200, &object));
    project.tfbox(&import).succeeds();
    project.assert_no_changes();

    let error =
        |code| json!({ "status": "Failed", "error": { "code": code, "message": "Geht nicht." } });
    answer_polls(&arm, move || encoded(200, &error("InTheEnd")));
    project.tfbox(DESTROY).fails().says("InTheEnd: Geht nicht.");
    arm.api.on("DELETE", "/", move |_, _| encoded(400, &error("AtOnce")));
    project.tfbox(DESTROY).fails().says("AtOnce: Geht nicht.");
}

#[test]
fn no_redirect_passes_for_success() {
    let (project, other) = (project(), Api::start());
    let arm = start(&project, &network("net"));
    project.apply();
    let before = project.attributes("azurerm_virtual_network.net");
    project.edit("main.tf", "10.0.0.0/16", "10.0.0.0/15");

    for status in [301, 302, 303, 307, 308] {
        // A GET of the object succeeds, and the other host has no grant.
        let origin = if status < 307 { arm.api.url() } else { other.url() };
        for (method, command) in [("PUT", APPLY), ("DELETE", DESTROY)] {
            let location = format!("{origin}{}?api-version=2024-05-01", id(NETWORK));
            arm.api.on(method, "/", move |_, _| Reply::empty(status).header("location", &location));
            let cause = if status < 307 { "was redirected" } else { "allow_hosts" };
            project.tfbox(command).fails().says(cause);
            assert_eq!(project.attributes("azurerm_virtual_network.net"), before);
        }
    }
    assert!(other.connections().is_empty());
}
