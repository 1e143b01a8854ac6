//! The main messages in full, so that a reviewer reads what a user will.

use insta::assert_snapshot;
use serde_json::Value;
use tfbox_tests::{Api, HttpBackend, Outcome, Project, Reply, Signal};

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
fn the_refusals_before_the_engine_starts() {
    type Change = fn(&Project);
    let changes: [(&str, Change); 6] = [
        ("no_policy", |it| std::fs::remove_file(it.path("tfbox.toml")).unwrap()),
        ("missing_component", |it| it.edit("tfbox.toml", "builtin:restapi", "gone.wasm")),
        ("unlisted_provider", |it| it.append("main.tf", "resource \"random_pet\" \"a\" {}")),
        ("unmet_constraint", |it| it.edit("versions.tf", "source", "version = \"~> 9.0\", source")),
        ("misspelt_key", |it| it.edit("tfbox.toml", "allow_hosts", "allow_host")),
        ("remote_execution", |it| {
            it.write(".terraform/terraform.tfstate", r#"{"backend": {"type": "cloud"}}"#);
        }),
    ];
    for (name, change) in changes {
        let (project, api) = start();
        change(&project);
        assert_snapshot!(name, shown(&project.tfbox(APPLY).fails(), &project, &api));
    }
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
