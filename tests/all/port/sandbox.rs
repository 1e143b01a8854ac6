//! A port reaches only what it was granted, and gets a clear error for anything else.

use std::fs;

use serde_json::Value;
use tfbox_tests::{Api, Outcome, Project, on_both_engines};

use super::{APPLY, LEGACY, applied_trial, result, trial};
use crate::project;

const NO_SOCKETS: &str = "has no sockets";

on_both_engines!(a_socket_is_denied, a_host_that_is_not_granted_is_denied);

/// Plans, which must fail with a denial of `target` in both the output and the audit log.
#[track_caller]
fn denied(project: &Project, target: &str) -> Outcome {
    let log = project.outside("audit.jsonl");
    let plan = project.tfbox("plan").env("TFBOX_AUDIT_LOG", &log).fails();
    // The provider got an error, and was not killed.
    plan.says("the trial failed").says(target);

    let log = fs::read_to_string(log).unwrap();
    let is_denial = |line: &str| {
        let line: Value = serde_json::from_str(line).unwrap();
        line["event"] == "denial" && line["asked"].as_str().unwrap().contains(target)
    };
    assert!(log.lines().any(is_denial), "no denial of {target} in:\n{log}");
    plan
}

fn a_socket_is_denied(project: Project) {
    let api = LEGACY.start(&project, "", "");
    let address = api.address().to_string();
    project.write("main.tf", trial("a", "dial", &address));

    denied(&project, &address).says(NO_SOCKETS);
    assert!(api.connections().is_empty());
}

fn a_host_that_is_not_granted_is_denied(project: Project) {
    let other = Api::start();
    LEGACY.start(&project, "", &trial("a", "get", &format!("{}/objects", other.url())));

    denied(&project, &other.url()).says("allow_hosts");
    assert!(other.connections().is_empty());
}

#[test]
fn listening_resolving_and_running_a_program_are_denied() {
    let project = project();
    LEGACY.start(&project, "", "");
    for (action, target, reason) in [
        ("listen", "127.0.0.1:0", NO_SOCKETS),
        ("resolve", "localhost", NO_SOCKETS),
        ("run", "true", "can't run programs"),
        ("look_up", "true", "can't run programs"),
        ("pipe", "/usr/bin/true", "can't run programs"),
        ("run", "/usr/bin/true", "can't run programs"),
    ] {
        project.write("main.tf", trial("a", action, target));
        denied(&project, target).says(reason);
    }
}

#[test]
fn a_request_meant_for_a_unix_socket_does_not_go_to_its_urls_host() {
    let project = project();
    let socket = project.outside("daemon.sock");
    let api = LEGACY.start(&project, &format!("socket = {socket:?}"), "");
    project.write("main.tf", trial("a", "get", &format!("{}/objects", api.url())));

    denied(&project, "daemon.sock").says(NO_SOCKETS);
    assert!(api.connections().is_empty());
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
fn a_panic_or_an_exit_fails_one_operation_and_says_why() {
    let project = project();
    let configuration = [
        applied_trial("a", "panic", "out of cheese"),
        applied_trial("b", "panic_in_goroutine", "out of biscuits"),
        applied_trial("c", "exit", "unused"),
        LEGACY.thing(""),
    ];
    let _api = LEGACY.start(&project, "", &configuration.concat());

    let apply = project.tfbox(APPLY).fails();
    apply.says("panic: out of cheese").says("panic: out of biscuits").says("with legacy_trial.c");
    assert_eq!(project.attributes(&LEGACY.address())["id"], "1");
}

#[test]
fn files_need_a_grant_and_relative_paths_start_at_the_root_module() {
    let project = project();
    LEGACY.start(&project, "", &trial("a", "read", "in/note"));
    project.write("in/note", "from the user");
    project.tfbox("plan").fails().says("in/note").says("allow_dirs");

    project.append("tfbox.toml", r#"allow_dirs = ["in"]"#);
    project.append("main.tf", &applied_trial("b", "write", "in/reply"));
    project.tfbox(APPLY).fails().says("write = true");
    assert_eq!(result(&project, "a"), "from the user");
    assert!(!project.path("in/reply").exists());

    project.edit("tfbox.toml", r#"["in"]"#, r#"[{ path = "in", write = true }]"#);
    project.apply();
    assert_eq!(project.read("in/reply"), "from the provider");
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
    project.append("tfbox.toml", r#"allow_env = ["REGION"]"#);
    fs::write(project.outside("home/.settings"), "the user's").unwrap();

    let apply = project.tfbox(APPLY).env("REGION", "north").env("TOKEN", "hunter2").succeeds();
    apply.never_says("Warning");
    assert_eq!(result(&project, "zone"), "2020-07-01T08:00:00-04:00");
    assert_ne!(result(&project, "one"), result(&project, "two"));
    assert_eq!(result(&project, "home"), "absent");
    assert_eq!(result(&project, "granted"), "north");
    assert_eq!(result(&project, "withheld"), "");
}
