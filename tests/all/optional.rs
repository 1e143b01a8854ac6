//! The contract's optional parts work if a provider offers them, and fail clearly if it doesn't.

use std::time::Duration;

use serde_json::json;
use tfbox_tests::{Api, Project, Reply, guests, on_both_engines};

use crate::project;

on_both_engines!(
    a_function_takes_variadic_arguments,
    a_functions_error_names_its_parameter,
    an_ephemeral_resource_is_opened_renewed_and_closed,
    a_resource_moves_to_another_type,
    a_write_only_value_reaches_the_provider_and_not_the_state,
    private_bytes_come_back_in_the_next_run,
    a_move_that_is_not_offered_is_an_ordinary_error,
    what_a_schema_promises_and_no_export_offers_is_an_ordinary_error,
);

const VAULT: &str = r#"resource "test_vault" "a" { name = "first" }"#;
const THING: &str = r#"resource "test_thing" "a" { value = "first" }"#;
const MOVE: &str = "\nmoved {\n from = test_thing.a\n to = test_vault.a\n}";

fn start(project: &Project, guest: &str, configuration: &str) {
    project.sandbox("acme/test", guest);
    project.write("main.tf", configuration);
    project.init();
}

fn a_function_takes_variadic_arguments(project: Project) {
    let output = r#"output "joined" { value = provider::test::join("-", "a", "b", "c") }"#;
    start(&project, guests::FULL, output);

    project.apply();
    assert_eq!(project.state()["outputs"]["joined"]["value"], "a-b-c");
}

fn a_functions_error_names_its_parameter(project: Project) {
    let output = r#"output "joined" { value = provider::test::join("-", "") }"#;
    start(&project, guests::FULL, output);

    project.tfbox("plan").fails().says(r#""parts" parameter"#).says("a part is empty");
}

fn an_ephemeral_resource_is_opened_renewed_and_closed(project: Project) {
    let api = Api::start();
    // A slow plan keeps the token in use for long enough to be renewed.
    api.on("GET", "/misbehaving", |_, _| Reply::empty(204).after(Duration::from_secs(1)));
    let url = api.url();
    let configuration = format!(
        r#"provider "test" {{
          during    = "plan"
          report_to = "{url}"
        }}
        ephemeral "test_token" "a" {{ url = "{url}" }}
        resource "test_vault" "a" {{
          name   = "first"
          secret = ephemeral.test_token.a.token
        }}"#
    );
    start(&project, guests::FULL, &configuration);
    project.append("tfbox.toml", &format!("allow_hosts = [{url:?}]"));

    project.apply().never_says("a-passing-secret");
    let count = |path| api.requests().iter().filter(|request| request.path == path).count();
    assert!(count("/open") > 0 && count("/renew") > 0);
    assert_eq!(count("/close"), count("/open"));
    assert_eq!(project.attributes("test_vault.a")["length"], "16");
    assert!(!project.read("terraform.tfstate").contains("a-passing-secret"));
}

/// Leaves a `test_thing` in state, and a move to a `test_vault` pending.
fn prepare_move(project: &Project, guest: &str) {
    start(project, guests::OVERPROMISES, THING);
    project.apply();
    project.sandbox("acme/test", guest);
    project.write("main.tf", [VAULT, MOVE].concat());
}

fn a_resource_moves_to_another_type(project: Project) {
    prepare_move(&project, guests::FULL);

    project.apply().says("0 added, 0 changed, 0 destroyed");
    assert_eq!(project.attributes("test_vault.a")["name"], "first");
    assert!(project.instances("test_thing.a").is_empty());
}

fn a_write_only_value_reaches_the_provider_and_not_the_state(project: Project) {
    let vault = "resource \"test_vault\" \"a\" {\n name = \"first\"\n secret = \"hunter2\"\n}";
    start(&project, guests::FULL, vault);

    project.apply().says("write-only");
    assert_eq!(project.attributes("test_vault.a")["length"], "7");
    assert!(!project.read("terraform.tfstate").contains("hunter2"));
}

fn private_bytes_come_back_in_the_next_run(project: Project) {
    start(&project, guests::FULL, VAULT);
    project.apply();
    project.edit("main.tf", "first", "second");

    project.apply();
    assert_eq!(project.attributes("test_vault.a")["writes"], "2");
}

// OpenTofu 1.11 doesn't support resource identities.
#[test]
fn an_identity_is_stored_and_upgraded() {
    let project = project();
    start(&project, guests::FULL, VAULT);
    project.apply();
    assert_eq!(project.instances("test_vault.a")[0]["identity"], json!({ "key": "first" }));

    project.edit_state(|state| {
        let instance = &mut state["resources"][0]["instances"][0];
        instance["identity_schema_version"] = 0.into();
        instance["identity"] = json!({ "old_key": "older" });
    });
    project.apply();
    assert_eq!(project.instances("test_vault.a")[0]["identity"], json!({ "key": "older" }));
}

#[test]
fn an_object_is_imported_by_its_identity() {
    let project = project();
    let import = "\nimport {\n to = test_vault.a\n identity = { key = \"first\" }\n}";
    start(&project, guests::FULL, &[VAULT, import].concat());

    project.apply().says("1 imported, 0 added, 0 changed");
}

fn a_move_that_is_not_offered_is_an_ordinary_error(project: Project) {
    prepare_move(&project, guests::OVERPROMISES);

    project.tfbox("apply -auto-approve").fails().says("move").never_says("rpc error");
    assert_eq!(project.instances("test_thing.a").len(), 1);
}

fn what_a_schema_promises_and_no_export_offers_is_an_ordinary_error(project: Project) {
    start(&project, guests::OVERPROMISES, THING);
    for (configuration, subject) in [
        (r#"output "joined" { value = provider::test::join("-", "a") }"#, "functions"),
        (r#"ephemeral "test_token" "a" { url = "unused" }"#, "ephemeral resources"),
    ] {
        project.write("optional.tf", configuration);
        project.tfbox("plan").fails().says(subject).never_says("rpc error");
    }
}
