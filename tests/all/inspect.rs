//! Tests of `tfbox inspect`, with no engine on PATH.

use serde_json::Value;
use tfbox_tests::{Project, guests};

use crate::TFBOX;

#[test]
fn it_gives_the_manifest_the_imports_and_the_resources() {
    let project = Project::without_engine(TFBOX);

    let bundled = project.tfbox("inspect builtin:restapi").succeeds();
    bundled.says("Mastercard/restapi").says("wasi:http").says("restapi_object");

    let full = project.tfbox("inspect").arg(guests::FULL).succeeds();
    full.says("1.2.3").says("test_vault").says("test_token").says("join");
}

#[test]
fn its_schema_is_the_one_that_the_engine_prints() {
    let bare = Project::without_engine(TFBOX);
    let ours = bare.tfbox("inspect --schema").arg(guests::ECHO).succeeds().json();
    let project = crate::project();
    project.sandbox("acme/echo", guests::ECHO);
    project.init();
    let engines = project.tfbox("providers schema -json").succeeds().json();

    let attributes = |schemas: &Value| {
        let provider = schemas["provider_schemas"].as_object().and_then(|all| all.values().next());
        let provider = provider.unwrap_or_else(|| panic!("no provider in {schemas}"));
        provider["resource_schemas"]["echo_value"]["block"]["attributes"].clone()
    };
    assert!(attributes(&engines).is_object());
    assert_eq!(attributes(&ours), attributes(&engines));
}

#[test]
fn a_file_that_is_no_component_gives_one_error() {
    let project = Project::without_engine(TFBOX);
    project.write("notes.txt", "not WebAssembly");

    project.tfbox("inspect notes.txt").fails().refused().says("notes.txt").says("component");
    project.tfbox("inspect gone.wasm").fails().refused().says("gone.wasm");
}
