//! Values of every kind reach a provider and come back unchanged.

use serde_json::{Value, json};
use tfbox_tests::{Api, Project, guests, on_both_engines};

use crate::object;

on_both_engines!(
    every_type_survives_the_round_trip,
    numbers_keep_every_digit,
    a_dynamic_value_can_change_its_type,
    unknowns_pass_at_any_depth,
    a_provider_may_be_configured_from_an_unknown,
    a_sensitive_value_is_not_shown,
    an_attribute_can_force_a_replacement,
    a_diagnostic_points_at_its_attribute,
    an_import_is_read_into_state,
    state_from_version_0_is_upgraded,
    ten_megabytes_pass_both_ways,
    ten_megabytes_reach_a_server_and_come_back,
);

/// Writes `echo_value.a` with these contents.
fn configure(project: &Project, contents: &str) {
    project.write("main.tf", format!("resource \"echo_value\" \"a\" {{\n{contents}\n}}\n"));
}

fn start(project: &Project, contents: &str) {
    project.sandbox("acme/echo", guests::ECHO);
    configure(project, contents);
    project.init();
}

#[track_caller]
fn assert_includes(actual: &Value, expected: &Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(&actual[name], value, "{name}");
    }
}

fn every_type_survives_the_round_trip(project: Project) {
    start(
        &project,
        r#"text      = "naïve \"🦀\"\n\u0000"
        flag      = false
        list      = ["b", null, "", "b"]
        set       = ["b", "a", "b"]
        map       = { "" = [], "a.b" = [true, false] }
        tuple     = ["a", true]
        one       = { name = "a" }
        part_list = [{ name = "b", size = 2 }, { name = "a" }]
        part_set  = [{ name = "a" }, { name = "a" }]
        part_map  = { k = { name = "a", size = 0 } }
        single_block { name = "a" }
        list_block { name = "b" }
        list_block { name = "a" }
        set_block { name = "a" }
        map_block "k" { name = "a" }"#,
    );
    project.apply();

    let a = json!({ "name": "a", "size": null });
    let expected = json!({
        "copy": "naïve \"🦀\"\n\0",
        "flag": false,
        "numbers": null,
        "list": ["b", null, "", "b"],
        "set": ["a", "b"],
        "map": { "": [], "a.b": [true, false] },
        "tuple": ["a", true],
        "one": a,
        "part_list": [{ "name": "b", "size": 2 }, a],
        "part_set": [a],
        "part_map": { "k": { "name": "a", "size": 0 } },
        "single_block": a,
        "list_block": [{ "name": "b", "size": null }, a],
        "set_block": [a],
        "map_block": { "k": a },
    });
    assert_includes(&project.attributes("echo_value.a"), &expected);
    project.assert_no_changes();

    configure(&project, "");
    project.apply().says("0 added, 1 changed");
    let empty = json!({ "list": null, "single_block": null, "list_block": [], "map_block": {} });
    assert_includes(&project.attributes("echo_value.a"), &empty);
    project.assert_no_changes();
}

fn numbers_keep_every_digit(project: Project) {
    let numbers = "[0,-1,0.5,0.1,9007199254740993,-9223372036854775808,18446744073709551615,\
        123456789012345678901234567890,3.14159265358979323846264338327950288]";
    start(&project, &format!("numbers = {numbers}"));
    project.apply();

    assert_eq!(project.attributes("echo_value.a")["numbers"].to_string(), numbers);
    project.assert_no_changes();
}

