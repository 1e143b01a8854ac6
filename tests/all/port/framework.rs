//! Features that only the plugin framework has work in a port.

use serde_json::json;
use tfbox_tests::{Project, Reply, on_both_engines};

use super::{MODERN, stored};
use crate::project;

const ADDRESS: &str = "modern_thing.a";

on_both_engines!(
    a_function_gives_its_result_or_blames_its_parameter,
    private_bytes_come_back_in_later_runs,
    an_ephemeral_value_reaches_the_server_and_not_the_state,
    a_resource_moves_from_another_type,
);

fn a_function_gives_its_result_or_blames_its_parameter(project: Project) {
    let output = r#"output "joined" { value = provider::modern::join("-", "a", "b", "c") }"#;
    MODERN.start(&project, "", output);
    project.apply();
    assert_eq!(project.state()["outputs"]["joined"]["value"], "a-b-c");

    project.edit("main.tf", r#""a", "#, r#""", "#);
    project.tfbox("plan").fails().says(r#""parts" parameter"#).says("a part is empty");
}

fn private_bytes_come_back_in_later_runs(project: Project) {
    let _api = MODERN.start(&project, "", &MODERN.thing(""));
    project.apply();
    for (old, new, writes) in [("red", "green", 2), ("green", "blue", 3)] {
        project.edit("main.tf", old, new);
        project.apply();
        assert_eq!(project.attributes(ADDRESS)["writes"], writes);
    }
}

fn an_ephemeral_value_reaches_the_server_and_not_the_state(project: Project) {
    let api = MODERN.start(&project, "", &MODERN.thing("secret = ephemeral.modern_token.a.value"));
    project.append("main.tf", r#"ephemeral "modern_token" "a" {}"#);
    api.on("GET", "/open", |_, _| Reply::json(200, &json!("a-passing-secret")));

    project.apply().says("write-only").never_says("a-passing-secret");
    assert_eq!(api.object("/objects/1").unwrap()["secret"], "a-passing-secret");
    assert!(!project.read("terraform.tfstate").contains("a-passing-secret"));
    let count = |line| api.requests().iter().filter(|request| request.line() == line).count();
    assert!(count("GET /open") > 0);
    assert_eq!(count("GET /close?lease=7"), count("GET /open"));
}

fn a_resource_moves_from_another_type(project: Project) {
    let api = MODERN.start(&project, "", &MODERN.thing(""));
    project.apply();
    project.edit_state(|state| {
        state["resources"][0]["type"] = "legacy_thing".into();
        state["resources"][0]["instances"] = json!([{ "attributes": stored("1") }]);
    });
    project.append("main.tf", &format!("moved {{\nfrom = legacy_thing.a\nto = {ADDRESS}\n}}"));

    project.apply().says("0 added, 0 changed, 0 destroyed");
    assert_eq!(project.attributes(ADDRESS)["id"], "1");
    assert!(project.instances("legacy_thing.a").is_empty());
    assert_eq!(api.writes(), ["POST /objects"]);
}

// OpenTofu 1.11 doesn't support resource identities.
#[test]
fn an_identity_is_stored_and_upgraded() {
    let project = project();
    let _api = MODERN.start(&project, "", &MODERN.thing(""));
    project.apply();
    assert_eq!(project.instances(ADDRESS)[0]["identity"], json!({ "key": "1" }));

    project.edit_state(|state| {
        let instance = &mut state["resources"][0]["instances"][0];
        instance["identity_schema_version"] = 0.into();
        instance["identity"] = json!({ "id": "1" });
    });
    project.apply();
    let instance = &project.instances(ADDRESS)[0];
    assert_eq!(instance["identity"], json!({ "key": "1" }));
    assert_eq!(instance["identity_schema_version"], 1);
}

#[test]
fn an_object_is_imported_by_its_identity() {
    let project = project();
    let api = MODERN.start(&project, "", &MODERN.thing(""));
    api.insert("/objects/7", stored("7"));
    project
        .append("main.tf", &format!("import {{\nto = {ADDRESS}\nidentity = {{ key = \"7\" }}\n}}"));

    project.apply().says("1 imported, 0 added, 0 changed");
    assert_eq!(project.attributes(ADDRESS)["id"], "7");
}
