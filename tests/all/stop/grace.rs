//! What happens to an in-flight write when the run is cancelled.

use std::time::Duration;

use tfbox_tests::{Api, Outcome, Project, Reply, Running, Signal, on_both_engines};

use super::stop;
use crate::{object, project};

const ADDRESS: &str = "restapi_object.a";
const LATE: Duration = Duration::from_secs(2);

on_both_engines!(
    a_create_that_is_answered_in_the_grace_but_unfinished_is_tainted,
    a_second_signal_ends_the_grace_and_state_is_still_saved,
);

fn start(project: &Project, settings: &str, grace: &str) -> Api {
    let api = Api::start();
    project.use_restapi(&api, settings);
    project.append("tfbox.toml", &format!("timeouts.grace = {grace}"));
    project.write("main.tf", object("a"));
    project.init();
    api
}

fn answer_late(api: &Api, method: &str) {
    api.on(method, "/", |request, store| store.serve(request).after(LATE));
}

fn interrupt_at(project: &Project, api: &Api, command: &str, method: &str) -> Outcome {
    api.take_requests();
    let run = project.tfbox(command).arg("-auto-approve").spawn();
    api.wait_for(1, method, "/");
    stop(project, run, |run| run.signal_group(Signal::INT))
}

#[test]
fn a_create_that_is_answered_in_the_grace_finishes() {
    let project = project();
    let api = start(&project, "write_returns_object = true", r#""1m""#);
    answer_late(&api, "POST");

    let apply = interrupt_at(&project, &api, "apply", "POST");
    apply.says("finished: 1 created, 0 updated, 0 deleted stopped: 0").never_says("in doubt");
    project.assert_no_changes();
}

fn a_create_that_is_answered_in_the_grace_but_unfinished_is_tainted(project: Project) {
    let api = start(&project, "", r#""1m""#);
    answer_late(&api, "POST");

    let apply = interrupt_at(&project, &api, "apply", "POST");
    apply.says("stopped: 1 creating restapi_object: kept in state as tainted");
    apply.never_says("in doubt").never_says("not in state");
    assert_eq!(project.instances(ADDRESS)[0]["status"], "tainted");
    assert_eq!(api.requests().len(), 1);

    api.behave();
    project.apply().says("1 added, 0 changed, 1 destroyed");
}

#[test]
fn a_create_that_is_refused_in_the_grace_leaves_the_other_object_alone() {
    let project = project();
    let api = start(&project, "", r#""1m""#);
    api.insert("/objects/a", serde_json::json!({ "owner": "someone else" }));
    answer_late(&api, "POST");

    interrupt_at(&project, &api, "apply", "POST").never_says("in doubt");
    assert!(project.instances(ADDRESS).is_empty());
    project.tfbox("recover").succeeds().says("No write is in doubt");
}

#[test]
fn with_no_grace_a_create_on_the_wire_is_in_doubt() {
    let project = project();
    let api = start(&project, "", "0");
    api.on("POST", "/", |_, _| Reply::hang());

    let apply = interrupt_at(&project, &api, "apply", "POST");
    apply.says("stopped: 1 creating restapi_object: not in state");
    apply.says(&format!("1 write in doubt: POST {}/objects", api.url()));
    assert!(project.instances(ADDRESS).is_empty());
}

fn a_second_signal_ends_the_grace_and_state_is_still_saved(project: Project) {
    let api = start(&project, "", r#""10m""#);
    let stuck = object("b").replace(r#""/objects""#, "\"/stuck\"\ndepends_on = [restapi_object.a]");
    project.append("main.tf", &stuck);
    api.on("POST", "/stuck", |_, _| Reply::hang());
    let apply = project.tfbox("apply -auto-approve").spawn_on_terminal();
    api.wait_for(1, "POST", "/stuck");

    let twice = |run: &mut Running| {
        run.type_in("\x03");
        run.wait_for_output("Interrupt received");
        // Pause, because two signals that arrive together count as one.
        std::thread::sleep(Duration::from_millis(100));
        run.type_in("\x03");
    };
    let apply = stop(&project, apply, twice);
    apply.says("no longer waiting").says("finished: 1 created").says("1 write in doubt");
    assert_eq!(project.attributes(ADDRESS)["id"], "a");
}

#[test]
fn an_interrupted_update_keeps_what_is_known_to_be_true() {
    let project = project();
    let api = start(&project, "", "0");
    project.apply();
    project.edit("main.tf", "red", "blue");
    let data = || project.attributes(ADDRESS)["data"].to_string();

    api.on("PUT", "/", |_, _| Reply::hang());
    interrupt_at(&project, &api, "apply", "PUT").says("state is unchanged").says("in doubt: PUT");
    assert!(data().contains("red"));

    project.edit("tfbox.toml", "grace = 0", r#"grace = "1m""#);
    answer_late(&api, "PUT");
    interrupt_at(&project, &api, "apply", "PUT").says("state has what was done so far");
    assert!(data().contains("blue"));
    assert!(project.instances(ADDRESS)[0]["status"].is_null());
}

#[test]
fn an_interrupted_delete_keeps_the_object_until_a_later_run_finds_it_gone() {
    let project = project();
    let api = start(&project, "", "0");
    project.apply();
    api.on("DELETE", "/", |request, store| {
        drop(store.serve(request));
        Reply::hang()
    });

    let destroy = interrupt_at(&project, &api, "destroy", "DELETE");
    destroy.says("in doubt: DELETE").never_says("Destruction complete");
    assert_eq!(project.attributes(ADDRESS)["id"], "a");

    project.tfbox("plan").succeeds().says("1 write in doubt");
    project.tfbox("destroy -auto-approve").succeeds().never_says("in doubt");
    assert!(project.instances(ADDRESS).is_empty());
}
