//! Go's client follows a redirected write with a GET, and the provider then reports success.

use serde_json::json;
use tfbox_tests::{Api, Project, Reply, Request, on_both_engines};

use crate::port::LEGACY;
use crate::recovery::assert_agree;
use crate::{APPLY, DESTROY, project};

on_both_engines!(an_update_or_a_delete_that_never_arrived_fails_and_changes_no_state);

/// Serves `/v2` too, and redirects writes to the old path with `status`. The redirected write takes
/// effect if `is_carried_out`.
fn move_api(api: &Api, status: u16, is_carried_out: bool) {
    api.on("*", "/objects", move |request, store| {
        if !request.is_write() {
            return store.serve(request);
        }
        drop(is_carried_out.then(|| store.serve(request)));
        Reply::empty(status).header("location", &format!("/v2{}", request.path))
    });
    api.on("*", "/v2", |request, store| {
        let path = request.path.replace("/v2", "");
        match store.get(&path) {
            None if !request.is_write() => Reply::json(200, &json!({})),
            _ => store.serve(&Request { path, ..request.clone() }),
        }
    });
}

fn start_with_a_change(project: &Project) -> Api {
    let api = LEGACY.start(project, "", &LEGACY.thing(""));
    project.apply();
    project.edit("main.tf", "red", "blue");
    api
}

fn an_update_or_a_delete_that_never_arrived_fails_and_changes_no_state(project: Project) {
    let api = start_with_a_change(&project);
    for status in [301, 302, 303] {
        move_api(&api, status, false);
        for command in [APPLY, DESTROY] {
            let run = project.tfbox(command).fails();
            run.says("A write was redirected").says(&format!("{}/v2/objects/1", api.url()));
            assert_eq!(project.attributes(&LEGACY.address())["colour"], "red", "{status}");
        }
    }
}

#[test]
fn one_that_is_sent_on_or_was_carried_out_before_the_redirect_succeeds() {
    for (status, is_carried_out) in [(307, false), (308, false), (302, true), (303, true)] {
        let project = project();
        let api = start_with_a_change(&project);
        move_api(&api, status, is_carried_out);

        project.apply().never_says("in doubt");
        assert_eq!(api.object("/objects/1").unwrap()["colour"], "blue", "{status}");
        project.tfbox(DESTROY).succeeds().never_says("in doubt");
        assert_agree(&project.instances(&LEGACY.address()), &api, 0);
    }
}

#[test]
fn a_303_to_the_objects_collection_or_to_itself_is_checked_too() {
    let project = project();
    let api = start_with_a_change(&project);
    for location in ["/objects?login=1", "/objects/1/"] {
        api.on("*", "/", move |request, store| match request.is_write() {
            true => Reply::empty(303).header("location", location),
            false => Reply::json(200, store.get("/objects/1").unwrap()),
        });
        for command in [APPLY, DESTROY] {
            project.tfbox(command).fails().says("A write was redirected");
            assert_eq!(project.attributes(&LEGACY.address())["colour"], "red", "{location}");
        }
    }
}

#[test]
fn a_create_that_never_arrived_does_not_adopt_the_object_that_has_its_name() {
    let project = project();
    let api = LEGACY.start(&project, r#"creates = "put_name""#, &LEGACY.thing(""));
    let earlier = json!({ "id": "first", "name": "first", "colour": "green" });
    api.insert("/objects/first", earlier.clone());
    move_api(&api, 301, false);

    project.tfbox(APPLY).fails().says("it never arrived").never_says("in doubt");
    assert!(project.instances(&LEGACY.address()).is_empty());
    assert_eq!(api.objects("/objects"), [earlier]);
}
