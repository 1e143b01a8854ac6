//! A port is a drop-in replacement for its native build.

use serde_json::Value;
use tfbox_tests::{Api, Project, on_both_engines};

use super::{APPLY, GoProvider, LEGACY, MODERN, MUXED};

on_both_engines!(
    an_sdk_ports_schema_is_its_native_builds,
    a_framework_ports_schema_is_its_native_builds,
    a_muxed_ports_schema_is_its_native_builds,
    state_passes_between_a_port_and_its_native_build,
);

/// Sets up a project for both the plain engine and tfbox.
fn start(project: &Project, provider: &GoProvider) -> Api {
    let api = Api::start();
    provider.configure(project, &api, "");
    project.install_native(&provider.source(), &provider.native());
    project.write("main.tf", provider.thing(r#"labels = { team = "a" }"#));
    project.plain("init").succeeds();
    api
}

fn an_sdk_ports_schema_is_its_native_builds(project: Project) {
    assert_same_schema(&project, &LEGACY);
}

fn a_framework_ports_schema_is_its_native_builds(project: Project) {
    assert_same_schema(&project, &MODERN);
}

fn a_muxed_ports_schema_is_its_native_builds(project: Project) {
    assert_same_schema(&project, &MUXED);
}

fn assert_same_schema(project: &Project, provider: &GoProvider) {
    start(project, provider);
    let address = format!("{}/{}", project.engine().registry(), provider.source());
    let [native, mut ported] = [Project::plain, Project::tfbox].map(|command| {
        command(project, "providers schema -json").succeeds().json()["provider_schemas"][&address]
            .take()
    });

    for (name, resource) in native["resource_schemas"].as_object().unwrap() {
        if resource["block"]["block_types"]["timeouts"].is_null() {
            remove_added_timeouts(&mut ported["resource_schemas"][name]["block"]);
        }
    }
    assert!(ported == native, "ported: {ported:#}\nnative: {native:#}");
}

fn remove_added_timeouts(block: &mut Value) {
    let blocks = block["block_types"].as_object_mut().unwrap();
    blocks.remove("timeouts").expect("the host adds the block");
    if blocks.is_empty() {
        block.as_object_mut().unwrap().remove("block_types");
    }
}

fn state_passes_between_a_port_and_its_native_build(project: Project) {
    for (provider, project) in [(&LEGACY, project.sibling()), (&MODERN, project)] {
        let api = start(&project, provider);
        project.plain(APPLY).succeeds();
        project.assert_no_changes();

        project.edit("main.tf", "red", "blue");
        project.apply().says("0 added, 1 changed, 0 destroyed");
        project.plain("plan -detailed-exitcode").succeeds();
        assert_eq!(api.writes(), ["POST /objects", "PUT /objects/1"]);
    }
}
