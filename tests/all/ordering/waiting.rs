//! A refused delete is retried for as long as waiting may help.

use std::time::Duration;

use serde_json::json;
use tfbox_tests::{Project, Signal, guests, on_both_engines};

use super::{APPLY, CONFIGURATION, OFF, assert_no_flag, start};
use crate::{DESTROY, project};

on_both_engines!(an_outside_user_ends_in_the_deadline_with_its_reason);

fn an_outside_user_ends_in_the_deadline_with_its_reason(project: Project) {
    let api = start(&project, CONFIGURATION);
    api.insert("/servers/9", json!({ "id": "stranger", "uses": ["/groups/1"] }));
    project.append("tfbox.toml", r#"timeouts.delete = "3s""#);

    let apply = project.tfbox(OFF).fails();
    apply.says("waiting until nothing uses it").says("stranger").says("timeouts.delete");
    assert_eq!(apply.count("planning again"), 1);
    assert_eq!(project.instances("restapi_object.group").len(), 1);
    assert_no_flag(&project);
}

#[test]
fn the_delete_goes_through_once_the_object_is_free() {
    let project = project();
    let api = start(&project, CONFIGURATION);
    api.insert("/servers/9", json!({ "id": "stranger", "uses": ["/groups/1"] }));
    let destroy = project.tfbox(DESTROY).spawn();

    api.wait_for(2, "DELETE", "/groups");
    api.with_store(|store| store.remove("/servers/9"));
    destroy.wait().exited(0).never_says("Warning");
    assert!(api.objects("/groups").is_empty());
}

#[test]
fn a_cancel_ends_the_wait_and_leaves_the_object_in_state() {
    let project = project();
    let api = start(&project, CONFIGURATION);
    api.insert("/servers/9", json!({ "id": "stranger", "uses": ["/groups/1"] }));
    let destroy = project.tfbox(DESTROY).spawn();

    api.wait_for(2, "DELETE", "/groups");
    destroy.signal_group(Signal::INT);
    destroy.wait().failed().never_says("in doubt");
    assert_eq!(project.instances("restapi_object.group").len(), 1);
}

#[test]
fn a_waiting_delete_lets_go_of_the_lock_that_its_user_needs() {
    let project = project();
    let object = |name: &str, uses: &str| {
        let data = format!("jsonencode({{ id = {name:?}, uses = [{uses}] }})");
        format!("resource \"restapi_object\" {name:?} {{\npath = \"/groups\"\ndata = {data}\n}}\n")
    };
    // Each object uses the previous one, but the engine doesn't know that.
    let chain = [object("a", ""), object("b", r#""/groups/a""#), object("c", r#""/groups/b""#)];
    let api = start(&project, &chain.concat());
    project.append("tfbox.toml", "locks = [{ path = \"/groups\" }]\ntimeouts.delete = \"1m\"");

    project.tfbox(DESTROY).succeeds();
    assert!(api.objects("/groups").is_empty());
}

#[test]
fn a_provider_that_says_the_user_is_staying_fails_within_seconds() {
    let project = project();
    project.sandbox("acme/test", guests::STAYS_IN_USE);
    project.write(
        "main.tf",
        "provider \"test\" { during = \"delete\" }\nresource \"test_thing\" \"a\" {}",
    );
    project.init();
    project.tfbox(APPLY).succeeds();

    let destroy = project.tfbox(DESTROY).fails();
    destroy.says("Still in use").says("a machine that is running").says("waiting can't help");
    assert!(destroy.elapsed < Duration::from_secs(60), "{destroy}");
    assert_eq!(project.instances("test_thing.a").len(), 1);
}
