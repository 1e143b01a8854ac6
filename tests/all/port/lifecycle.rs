//! A ported resource goes through its whole lifecycle.

use serde_json::json;
use tfbox_tests::{Api, Project, Reply, on_both_engines};

use super::{APPLY, GoProvider, LEGACY, MODERN, stored};
use crate::project;

on_both_engines!(
    an_sdk_resource_lives_its_life,
    a_framework_resource_lives_its_life,
    an_sdk_resource_is_imported_looked_up_and_upgraded,
    a_framework_resource_is_imported_looked_up_and_upgraded,
);

fn an_sdk_resource_lives_its_life(project: Project) {
    lives_its_life(&project, &LEGACY, "port { number = 80 }");
}

fn a_framework_resource_lives_its_life(project: Project) {
    lives_its_life(&project, &MODERN, "ports = [{ number = 80 }]\nnote = { any = [1, true] }");
}

fn lives_its_life(project: &Project, provider: &GoProvider, ports: &str) {
    let thing = provider.thing(&format!("labels = {{ team = \"ünï\" }}\n{ports}"));
    let (api, address) = (provider.start(project, "", &thing), provider.address());

    project.apply().says("1 added").never_says("Warning");
    let mut expected = stored("1");
    expected["labels"] = json!({ "team": "ünï" });
    expected["ports"] = json!([80]);
    assert_eq!(api.objects("/objects"), [expected.clone()]);
    assert_eq!(project.attributes(&address)["id"], "1");
    project.assert_no_changes();

    project.edit("main.tf", "red", "blue");
    project.apply().says("0 added, 1 changed, 0 destroyed");
    assert_eq!(api.object("/objects/1").unwrap()["colour"], "blue");

    api.insert("/objects/1", expected);
    project.apply().says(r#""red" -> "blue""#).says("0 added, 1 changed, 0 destroyed");

    project.edit("main.tf", "first", "second");
    project.apply().says("forces replacement").says("1 added, 0 changed, 1 destroyed");

    api.with_store(|store| store.remove("/objects/2"));
    project.apply().says("1 added, 0 changed, 0 destroyed");

    project.tfbox("destroy -auto-approve").succeeds();
    assert!(project.instances(&address).is_empty());
    let (post, put) = ("POST /objects", "PUT /objects/1");
    assert_eq!(
        api.writes(),
        [post, put, put, "DELETE /objects/1", post, post, "DELETE /objects/3"]
    );
}

fn an_sdk_resource_is_imported_looked_up_and_upgraded(project: Project) {
    is_imported_looked_up_and_upgraded(&project, &LEGACY);
}

fn a_framework_resource_is_imported_looked_up_and_upgraded(project: Project) {
    is_imported_looked_up_and_upgraded(&project, &MODERN);
}

fn is_imported_looked_up_and_upgraded(project: &Project, provider: &GoProvider) {
    let (api, address) = (provider.start(project, "", &provider.thing("")), provider.address());
    api.insert("/objects/7", stored("7"));
    project.append("main.tf", &format!("import {{\nto = {address}\nid = \"7\"\n}}"));
    project.write("lookup.tf", format!("data \"{}_thing\" \"a\" {{ id = \"7\" }}", provider.name));

    project.apply().says("1 imported, 0 added, 0 changed");
    assert_eq!(project.attributes(&format!("data.{address}"))["colour"], "red");

    project.write("lookup.tf", "");
    project.edit_state(|state| {
        let resources = state["resources"].as_array_mut().unwrap();
        resources.retain(|resource| resource["mode"] == "managed");
        let instance = &mut resources[0]["instances"][0];
        instance["schema_version"] = 0.into();
        instance["attributes"] = json!({ "id": "7", "name": "first", "color": "red" });
    });
    // With no refresh, only the upgrader can have supplied the colour.
    project.tfbox("plan -refresh=false -detailed-exitcode").succeeds();
    assert!(api.writes().is_empty());
}

#[test]
fn a_diagnostic_keeps_its_severity_and_its_place() {
    let (modern, legacy) = (project(), project());
    let ports = "ports = [\n{ number = 80 },\n{ number = 70000 },\n]";
    MODERN.start(&modern, "", &MODERN.thing(ports));
    modern.tfbox("validate").fails().says("too high for a port").says("{ number = 70000 }");

    LEGACY.start(&legacy, "", &LEGACY.thing("size = 1.5"));
    legacy.tfbox("validate").succeeds().says("Warning:").says("4: size = 1.5 It has no effect.");
    legacy.edit("main.tf", "size = 1.5", "port { number = 70000 }");
    legacy.tfbox("validate").fails().says("Error: 70000 is too high for a port");
}

#[test]
fn a_refused_create_leaves_nothing_in_state() {
    for provider in [&LEGACY, &MODERN] {
        let project = project();
        let api = provider.start(&project, "", &provider.thing(""));
        api.on("POST", "/", |_, _| Reply::empty(403));

        project.tfbox(APPLY).fails().says("POST /objects: 403 Forbidden").never_says("in doubt");
        assert!(project.instances(&provider.address()).is_empty());
    }
}

#[test]
fn a_create_sleeps_between_its_polls() {
    let project = project();
    let api = LEGACY.start(&project, r#"pause = "200ms""#, &LEGACY.thing(""));
    let mut pending = 0..2;
    api.on("GET", "/", move |request, store| match pending.next() {
        Some(_) => Reply::json(200, &json!({ "pending": true })),
        None => store.serve(request),
    });

    project.apply();
    let requests = api.requests();
    assert_eq!(requests.len(), 4);
    assert!((requests[3].at - requests[1].at).as_millis() >= 400);
}

#[test]
fn each_alias_has_its_own_configuration() {
    let (project, other) = (project(), Api::start());
    let api = LEGACY.start(&project, "", &LEGACY.thing(""));
    project.edit("tfbox.toml", "allow_hosts = [", &format!("allow_hosts = [{:?}, ", other.url()));
    let alias = format!("provider \"legacy\" {{\nalias = \"other\"\nurl = {:?}\n}}", other.url());
    project.append("provider.tf", &alias);
    project.append("main.tf", &LEGACY.thing("provider = legacy.other").replace("\"a\"", "\"b\""));

    project.apply();
    assert_eq!([api.writes(), other.writes()], [["POST /objects"]; 2]);
}