fn a_dynamic_value_can_change_its_type(project: Project) {
    start(&project, "");
    for (expression, ty, value) in [
        ("7", json!("number"), json!(7)),
        (r#"toset(["a"])"#, json!(["set", "string"]), json!(["a"])),
        (
            r#"{ pair = [1, "b"] }"#,
            json!(["object", { "pair": ["tuple", ["number", "string"]] }]),
            json!({ "pair": [1, "b"] }),
        ),
    ] {
        configure(&project, &format!("anything = {expression}"));
        project.apply();
        let stored = &project.attributes("echo_value.a")["anything"];
        assert_eq!(stored, &json!({ "type": ty, "value": value }));
        project.assert_no_changes();
    }
}

fn unknowns_pass_at_any_depth(project: Project) {
    start(
        &project,
        r#"text     = "prefix-${echo_value.first.id}"
        list     = ["known", echo_value.first.id]
        set      = ["known", echo_value.first.id]
        anything = { inner = echo_value.first.id }
        one      = { name = echo_value.first.id }
        list_block { name = echo_value.first.id }
        dynamic "set_block" {
          for_each = split("h", echo_value.first.id)
          content { name = set_block.value }
        }"#,
    );
    project.append("main.tf", r#"resource "echo_value" "first" {}"#);

    project.tfbox("plan -out=saved").succeeds();
    let plan = project.tfbox("show -json saved").succeeds().json();
    let unknown = json!({
        "text": true,
        "list": [false, true],
        "anything": { "inner": true },
        "one": { "name": true },
        "list_block": [{ "name": true }],
    });
    assert_includes(&plan["resource_changes"][0]["change"]["after_unknown"], &unknown);

    project.tfbox("apply saved").succeeds();
    let known = json!({
        "copy": "prefix-echo",
        "set": ["echo", "known"],
        "set_block": [{ "name": "ec", "size": null }, { "name": "o", "size": null }],
    });
    assert_includes(&project.attributes("echo_value.a"), &known);
    project.assert_no_changes();
}

fn a_provider_may_be_configured_from_an_unknown(project: Project) {
    start(&project, "");
    project.append(
        "main.tf",
        r#"resource "terraform_data" "label" { input = "late" }
        provider "echo" { label = terraform_data.label.output }"#,
    );

    project.apply();
    assert_eq!(project.attributes("echo_value.a")["id"], "late");
}

fn a_sensitive_value_is_not_shown(project: Project) {
    start(&project, r#"secret = "hunter2""#);

    let apply = project.tfbox("apply -auto-approve").env("TF_LOG", "DEBUG").succeeds();
    apply.says("(sensitive value)").never_says("hunter2");
    assert_eq!(project.attributes("echo_value.a")["secret"], "hunter2");
}

fn an_attribute_can_force_a_replacement(project: Project) {
    start(&project, "generation = 1");
    project.apply();
    configure(&project, "generation = 2");

    project.apply().says("1 -> 2 # forces replacement").says("1 added, 0 changed, 1 destroyed");
}

fn a_diagnostic_points_at_its_attribute(project: Project) {
    start(&project, "list_block { name = \"a\" }\nlist_block {\nname = \"b\"\nsize = 300\n}");

    let report = project.tfbox("validate -json").fails().json();
    assert_eq!(report["error_count"], 1, "{report}");
    assert_eq!(report["diagnostics"][0]["snippet"]["code"], "size = 300", "{report}");
}

fn an_import_is_read_into_state(project: Project) {
    start(&project, r#"text = "imported x""#);

    project.tfbox("import echo_value.a x").succeeds();
    assert_eq!(project.attributes("echo_value.a")["id"], "x");
    project.assert_no_changes();
}

fn state_from_version_0_is_upgraded(project: Project) {
    start(&project, r#"text = "two words""#);
    project.apply();
    project.edit_state(|state| {
        let instance = &mut state["resources"][0]["instances"][0];
        instance["schema_version"] = 0.into();
        instance["attributes"] = json!({ "id": "old", "words": ["two", "words"] });
    });

    project.apply().says("0 added, 0 changed");
    assert_eq!(project.instances("echo_value.a")[0]["schema_version"], 1);
    assert_eq!(project.attributes("echo_value.a")["text"], "two words");
}

fn ten_megabytes() -> String {
    "0123456789".repeat(1_000_000)
}

fn ten_megabytes_pass_both_ways(project: Project) {
    start(&project, "text = data.echo_text.big.copy");
    project.append("main.tf", r#"data "echo_text" "big" { text = file("big.txt") }"#);
    project.write("big.txt", ten_megabytes());

    // With `-json` the engine doesn't spend its time drawing the value.
    project.tfbox("apply -auto-approve -json").succeeds();
    assert!(project.attributes("echo_value.a")["copy"] == ten_megabytes());
}

fn ten_megabytes_reach_a_server_and_come_back(project: Project) {
    let api = Api::start();
    project.use_restapi(&api, "");
    project.write("main.tf", object("a").replace(r#""red""#, r#"file("big.txt")"#));
    project.write("big.txt", ten_megabytes());
    project.init();

    project.tfbox("apply -auto-approve -json").succeeds();
    assert!(api.objects("/objects")[0]["colour"] == ten_megabytes());
    assert!(project.attributes("restapi_object.a")["api_data"]["colour"] == ten_megabytes());
    project.assert_no_changes();
}
