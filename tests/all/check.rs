//! Tests of `tfbox check`.

use serde_json::json;
use tfbox_tests::{Api, Project, Reply, Run, Signal, guests};

use crate::{object, project};

const RESTAPI: &str = "check builtin:restapi --example .";

fn restapi(api: &Api, blocks: &str) -> Project {
    let project = project();
    project.use_restapi(api, "");
    project.write("main.tf", blocks);
    project
}

/// Checks a test guest with no `tfbox.toml`.
fn guest(project: &Project, component: &str, api: &Api, during: &str) -> Run {
    let url = api.url();
    project.write(
        "thing.tf",
        format!(
            "provider \"test\" {{\n report_to = \"{url}\"\n during = \"{during}\"\n}}\n\
             resource \"test_thing\" \"a\" {{ value = \"x\" }}\n"
        ),
    );
    project.tfbox(&format!("check --example thing.tf --allow-host {url}")).arg(component)
}

#[test]
fn every_bundled_provider_passes_with_no_example() {
    for name in ["aws", "azurerm", "http", "local", "restapi"] {
        let outcome = project().tfbox(&format!("check builtin:{name}")).succeeds();
        outcome.says("5 passed").says("they need --example").never_says("real writes");
    }
}

#[test]
fn restapi_passes_with_references_and_updates_and_nothing_is_left() {
    let api = Api::start();
    let blocks = r#"
variable "colour" { default = "red" }
locals { parent = restapi_object.parent["p"].id }
resource "restapi_object" "child" {
  path = "/objects/${local.parent}/parts"
  data = jsonencode({ id = "c", colour = var.colour, size = 2 })
}
resource "restapi_object" "parent" {
  for_each = toset(["p", "q"])
  path     = "/objects"
  data     = jsonencode({ id = each.key })
}
resource "random_id" "other" {}
"#;
    let project = restapi(&api, blocks);
    let check = project.tfbox(RESTAPI).arg("--update=colour=blue").arg("--import-id=${path}/${id}");
    check
        .succeeds()
        .says("sends real writes")
        .says("ok restapi_object.child update")
        .says("ok restapi_object.child cancel at request 1 of update")
        .says("ok restapi_object.child cancel at request 1 of delete")
        .says("ok restapi_object.parent cancel at request 1 of create")
        .says("skip random_id.other")
        .says("nothing is left");
    assert!(api.objects("/objects").is_empty() && api.objects("/objects/p/parts").is_empty());
    assert_eq!(api.writes().last().unwrap(), "DELETE /objects/p");
}

#[test]
fn a_provider_that_never_checkpoints_passes_because_its_object_is_recoverable() {
    let (project, api) = (project(), Api::start());
    // The guest's delete sends only this request.
    api.on("GET", "/misbehaving", |_, store| {
        for thing in store.list("/things") {
            store.remove(&format!("/things/{}", thing["id"].as_str().unwrap()));
        }
        Reply::empty(200)
    });
    let outcome = guest(&project, guests::NEVER_CHECKPOINTS, &api, "delete").succeeds();
    outcome.says("recoverable: the next run took it over").says("nothing is left");
    assert!(api.objects("/things").is_empty());
}

#[test]
fn a_create_whose_reply_misses_the_grace_period_is_named_as_in_doubt() {
    let api = Api::start();
    let project = restapi(&api, &object("a"));
    project.append("tfbox.toml", "[providers.restapi.timeouts]\ngrace = \"0s\"\n");
    let delay = std::time::Duration::from_millis(100);
    api.on("POST", "/objects", move |request, store| store.serve(request).after(delay));
    project.tfbox(RESTAPI).succeeds().says("named as in doubt").says("delete them: whatever POST");
}

