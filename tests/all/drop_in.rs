//! A component replaces a native provider without losing any of its state.

mod attributes;
mod hints;
mod saved_plans;
mod versions;

use std::fs;

use tfbox_tests::{Api, Project, on_both_engines};

use crate::{object, project};

on_both_engines!(init_writes_starter_settings_that_work);

/// Configures OpenTofu to encrypt `target`, which is `state` or `plan`.
fn encryption(target: &str) -> String {
    format!(
        r#"terraform {{
          encryption {{
            key_provider "pbkdf2" "a" {{
              passphrase = "sixteen characters or more"
              iterations = 200000
            }}
            method "aes_gcm" "a" {{ keys = key_provider.pbkdf2.a }}
            {target} {{ method = method.aes_gcm.a }}
          }}
        }}"#
    )
}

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
