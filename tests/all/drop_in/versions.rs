//! A component must meet the configuration's version constraints, as a native provider must.

use std::fs;

use tfbox_tests::{Api, Engine, Project, guests, on_both_engines};

use crate::port::LEGACY;
use crate::{APPLY, TFBOX, project};

on_both_engines!(
    a_drop_in_is_refused_where_the_engine_refuses_its_release,
    a_constraint_that_only_the_engine_can_read_counts_too,
);

fn requiring(source: &str, version: &str) -> String {
    let (_, name) = source.split_once('/').unwrap();
    let entry = format!("{name} = {{ source = {source:?}, version = {version:?} }}");
    format!("terraform {{\nrequired_providers {{\n{entry}\n}}\n}}\n")
}

/// Sandboxes a guest whose version 1.2.3 is patched to `version`, which must be five characters.
fn use_version(project: &Project, version: &str) {
    let (mut wasm, old) = (fs::read(guests::SPINS).unwrap(), br#""version": "1.2.3""#);
    let end = wasm.windows(old.len()).position(|it| it == old).unwrap() + old.len() - 1;
    wasm[end - 5..end].copy_from_slice(version.as_bytes());
    project.write("test.wasm", wasm);
    project.sandbox("acme/test", "test.wasm");
}

fn a_drop_in_is_refused_where_the_engine_refuses_its_release(project: Project) {
    project.use_restapi(&Api::start(), "");
    for (constraint, fits) in [("~> 3.0", true), ("> 3.0.0-rc1, < 4", true), ("~> 2", false)] {
        project.write("versions.tf", requiring("Mastercard/restapi", constraint));
        assert_eq!(project.plain("init -upgrade").finish().status.success(), fits, "{constraint}");
        if fits {
            project.init().never_says("tfbox: warning");
        } else {
            project.tfbox("init").fails().refused().says(constraint).says("as version 3.0.0");
        }
    }
}

fn a_constraint_that_only_the_engine_can_read_counts_too(project: Project) {
    project.sandbox("acme/test", guests::SPINS);
    project
        .write("main.tf", "module \"a\" { source = \"./a\" }\nmodule \"b\" { source = \"./b\" }");
    project.write("b/main.tf", "");
    // This number is too large for tfbox's parser.
    let large = "locals {\nlarge = 1e400\n}\n";
    project.write("a/main.tf", requiring("acme/test", "~> 2.0") + large);
    project.tfbox("init").fails().says(r#"configuration requires acme/test in version "~> 2.0""#);
    project.tfbox("plan").fails().refused().says("is version 1.2.3");

    project.write("a/main.tf", requiring("acme/test", "~> ${2}.1"));
    project.tfbox("plan").fails().refused().says(r#""~> 2.1""#);
    project.write("a/main.tf", requiring("acme/test", "~> ${1}.1") + large);
    project.tfbox("plan").succeeds();
}

#[test]
fn a_port_is_refused_at_init_and_afterwards() {
    let project = project();
    let api = LEGACY.start(&project, "", &LEGACY.thing(""));
    project.write("versions.tf", requiring("acme/legacy", ">= 99.0.0"));

    for command in ["init", "validate", "plan", APPLY, "mirror out"] {
        let refusal = project.tfbox(command).fails();
        refusal.refused().says(r#"versions.tf requires acme/legacy in version ">= 99.0.0""#);
        refusal.says("is version 1.2.3");
    }
    assert!(api.connections().is_empty());
    project.write("versions.tf", requiring("acme/legacy", "~> 1.2"));
    project.apply();
}

#[test]
fn every_module_that_is_called_counts_and_so_does_a_provider_block() {
    let project = project();
    project.sandbox("acme/test", guests::SPINS);
    project.write("main.tf", r#"provider "test" { version = 2 }"#);
    project.tfbox("init").fails().refused().says("main.tf requires");
    project.write("override.tf.json", r#"{"provider": {"test": {"version": "1.2.3"}}}"#);
    project.init();

    // The engine installs a module with an absolute path in the same way as a remote module.
    project.write("../far/main.tf", r#"module "inner" { source = "./inner" }"#);
    project.write("../far/inner/main.tf", requiring("acme/test", "< 1"));
    project.write("call.tf", format!("module \"far\" {{ source = {:?} }}", project.outside("far")));
    project.tfbox("init").fails().says("inner/main.tf requires");
    project.tfbox("plan").fails().refused().says("inner/main.tf requires");

    project.write("call.tf", "");
    project.tfbox("plan").succeeds();
}

#[test]
fn so_does_a_module_whose_source_is_an_expression() {
    let project = Project::new(TFBOX, Engine::Tofu);
    project.sandbox("acme/test", guests::SPINS);
    project.write("modules/a/main.tf", requiring("acme/test", ">= 99.0.0"));
    let call = r#"module "m" { source = "./modules/${var.flavour}" }"#;
    project.write("main.tf", format!("variable \"flavour\" {{ default = \"a\" }}\n{call}"));

    project.tfbox("init").fails().says("modules/a/main.tf requires");
}

#[test]
fn a_component_with_no_version_says_how_to_give_it_one() {
    let project = project();
    use_version(&project, "0.0.0");
    project.init();
    project.write("versions.tf", requiring("acme/test", "< 9"));
    project.tfbox("plan").fails().refused().says("no known version").says("--provider-version");
}

#[test]
fn a_prerelease_must_be_named_exactly() {
    let project = project();
    use_version(&project, "2-rc1");
    project.write("versions.tf", requiring("acme/test", ">= 1"));
    project.tfbox("init").fails().refused().says("is version 2.0.0-rc1").says("names it exactly");

    project.write("versions.tf", requiring("acme/test", "2.0.0-rc1"));
    project.use_mirror(TFBOX);
    project.plain("init").succeeds().says("v2.0.0-rc1");
    project.plain("plan").succeeds();
}

#[test]
fn a_subset_is_no_release_of_the_whole_provider() {
    let project = project();
    for name in ["aws", "azurerm"] {
        let (whole, own) = (format!("hashicorp/{name}"), format!("tfbox/{name}"));
        project.sandbox(&whole, &format!("builtin:{name}"));
        project.write("versions.tf", requiring(&whole, "< 7"));
        project.tfbox("init").fails().refused().says("none of its releases").says(&own);

        project.sandbox(&own, &format!("builtin:{name}"));
        project.init();
    }
}

#[test]
fn under_a_mirror_the_component_counts_and_not_its_label() {
    let project = project();
    project.sandbox("acme/test", guests::SPINS);
    project.write("versions.tf", requiring("acme/test", "~> 1.2"));
    project.write("main.tf", r#"resource "test_thing" "a" {}"#);
    project.use_mirror(TFBOX);
    project.plain("init").succeeds().says("v1.2.3");

    project.edit("tfbox.toml", guests::SPINS, guests::ASKS);
    project.plain(APPLY).fails().says("~> 1.2").says("is version 2.0.0");
    assert!(project.instances("test_thing.a").is_empty());
    project.write("versions.tf", requiring("acme/test", ">= 99"));
    project.plain("init -upgrade").fails().says("no available releases match");
}

#[test]
fn another_release_in_the_lock_file_is_warned_of() {
    let project = project();
    project.use_restapi(&Api::start(), "");
    project.plain("init").succeeds();
    project.edit(".terraform.lock.hcl", "\"3.0.0\"", "\"1.20.0\"");
    project.tfbox("plan").succeeds().says("has version 1.20.0").says("as version 3.0.0");
}