#[test]
fn a_cancelled_delete_that_is_reported_as_done_and_is_not_fails() {
    let api = Api::start();
    let project = restapi(&api, &object("a"));
    // Three deletes come first: one in the lifecycle check, and one in each of two rounds of
    // cancelled reads.
    let mut deletes = 0;
    api.on("DELETE", "/objects", move |request, store| {
        deletes += 1;
        if deletes == 4 { Reply::empty(204) } else { store.serve(request) }
    });
    let outcome = project.tfbox(RESTAPI).finish().exited(1);
    outcome.says("FAIL restapi_object.a cancel at request 1 of delete").says("a with id a");
}

#[test]
fn a_component_that_misdescribes_itself_fails() {
    let check = |component| project().tfbox("check").arg(component).finish().exited(1);
    check(guests::MALFORMED_SCHEMA).says("FAIL manifest and schema");
    check(guests::OVERPROMISES).says("FAIL exports: the schema has functions");

    let project = project();
    let stranger = r#"(component (import "acme:db/query" (instance (export "run" (func)))))"#;
    project.write("x.wasm", wat::parse_str(stranger).unwrap());
    project.tfbox("check x.wasm").finish().exited(1).says("FAIL imports and exports");
}

#[test]
fn a_component_that_gives_its_schema_and_cannot_validate_fails() {
    let check = |component| project().tfbox("check").arg(component).finish().exited(1);
    check(guests::NEEDS_SCHEMA_CALL)
        .says("FAIL validation: validating test_thing fails on an instance that hasn't been asked")
        .says("No types are known");
    check(guests::CRASHES_VALIDATING).says("FAIL validation: validating test_thing crashes");
}

#[test]
fn a_trap_a_result_that_departs_from_the_plan_and_a_delete_that_does_nothing_fail() {
    let (project, api) = (project(), Api::start());
    guest(&project, guests::TRAPS, &api, "create")
        .finish()
        .exited(1)
        .says("FAIL test_thing.a create");

    let check = || guest(&project, guests::NEVER_CHECKPOINTS, &api, "never").finish().exited(1);
    check().says("FAIL test_thing.a delete").says("still finds").says("test_thing.a with id 1");
    api.on("POST", "/things", |_, _| Reply::json(201, &json!({ "id": "9", "value": "X" })));
    check().says("was made, but can't be read").never_says("recover");
    api.insert("/things/9", json!({ "id": "9", "value": "X" }));
    check().says("departs from the plan at `value`");
}

#[test]
fn a_signal_stops_the_check_and_it_names_what_is_left() {
    let api = Api::start();
    let project = restapi(&api, &object("a"));
    api.on("DELETE", "/objects", |_, _| Reply::hang());
    let running = project.tfbox(RESTAPI).spawn();
    api.wait_for(1, "DELETE", "/objects");
    let sent = api.requests().len();
    running.signal(Signal::INT);
    running.wait().exited(130).says("delete them: restapi_object.a with id a").never_says("FAIL");
    assert_eq!(api.requests().len(), sent);
}

#[test]
fn an_example_that_cannot_be_used_is_refused_before_any_request() {
    let api = Api::start();
    let project = restapi(&api, "resource \"restapi_object\" \"a\" { path = uuid() }\n");
    project.tfbox(RESTAPI).fails().says("FAIL restapi_object.a: path").says("uuid");
    project.tfbox(RESTAPI).arg("--update=size=2").fails().says("it has no variable size");
    project.tfbox("check builtin:restapi --example missing.tf").fails().says("can't read");
    assert!(api.requests().is_empty());
}

#[test]
fn an_example_whose_objects_may_exist_is_refused() {
    let api = Api::start();
    let project = restapi(&api, &object("a"));
    project.write("import.tf", "import {\nto = restapi_object.a\nid = \"/objects/a\"\n}");
    project.tfbox(RESTAPI).fails().says("an import block");

    project.write("import.tf", "");
    project.write("terraform.tfstate", json!({ "resources": [{ "mode": "managed" }] }).to_string());
    project.tfbox(RESTAPI).fails().says("has been applied");
    assert!(api.requests().is_empty());
}
