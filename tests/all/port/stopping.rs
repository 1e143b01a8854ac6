//! A cancel, a deadline or a crash loses nothing, though a port never checkpoints.

use std::time::{Duration, Instant};

use serde_json::json;
use tfbox_tests::{Api, Outcome, Project, Reply, Running, Signal, on_both_engines};

use super::{APPLY, GoProvider, LEGACY, MODERN, applied_trial, trial};
use crate::project;
use crate::recovery::{assert_agree, listed};

/// Much longer than a stop takes on a busy machine, and much shorter than these providers would
/// run.
const SOON: Duration = Duration::from_secs(15);
const LONG_PAUSE: &str = r#"pause = "10m""#;
/// A long grace period, which shows that a run that ends quickly did not wait for it to expire.
const LONG_GRACE: &str = r#"timeouts.grace = "1m""#;

on_both_engines!(
    ctrl_c_stops_a_hung_read_and_its_retries,
    a_create_that_is_answered_in_the_grace_reaches_state,
    ctrl_c_in_a_sleep_taints_an_object_that_has_its_id,
    ctrl_c_in_a_poll_leaves_an_object_with_no_state_to_the_next_run,
    the_deadline_taints_an_object_that_has_its_id,
    a_crash_after_the_reply_makes_no_duplicate,
);

/// Sets up a create that never finishes, since the object stays pending.
fn start_pending(project: &Project, provider: &GoProvider) -> Api {
    let api = provider.start(project, LONG_PAUSE, &provider.thing(""));
    project.append("tfbox.toml", LONG_GRACE);
    api.on("GET", "/", |_, _| Reply::json(200, &json!({ "pending": true })));
    api
}

#[track_caller]
fn interrupt(run: Running) -> Outcome {
    let sent = Instant::now();
    run.signal_group(Signal::INT);
    let outcome = run.wait().failed();
    assert!(outcome.ended - sent < SOON, "{outcome}");
    outcome
}

#[track_caller]
fn interrupt_at(project: &Project, api: &Api, command: &str, method: &str) -> Outcome {
    api.take_requests();
    let run = project.tfbox(command).spawn();
    api.wait_for(1, method, "/");
    interrupt(run)
}

#[track_caller]
fn assert_tainted_then_replaced(project: &Project, api: &Api, stopped: &Outcome) {
    let instances = project.instances(&LEGACY.address());
    assert!(instances.len() == 1 && instances[0]["status"] == "tainted", "{stopped}");
    assert_eq!(instances[0]["attributes"]["id"], "1");
    stopped.never_says("in doubt");

    api.behave();
    project.apply().says("1 added, 0 changed, 1 destroyed");
    assert_agree(&project.instances(&LEGACY.address()), api, 1);
}

#[track_caller]
fn assert_taken_over(project: &Project, api: &Api, provider: &GoProvider) {
    assert!(project.instances(&provider.address()).is_empty());
    api.behave();
    project.apply().says("took over 1 object");
    assert_eq!(api.writes(), ["POST /objects"]);
    assert_agree(&project.instances(&provider.address()), api, 1);
    project.assert_no_changes();
}

