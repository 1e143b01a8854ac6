//! Where `tfbox.toml` is found, and how the engine is chosen.

use std::fs;

use tfbox_tests::{Api, Engine, Project, guests};

use crate::{TFBOX, object, project};

/// Moves a test guest's configuration into `folder`, and leaves `tfbox.toml` at the root.
fn configure_in(project: &Project, folder: &str, component: &str) {
    project.sandbox("acme/test", component);
    project.write(&format!("{folder}/main.tf"), r#"resource "test_thing" "a" {}"#);
    fs::rename(project.path("versions.tf"), project.path(folder).join("versions.tf")).unwrap();
}

#[test]
fn settings_are_found_above_the_module_and_paths_start_there() {
    let project = project();
    configure_in(&project, "stacks/live", "./plugins/test.wasm");
    project.write("plugins/test.wasm", fs::read(guests::SPINS).unwrap());

    project.tfbox("init").within("stacks/live").succeeds();
    project.tfbox("plan").within("stacks/live").succeeds().says("1 to add");
}

#[test]
fn settings_above_the_repository_count_only_when_named() {
    let project = project();
    configure_in(&project, ".", guests::SPINS);
    project.init();
    let outside = project.outside("tfbox.toml");
    fs::rename(project.path("tfbox.toml"), &outside).unwrap();

    project.tfbox("plan").fails().refused().says("tfbox.toml");
    project.tfbox("plan").env("TFBOX_CONFIG", &outside).succeeds().says("1 to add");
}

#[test]
fn named_settings_that_are_missing_are_not_replaced_by_the_checkouts() {
    let project = project();
    configure_in(&project, ".", guests::SPINS);

    project.tfbox("plan").env("TFBOX_CONFIG", "ci.toml").fails().refused().says("ci.toml");
}

#[test]
fn settings_saved_on_windows_are_read() {
    let project = project();
    configure_in(&project, ".", guests::SPINS);
    let settings = project.read("tfbox.toml").replace('\n', "\r\n");
    project.write("tfbox.toml", format!("\u{feff}{settings}"));

    project.init();
    project.tfbox("plan").succeeds().says("1 to add");
}

#[test]
fn a_source_may_be_a_full_address() {
    let (project, api) = (project(), Api::start());
    project.use_restapi(&api, "");
    project.edit("tfbox.toml", "Mastercard/", "registry.terraform.io/mastercard/");
    project.write("main.tf", object("a"));
    project.init();

    project.apply().never_says("natively");
    assert!(!project.path(".terraform/providers").exists());
}

#[test]
fn the_engine_is_the_variables_then_the_files_and_is_never_guessed() {
    let project = project();
    project.put_on_path(Engine::Tofu);
    configure_in(&project, ".", guests::SPINS);
    project.tfbox("version").fails().refused().says("TFBOX_ENGINE");

    project.prepend("tfbox.toml", r#"engine = "tofu""#);
    project.tfbox("version").succeeds().says("OpenTofu v");
    project.tfbox("version").env("TFBOX_ENGINE", "terraform").succeeds().says("Terraform v");
}

#[test]
fn the_engine_may_be_named_by_its_path() {
    let project = Project::without_engine(TFBOX);
    let version = project.tfbox("version").env("TFBOX_ENGINE", Engine::Tofu.path());
    version.succeeds().says("OpenTofu v");
}
