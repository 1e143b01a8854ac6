//! However a repair is disturbed, it makes no unapproved change and leaves no
//! `create_before_destroy` flag behind.

use serde_json::json;
use tfbox_tests::{Api, HttpBackend, Project, Reply, Signal, on_both_engines};

use super::hold::{PUSH, SECOND_APPLY, SECOND_PLAN, hold_at, release};
use super::{CONFIGURATION, OFF, REPAIRED, assert_converged, assert_no_flag, prepare, start};
use crate::{object, project};

on_both_engines!(
    a_second_plan_that_holds_more_is_not_applied,
    another_writer_before_the_push_stops_the_repair,
);

fn start_remote(project: &Project) -> (Api, HttpBackend) {
    let (api, backend) = (prepare(project, CONFIGURATION), HttpBackend::start());
    backend.serve(project);
    project.init();
    project.apply();
    api.take_requests();
    (api, backend)
}

fn a_second_plan_that_holds_more_is_not_applied(project: Project) {
    let api = prepare(&project, CONFIGURATION);
    project.append("main.tf", &object("bystander").replace("\"red\"", "file(\"colour\")"));
    project.write("colour", "red");
    project.init();
    project.apply();
    api.take_requests();
    let apply = hold_at(&project, OFF, SECOND_PLAN);
    project.write("colour", "blue");
    release(&project);

    apply.wait().exited(1).says("would update restapi_object.bystander");
    assert_eq!(api.writes(), REPAIRED[..1]);
    assert_no_flag(&project);
}

#[test]
fn drift_since_the_approved_plan_is_left_for_the_next_one() {
    let project = project();
    let api = start(&project, &format!("{CONFIGURATION}{}", object("bystander")));
    let apply = hold_at(&project, OFF, SECOND_PLAN);
    api.with_store(|store| store.remove("/objects/bystander"));
    release(&project);

    apply.wait().exited(0);
    assert_eq!(api.writes(), REPAIRED);
}

#[test]
fn a_configuration_that_is_edited_meanwhile_is_not_applied() {
    let project = project();
    let api = start(&project, CONFIGURATION);
    let apply = hold_at(&project, OFF, SECOND_PLAN);
    project.edit("main.tf", "uses =", "size = 9, uses =");
    release(&project);

    apply.wait().exited(1).says("would update restapi_object.server");
    assert_eq!(api.writes(), REPAIRED[..1]);
}

#[test]
fn an_edit_that_no_planned_value_shows_is_not_applied_either() {
    let project = project();
    let api = start(&project, &format!("{CONFIGURATION}locals {{ command = \"a\" }}"));
    let apply = hold_at(&project, OFF, SECOND_PLAN);
    project.edit("main.tf", r#"command = "a""#, r#"command = "b""#);
    release(&project);

    apply.wait().exited(1).says("the configuration has been edited");
    assert_eq!(api.writes(), REPAIRED[..1]);
}

#[test]
fn what_is_planned_anew_each_time_is_not_done_twice() {
    let project = project();
    let always = r#"resource "terraform_data" "always" { triggers_replace = uuid() }"#;
    let api = start(&project, &format!("{CONFIGURATION}{always}"));

    assert_eq!(project.tfbox(OFF).succeeds().count("terraform_data.always: Creating"), 1);
    assert_eq!(api.writes(), REPAIRED);
    assert_no_flag(&project);
}

#[test]
fn a_run_with_another_failure_is_not_repaired() {
    let project = project();
    let api = start(&project, CONFIGURATION);
    project.append("main.tf", &object("new"));
    api.on("POST", "/objects", |_, _| Reply::disconnect());

    project.tfbox(OFF).fails().says("other changes failed too").says("in doubt");
    assert_eq!(api.writes().iter().filter(|write| *write == "POST /objects").count(), 1);
}

fn another_writer_before_the_push_stops_the_repair(project: Project) {
    let (api, backend) = start_remote(&project);
    let apply = hold_at(&project, OFF, PUSH);
    let mut state = project.tfbox("state pull").succeeds().json();
    state["serial"] = (state["serial"].as_u64().unwrap() + 1).into();
    state["outputs"]["theirs"] = json!({ "value": "kept", "type": "string" });
    project.tfbox("state push -").input(&state.to_string()).succeeds();
    release(&project);

    apply.wait().exited(1).says("the order was not repaired").says("state push");
    assert_eq!(api.writes(), REPAIRED[..1]);
    project.tfbox("state pull").succeeds().says("theirs").never_says("create_before_destroy");
    assert!(!backend.is_locked());
}

#[test]
fn a_cancel_at_any_step_sends_no_more_and_takes_the_flag_off() {
    let project = project();
    let (api, backend) = start_remote(&project);
    for step in [r#"[ "$1" = plan ]"#, PUSH, SECOND_PLAN, SECOND_APPLY] {
        let mut apply = hold_at(&project, OFF, step);
        api.take_requests();
        apply.signal_group(Signal::INT);
        apply.wait_for_output("cancelled by SIGINT");
        release(&project);

        apply.wait().failed();
        assert_eq!(api.writes(), [""; 0], "at {step}");
        assert!(!backend.is_locked(), "at {step}");
        assert_no_flag(&project);
    }
}

#[test]
fn the_flag_that_a_crash_leaves_goes_with_the_next_apply() {
    let project = project();
    let (api, _backend) = start_remote(&project);
    let crash = || {
        let apply = hold_at(&project, OFF, SECOND_PLAN);
        apply.signal(Signal::KILL);
        apply.wait();
        release(&project);
        project.tfbox("state pull").succeeds().says("create_before_destroy");
    };

    crash();
    project.tfbox("apply -var on=false").input("no\n").fails();
    assert_no_flag(&project);

    crash();
    project.tfbox(OFF).succeeds();
    assert_converged(&project, &api);
}
