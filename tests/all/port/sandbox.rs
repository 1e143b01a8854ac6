//! A port reaches only what it was granted, and gets a clear error for anything else.

use std::fs;

use tfbox_tests::{Api, Project, on_both_engines};

use super::{APPLY, LEGACY, applied_trial, denied, result, trial};
use crate::project;

on_both_engines!(a_host_that_is_not_granted_is_denied);

fn a_host_that_is_not_granted_is_denied(project: Project) {
    let other = Api::start();
    LEGACY.start(&project, "", &trial("a", "get", &format!("{}/objects", other.url())));

    denied(&project, &other.url()).says("allow_hosts");
    assert!(other.connections().is_empty());
}

#[test]
fn a_system_call_from_a_package_for_linux_fails_clearly() {
    let project = project();
    LEGACY.start(&project, "", &trial("a", "lock_memory", "unused"));

    project.tfbox("plan").fails().says("the trial failed: the sandbox has no such system call");
}

#[test]
fn a_host_header_that_names_another_server_is_denied() {
    let project = project();
    let api = LEGACY.start(&project, "", "");
    project.write("main.tf", trial("a", "get_as_other", &api.url()));

    denied(&project, "other.example").says("Host header");
    assert!(api.connections().is_empty());
}

#[test]
fn a_plan_sends_no_write() {
    let project = project();
    let api = LEGACY.start(&project, "", "");
    project.write("main.tf", trial("a", "post", &format!("{}/objects", api.url())));

    denied(&project, "POST").says("reads");
    assert!(api.requests().is_empty());
}

#[test]
fn a_panic_or_an_exit_says_why_and_the_next_operation_works() {
    let project = project();
    let configuration = [
        applied_trial("a", "panic", "out of cheese"),
        applied_trial("b", "panic_in_goroutine", "out of biscuits"),
        applied_trial("c", "exit", "unused"),
        LEGACY.thing(""),
    ];
    let _api = LEGACY.start(&project, "", &configuration.concat());

    let apply = project.tfbox(APPLY).arg("-parallelism=1").fails();
    apply.says("panic: out of cheese").says("panic: out of biscuits").says("with legacy_trial.c");
    assert_eq!(project.attributes(&LEGACY.address())["id"], "1");
}

#[test]
fn a_port_has_time_zones_randomness_an_empty_home_and_only_granted_variables() {
    let project = project();
    let configuration = [
        trial("zone", "zone", "America/New_York"),
        trial("one", "random", "unused"),
        trial("two", "random", "unused"),
        trial("home", "home", ".settings"),
        trial("granted", "variable", "REGION"),
        trial("withheld", "variable", "TOKEN"),
    ];
    LEGACY.start(&project, "", &configuration.concat());
    project.append("tfbox.toml", "allow_env = ['REGION']\nhide_env = ['TOKEN']");
    fs::write(project.outside("home/.settings"), "the user's").unwrap();

    let apply = project.tfbox(APPLY).env("REGION", "north").env("TOKEN", "hunter2").succeeds();
    apply.never_says("Warning");
    assert_eq!(result(&project, "zone"), "2020-07-01T08:00:00-04:00");
    assert_ne!(result(&project, "one"), result(&project, "two"));
    assert_eq!(result(&project, "home"), "absent");
    assert_eq!(result(&project, "granted"), "north");
    assert_eq!(result(&project, "withheld"), "");
}
