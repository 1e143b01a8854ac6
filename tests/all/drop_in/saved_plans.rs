//! A saved plan is applied only by the components that made it.

use std::fs;

use tfbox_tests::{Api, Engine, Project, guests, on_both_engines};

use crate::{TFBOX, object, project};

on_both_engines!(
    a_plan_is_applied_anywhere_by_its_own_component_and_by_no_other,
    a_plan_does_not_cross_between_a_native_provider_and_a_component,
    a_plan_made_under_a_mirror_is_bound_too,
);

const THING: &str = "test_thing.a";

/// `component` must be one of the guests that share a name, version and schema.
fn configure(project: &Project, component: &str) {
    project.write("test.wasm", fs::read(component).unwrap());
    project.sandbox("acme/test", "test.wasm");
    project.write("main.tf", r#"resource "test_thing" "a" { value = "new" }"#);
}

fn a_plan_is_applied_anywhere_by_its_own_component_and_by_no_other(project: Project) {
    configure(&project, guests::SPINS);
    project.append("tfbox.toml", "[providers.http]\nsource = 'a/http'\ncomponent = 'builtin:http'");
    project.init();
    project.tfbox("-chdir=work plan -out").arg("my plan").within("..").succeeds();

    let elsewhere = project.sibling();
    configure(&elsewhere, guests::SLEEPS);
    fs::copy(project.path("my plan"), elsewhere.path("saved")).unwrap();
    let refusal = elsewhere.tfbox("apply -parallelism 1 saved").fails();
    assert_eq!(refusal.refused().says("another component for acme/test").count("sha256:"), 2);
    assert!(elsewhere.state().is_null());

    // The component's path doesn't matter, and neither does a provider that the plan didn't use.
    elsewhere.sandbox("acme/test", guests::SPINS);
    elsewhere.tfbox("show saved").succeeds().says(THING);
    elsewhere.tfbox("apply saved").succeeds();
    assert_eq!(elsewhere.attributes(THING)["value"], "new");
}

fn a_plan_does_not_cross_between_a_native_provider_and_a_component(project: Project) {
    let api = Api::start();
    project.use_restapi(&api, "");
    project.write("main.tf", object("a"));
    project.plain("init").succeeds();
    let sandboxing = project.read("tfbox.toml");

    project.plain("plan -out=plain").succeeds();
    // A run that fails to save a plan must not record the existing plan file as its own.
    project.tfbox("plan -out=plain -var=undeclared=1").fails();
    project.tfbox("apply plain").fails().refused().says("doesn't say which components made it");

    project.tfbox("plan -out=sandboxed").succeeds();
    project.write("tfbox.toml", r#"native = ["Mastercard/restapi"]"#);
    project.tfbox("apply sandboxed").fails().refused().says("no longer sandboxes");

    project.tfbox("plan -out=native").succeeds();
    project.write("tfbox.toml", sandboxing);
    project.tfbox("apply native").fails().refused().says("made by the native mastercard/restapi");
    assert!(api.writes().is_empty());

    project.write("tfbox.toml", r#"native = ["Mastercard/restapi"]"#);
    project.tfbox("apply plain").succeeds();
    assert_eq!(api.writes(), ["POST /objects"]);
}

fn a_plan_made_under_a_mirror_is_bound_too(project: Project) {
    configure(&project, guests::SPINS);
    if project.engine() == Engine::Tofu {
        project.write("encryption.tf", super::encryption("plan"));
    }
    project.use_mirror(TFBOX);
    project.plain("init").succeeds();
    project.plain("plan -out=saved").succeeds();

    configure(&project, guests::SLEEPS);
    project.plain("apply saved").fails().says("another component for acme/test");
    project.tfbox("apply saved").fails().refused().says("another component for acme/test");
    assert!(project.instances(THING).is_empty());
    configure(&project, guests::SPINS);
    project.plain("apply saved").succeeds();
    assert_eq!(project.attributes(THING)["value"], "new");
}

#[test]
fn a_plan_whose_record_cannot_be_read_is_refused() {
    let project = project();
    configure(&project, guests::SPINS);
    project.tfbox("plan -out=saved").succeeds();
    let plan = fs::read(project.path("saved")).unwrap();
    let field = b"\"format_version\":1";
    let digit = plan.windows(field.len()).position(|it| it == field).unwrap() + field.len() - 1;

    project.write("saved", [&plan[..digit], b"2", &plan[digit + 1..]].concat());
    project.tfbox("apply saved").fails().refused().says("a later tfbox");
    project.write("saved", &plan[..digit]);
    project.tfbox("apply saved").fails().refused().says("doesn't say which components made it");
    project.tfbox("apply absent").fails().says("Failed to load \"absent\"");
    assert!(project.state().is_null());
}
