//! A port's deadline is never shorter than its own default, and ends only its own operation.

use std::time::Duration;

use serde_json::json;
use tfbox_tests::{Api, Project, Reply, Signal};

use super::{APPLY, GoProvider, LEGACY, MODERN, applied_trial, trial};
use crate::project;
use crate::recovery::{assert_agree, listed};

/// Returns the status line of a create that hangs.
fn status(provider: &GoProvider, policy: &str) -> String {
    let project = project();
    let api = provider.start(&project, "", &provider.thing(""));
    project.append("tfbox.toml", policy);
    api.on("GET", "/", |_, _| Reply::hang());
    let mut apply = project.tfbox(APPLY).spawn();
    apply.wait_for_output(" left");
    apply.signal_group(Signal::INT);
    let stderr = apply.wait().failed().stderr;
    stderr.lines().find(|line| line.contains(" left")).unwrap().into()
}

#[test]
fn sdk_v2_gets_its_own_default_of_an_hour() {
    assert!(status(&LEGACY, "").contains("; 59m"));
}

#[test]
fn the_framework_gets_its_own_default_of_90_minutes() {
    assert!(status(&MODERN, "").contains("; 1h 29m"));
}

#[test]
fn a_deadline_that_the_user_has_set_is_kept() {
    assert!(status(&MODERN, r#"timeouts.default = "20m""#).contains("; 19m"));
}

#[test]
fn time_in_the_hosts_queue_does_not_count() {
    let project = project();
    let things = LEGACY.thing("count = 5").replace("first", "item ${count.index}");
    let api = LEGACY.start(&project, "", &things);
    project.append("tfbox.toml", "timeouts.create = \"5s\"\nparallel_writes = false");
    api.on("POST", "/", |request, store| store.serve(request).after(Duration::from_millis(1500)));

    project.apply();
    assert_agree(&project.instances(&LEGACY.address()), &api, 5);
}

/// Starts a create of a thing that stays pending, beside `other`, which begins once it has.
fn start_beside(project: &Project, other: fn(&Api) -> String) -> Api {
    let api = LEGACY.start(project, r#"pause = "50ms""#, "");
    let gate = applied_trial("gate", "get", &format!("{}/gate", api.url()));
    project.write(
        "main.tf",
        [LEGACY.thing(""), gate, super::after(&other(&api), "legacy_trial.gate")].concat(),
    );
    api.on("GET", "/objects/1", |_, _| Reply::json(200, &json!({ "pending": true })));
    api.on("GET", "/gate", |_, _| Reply::empty(200).after(Duration::from_millis(500)));
    api
}

fn with_deadline(block: String) -> String {
    block.replacen("{\n", "{\ntimeouts { create = \"2s\" }\n", 1)
}

/// Lets the pending thing finish once the other operation has failed, and asserts that it does.
#[track_caller]
fn assert_neighbour_finishes(project: &Project, api: &Api, error: &str) {
    let log = project.outside("audit.jsonl");
    let apply = project.tfbox(APPLY).env("TFBOX_AUDIT_LOG", &log).spawn();
    let has_failed =
        || std::fs::read_to_string(&log).ok()?.contains(r#""event":"kill""#).then_some(());
    tfbox_tests::poll(has_failed).expect("the other operation fails");
    let polls = api.requests().iter().filter(|it| it.path == "/objects/1").count();
    api.wait_for(polls + 3, "GET", "/objects/1");
    api.behave();

    apply.wait().failed().says(error).says("legacy_thing.a: Creation complete");
    assert_eq!(project.instances(&LEGACY.address())[0].get("status"), None);
}

#[test]
fn a_deadline_leaves_the_other_operations_running() {
    let project = project();
    let api = start_beside(&project, |api| {
        with_deadline(applied_trial("a", "get", &format!("{}/hung", api.url())))
    });
    api.on("GET", "/hung", |_, _| Reply::hang());

    assert_neighbour_finishes(&project, &api, "timeouts.create");
}

#[test]
fn so_does_the_deadline_of_one_that_computes_for_ever() {
    let project = project();
    let api = start_beside(&project, |api| {
        with_deadline(applied_trial("a", "compute", &format!("{}/gate", api.url())))
    });

    assert_neighbour_finishes(&project, &api, "timeouts.create");
}

#[test]
fn so_does_a_panic() {
    let project = project();
    let api = start_beside(&project, |_| applied_trial("a", "panic", "out of cheese"));

    assert_neighbour_finishes(&project, &api, "panic: out of cheese");
}

#[test]
fn a_create_that_times_out_beside_others_still_names_its_object() {
    let project = project();
    let api = LEGACY.start(&project, r#"pause = "10m""#, "");
    let slow = applied_trial("slow", "get", &format!("{}/slow", api.url()));
    project.write("main.tf", LEGACY.thing(r#"timeouts { create = "2s" }"#) + &slow);
    api.on("GET", "/objects/1", |_, _| Reply::json(200, &json!({ "pending": true })));
    api.on("GET", "/slow", |_, _| Reply::empty(200).after(Duration::from_secs(9)));

    project
        .tfbox(APPLY)
        .fails()
        .says("timeouts.create")
        .says("legacy_trial.slow: Creation complete");
    assert_eq!(project.instances(&LEGACY.address())[0]["status"], "tainted");
}

#[test]
fn an_operation_that_times_out_gives_up_its_mutex_and_sends_no_more() {
    let project = project();
    let api = LEGACY.start(&project, "", "");
    let url = |path| format!("{}/{path}", api.url());
    let waiter =
        super::after(&applied_trial("b", "post_with_mutex", &url("objects")), "legacy_trial.gate");
    let holder = with_deadline(applied_trial("a", "poll_with_mutex", &url("polled")));
    project.write("main.tf", [holder, applied_trial("gate", "get", &url("gate")), waiter].concat());
    api.on("GET", "/gate", |_, _| Reply::empty(200).after(Duration::from_secs(1)));

    project.tfbox(APPLY).fails().says("timeouts.create").says("legacy_trial.b: Creation complete");
    assert_eq!(api.requests().iter().filter(|it| it.path == "/polled").count(), 1);
}

#[test]
fn one_that_never_yields_ends_the_others_as_a_crash_does() {
    let project = project();
    let api = start_beside(&project, |api| {
        with_deadline(applied_trial("a", "spin", &format!("{}/gate", api.url())))
    });
    project.tfbox(APPLY).fails().says("timeouts.create").says("let no other operation run");
    assert!(listed(&project, "in_doubt").is_empty());

    api.behave();
    project.write("main.tf", LEGACY.thing("") + &trial("a", "count", "unused"));
    project.apply().says("took over 1 object");
    assert_agree(&project.instances(&LEGACY.address()), &api, 1);
}

#[test]
fn a_write_that_is_in_flight_when_its_instance_exits_still_gets_its_reply() {
    let project = project();
    let api = start_beside(&project, |_| applied_trial("a", "exit", "unused"));
    api.on("POST", "/", |request, store| store.serve(request).after(Duration::from_secs(3)));
    project.tfbox(APPLY).fails().says("stopped during another operation").never_says("in doubt");

    api.behave();
    project.write("main.tf", LEGACY.thing(""));
    project.apply().says("took over 1 object");
    assert_eq!(api.writes(), ["POST /objects"]);
}
