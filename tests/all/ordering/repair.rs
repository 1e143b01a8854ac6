//! One apply updates the dependent, and then deletes what it used.

use tfbox_tests::{HttpBackend, Project, on_both_engines, on_old_and_new_engines};

use super::{CONFIGURATION, OFF, REPAIRED, assert_converged, assert_no_flag, prepare, start};
use crate::{object, project};

on_both_engines!(
    a_removed_block_in_a_module_with_a_key_converges,
    what_the_removed_object_uses_is_deleted_after_it,
    the_files_that_state_and_state_out_name_are_repaired,
);
on_old_and_new_engines!(
    a_count_that_goes_to_zero_converges_in_one_apply,
    a_saved_plan_is_repaired_only_on_request,
);

fn a_count_that_goes_to_zero_converges_in_one_apply(project: Project) {
    let follower = r#"resource "terraform_data" "next" { input = restapi_object.server.data }
        output "uses" { value = terraform_data.next.output }"#;
    let api = start(&project, &format!("{CONFIGURATION}{follower}"));

    project.tfbox(OFF).succeeds().says("Still in use").says("planning again");
    assert_eq!(api.writes(), REPAIRED);
    assert_converged(&project, &api);
}

#[test]
fn the_user_is_asked_once_and_a_no_changes_nothing() {
    let project = project();
    let api = start(&project, CONFIGURATION);
    let answer =
        |text| project.tfbox("apply").env("TF_CLI_ARGS_apply", "-var on=false").input(text);

    answer("no\n").fails();
    assert!(api.writes().is_empty());
    assert_eq!(answer("yes\n").succeeds().count("Enter a value"), 1);
    assert_converged(&project, &api);
}

fn a_removed_block_in_a_module_with_a_key_converges(project: Project) {
    let root = "module \"m\" {\nsource = \"./m\"\nfor_each = toset([\"a.b]\\\"c\"])\n}";
    let api = prepare(&project, root);
    project.write("m/main.tf", CONFIGURATION);
    project.write("m/versions.tf", project.read("versions.tf"));
    let backend = HttpBackend::start();
    backend.serve(&project);
    project.init();
    project.apply();
    api.take_requests();

    let server = CONFIGURATION.split_at(CONFIGURATION.rfind("resource").unwrap()).1;
    project.write("m/main.tf", server.replace("restapi_object.group", "[]"));
    project.apply();
    assert_eq!(api.writes(), REPAIRED);
    assert!(!backend.is_locked() && backend.instances().len() == 1);
    project.assert_no_changes();
}

fn a_saved_plan_is_repaired_only_on_request(project: Project) {
    let api = start(&project, CONFIGURATION);
    project.tfbox("plan -var on=false -out saved").succeeds();
    project
        .tfbox("apply saved")
        .fails()
        .says("restapi_object.server")
        .says("repair_ordering = true");
    assert_eq!(api.writes(), REPAIRED[..1]);
    assert_no_flag(&project);

    api.take_requests();
    project.prepend("tfbox.toml", "repair_ordering = true");
    project.tfbox("plan -var on=false -out saved").succeeds();
    project.tfbox("apply saved").succeeds();
    assert_eq!(api.writes(), REPAIRED);
    assert_converged(&project, &api);
}

#[test]
fn what_a_saved_plans_targets_left_out_stays_out() {
    let project = project();
    let api = start(&project, CONFIGURATION);
    project.append("main.tf", &object("other"));
    let targets = "-target restapi_object.group -target restapi_object.server";
    project.tfbox(&format!("plan -var on=false -out saved {targets}")).succeeds();

    project.tfbox("apply saved").env("TFBOX_REPAIR_ORDERING", "true").succeeds();
    assert_eq!(api.writes(), REPAIRED);
}

#[test]
fn json_output_is_repaired_only_on_request_and_stays_json() {
    let project = project();
    let api = start(&project, CONFIGURATION);
    project.tfbox(OFF).arg("-json").fails().says("TFBOX_REPAIR_ORDERING");

    let apply = project.tfbox(OFF).arg("-json").env("TFBOX_REPAIR_ORDERING", "true").succeeds();
    assert!(
        apply.stdout.lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok())
    );
    assert_converged(&project, &api);
}

#[test]
fn the_repair_can_be_turned_off() {
    let project = project();
    let api = start(&project, CONFIGURATION);
    project.prepend("tfbox.toml", "repair_ordering = false");

    project.tfbox(OFF).fails().says("restapi_object.server").never_says("planning again");
    assert_eq!(api.writes(), REPAIRED[..1]);
}

fn what_the_removed_object_uses_is_deleted_after_it(project: Project) {
    let base = r#"resource "restapi_object" "base" {
        count = var.on ? 1 : 0
        path  = "/groups"
        data  = jsonencode({ id = "0" })
    }"#;
    let uses = r#"{ id = "1", uses = ["/groups/${restapi_object.base[0].id}"] }"#;
    let api = start(&project, &(CONFIGURATION.replace(r#"{ id = "1" }"#, uses) + base));

    project.tfbox(OFF).succeeds();
    assert_eq!(api.writes(), [&REPAIRED[..], &["DELETE /groups/0"]].concat());
    assert_converged(&project, &api);
}

#[test]
fn a_block_that_gains_a_count_of_zero_converges() {
    let project = project();
    let plain = CONFIGURATION.replace("count = var.on ? 1 : 0", "");
    let api =
        start(&project, &plain.replace("in restapi_object.group", "in [restapi_object.group]"));
    project.write("main.tf", CONFIGURATION);

    project.tfbox(OFF).succeeds();
    assert_eq!(api.writes(), REPAIRED);
    assert_converged(&project, &api);
}

#[test]
fn a_replacement_on_the_command_line_is_made_once() {
    let project = project();
    let api = start(&project, &format!("{CONFIGURATION}{}", object("other")));

    project.tfbox(OFF).arg("-replace=restapi_object.other").succeeds();
    assert_eq!(api.writes().iter().filter(|write| *write == "POST /objects").count(), 1);
    assert_converged(&project, &api);
}

#[test]
fn a_delete_that_is_not_refused_needs_no_repair() {
    let project = project();
    let api = start(&project, CONFIGURATION);
    api.behave();

    project.tfbox(OFF).succeeds().never_says("planning again");
    assert_eq!(api.writes(), REPAIRED[..2]);
}

fn the_files_that_state_and_state_out_name_are_repaired(project: Project) {
    let api = prepare(&project, CONFIGURATION);
    project.init();
    project.tfbox("apply -auto-approve -state=in").succeeds();
    api.take_requests();
    let before = project.read("in");

    project.tfbox(OFF).arg("-state=in").arg("-state-out=out").succeeds();
    assert_eq!(api.writes(), REPAIRED);
    assert_eq!(project.read("in"), before);
    project.tfbox("plan -detailed-exitcode -var on=false -state=out").succeeds();
}

#[test]
#[cfg(target_os = "linux")]
fn an_engine_behind_a_wrapper_that_closes_descriptors_is_repaired() {
    let project = project();
    let api = start(&project, CONFIGURATION);
    let wrapper = r#"for fd in /dev/fd/*; do
        fd=${fd##*/}; if ((fd > 2)); then eval "exec $fd>&-"; fi
    done; exec "$0" "$@""#;
    project.before_engine(&format!("exec /bin/bash -c '{wrapper}' \"$engine\" \"$@\""));

    project.tfbox(OFF).succeeds();
    assert_converged(&project, &api);
}
