//! Tests of the bundled `local` provider, including comparisons with the native one.

use std::fs;
use std::os::unix::fs::MetadataExt;

use rustix::fs::Mode;
use serde_json::{Value, json};
use tfbox_tests::{Project, Run, on_both_engines};

use crate::differential::without_descriptions;
use crate::{TFBOX, project};

on_both_engines!(the_schemas_are_the_same, files_live_the_same_life);

const FILES: &str = r#"
resource "local_file" "plain" {
  filename = "out/deep/plain"
  content  = "café\n"
}
resource "local_file" "private" {
  filename        = "${abspath(path.module)}/out/private"
  content_base64  = "AAH/\n/g=="
  file_permission = "0600"
}
resource "local_file" "copy" {
  filename             = "${path.module}/out/shared/copy"
  source               = "in"
  file_permission      = "444"
  directory_permission = "0750"
}
resource "local_sensitive_file" "key" {
  filename   = "out/keys/key"
  content    = ""
  depends_on = [local_file.plain]
}
data "local_file" "in" { filename = "in" }
data "local_sensitive_file" "in" { filename = "in" }
output "folders" { value = [provider::local::direxists("out/gone"), provider::local::direxists(".")] }
"#;

fn use_local(project: &Project, main: &str) {
    project.sandbox("hashicorp/local", "builtin:local");
    project.append("tfbox.toml", r#"allow_dirs = ["in", { path = "out", write = true }]"#);
    project.write("main.tf", main);
    project.write("in", "input");
}

fn call(project: &Project, arguments: &str, input: Value) -> Run {
    project.tfbox(&format!("call builtin:local {arguments} --input")).arg(input.to_string())
}

fn the_schemas_are_the_same(project: Project) {
    use_local(&project, "");
    project.plain("init").succeeds();
    let runs = [project.plain("providers schema -json"), project.tfbox("providers schema -json")];
    let address = format!("{}/hashicorp/local", project.engine().registry());
    let [mut native, mut sandboxed] = runs.map(|run| {
        without_descriptions(run.succeeds().json())["provider_schemas"][&address].take()
    });
    // The contract has no actions, and the host adds a `timeouts` block to every resource.
    for schema in [&mut native, &mut sandboxed] {
        schema.as_object_mut().unwrap().remove("action_schemas");
        schema["functions"]["direxists"]["parameters"][0] =
            without_descriptions(schema["functions"]["direxists"]["parameters"][0].take());
    }
    for resource in sandboxed["resource_schemas"].as_object_mut().unwrap().values_mut() {
        resource["block"].as_object_mut().unwrap().remove("block_types").unwrap();
    }
    assert_eq!(sandboxed, native);
}

/// The attributes and outputs in state, and each file's mode and content.
fn outcome(project: &Project) -> Value {
    let state = project.state();
    let resources = state["resources"].as_array().unwrap().iter();
    let attributes = resources.map(|resource| {
        let mut attributes = resource["instances"][0]["attributes"].clone();
        attributes.as_object_mut().unwrap().remove("timeouts");
        attributes
    });
    let files = ["deep", "deep/plain", "private", "shared", "shared/copy", "keys", "keys/key"].map(
        |name| {
            let path = project.path("out").join(name);
            (name, format!("{:o}", path.metadata().unwrap().mode() & 0o7777), fs::read(path).ok())
        },
    );
    json!([Vec::from_iter(attributes), state["outputs"], files])
}

fn files_live_the_same_life(project: Project) {
    rustix::process::umask(Mode::from_raw_mode(0o022));
    use_local(&project, FILES);
    // Create the folder first, or its mode would depend on which resource happens to create it.
    fs::create_dir(project.path("out")).unwrap();
    project.plain("init").succeeds();
    project.plain("apply -auto-approve").succeeds();
    let native = outcome(&project);
    project.assert_no_changes();

    project.tfbox("destroy -auto-approve").succeeds();
    // This fails unless the files are gone and their folders are not.
    for folder in ["deep", "shared", "keys", ""] {
        fs::remove_dir(project.path("out").join(folder)).unwrap();
    }
    fs::create_dir(project.path("out")).unwrap();
    project.apply().never_says("Warning");
    assert_eq!(outcome(&project), native);
    let mode = |name| project.path(name).metadata().unwrap().mode() & 0o7777;
    assert_eq!(["out/deep/plain", "out/private"].map(mode), [0o755, 0o600]);

    project.write("out/deep/plain", "a drift that is longer than the content");
    fs::remove_file(project.path("out/private")).unwrap();
    project.apply().says("2 added");
    assert_eq!(outcome(&project), native);
    project.plain("plan -detailed-exitcode").succeeds();
}

#[test]
fn a_large_file_is_copied_and_one_over_the_cap_names_it() {
    let project = project();
    let copy = r#"data "local_file" "in" { filename = "in" }
        resource "local_sensitive_file" "out" {
          filename = "out/copy"
          content  = data.local_file.in.content
        }"#;
    use_local(&project, copy);
    let content = "0123456789".repeat(1 << 20);
    project.write("in", &content);
    project.init();
    project.apply();
    assert!(project.read("out/copy") == content);

    project.append("tfbox.toml", r#"limits.value = "1MiB""#);
    project.tfbox("plan").fails().says("limits.value");
}

#[test]
fn the_starter_proposes_it_and_a_denial_says_what_to_add() {
    let project = project();
    project.write(
        "main.tf",
        "resource \"local_file\" \"a\" {\n filename = lower(\"out/a\")\n content = \"a\"\n}",
    );
    project.init();

    let line = r#"allow_dirs = [{ path = "out/a", write = true }]"#;
    project.tfbox("apply -auto-approve").fails().says(line);
    assert!(!project.path("out").exists() && project.instances("local_file.a").is_empty());
    project.edit("tfbox.toml", "allow_dirs = []", line);
    project.apply();
    assert_eq!(project.read("out/a"), "a");
}

#[test]
fn a_file_that_is_denied_is_not_taken_for_gone() {
    let project = Project::without_engine(TFBOX);
    let config = json!({ "config": { "filename": "a", "content": "a" } });
    let state = call(&project, "create local_file --allow-write a", config).succeeds().json();
    let state = json!({ "state": state["state"] });

    call(&project, "read local_file", state.clone()).fails().says("allow_dirs");
    call(&project, "delete local_file --allow-dir .", state).fails().says("write = true");
    call(&project, "function direxists", json!({ "arguments": ["b"] })).fails().says("allow_dirs");
    assert_eq!(project.read("a"), "a");
}

#[test]
fn a_bad_configuration_writes_nothing() {
    let project = Project::without_engine(TFBOX);
    for (mut config, error) in [
        (json!({}), "exactly one of"),
        (json!({ "content": "a", "source": "b" }), "exactly one of"),
        (json!({ "content": "a", "file_permission": "4755" }), "is not a mode"),
        (json!({ "content_base64": "!" }), "is not Base64"),
        (json!({ "source": "gone" }), "no such file"),
    ] {
        config["filename"] = "a".into();
        call(&project, "create local_file --allow-write .", json!({ "config": config }))
            .fails()
            .says(error);
        assert!(!project.path("a").exists());
    }
}

#[test]
fn a_command_is_refused_with_advice() {
    let project = project();
    let blocks = ["data", "ephemeral"]
        .map(|kind| format!(r#"{kind} "local_command" "a" {{ command = "true" }}"#));
    use_local(&project, &blocks.join("\n"));
    project.init();
    assert_eq!(project.tfbox("plan").fails().count(r#"native = ["hashicorp/local"]"#), 2);
}
