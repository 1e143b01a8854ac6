use serde_json::json;
use tfbox_tests::{Project, Reply, on_both_engines};

use super::{ADDRESS, start};
use crate::project;

const DATA: &str = r#"data = jsonencode({ id = "a", v = "one" })"#;

on_both_engines!(state_from_earlier_releases_plans_clean, sensitive_data_is_in_no_output);

#[test]
fn without_additions_a_changed_value_is_still_drift() {
    let project = project();
    let api = start(&project, "", &format!("{DATA}\nignore_server_additions = true"));
    project.apply();

    api.insert("/objects/a", json!({ "id": "a", "v": "one", "added": 1 }));
    project.assert_no_changes();

    api.insert("/objects/a", json!({ "id": "a", "v": "drifted", "added": 1 }));
    project.apply().says("1 changed");
    assert_eq!(api.object("/objects/a").unwrap()["v"], "one");
}

#[test]
fn only_a_search_that_succeeds_can_find_an_object_gone() {
    let project = project();
    let search = r#"read_search = {
        search_key = "v", search_value = "one", search_data = jsonencode({ q = 1 })
    }"#;
    let api = start(&project, "", &format!("{DATA}\n{search}"));
    project.apply();
    assert_eq!(api.wait_for(1, "GET", "/objects").json(), Some(json!({ "q": 1 })));

    api.on("GET", "/objects", |_, _| Reply::empty(403));
    project.tfbox("apply -auto-approve").fails().says("403");
    assert_eq!(project.attributes(ADDRESS)["id"], "a");

    api.behave();
    api.with_store(|store| store.remove("/objects/a"));
    project.tfbox("plan").succeeds().says("1 to add");
}

#[test]
fn a_lookup_that_matches_nothing_and_an_import_of_nothing_fail() {
    let project = project();
    let _api = start(&project, "", DATA);
    project.tfbox("import restapi_object.a /objects/a").fails().says("404");
    project.tfbox("import restapi_object.a a").fails().says("/api/things/42");

    let lookup = "path = \"/objects\"\nsearch_key = \"id\"\nsearch_value = \"a\"";
    project.write("main.tf", format!("data \"restapi_object\" \"a\" {{\n{lookup}\n}}"));
    project.tfbox("plan").fails().says("No object matches");
}

fn state_from_earlier_releases_plans_clean(project: Project) {
    let _api = start(&project, "", DATA);
    project.apply();
    let store = |read_search| {
        project.edit_state(|state| {
            state["resources"][0]["instances"][0]["attributes"] = json!({
                "id": "a", "path": "/objects", "data": r#"{"id":"a","v":"one"}"#,
                "api_data": { "id": "a", "v": "one" }, "api_response": "{}", "create_response": "",
                "read_search": read_search, "update_data": "", "force_new": null, "debug": null,
            });
        });
    };

    store(json!({}));
    project.assert_no_changes();

    store(json!({ "search_key": "id", "search_value": "a", "novelty": "x" }));
    project.tfbox("plan").fails().says("novelty");

    store(json!({ "search_key": "id" }));
    project.tfbox("plan").fails().says("can't be kept").says("search_value");
}

fn sensitive_data_is_in_no_output(project: Project) {
    let lines = "debug = true\nignore_server_additions = true\ndata = file(\"data.json\")";
    let api = start(&project, "write_returns_object = true", lines);
    project.write("data.json", r#"{"password": "MARKER-sent"}"#);
    project.append("tfbox.toml", r#"allow_env = ["API_DATA_IS_SENSITIVE"]"#);
    api.on("POST", "/objects", |request, store| {
        drop(store.serve(request));
        Reply::json(201, &json!({ "id": "1", "key": "MARKER-received" }))
    });
    let run = |arguments| {
        project.tfbox(arguments).env("API_DATA_IS_SENSITIVE", "true").env("TF_LOG", "DEBUG")
    };

    run("apply -auto-approve").succeeds().says("request: POST /objects").never_says("MARKER");
    assert!(project.attributes(ADDRESS)["create_response"].as_str().unwrap().contains("MARKER"));
    run("plan -detailed-exitcode").succeeds().never_says("MARKER");

    project.append("tfbox.toml", r#"timeouts.delete = "2s""#);
    api.on("DELETE", "/objects", |_, _| Reply::new(429, "MARKER-sent is locked"));
    run("destroy -auto-approve").fails().says("is locked").never_says("MARKER");
    project.edit("tfbox.toml", "2s", "1m");
    api.on("DELETE", "/objects", |_, _| Reply::new(400, "MARKER-echoed"));
    run("destroy -auto-approve").fails().says("400").never_says("MARKER");
    api.behave();
    run("destroy -auto-approve").succeeds().never_says("MARKER");
}
