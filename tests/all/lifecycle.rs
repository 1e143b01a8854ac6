//! An object's whole lifecycle, under a real engine and against a real server.

use serde_json::json;
use tfbox_tests::{Project, on_both_engines};

use crate::start_with_object;

on_both_engines!(
    an_object_is_created_updated_and_destroyed,
    drift_is_found_and_undone,
    an_object_that_vanished_is_made_again,
    the_import_command_takes_over_an_object,
    an_import_block_takes_over_an_object,
    a_refused_create_leaves_nothing_in_state,
);

fn an_object_is_created_updated_and_destroyed(project: Project) {
    let api = start_with_object(&project);
    project.tfbox("plan").succeeds().says("1 to add");
    assert!(api.writes().is_empty());

    project.apply().says("1 added");
    assert_eq!(api.objects("/objects"), [json!({ "id": "a", "colour": "red" })]);
    assert_eq!(project.attributes("restapi_object.a")["id"], "a");
    project.assert_no_changes();

    project.edit("main.tf", "red", "blue");
    project.apply().says("0 added, 1 changed");
    assert_eq!(api.objects("/objects"), [json!({ "id": "a", "colour": "blue" })]);
    project.assert_no_changes();

    project.tfbox("destroy -auto-approve").succeeds().says("1 destroyed");
    assert!(project.instances("restapi_object.a").is_empty());
    assert_eq!(api.writes(), ["POST /objects", "PUT /objects/a", "DELETE /objects/a"]);
}

fn drift_is_found_and_undone(project: Project) {
    let api = start_with_object(&project);
    project.apply();
    api.insert("/objects/a", json!({ "id": "a", "colour": "green" }));

    project.tfbox("plan -detailed-exitcode").finish().exited(2).says("green");
    project.apply().says("1 changed");
    assert_eq!(api.objects("/objects"), [json!({ "id": "a", "colour": "red" })]);
}

fn an_object_that_vanished_is_made_again(project: Project) {
    let api = start_with_object(&project);
    project.apply();
    api.with_store(|store| store.remove("/objects/a"));

    project.apply().says("1 added");
    assert_eq!(api.objects("/objects").len(), 1);
}

fn the_import_command_takes_over_an_object(project: Project) {
    let api = start_with_object(&project);
    api.insert("/objects/a", json!({ "id": "a", "colour": "red" }));

    project.tfbox("import restapi_object.a /objects/a").succeeds();
    assert_eq!(project.attributes("restapi_object.a")["api_data"]["colour"], "red");
    assert!(api.writes().is_empty());

    project.apply().says("0 added").says("0 destroyed");
    project.assert_no_changes();
}

fn an_import_block_takes_over_an_object(project: Project) {
    let api = start_with_object(&project);
    api.insert("/objects/a", json!({ "id": "a", "colour": "red" }));
    project.append("main.tf", "import {\n to = restapi_object.a\n id = \"/objects/a\"\n}");

    project.apply().says("1 imported, 0 added").says("0 destroyed");
    assert_eq!(project.attributes("restapi_object.a")["id"], "a");
    project.assert_no_changes();
}

fn a_refused_create_leaves_nothing_in_state(project: Project) {
    let api = start_with_object(&project);
    api.insert("/objects/a", json!({ "id": "a", "owner": "someone else" }));

    project.tfbox("apply -auto-approve").fails().says("409").says("that id is taken");
    assert!(project.instances("restapi_object.a").is_empty());
    assert_eq!(api.writes(), ["POST /objects"]);
}
