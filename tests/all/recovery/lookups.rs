//! A create that first looks for its object, and refuses one that exists, is taken over too.

use serde_json::json;
use tfbox_tests::{Api, Project, Reply};

use super::{APPLY, crash, listed};
use crate::port::LEGACY;

const OBJECT: &str = "/objects/first";

fn start() -> (Project, Api) {
    let project = crate::project();
    let api = LEGACY.start(&project, r#"creates = "look_first""#, &LEGACY.thing(""));
    // This makes a write safe to repeat, as Azure's are.
    project.append("tfbox.toml", r#"idempotency_header = "Idempotency-Key""#);
    accept_writes(&api, || Reply::empty(201));
    (project, api)
}

fn accept_writes(api: &Api, reply: fn() -> Reply) {
    api.on("PUT", OBJECT, move |request, store| {
        store.insert(OBJECT, request.json().unwrap());
        reply()
    });
}

/// Crashes while the server holds back its reply to the write.
fn crash_before_reply(project: &Project, api: &Api) {
    accept_writes(api, Reply::hang);
    crash(project, api, |_| drop(api.wait_for(1, "PUT", OBJECT)));
    accept_writes(api, || Reply::empty(201));
}

/// Crashes once the write has been answered, while the provider reads the object back.
fn crash_after_reply(project: &Project, api: &Api) {
    api.on("GET", OBJECT, |request, store| match store.get(OBJECT) {
        Some(object) if object["colour"] == "red" => Reply::hang(),
        _ => store.serve(request),
    });
    crash(project, api, |_| drop(api.wait_for(2, "GET", OBJECT)));
    accept_writes(api, || Reply::empty(201));
}

#[track_caller]
fn assert_finished(project: &Project, api: &Api, writes: usize) {
    assert_eq!(api.writes(), vec![format!("PUT {OBJECT}"); writes]);
    assert_eq!(project.attributes(&LEGACY.address())["id"], "first");
    assert_eq!(listed(project, "in_doubt").len() + listed(project, "recoverable").len(), 0);
    project.assert_no_changes();
}

#[test]
fn after_its_write_was_answered() {
    // The create either makes the object, or sets a part of one that is there.
    for is_there in [false, true] {
        let (project, api) = start();
        if is_there {
            api.insert(OBJECT, json!({ "id": "first", "name": "first" }));
        }
        crash_after_reply(&project, &api);

        project.apply().says("took over 1 object");
        assert_finished(&project, &api, 1);
    }
}

#[test]
fn after_a_write_that_was_throttled_at_first() {
    let (project, api) = start();
    let mut is_first = true;
    api.on("PUT", OBJECT, move |request, store| {
        if std::mem::take(&mut is_first) {
            return Reply::empty(429).header("retry-after", "0");
        }
        store.insert(OBJECT, request.json().unwrap());
        Reply::empty(201)
    });
    crash_after_reply(&project, &api);

    project.apply().says("took over 1 object");
    assert_finished(&project, &api, 2);
}

#[test]
fn another_object_that_has_taken_its_name_is_left_alone() {
    let (project, api) = start();
    api.on("PUT", OBJECT, |request, store| {
        store.insert(OBJECT, request.json().unwrap());
        Reply::json(201, &request.json().unwrap())
    });
    crash_after_reply(&project, &api);
    api.insert(OBJECT, json!({ "id": "first", "name": "first", "colour": "blue" }));

    project.tfbox(APPLY).fails().says("in doubt: PUT");
    assert_eq!((api.writes().len(), project.instances(&LEGACY.address()).len()), (1, 0));
}

#[test]
fn it_is_made_again_if_it_has_gone() {
    let (project, api) = start();
    crash_after_reply(&project, &api);
    api.with_store(|store| store.remove(OBJECT));

    project.apply().never_says("took over");
    assert_finished(&project, &api, 2);
}

#[test]
fn after_a_write_with_no_reply() {
    for has_arrived in [true, false] {
        let (project, api) = start();
        crash_before_reply(&project, &api);
        if !has_arrived {
            api.with_store(|store| store.remove(OBJECT));
        }

        project.apply();
        assert_finished(&project, &api, if has_arrived { 1 } else { 2 });
    }
}

#[test]
fn an_object_that_is_not_what_that_write_asked_for_is_left_alone() {
    let (project, api) = start();
    crash_before_reply(&project, &api);
    api.insert(OBJECT, json!({ "id": "first", "name": "first", "colour": "blue" }));

    project.tfbox(APPLY).fails().says("in doubt: PUT");
    assert_eq!((api.writes().len(), project.instances(&LEGACY.address()).len()), (1, 0));
}

#[test]
fn a_write_from_an_old_copy_of_its_object_is_not_sent_again() {
    let (project, api) = start();
    api.insert(OBJECT, json!({ "id": "first", "name": "first" }));
    crash_before_reply(&project, &api);

    project.tfbox(APPLY).fails().says("import it").says("in doubt: PUT");
    assert_eq!(api.writes().len(), 1);
}

#[test]
fn an_object_that_no_run_has_made_is_still_refused() {
    let (project, api) = start();
    api.on("GET", OBJECT, |_, _| Reply::hang());
    crash(&project, &api, |_| drop(api.wait_for(1, "GET", OBJECT)));
    api.insert(OBJECT, json!({ "id": "first", "name": "first", "colour": "blue" }));

    project.tfbox(APPLY).fails().says("import it");
    assert!(api.writes().is_empty());
}
