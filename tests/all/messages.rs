//! The main messages in full, so that a reviewer reads what a user will.

use insta::assert_snapshot;
use serde_json::Value;
use tfbox_tests::{Api, HttpBackend, Outcome, Project, Reply, Run, Signal};

use crate::{APPLY, object, project, start_with_object};

const JSON_APPLY: &str = "apply -auto-approve -json";

/// Returns the unwrapped diagnostics and then tfbox's own lines, without the parts that vary.
fn shown(outcome: &Outcome, project: &Project, api: &Api) -> String {
    let events = outcome.stdout.lines().flat_map(serde_json::from_str::<Value>);
    let diagnostics = events.filter_map(|event| {
        let [summary, detail] = ["summary", "detail"].map(|it| event["diagnostic"][it].as_str());
        Some(format!("Error: {}\n\n{}\n", summary?, detail?))
    });
    let is_status = |line: &&str| line.ends_with(" left") || line.contains("`kill -9");
    let own = outcome.stderr.lines().filter(|line| !is_status(line)).map(String::from);
    let mut text = Vec::from_iter(diagnostics.chain(own)).join("\n");
    text = text.replace(&api.url(), "http://API").replace(project.path("").to_str().unwrap(), "");
    if let Some((_, rest)) = text.clone().split_once("stopped after ") {
        text = text.replace(&format!("after {},", rest.split(',').next().unwrap()), "after TIME,");
    }
    let is_entry = |word: &&str| word.len() == 12 && word.bytes().all(|it| it.is_ascii_hexdigit());
    let entries = text.split([' ', ')']).filter(is_entry);
    entries.fold(text.clone(), |text, entry| text.replace(entry, "ENTRY"))
}

fn start() -> (Project, Api) {
    let project = project();
    let api = start_with_object(&project);
    (project, api)
}

#[test]
fn a_denial() {
    let (project, api) = start();
    project.edit("tfbox.toml", &api.url(), "https://api.example.com");
    assert_snapshot!(shown(&project.tfbox(JSON_APPLY).fails(), &project, &api));
}

#[test]
fn a_time_out() {
    let (project, api) = start();
    project.apply();
    project.append("tfbox.toml", "timeouts.read = \"5s\"");
    api.on("GET", "/", |_, _| Reply::hang());
    assert_snapshot!(shown(&project.tfbox("plan -json").fails(), &project, &api));
}

#[test]
fn a_write_in_doubt() {
    let (project, api) = start();
    api.on("POST", "/", |_, _| Reply::disconnect());
    assert_snapshot!(shown(&project.tfbox(JSON_APPLY).fails(), &project, &api));
    assert_snapshot!(shown(&project.tfbox(JSON_APPLY).fails(), &project, &api));
}

#[test]
fn a_cancels_summary() {
    let (project, api) = start();
    project.append("tfbox.toml", "timeouts.grace = 0");
    api.on("POST", "/", |_, _| Reply::hang());
    let apply = project.tfbox(APPLY).spawn();
    api.wait_for(1, "POST", "/");
    apply.signal(Signal::INT);
    let text = shown(&apply.wait().failed(), &project, &api);
    assert_snapshot!(text[text.find("tfbox: restapi:").unwrap()..]);
}

#[test]
fn a_write_in_a_plan() {
    let (project, api) = start();
    project.edit(
        "main.tf",
        "  path",
        "  read_method = \"POST\"\n  read_path = \"/search\"\n  path",
    );
    api.on("POST", "/search", |_, store| Reply::json(200, store.get("/objects/a").unwrap()));
    project.apply();
    assert_snapshot!(shown(&project.tfbox("plan -json").fails(), &project, &api));
}

#[test]
fn a_denied_file() {
    let (project, api) = start();
    project.sandbox("hashicorp/local", "builtin:local");
    project.write("provider.tf", "");
    project
        .write("main.tf", "resource \"local_file\" \"a\" {\nfilename = \"a\"\ncontent = \"\"\n}");
    assert_snapshot!(shown(&project.tfbox(JSON_APPLY).fails(), &project, &api));
}

