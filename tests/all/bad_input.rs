//! Invalid input produces a single error, before the engine touches state.

use std::fs;

use tfbox_tests::{Outcome, Project, guests, on_both_engines};

use crate::project;

on_both_engines!(
    a_file_that_is_no_provider_is_named_for_what_it_is,
    a_malformed_schema_is_the_providers_fault,
    a_missing_engine_is_named,
    a_typo_is_given_with_its_file_and_line,
);

/// Leaves one object in state, and a change to it pending.
fn start(project: &Project) {
    project.write("test.wasm", fs::read(guests::SPINS).unwrap());
    project.sandbox("acme/test", "./test.wasm");
    project.write("main.tf", r#"resource "test_thing" "a" { value = "old" }"#);
    project.init();
    project.apply();
    project.edit("main.tf", "old", "new");
}

#[track_caller]
fn failed_apply(project: &Project) -> Outcome {
    let state = project.read("terraform.tfstate");
    let apply = project.tfbox("apply -auto-approve").fails();
    assert_eq!(project.read("terraform.tfstate"), state);
    apply
}

fn a_file_that_is_no_provider_is_named_for_what_it_is(project: Project) {
    start(&project);
    let provider = fs::read(guests::SPINS).unwrap();
    let core_module = wat::parse_str(r#"(module (func (export "_start")))"#).unwrap();
    let other_contract = wat::parse_str(
        r#"(component (instance $empty) (export "acme:plugin/run@1.0.0" (instance $empty)))"#,
    )
    .unwrap();

    for (contents, verdict) in [
        (&b""[..], "component"),
        (b"<html>404 Not Found</html>", "component"),
        (&provider[..provider.len() / 2], "component"),
        (&core_module, "module"),
        (&other_contract, "tfbox:provider"),
    ] {
        project.write("test.wasm", contents);
        failed_apply(&project).refused().says("test.wasm").says(verdict);
    }
}

fn a_malformed_schema_is_the_providers_fault(project: Project) {
    start(&project);
    project.edit("tfbox.toml", "./test.wasm", guests::MALFORMED_SCHEMA);

    let apply = failed_apply(&project);
    assert_eq!(apply.says("schema").count("a fault in the provider"), 1, "{apply}");
}

fn a_missing_engine_is_named(project: Project) {
    start(&project);
    fs::remove_file(project.outside("bin").join(project.engine().name())).unwrap();

    failed_apply(&project).refused().says("terraform").says("tofu").says("PATH");
    let named = project.tfbox("plan").env("TFBOX_ENGINE", "./no-such-engine").fails();
    named.refused().says("no-such-engine");
}

fn a_typo_is_given_with_its_file_and_line(project: Project) {
    start(&project);
    project.append("tfbox.toml", "alow_hosts = []");

    let apply = failed_apply(&project);
    apply.refused().says("tfbox.toml").says("alow_hosts");
    assert!(apply.count("line 4") + apply.count("tfbox.toml:4") > 0, "{apply}");
}

#[test]
fn each_bad_setting_is_quoted_back() {
    let project = project();
    start(&project);
    let settings = project.read("tfbox.toml");

    for (line, culprit) in [
        (r#"timeouts.craete = "1m""#, "craete"),
        (r#"timeouts.create = "soon""#, "soon"),
        (r#"limits.memory = "plenty""#, "plenty"),
        (r#"allow_hosts = "https://api.example.com""#, "api.example.com"),
        (r#"allow_hosts = ["ftp://files.example.com"]"#, "ftp://files.example.com"),
        (r#"tls.ca_file = "gone.pem""#, "gone.pem"),
        ("[provider.other]", "provider"),
        ("[providers.other]\nsource = \"acme/other\"", "component"),
        ("[providers.other]\nsource = \"acme/other\"\ncomponent = \"builtin:nope\"", "nope"),
    ] {
        project.write("tfbox.toml", format!("{settings}{line}\n"));
        failed_apply(&project).refused().says(culprit);
    }
}
