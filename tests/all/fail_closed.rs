//! No mistake lets a provider run outside the sandbox unless `native` lists it.
//!
//! The native restapi provider is installed in these tests, so a bug would reach the server.

use std::fs;

use serde_json::json;
use tfbox_tests::{Api, Project, on_both_engines};

use crate::object;

on_both_engines!(
    without_settings_no_provider_runs,
    without_settings_harmless_commands_pass_through,
    an_installed_native_provider_is_not_used,
    a_missing_component_does_not_fall_back_on_the_native_provider,
    a_namesake_of_a_sandboxed_provider_runs_only_if_listed,
    the_native_list_shuts_out_every_other_provider,
    with_no_list_a_modules_provider_is_refused,
    a_starter_lists_the_native_providers_of_that_moment,
    the_native_list_covers_a_provider_that_no_lock_file_has,
    a_misspelt_source_does_not_leave_the_provider_native,
    the_native_list_covers_a_provider_that_only_state_names,
    a_run_that_would_execute_remotely_is_refused,
);

const RANDOM: &str = r#"resource "random_pet" "b" {}"#;

fn start(project: &Project) -> Api {
    let api = Api::start();
    project.use_restapi(&api, "");
    project.write("main.tf", object("a"));
    project.plain("init").succeeds();
    api
}

fn without_settings_no_provider_runs(project: Project) {
    let api = start(&project);
    fs::remove_file(project.path("tfbox.toml")).unwrap();

    for command in [
        "plan",
        "apply -auto-approve",
        "destroy -auto-approve",
        "refresh",
        "import restapi_object.a /objects/a",
        "test",
    ] {
        project.tfbox(command).fails().refused().says("tfbox.toml");
    }
    project
        .tfbox("")
        .arg("")
        .arg("apply")
        .arg("-auto-approve")
        .fails()
        .refused()
        .says("tfbox.toml");
    assert!(api.connections().is_empty());
}

fn without_settings_harmless_commands_pass_through(project: Project) {
    project.write("main.tf", "locals {\na=1\n}\n");

    project.tfbox("fmt").succeeds();
    assert_eq!(project.read("main.tf"), "locals {\n  a = 1\n}\n");
    let version = project.tfbox("version -json").succeeds();
    assert_eq!(version.stdout, project.plain("version -json").succeeds().stdout);
}

fn an_installed_native_provider_is_not_used(project: Project) {
    let api = start(&project);
    let lock_file = project.read(".terraform.lock.hcl");
    project.edit("tfbox.toml", &format!("{:?}", api.url()), "");

    project.tfbox("apply -auto-approve").fails().says("allow_hosts");
    assert!(api.connections().is_empty());
    assert_eq!(project.read(".terraform.lock.hcl"), lock_file);
}

fn a_missing_component_does_not_fall_back_on_the_native_provider(project: Project) {
    let api = start(&project);
    project.edit("tfbox.toml", "builtin:restapi", "./gone.wasm");

    project.tfbox("apply -auto-approve").fails().refused().says("gone.wasm");
    assert!(api.connections().is_empty());
}

