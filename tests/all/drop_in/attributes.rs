//! No component drops an attribute from state unless `tfbox.toml` says that it may.

use serde_json::{Value, json};
use tfbox_tests::{Engine, HttpBackend, Outcome, Project, Reply, guests, on_both_engines};

use crate::port::LEGACY;
use crate::{APPLY, DESTROY, TFBOX, project};

on_both_engines!(
    a_subset_is_refused_the_native_providers_state,
    a_resource_that_the_configuration_hands_to_another_provider_is_checked_too,
);

const ECHO: &str = "resource \"echo_value\" \"a\" {\ntext = \"a\"\n}\n";

fn state_of(provider: &str, type_name: &str, version: u8, attributes: Value) -> Value {
    json!({ "version": 4, "terraform_version": "1.5.7", "serial": 1, "lineage": "l", "resources": [{
        "mode": "managed", "type": type_name, "name": "a", "provider": format!("provider[{provider:?}]"),
        "instances": [{ "schema_version": version, "attributes": attributes }],
    }]})
}

/// The state of [`ECHO`], from a release that had one more attribute.
fn novel_state() -> Value {
    let attributes = json!({ "id": "echo", "text": "a", "copy": "a", "novelty": "worth keeping" });
    state_of("registry.terraform.io/acme/echo", "echo_value", 1, attributes)
}

fn use_echo(project: &Project) {
    project.sandbox("acme/echo", guests::ECHO);
    project.write("main.tf", ECHO);
}

/// Returns the configuration lines that a refusal suggests.
fn remedy(refusal: &Outcome) -> &str {
    &refusal.stderr[refusal.stderr.find("drop_attributes = [").expect("it gives the lines")..]
}

