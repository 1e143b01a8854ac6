//! A create that may have hit an existing object is finished, and the object is never deleted.

use serde_json::json;
use tfbox_tests::{Api, Project, Reply, Signal, guests, on_both_engines};

use super::{ADDRESS, APPLY, listed};
use crate::port::LEGACY;
use crate::project;

on_both_engines!(a_put_to_a_name_that_exists_is_finished_after_a_failed_read_or_ctrl_c);

const PUT_TO_A_NAME: &str = r#"resource "restapi_object" "a" {
  path          = "/objects"
  create_method = "PUT"
  create_path   = "/objects/{id}"
  data          = jsonencode({ id = "first", colour = "red" })
}"#;

fn start_restapi(project: &Project) -> Api {
    let api = Api::start();
    project.use_restapi(&api, "");
    project.write("main.tf", PUT_TO_A_NAME);
    project.init();
    api
}

fn insert_earlier(api: &Api) {
    api.insert("/objects/first", json!({ "id": "first", "name": "first", "colour": "green" }));
}

fn interrupt_the_read(project: &Project, api: &Api) {
    api.on("GET", "/", |_, _| Reply::hang());
    let apply = project.tfbox(APPLY).spawn();
    api.wait_for(1, "GET", "/");
    apply.signal_group(Signal::INT);
    apply.wait().failed();
}

#[track_caller]
fn assert_finished(project: &Project, api: &Api, address: &str, write: &str) {
    assert!(project.instances(address).is_empty());
    api.behave();
    project.apply().says("1 added, 0 changed, 0 destroyed").says("took over 1 object");
    assert_eq!(api.writes(), [write]);
    assert_eq!(project.attributes(address)["id"], "first");
    assert!(listed(project, "recoverable").is_empty());
    project.assert_no_changes();
}

fn a_put_to_a_name_that_exists_is_finished_after_a_failed_read_or_ctrl_c(project: Project) {
    for (is_cancelled, project) in [(true, project.sibling()), (false, project)] {
        let api = start_restapi(&project);
        insert_earlier(&api);
        if is_cancelled {
            interrupt_the_read(&project, &api);
        } else {
            api.on("GET", "/", |_, _| Reply::empty(500));
            let apply = project.tfbox(APPLY).fails();
            apply.says("It may have been there before").says("Apply again to finish the create");
        }
        assert_finished(&project, &api, ADDRESS, "PUT /objects/first");
    }
}

#[test]
fn a_destroy_leaves_the_object_of_an_unfinished_create_and_names_it() {
    let project = project();
    let api = start_restapi(&project);
    insert_earlier(&api);
    api.on("GET", "/", |_, _| Reply::empty(500));
    project.tfbox(APPLY).fails();

    api.behave();
    project.tfbox(crate::DESTROY).succeeds().says("not in state").says("id first");
    assert_eq!(api.writes(), ["PUT /objects/first"]);
}

#[test]
fn a_changed_configuration_finishes_it_too() {
    let project = project();
    let api = start_restapi(&project);
    insert_earlier(&api);
    interrupt_the_read(&project, &api);

    api.behave();
    project.edit("main.tf", "red", "blue");
    project.apply().says("1 added, 0 changed, 0 destroyed");
    assert_eq!(api.writes(), ["PUT /objects/first"; 2]);
    project.assert_no_changes();
}

#[test]
fn a_ports_put_to_a_name_is_finished_whether_it_fails_times_out_or_is_cancelled() {
    for ending in ["fails", "times out", "is cancelled"] {
        let project = project();
        let api = LEGACY.start(&project, r#"creates = "put_name""#, &LEGACY.thing(""));
        insert_earlier(&api);
        match ending {
            "fails" => {
                api.on("GET", "/", |_, _| Reply::empty(500));
                project.tfbox(APPLY).fails();
            }
            "times out" => {
                api.on("GET", "/", |_, _| Reply::hang());
                project.append("tfbox.toml", r#"timeouts.create = "3s""#);
                project.tfbox(APPLY).fails().says("Timed out");
                project.edit("tfbox.toml", "3s", "1m");
            }
            _ => interrupt_the_read(&project, &api),
        }
        assert_finished(&project, &api, &LEGACY.address(), "PUT /objects/first");
    }
}

#[test]
fn so_is_a_post_that_the_server_answers_with_the_object_of_that_name() {
    let project = project();
    let api = LEGACY.start(&project, "", &LEGACY.thing(""));
    api.insert("/objects/first", json!({ "id": "first", "name": "first", "colour": "red" }));
    api.on("POST", "/", |_, store| Reply::json(200, store.get("/objects/first").unwrap()));
    interrupt_the_read(&project, &api);

    assert_finished(&project, &api, &LEGACY.address(), "POST /objects");
}

#[test]
fn a_201_to_a_put_does_not_show_that_the_object_is_new() {
    let project = project();
    let api = start_restapi(&project);
    insert_earlier(&api);
    api.on("PUT", "/", |request, store| {
        store.insert(&request.path, request.json().unwrap());
        Reply::empty(201)
    });
    interrupt_the_read(&project, &api);

    assert_finished(&project, &api, ADDRESS, "PUT /objects/first");
}

#[test]
fn an_object_that_departs_from_the_plan_is_not_left_for_the_engine_to_taint() {
    let (project, api) = super::start_guest(guests::NEVER_CHECKPOINTS);
    api.insert("/things/9", json!({ "id": "9", "value": "theirs" }));
    api.on("POST", "/things", |_, store| Reply::json(200, store.get("/things/9").unwrap()));

    for _ in 0..2 {
        project.tfbox(APPLY).fails().says("value is not what was planned");
        assert!(project.instances("test_thing.a").is_empty());
    }
    assert_eq!(api.writes(), ["POST /things"]);
}

#[test]
fn a_create_that_the_server_refuses_keeps_nothing_though_the_provider_gives_an_id() {
    let project = project();
    let api = LEGACY.start(&project, r#"creates = "put_name""#, &LEGACY.thing(""));
    insert_earlier(&api);
    api.on("PUT", "/", |_, _| Reply::new(409, "that name is taken"));

    project.tfbox(APPLY).fails().never_says("in doubt").never_says("not in state");
    assert!(project.instances(&LEGACY.address()).is_empty());
}