fn a_namesake_of_a_sandboxed_provider_runs_only_if_listed(project: Project) {
    let api = start(&project);
    project.edit("tfbox.toml", "Mastercard/restapi", "Mastercrad/restapi");

    project.tfbox("apply -auto-approve").fails().refused().says("native");
    assert!(api.connections().is_empty());

    project.prepend("tfbox.toml", r#"native = ["Mastercard/restapi"]"#);
    project.apply();
    assert_eq!(api.writes(), ["POST /objects"]);
}

fn the_native_list_shuts_out_every_other_provider(project: Project) {
    project.write("random.tf", RANDOM);
    let api = start(&project);
    project.prepend("tfbox.toml", r#"native = ["hashicorp/local"]"#);

    project.tfbox("apply -auto-approve").fails().refused().says("hashicorp/random");
    assert!(api.connections().is_empty());

    project.edit("tfbox.toml", "hashicorp/local", "hashicorp/random");
    project.apply().says("2 added");
}

/// A provider can be missing from the lock file, for example under `dev_overrides`.
fn the_native_list_covers_a_provider_that_no_lock_file_has(project: Project) {
    let _api = start(&project);
    project.prepend("tfbox.toml", "native = []");
    project.write(
        "own.tf",
        "resource \"terraform_data\" \"a\" {}\ndata \"other_name\" \"a\" {\n provider = restapi\n}",
    );
    project.tfbox("validate").fails().says("other_name").never_says("natively");

    project.write("own.tf", r#"resource "random_pet" "a" {}"#);
    project.tfbox("apply -auto-approve").fails().refused().says("hashicorp/random");
    project.write("own.tf", "");
    project.append(".terraform.lock.hcl", "/**/provider \"registry.terraform.io/acme/x\" {\n}");
    project.tfbox("apply -auto-approve").fails().refused().says("acme/x");
}

fn a_misspelt_source_does_not_leave_the_provider_native(project: Project) {
    let api = start(&project);
    project.edit("tfbox.toml", "Mastercard/restapi", "Mastercard/rest-api");
    project.tfbox("apply -auto-approve").fails().refused().says("mastercard/rest-api");
    assert!(api.connections().is_empty());
}

fn with_no_list_a_modules_provider_is_refused(project: Project) {
    project.write("modules.tf", r#"module "child" { source = "./child" }"#);
    project.write("child/main.tf.json", r#"{"resource": {"random_pet": {"b": {}}}}"#);
    let _api = start(&project);

    let refusal = project.tfbox("apply -auto-approve").fails();
    refusal
        .refused()
        .says(r#"[providers.random] source = "hashicorp/random" component = "git+https:"#);
    let line = refusal.stderr.lines().find(|line| line.contains("native = ["));
    project.prepend("tfbox.toml", line.unwrap());
    project.apply().says("2 added");
}

fn a_starter_lists_the_native_providers_of_that_moment(project: Project) {
    // An archive is installed by `init`, as a registry's module is.
    project.write("../child/main.tf", RANDOM);
    let mut tar = std::process::Command::new("tar");
    tar.arg("-czf").arg(project.outside("child.tgz")).arg("-C").arg(project.outside("child"));
    assert!(tar.arg("main.tf").status().unwrap().success());
    let source = project.outside("child.tgz");
    project.write("main.tf", format!("module \"child\" {{ source = {source:?} }}\n"));
    project.init();
    assert!(project.read("tfbox.toml").contains("\nnative = [\"hashicorp/random\"]\n"));
    project.apply().says("1 added");

    project.append("main.tf", r#"data "http" "a" { url = "http://127.0.0.1:1" }"#);
    let refusal = project.tfbox("init").fails();
    refusal.refused().says(r#"component = "builtin:http""#);
    refusal.says(r#"native = ["hashicorp/random", "hashicorp/http"]"#);
}

fn the_native_list_covers_a_provider_that_only_state_names(project: Project) {
    project.write("random.tf", RANDOM);
    let _api = start(&project);
    project.plain("apply -auto-approve").succeeds();
    fs::remove_file(project.path("random.tf")).unwrap();

    project.tfbox("apply -auto-approve").fails().refused().says("hashicorp/random");
    assert_eq!(project.instances("random_pet.b").len(), 1);
}

fn a_run_that_would_execute_remotely_is_refused(project: Project) {
    let api = start(&project);
    // If tfbox fails to refuse, the engine can call only this test's server.
    let host = api.url().replace("http://", "");
    for (kind, block) in [("cloud", "cloud"), ("remote", r#"backend "remote""#)] {
        let backend = format!(
            r#"terraform {{
              {block} {{
                hostname     = "{host}"
                organization = "acme"
                workspaces {{ name = "live" }}
              }}
            }}"#
        );
        project.write("backend.tf", backend);
        // Write what `init` would record if it had a service to talk to.
        let backend = json!({ "type": kind, "config": { "hostname": host }, "hash": 1 });
        let record = json!({ "version": 3, "backend": backend });
        project.write(".terraform/terraform.tfstate", record.to_string());

        let apply = project.tfbox("apply -auto-approve").fails();
        apply.refused().says("TF_FORCE_LOCAL_BACKEND");
        assert!(api.connections().is_empty());

        // tfbox now starts the engine, which finds that the record doesn't match the configuration.
        let forced = project.tfbox("plan").env("TF_FORCE_LOCAL_BACKEND", "1").fails();
        forced.never_says("TF_FORCE_LOCAL_BACKEND").says("initialization required");
    }
}
