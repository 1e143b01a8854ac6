use serde_json::{Value, json};
use tfbox_tests::{Project, Reply, on_both_engines};

use super::{ADDRESS, start};
use crate::project;

const RETURNS_OBJECT: &str = "write_returns_object = true";
const ADDITIONS: &str = "data = jsonencode({ v = \"one\" })\nignore_server_additions = true";

on_both_engines!(
    ids_and_numbers_keep_their_digits,
    an_empty_reply_is_enough_when_the_id_is_known,
    an_update_may_be_answered_with_other_keys,
    an_accepted_create_whose_read_fails_is_tainted,
);

fn ids_and_numbers_keep_their_digits(project: Project) {
    let lines = "count = 2\ndata = jsonencode({ n = count.index, big = 18446744073709551617 })";
    let api = start(&project, RETURNS_OBJECT, &format!("{lines}\nignore_server_additions = true"));
    let ids = ["5350200", "9007199254740993"];
    api.on("POST", "/objects", move |request, store| {
        let mut object = request.json().unwrap();
        let id = ids[object["n"].as_u64().unwrap() as usize];
        object["id"] = id.parse().unwrap();
        object["serial"] = 1234567890123456_u64.into();
        store.insert(&format!("/objects/{id}"), object.clone());
        Reply::json(201, &object)
    });

    project.apply();
    project.assert_no_changes();
    for (id, instance) in ids.iter().zip(project.instances(ADDRESS)) {
        let (attributes, api_data) = (&instance["attributes"], &instance["attributes"]["api_data"]);
        assert_eq!([&attributes["id"], &api_data["id"]], [id, id]);
        assert_eq!(api_data["serial"], "1234567890123456");
        assert_eq!(api_data["big"], "18446744073709551617");
    }
    project.tfbox("destroy -auto-approve").succeeds().says("2 destroyed");
    assert_eq!(api.objects("/objects"), [] as [Value; 0]);
}

fn an_empty_reply_is_enough_when_the_id_is_known(project: Project) {
    let lines = "count = 2\nobject_id = 200 + 4 * count.index\n\
        data = jsonencode({ status = 200 + 4 * count.index })";
    let api = start(&project, RETURNS_OBJECT, lines);
    api.on("POST", "/objects", |request, store| {
        let object = request.json().unwrap();
        let status = object["status"].as_u64().unwrap();
        store.insert(&format!("/objects/{status}"), object);
        Reply::empty(status as u16)
    });

    project.apply().says("2 added");
    let ids = project.instances(ADDRESS).into_iter().map(|it| it["attributes"]["id"].clone());
    assert_eq!(Vec::from_iter(ids), ["200", "204"]);
    project.assert_no_changes();
}

#[test]
fn a_create_that_reveals_no_id_says_that_it_was_accepted() {
    let project = project();
    let api = start(&project, RETURNS_OBJECT, "data = jsonencode({ v = 1 })");
    api.on("POST", "/objects", |request, store| {
        drop(store.serve(request));
        Reply::empty(204)
    });

    project.tfbox("apply -auto-approve").fails().says("write was accepted");
    assert!(project.instances(ADDRESS).is_empty());

    project.tfbox("apply -auto-approve").fails().says("in doubt: POST").says("tfbox recover");
    assert_eq!(api.writes(), ["POST /objects"]);
}

#[test]
fn a_create_whose_id_could_never_be_learned_is_not_sent() {
    let project = project();
    let api = start(&project, "", "data = jsonencode({ v = 1 })");

    project.tfbox("apply -auto-approve").fails().says("create_returns_object");
    assert!(api.requests().is_empty());
}

fn an_update_may_be_answered_with_other_keys(project: Project) {
    let api = start(&project, RETURNS_OBJECT, ADDITIONS);
    for (method, extra) in [("POST", "token"), ("PUT", "updated_at")] {
        api.on(method, "/objects", move |request, store| {
            let object = json!({ "id": "1", "v": request.json().unwrap()["v"], extra: "made" });
            store.insert("/objects/1", object.clone());
            Reply::json(200, &object)
        });
    }
    project.apply();

    project.edit("main.tf", "\"one", "\"two");
    project.apply().says("1 changed");
    let api_data = json!({ "id": "1", "v": "two", "updated_at": "made" });
    assert_eq!(project.attributes(ADDRESS)["api_data"], api_data);
    project.assert_no_changes();
}

fn an_accepted_create_whose_read_fails_is_tainted(project: Project) {
    let api = start(&project, "", r#"data = jsonencode({ id = "a" })"#);
    api.on("GET", "/objects", |_, _| Reply::new(400, "not now"));

    project.tfbox("apply -auto-approve").fails().says("not now");
    assert_eq!(project.instances(ADDRESS)[0]["status"], "tainted");

    api.behave();
    project.apply();
    assert_eq!(api.writes(), ["POST /objects", "DELETE /objects/a", "POST /objects"]);
}

#[test]
fn an_update_carries_the_copied_keys_and_a_refused_one_changes_no_state() {
    let project = project();
    let api =
        start(&project, &format!("{RETURNS_OBJECT}\ncopy_keys = [\"rev\", \"no\"]"), ADDITIONS);
    project.apply();
    api.insert("/objects/1", json!({ "id": "1", "v": "one", "rev": 7 }));
    api.on("PUT", "/objects", |_, _| Reply::new(409, "locked"));

    project.edit("main.tf", "\"one", "\"two");
    project.tfbox("apply -auto-approve").fails().says("409").says("locked");
    assert_eq!(api.wait_for(1, "PUT", "/").json(), Some(json!({ "v": "two", "rev": 7 })));
    assert_eq!(project.attributes(ADDRESS)["data"], r#"{"v":"one"}"#);
}

#[test]
fn an_id_from_the_server_stays_text_in_the_path() {
    let project = project();
    let api = start(&project, RETURNS_OBJECT, "data = \"{}\"");
    api.on("*", "/objects", |_, _| Reply::json(200, &json!({ "id": "../a?b#c" })));

    project.apply();
    project.tfbox("destroy -auto-approve -refresh=false").succeeds();
    assert_eq!(api.writes(), ["POST /objects", "DELETE /objects/..%2Fa%3Fb%23c"]);
}

#[test]
fn a_new_object_id_is_a_new_id() {
    let project = project();
    let api = start(&project, "", "object_id = \"a\"\ndata = jsonencode({ id = \"a\" })");
    project.apply();
    api.insert("/objects/b", json!({ "id": "b" }));

    project.edit(
        "main.tf",
        "\"a\"\ndata = jsonencode({ id = \"a\"",
        "\"b\"\ndata = jsonencode({ id = \"b\"",
    );
    project.apply().says("1 changed");
    assert_eq!(project.attributes(ADDRESS)["id"], "b");
}

#[test]
fn json_that_is_malformed_fails_validation() {
    let project = project();
    let lines = r#"data = "{"
        update_data = "[]"
        read_search = { search_key = "a", search_value = "b", search_patch = "[{}]" }"#;
    let _api = start(&project, "", lines);

    let validate = project.tfbox("validate").fails();
    validate.says("`data` is not a JSON object").says("`update_data` is not a JSON object");
    validate.says("`search_patch` is not a JSON Patch");
}