fn a_subset_is_refused_the_native_providers_state(project: Project) {
    project.sandbox("hashicorp/aws", "builtin:aws");
    project.write("main.tf", r#"resource "aws_vpc" "a" { cidr_block = "10.0.0.0/16" }"#);
    let vpc = json!({
        "id": "vpc-1", "cidr_block": "10.0.0.0/16", "region": "us-east-1", "dhcp_options_id": "dopt-1",
        "assign_generated_ipv6_cidr_block": false, "ipv4_ipam_pool_id": null,
    });
    let state = state_of("registry.terraform.io/hashicorp/aws", "aws_vpc", 1, vpc).to_string();
    project.write("terraform.tfstate", &state);
    project.init();

    for command in ["plan", APPLY, DESTROY, "refresh", "import aws_vpc.b vpc-2"] {
        let refusal = project.tfbox(command).fails();
        refusal.refused().says(r#""aws_vpc.dhcp_options_id", # in aws_vpc.a"#);
        refusal.says("aws_vpc.assign_generated_ipv6_cidr_block").never_says("ipv4_ipam_pool_id");
    }
    assert_eq!(project.read("terraform.tfstate"), state);
    project.tfbox("state list").succeeds().says("aws_vpc.a");
}

fn a_resource_that_the_configuration_hands_to_another_provider_is_checked_too(project: Project) {
    use_echo(&project);
    let mut state = novel_state();
    let native = format!("provider[\"{}/hashicorp/random\"]", project.engine().registry());
    state["resources"][0]["provider"] = native.into();
    project.prepend("tfbox.toml", r#"native = ["hashicorp/random"]"#);
    project.write("terraform.tfstate", state.to_string());
    project.init();
    project.tfbox(APPLY).fails().refused().says("echo_value.novelty");

    project.write("inner/main.tf", project.read("versions.tf") + ECHO);
    let call = "module \"m\" {\nsource = \"./inner\"\ncount = 1\n}\n";
    let moved = "moved {\nfrom = echo_value.a\nto = module.m[0].echo_value.a\n}\n";
    project.write("main.tf", [call, moved].concat());
    project.init();
    project.tfbox(APPLY).fails().refused().says("echo_value.novelty");
    assert_eq!(project.state(), state);

    // Without the `moved` block the object stays with the other provider, although the module has a
    // resource of the same name.
    project.write("main.tf", call);
    project.tfbox("plan -target=module.m").finish().never_says("novelty");
}

#[test]
fn nested_values_are_found_and_the_printed_lines_let_only_those_go() {
    let project = project();
    use_echo(&project);
    let mut state = novel_state();
    let attributes = &mut state["resources"][0]["instances"][0]["attributes"];
    attributes["list_block"] = json!([{ "name": "x", "old": null }, { "name": "y", "old": 0 }]);
    attributes["part_map"] = json!({ "k/1": { "name": "z", "odd \"\u{1b}": [1] } });
    (attributes["no_block"], attributes["no_map"]) = (json!([]), json!({}));
    project.write("terraform.tfstate", state.to_string());
    project.init();
    project.append("tfbox.toml", r#"drop_attributes = ["echo_value.novelty"]"#);

    let refusal = project.tfbox(APPLY).fails();
    refusal.refused().says("echo_value.list_block.old").says("echo_value.part_map.odd");
    refusal.never_says("no_block").never_says("no_map");
    assert_eq!(project.state(), state);

    project.edit("tfbox.toml", r#"drop_attributes = ["echo_value.novelty"]"#, remedy(&refusal));
    project.apply();
    assert!(project.attributes("echo_value.a").get("novelty").is_none());
}

#[test]
fn a_port_keeps_what_its_upgrade_renames_and_is_refused_what_it_drops() {
    let project = project();
    let api = LEGACY.start(&project, "", &LEGACY.thing(""));
    api.insert("/objects/7", json!({ "id": "7", "name": "first", "colour": "red" }));
    let settings = project.read("tfbox.toml");

    for (version, colour) in [(0, "color"), (1, "colour")] {
        let thing = json!({ "id": "7", "name": "first", colour: "red", "retired": "a value" });
        let state = state_of("registry.terraform.io/acme/legacy", "legacy_thing", version, thing);
        project.write("terraform.tfstate", state.to_string());
        project.write("tfbox.toml", &settings);
        let refusal = project.tfbox(APPLY).fails();
        refusal.refused().says("legacy_thing.retired").never_says("legacy_thing.colo");
        assert_eq!(project.state(), state);

        project.append("tfbox.toml", remedy(&refusal));
        project.apply().says("0 added, 0 changed");
        assert_eq!(project.attributes(&LEGACY.address())["colour"], "red");
    }
}

#[test]
fn state_from_a_later_schema_is_refused() {
    let project = project();
    use_echo(&project);
    let state = state_of("registry.terraform.io/acme/echo", "echo_value", 7, json!({ "id": "a" }));
    project.write("terraform.tfstate", state.to_string());

    project.tfbox(APPLY).fails().refused().says("schema version 7");
    assert_eq!(project.state(), state);
}

#[test]
fn remote_state_is_read_once_and_no_run_goes_on_without_it() {
    let (project, backend) = (project(), HttpBackend::start());
    use_echo(&project);
    backend.serve(&project);
    project.init();
    project.apply();
    let reads = |command: &str| {
        backend.api.take_requests();
        project.tfbox(command).succeeds();
        backend.api.requests().iter().filter(|it| it.method == "GET").count()
    };
    let (of_show, of_pull, of_plan) = (reads("show"), reads("state pull"), reads("plan"));
    assert_eq!((of_show, of_plan), (of_pull, 2 * of_pull));

    backend.api.on("GET", "/state", |_, _| Reply::json(200, &novel_state()));
    project.tfbox(APPLY).fails().refused().says("echo_value.novelty");
    // Only tfbox's read of the state fails. The engine's own read would have succeeded.
    let mut first = 0..1;
    backend.api.on("GET", "/state", move |_, _| match first.next() {
        Some(_) => Reply::empty(403),
        None => Reply::json(200, &novel_state()),
    });
    project.tfbox(APPLY).fails().refused().says("can't read the state").says("invalid auth");
    assert!(backend.instances().is_empty());
}

#[test]
fn encrypted_state_and_a_providers_for_each_hide_nothing() {
    let project = Project::new(TFBOX, Engine::Tofu);
    use_echo(&project);
    // With the resource block removed, only state records the instance's provider.
    project.write("main.tf", "provider \"echo\" {\nalias = \"by\"\nfor_each = toset([\"k\"])\n}\n");
    project.write("encryption.tf", super::encryption("state"));
    project.init();
    let mut state = novel_state();
    state["resources"][0].as_object_mut().unwrap().remove("provider");
    state["resources"][0]["instances"][0]["provider"] =
        r#"provider["registry.opentofu.org/acme/echo"].by["k"]"#.into();
    project.tfbox("state push -").input(&state.to_string()).succeeds();
    let stored = project.read("terraform.tfstate");
    assert!(!stored.contains("novelty"), "{stored}");

    project.tfbox("refresh").fails().refused().says("echo_value.novelty");
    assert_eq!(project.read("terraform.tfstate"), stored);
    std::fs::rename(project.path("terraform.tfstate"), project.path("other")).unwrap();
    project.tfbox("refresh -state=other").fails().refused().says("other is encrypted");
}

#[test]
fn a_plain_engine_is_refused_too() {
    let project = project();
    use_echo(&project);
    project.write("terraform.tfstate", novel_state().to_string());
    project.use_mirror(TFBOX);
    project.plain("init").succeeds();

    for command in [APPLY, "refresh"] {
        project.plain(command).fails().says("would drop").says("\"echo_value.novelty\",");
    }
    assert_eq!(project.state(), novel_state());
}
