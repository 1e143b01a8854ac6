//! Tests of `tfbox call`, with no engine on PATH.

use serde_json::{Value, json};
use tfbox_tests::{Api, Project, Run, guests};

use crate::TFBOX;

/// A call to the bundled restapi provider that may reach `api`.
fn restapi(project: &Project, api: &Api, operation: &str, input: &Value) -> Run {
    let url = api.url();
    project
        .tfbox(&format!("call builtin:restapi {operation} restapi_object --allow-host {url}"))
        .arg("--provider")
        .arg(json!({ "uri": url }).to_string())
        .arg("--input")
        .arg(input.to_string())
}

fn guest(project: &Project, component: &str, arguments: &str) -> Run {
    arguments.split(' ').fold(project.tfbox("call").arg(component), Run::arg)
}

fn config(colour: &str) -> Value {
    json!({ "path": "/objects", "data": json!({ "id": "a", "colour": colour }).to_string() })
}

#[test]
fn an_object_is_taken_through_its_life() {
    let (project, api) = (Project::without_engine(TFBOX), Api::start());
    let state_after = |operation, input| {
        let mut output = restapi(&project, &api, operation, &input).succeeds().json();
        assert_eq!(output["diagnostics"], json!([]));
        output["state"].take()
    };

    state_after("validate", json!({ "config": config("red") }));
    assert_eq!(state_after("plan", json!({ "config": config("red") }))["path"], "/objects");
    assert!(api.writes().is_empty());

    let state = state_after("create", json!({ "config": config("red") }));
    assert_eq!(state["id"], "a");
    let state = state_after("update", json!({ "state": state, "config": config("blue") }));
    assert_eq!(state_after("read", json!({ "state": state }))["api_data"]["colour"], "blue");
    assert_eq!(state_after("import", json!({ "id": "/objects/a" }))["id"], "a");

    assert_eq!(state_after("delete", json!({ "state": state })), Value::Null);
    assert_eq!(state_after("read", json!({ "state": state })), Value::Null);
    assert_eq!(api.writes(), ["POST /objects", "PUT /objects/a", "DELETE /objects/a"]);
}

#[test]
fn a_data_source_is_read() {
    let (project, api) = (Project::without_engine(TFBOX), Api::start());
    api.insert("/objects/7", json!({ "id": "7", "name": "seven" }));
    let search = json!({ "path": "/objects", "search_key": "name", "search_value": "seven" });

    let read = restapi(&project, &api, "read-data", &json!({ "config": search })).succeeds();
    assert_eq!(read.json()["state"]["id"], "7");
}

#[test]
fn input_may_come_from_a_file_or_standard_input() {
    let project = Project::without_engine(TFBOX);
    let input = r#"{"arguments": ["+", "a", "b"]}"#;
    project.write("input.json", input);

    for call in [
        guest(&project, guests::FULL, "function join --input @input.json"),
        guest(&project, guests::FULL, "function join --input -").input(input),
    ] {
        assert_eq!(call.succeeds().json()["result"], "a+b");
    }
}

#[test]
fn no_host_is_allowed_unless_it_is_named() {
    let (project, api) = (Project::without_engine(TFBOX), Api::start());
    let create = project
        .tfbox("call builtin:restapi create restapi_object --provider")
        .arg(json!({ "uri": api.url() }).to_string())
        .arg("--input")
        .arg(json!({ "config": config("red") }).to_string())
        .fails();

    assert!(create.json()["diagnostics"].to_string().contains(&api.url()), "{create}");
    assert!(api.connections().is_empty());
}

#[test]
fn a_granted_variable_reaches_the_provider() {
    let (project, api) = (Project::without_engine(TFBOX), Api::start());
    restapi(&project, &api, "create", &json!({ "config": config("red") }))
        .arg("--allow-env=REST_API_USERNAME")
        .arg("--allow-env=REST_API_PASSWORD")
        .env("REST_API_USERNAME", "ann")
        .env("REST_API_PASSWORD", "pw")
        .succeeds();

    assert_eq!(api.requests()[0].header("authorization"), Some("Basic YW5uOnB3"));
}

#[test]
fn the_timeout_stops_a_guest_that_spins() {
    let project = Project::without_engine(TFBOX);
    let arguments =
        r#"create test_thing --timeout 1s --provider {"during":"create"} --input {"config":{}}"#;

    let create = guest(&project, guests::SPINS, arguments).fails();
    assert!(create.json()["diagnostics"].to_string().contains("timeout"), "{create}");
}

#[test]
fn each_mistake_in_a_call_is_named() {
    let project = Project::without_engine(TFBOX);
    for (arguments, culprit) in [
        (r#"create test_thong --input {"config":{}}"#, "test_thong"),
        (r#"create test_thing --input {"config":{"vlaue":"a"}}"#, "vlaue"),
        (r#"create test_thing --input {"config":{"value":[]}}"#, "value"),
        (r#"create test_thing --input {"confg":{}}"#, "confg"),
        (r#"create test_thing --input {"config":"#, "--input"),
        ("create test_thing --input @gone.json", "gone.json"),
        ("read test_thing --input {}", "state"),
        (r#"function join --input {"arguments":[]}"#, "argument"),
    ] {
        guest(&project, guests::FULL, arguments).fails().says(culprit);
    }
}

#[test]
fn a_denial_names_the_option_that_would_allow_it() {
    let (project, api) = (Project::without_engine(TFBOX), Api::start());
    let call = project.tfbox("call builtin:http read-data http --input");

    call.arg(json!({ "config": { "url": api.url() } }).to_string()).fails().says("--allow-host");
    assert!(api.requests().is_empty());
}