fn ctrl_c_stops_a_hung_read_and_its_retries(project: Project) {
    let api = LEGACY.start(&project, "", r#"data "legacy_thing" "a" { id = "1" }"#);
    project.append("tfbox.toml", LONG_GRACE);
    api.on("GET", "/", |_, _| Reply::hang());

    interrupt_at(&project, &api, "plan", "GET");
    assert_eq!(api.requests().len(), 1);
}

#[test]
fn ctrl_c_and_the_deadline_stop_a_port_that_spins() {
    let project = project();
    let api = LEGACY.start(&project, "", "");
    project.append("tfbox.toml", LONG_GRACE);
    project.write("main.tf", applied_trial("a", "spin", &format!("{}/objects", api.url())));
    interrupt_at(&project, &api, APPLY, "GET");

    project.append("tfbox.toml", r#"timeouts.read = "2s""#);
    project.write("main.tf", trial("a", "spin", &format!("{}/objects", api.url())));
    let plan = project.tfbox("plan").fails();
    assert!(plan.says("timeouts.read").elapsed < 2 * SOON, "{plan}");
}

fn a_create_that_is_answered_in_the_grace_reaches_state(project: Project) {
    let api = start_pending(&project, &LEGACY);
    api.on("POST", "/", |request, store| store.serve(request).after(Duration::from_secs(2)));

    let apply = interrupt_at(&project, &api, APPLY, "POST");
    assert_eq!(api.requests().len(), 1);
    assert_tainted_then_replaced(&project, &api, &apply);
}

fn ctrl_c_in_a_sleep_taints_an_object_that_has_its_id(project: Project) {
    let api = start_pending(&project, &LEGACY);

    let apply = interrupt_at(&project, &api, APPLY, "GET");
    assert_eq!(api.requests().len(), 2);
    assert_tainted_then_replaced(&project, &api, &apply);
}

#[test]
fn ctrl_c_in_a_hung_poll_taints_an_object_that_has_its_id() {
    let project = project();
    let api = start_pending(&project, &LEGACY);
    api.on("GET", "/", |_, _| Reply::hang());

    let apply = interrupt_at(&project, &api, APPLY, "GET");
    assert_eq!(api.requests().len(), 2);
    assert_tainted_then_replaced(&project, &api, &apply);
}

fn ctrl_c_in_a_poll_leaves_an_object_with_no_state_to_the_next_run(project: Project) {
    let api = start_pending(&project, &MODERN);

    interrupt_at(&project, &api, APPLY, "GET");
    assert_taken_over(&project, &api, &MODERN);
}

fn the_deadline_taints_an_object_that_has_its_id(project: Project) {
    let api = start_pending(&project, &LEGACY);
    // This `timeouts` block is the provider's own. Natively it has no effect on this style of
    // create.
    project.write("main.tf", LEGACY.thing(r#"timeouts { create = "3s" }"#));

    let apply = project.tfbox(APPLY).fails();
    apply.says("timeouts.create");
    assert!(apply.ended - api.requests()[0].at < SOON, "{apply}");
    project.edit("main.tf", "3s", "1m");
    assert_tainted_then_replaced(&project, &api, &apply);
}

#[test]
fn the_deadline_leaves_an_object_with_no_state_to_the_next_run() {
    let project = project();
    let api = start_pending(&project, &MODERN);
    project.write("main.tf", MODERN.thing(r#"timeouts { create = "3s" }"#));

    let apply = project.tfbox(APPLY).fails();
    apply.says("timeouts.create");
    assert!(apply.ended - api.requests()[0].at < SOON, "{apply}");
    project.edit("main.tf", "3s", "1m");
    assert_taken_over(&project, &api, &MODERN);
}

fn a_crash_after_the_reply_makes_no_duplicate(project: Project) {
    for (provider, project) in [(&LEGACY, project.sibling()), (&MODERN, project)] {
        let api = start_pending(&project, provider);
        let (apply, engine) = project.spawn_with_engine(project.tfbox(APPLY));
        api.wait_for(1, "GET", "/objects/1");
        engine.kill_with(apply);

        assert_taken_over(&project, &api, provider);
    }
}

#[test]
fn a_ports_own_retry_does_not_repeat_a_write_that_is_in_doubt() {
    let project = project();
    let api = LEGACY.start(&project, "", &LEGACY.thing(""));
    api.on("POST", "/", |request, store| {
        drop(store.serve(request));
        Reply::disconnect()
    });
    project.tfbox(APPLY).fails().says("in doubt: POST");

    api.behave();
    project.tfbox(APPLY).fails().says("in doubt: POST");
    let entry = listed(&project, "in_doubt")[0]["entry"].as_str().unwrap().to_owned();
    project.tfbox(&format!("recover {entry} --id 1")).succeeds();
    assert_taken_over(&project, &api, &LEGACY);
}

#[test]
fn a_cancel_starts_none_of_the_creates_that_wait_their_turn() {
    let project = project();
    let api = start_pending(&project, &LEGACY);
    project.write("main.tf", LEGACY.thing("count = 4"));
    project.append("tfbox.toml", "parallel_writes = false");

    interrupt_at(&project, &api, APPLY, "GET").never_says("in doubt");
    assert_agree(&project.instances(&LEGACY.address()), &api, 1);
}

#[test]
fn an_interrupted_update_or_delete_is_not_reported_as_done() {
    let project = project();
    let api = LEGACY.start(&project, "", &LEGACY.thing(""));
    project.apply();
    project.edit("main.tf", "red", "blue");
    for (command, method) in [(APPLY, "PUT"), ("destroy -auto-approve", "DELETE")] {
        api.on(method, "/", |_, _| Reply::hang());
        interrupt_at(&project, &api, command, method).says(&format!("in doubt: {method}"));
        assert_eq!(project.attributes(&LEGACY.address())["colour"], "red");
    }
}

#[test]
fn an_update_that_the_cancel_cut_short_leaves_the_prior_state() {
    let project = project();
    let api = LEGACY.start(&project, LONG_PAUSE, &LEGACY.thing(""));
    project.append("tfbox.toml", LONG_GRACE);
    project.apply();
    project.edit("main.tf", "red", "blue");
    api.on("PUT", "/", |_, _| Reply::new(409, "not now").after(Duration::from_secs(2)));

    interrupt_at(&project, &api, APPLY, "PUT");
    assert_eq!(project.attributes(&LEGACY.address())["colour"], "red");
}

#[test]
fn a_create_that_looks_for_its_object_first_takes_it_over() {
    let project = project();
    let api = LEGACY.start(&project, "", &LEGACY.thing(r#"labels = { unique = "yes" }"#));
    api.on("GET", "/objects/1", |_, _| Reply::hang());
    let (apply, engine) = project.spawn_with_engine(project.tfbox(APPLY));
    api.wait_for(1, "GET", "/objects/1");
    engine.kill_with(apply);

    api.behave();
    assert_taken_over(&project, &api, &LEGACY);
}
