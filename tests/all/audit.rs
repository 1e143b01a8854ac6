//! The audit log records what the host observed.

use serde_json::Value;
use tfbox_tests::{Api, Reply};

use crate::script::Scripted;

fn events(log: &[Value]) -> Vec<String> {
    let detail = |line: &Value| {
        ["result", "request", "asked", "reason"]
            .iter()
            .find_map(|key| line[key].as_str().map(String::from))
    };
    log.iter()
        .map(|line| {
            format!("{} {}", line["event"].as_str().unwrap(), detail(line).unwrap_or_default())
        })
        .collect()
}

#[test]
fn every_request_denial_and_kill_has_a_line() {
    let api = Api::start();
    api.on("POST", "/", |_, _| Reply::empty(201));
    let guest = Scripted::allowing(&api, r#"timeouts.create = "2s""#);
    guest.apply(&[
        "POST API/things?key=hunter2 =hunter2",
        "GET http://127.0.0.1:1/",
        "sleep 100000",
    ]);
    let log = guest.audit_log();
    let request = format!("request POST {}/things?key=***", api.url());
    assert_eq!(
        events(&log),
        [&request, "result 201 Created", "denial a request to http://127.0.0.1:1", "kill deadline"]
    );
    assert!(log.iter().all(|line| line["provider"] == "tries" && line["operation"] == "creating tries_script"));
    assert_eq!((&log[0]["version"], &log[0]["write"]), (&1.into(), &true.into()));
}

#[test]
fn a_run_ends_with_a_line_for_each_provider() {
    let (project, api) = (crate::project(), Api::start());
    project.use_restapi(&api, "");
    project.prepend("tfbox.toml", r#"audit_log = "logs/audit.jsonl""#);
    project.write("main.tf", crate::object("a"));
    project.init();
    project.apply().says(&format!("tfbox: restapi: 2 requests to {}, 1 write\n", api.url()));

    let log: Vec<Value> = project
        .read("logs/audit.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(log.iter().filter(|line| line["event"] == "request").count(), api.requests().len());
    let last = log.last().unwrap();
    assert_eq!(
        (&last["event"], &last["requests"], &last["run"]),
        (&"summary".into(), &2.into(), &log[0]["run"])
    );
}

#[test]
fn a_log_that_was_asked_for_and_cannot_be_kept_stops_the_run() {
    let (project, api) = (crate::project(), Api::start());
    project.use_restapi(&api, "");
    project.write("main.tf", crate::object("a"));
    project.init();
    project
        .tfbox("apply -auto-approve")
        .env("TFBOX_AUDIT_LOG", "main.tf/log")
        .fails()
        .refused()
        .says("audit log");
    assert!(api.requests().is_empty());
}
