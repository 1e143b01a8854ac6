//! Components built against contract 1.0.0 run on every later tfbox. Never rebuild the components
//! in `compatibility/`: they are frozen builds of the guests with the same names.

mod stored;

use tfbox_tests::{Api, guests};

use crate::project;

const KEPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/all/compatibility");

#[test]
fn every_import_of_the_first_contract_still_works() {
    for component in [&format!("{KEPT}/calls_the_host-1.0.0.wasm"), guests::CALLS_THE_HOST] {
        let project = project();
        project.sandbox("acme/test", component);
        project.write("provider.tf", r#"provider "test" { during = "create" }"#);
        project.write("main.tf", r#"resource "test_thing" "a" { value = "first" }"#);
        project.init();

        project.apply().says("running a program: sh");
        project.assert_no_changes();
        project.tfbox("destroy -auto-approve").succeeds().says("1 destroyed");
    }
}

#[test]
fn every_export_of_the_first_contract_still_works() {
    let (project, api) = (project(), Api::start());
    project.sandbox("acme/test", &format!("{KEPT}/full-1.0.0.wasm"));
    project.append("tfbox.toml", &format!("allow_hosts = [{:?}]", api.url()));
    project.write(
        "main.tf",
        format!(
            r#"ephemeral "test_token" "a" {{ url = {:?} }}
        import {{
          to       = test_vault.a
          identity = {{ key = "first" }}
        }}
        resource "test_vault" "a" {{ name = "first" }}
        output "joined" {{ value = provider::test::join("-", "a", "b") }}"#,
            api.url()
        ),
    );
    project.init();

    project.apply().says("1 imported");
    assert_eq!(project.state()["outputs"]["joined"]["value"], "a-b");
    api.wait_for(1, "GET", "/close");
    project.assert_no_changes();
}
