//! Taking a native provider's place, without losing anything that it held.

use std::fs;

use serde_json::json;
use tfbox_tests::{Api, Project, on_both_engines};

use crate::{object, project};

on_both_engines!(
    init_writes_starter_settings_that_work,
    state_with_an_attribute_that_the_drop_in_lacks_is_refused,
    state_from_a_newer_schema_is_refused,
);

fn start(project: &Project) -> Api {
    let api = Api::start();
    project.use_restapi(&api, "");
    project.write("main.tf", object("a"));
    api
}

fn init_writes_starter_settings_that_work(project: Project) {
    let api = start(&project);
    fs::remove_file(project.path("tfbox.toml")).unwrap();
    project.edit("provider.tf", &api.url(), &format!("{}/tenants/t1", api.url()));

    project.init().says("tfbox.toml");
    let starter = project.read("tfbox.toml");
    assert!(starter.contains(&format!("allow_hosts = [{:?}]", api.url())), "{starter}");
    assert!(starter.lines().any(|line| line.starts_with('#')), "{starter}");
    assert!(!project.path(".terraform/providers").exists());

    project.apply().never_says("natively");
    assert_eq!(api.writes(), ["POST /tenants/t1/objects"]);
}

#[test]
fn the_starter_allows_no_host_that_it_would_have_to_guess() {
    let project = project();
    let api = start(&project);
    fs::remove_file(project.path("tfbox.toml")).unwrap();
    project.edit("provider.tf", &format!("{:?}", api.url()), "var.uri");
    project.append("main.tf", r#"variable "uri" {}"#);
    project.init();

    let apply = project.tfbox("apply -auto-approve").env("TF_VAR_uri", api.url()).fails();
    apply.says("allow_hosts");
    assert!(api.connections().is_empty());
}

#[test]
fn init_writes_no_starter_where_there_is_no_configuration() {
    let project = project();
    project.init();
    assert!(!project.path("tfbox.toml").exists());
}

#[test]
fn init_leaves_existing_settings_alone() {
    let project = project();
    let _api = start(&project);
    let settings = project.read("tfbox.toml");

    project.init();
    assert_eq!(project.read("tfbox.toml"), settings);
}

#[test]
fn a_pin_on_another_version_is_warned_of() {
    let project = project();
    let _api = start(&project);
    let unpinned = project.read("versions.tf");

    for (pin, warned) in
        [("~> 1.20", true), ("!= 3.0.0", true), (">= 2.0, < 4.0", false), ("~> 3.0", false)]
    {
        project.write("versions.tf", &unpinned);
        project.edit("versions.tf", "source =", &format!("version = {pin:?}, source ="));
        project.init();
        let plan = project.tfbox("plan").succeeds();
        if warned {
            plan.says("tfbox: warning:").says(pin).says("3.0.0");
        } else {
            plan.never_says("tfbox: warning:");
        }
    }
}

#[test]
fn a_variable_that_the_native_provider_would_read_must_be_granted() {
    let project = project();
    let api = start(&project);
    project.init();

    for name in ["REST_API_USERNAME", "API_DATA_IS_SENSITIVE"] {
        let apply = project.tfbox("apply -auto-approve").env(name, "true").fails();
        apply.says(name).says("allow_env");
    }
    assert!(api.connections().is_empty());

    project.append("tfbox.toml", r#"allow_env = ["REST_API_USERNAME", "REST_API_PASSWORD"]"#);
    let apply = project.tfbox("apply -auto-approve");
    apply.env("REST_API_USERNAME", "ann").env("REST_API_PASSWORD", "pw").succeeds();
    assert_eq!(api.requests()[0].header("authorization"), Some("Basic YW5uOnB3"));
}

fn state_with_an_attribute_that_the_drop_in_lacks_is_refused(project: Project) {
    let _api = start(&project);
    project.init();
    project.apply();
    let set_novelty = |value| {
        project.edit_state(|state| {
            state["resources"][0]["instances"][0]["attributes"]["novelty"] = value;
        });
    };

    set_novelty(json!("worth keeping"));
    project.tfbox("apply -auto-approve").fails().says("novelty");
    assert_eq!(project.attributes("restapi_object.a")["novelty"], "worth keeping");

    set_novelty(json!(null));
    project.assert_no_changes();
}

fn state_from_a_newer_schema_is_refused(project: Project) {
    let _api = start(&project);
    project.init();
    project.apply();
    project.edit_state(|state| state["resources"][0]["instances"][0]["schema_version"] = 7.into());
    let before = project.instances("restapi_object.a");

    project.tfbox("apply -auto-approve").fails().refused().says("schema version 7");
    assert_eq!(project.instances("restapi_object.a"), before);
}
