//! Components built against contract 1.0.0 run on every later tfbox. Never rebuild the components
//! in `compatibility/`: they are frozen builds of the guests with the same names.

mod stored;

use std::time::Duration;

use tfbox_tests::{Api, Project, guests};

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

/// Sandboxes a guest with the capabilities of the ports that had one operation to an instance.
fn start_earlier_port(project: &Project, things: &str) -> Api {
    let api = Api::start();
    project.sandbox("acme/test", guests::WINDS_DOWN);
    project.append("tfbox.toml", &format!("allow_hosts = [{:?}]", api.url()));
    project.write("provider.tf", format!("provider \"test\" {{ report_to = {:?} }}", api.url()));
    project.write("main.tf", format!("resource \"test_thing\" \"a\" {{\n{things}\n}}"));
    project.init();
    api
}

#[test]
fn an_earlier_ports_writes_overlap_only_with_parallel_writes() {
    const SLOW: Duration = Duration::from_secs(1);
    let project = project();
    let api = start_earlier_port(&project, "count = 2\nvalue = count.index");
    api.on("POST", "/", |request, store| store.serve(request).after(SLOW));
    let gap = || api.wait_for(2, "POST", "/").at - api.wait_for(1, "POST", "/").at;
    project.apply();
    assert!(gap() >= SLOW);

    api.take_requests();
    project.append("tfbox.toml", "parallel_writes = true");
    project
        .tfbox("apply -auto-approve -replace=test_thing.a[0] -replace=test_thing.a[1]")
        .succeeds();
    assert!(gap() < SLOW);
}

#[test]
fn an_earlier_port_winds_down_at_its_deadline() {
    let project = project();
    let _api = start_earlier_port(&project, "value = \"pending\"\ntimeouts { create = \"2s\" }");

    project.tfbox("apply -auto-approve").fails().says("timeouts.create");
    assert_eq!(project.instances("test_thing.a")[0]["status"], "tainted");
}