/// Each case breaks a working project in one way, and returns the command that is then refused.
type Refusal = (&'static str, fn(&Project) -> Run);

fn assert_refusals(refusals: &[Refusal]) {
    for (name, refused) in refusals {
        let (project, api) = start();
        assert_snapshot!(*name, shown(&refused(&project).fails(), &project, &api));
    }
}

fn apply_after(project: &Project, file: &str, old: &str, new: &str) -> Run {
    project.edit(file, old, new);
    project.tfbox(APPLY)
}

fn apply_with(project: &Project, file: &str, contents: &str) -> Run {
    project.write(file, contents);
    project.tfbox(APPLY)
}

#[test]
fn the_refusals_of_a_policy() {
    assert_refusals(&[
        ("no_policy", |it| {
            std::fs::remove_file(it.path("tfbox.toml")).unwrap();
            it.tfbox(APPLY)
        }),
        ("misspelt_key", |it| apply_after(it, "tfbox.toml", "allow_hosts", "allow_host")),
        ("untrusted_command", |it| {
            it.append(
                "tfbox.toml",
                "credentials = [{ hosts = ['https://a.test'], bearer_command = ['a'] }]",
            );
            it.tfbox(APPLY)
        }),
        ("ungranted_variable", |it| it.tfbox(APPLY).env("REST_API_USERNAME", "a")),
        ("missing_engine", |it| it.tfbox(APPLY).env("TFBOX_ENGINE", "gone")),
    ]);
}

#[test]
fn the_refusals_of_a_component() {
    fn from_a_registry(it: &Project) -> Run {
        apply_after(it, "tfbox.toml", "builtin:restapi", "oci://127.0.0.1:1/a/b:1")
    }
    assert_refusals(&[
        ("missing_component", |it| apply_after(it, "tfbox.toml", "builtin:restapi", "gone.wasm")),
        ("unmet_constraint", |it| {
            apply_after(it, "versions.tf", "source", "version = \"~> 9.0\", source")
        }),
        ("unpinned_component", from_a_registry),
        ("damaged_lock_file", |it| {
            it.write("tfbox.lock", "<<<<<<<");
            from_a_registry(it)
        }),
        ("plan_of_a_native_provider", |it| {
            it.plain("init").succeeds();
            it.plain("plan -out=saved").succeeds();
            it.tfbox("apply saved")
        }),
    ]);
}

#[test]
fn the_refusals_to_run_outside_the_sandbox() {
    assert_refusals(&[
        ("unlisted_provider", |it| apply_with(it, "more.tf", "resource \"random_pet\" \"a\" {}")),
        ("another_source", |it| apply_after(it, "versions.tf", "Mastercard", "acme")),
        ("remote_execution", |it| {
            apply_with(it, ".terraform/terraform.tfstate", r#"{"backend": {"type": "cloud"}}"#)
        }),
    ]);
}

#[test]
fn the_refusals_that_protect_state() {
    fn with_instance(project: &Project, change: fn(&mut Value)) -> Run {
        project.apply();
        project.edit_state(|state| change(&mut state["resources"][0]["instances"][0]));
        project.tfbox(APPLY)
    }
    assert_refusals(&[
        ("unknown_attribute", |it| with_instance(it, |it| it["attributes"]["novel"] = "a".into())),
        ("later_schema", |it| with_instance(it, |it| it["schema_version"] = 9.into())),
        ("emptied_state", |it| {
            it.write("terraform.tfstate.backup", r#"{"serial": 1}"#);
            apply_with(it, "terraform.tfstate", "")
        }),
        ("damaged_backend_record", |it| apply_with(it, ".terraform/terraform.tfstate", "{")),
    ]);
}

#[test]
fn the_refusal_of_a_journal_that_ci_would_throw_away() {
    let (project, api, backend) = (project().in_ci(), Api::start(), HttpBackend::start());
    project.use_restapi(&api, "");
    project.write("main.tf", object("a"));
    backend.serve(&project);
    project.init();
    assert_snapshot!(shown(&project.tfbox(APPLY).fails(), &project, &api));
}
