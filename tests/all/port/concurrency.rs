//! A port's operations run at the same time in one instance, and each request is charged to its own.

use std::collections::BTreeSet;
use std::time::Duration;

use tfbox_tests::{Api, Project, Reply, on_both_engines};

use super::{APPLY, LEGACY, MODERN, after, applied_trial, audited, trial};
use crate::project;
use crate::recovery::assert_agree;

const SLOW: Duration = Duration::from_millis(300);

on_both_engines!(ten_slow_creates_finish_together);

fn counted(block: &str, count: usize) -> String {
    block
        .replacen("{\n", &format!("{{\ncount = {count}\n"), 1)
        .replace("first", "item ${count.index}")
}

/// Asserts that `count` requests are in flight together, by never answering any of them.
fn assert_overlap(project: &Project, api: &Api, command: &str, method: &str, count: usize) {
    api.take_requests();
    api.on(method, "/", |_, _| Reply::hang());
    let (run, engine) = project.spawn_with_engine(project.tfbox(command));
    api.wait_for(count, method, "/");
    engine.kill_with(run);
    api.behave();
}

#[track_caller]
fn assert_one_at_a_time(api: &Api, count: usize) {
    let requests = api.requests();
    let writes: Vec<_> = requests.iter().filter(|request| request.is_write()).collect();
    assert_eq!(writes.len(), count);
    for pair in writes.windows(2) {
        let (first, second) = (pair[0], pair[1]);
        assert!(second.at - first.at >= SLOW, "{} overlaps {}", second.line(), first.line());
    }
}

fn slow_down(api: &Api) {
    for method in ["POST", "PUT", "DELETE"] {
        api.on(method, "/", |request, store| store.serve(request).after(SLOW));
    }
}

fn ten_slow_creates_finish_together(project: Project) {
    let api = LEGACY.start(&project, "", &counted(&LEGACY.thing(""), 10));
    project.append("tfbox.toml", r#"timeouts.create = "10s""#);
    let delay = Duration::from_secs(2);
    api.on("POST", "/", move |request, store| store.serve(request).after(delay));

    project.apply();
    assert_agree(&project.instances(&LEGACY.address()), &api, 10);
    assert!(api.wait_for(10, "POST", "/").at - api.wait_for(1, "POST", "/").at < delay);
}

#[test]
fn more_operations_overlap_than_one_instances_limits_on_requests_and_handles_allow() {
    for provider in [&LEGACY, &MODERN] {
        let project = project();
        let api = provider.start(&project, "", &counted(&provider.thing(""), 100));
        project.append("tfbox.toml", "limits.handles = 100");
        assert_overlap(&project, &api, "apply -auto-approve -parallelism=100", "POST", 100);
    }
}

#[test]
fn reads_updates_and_deletes_overlap() {
    let project = project();
    let api = LEGACY.start(&project, "", &counted(&LEGACY.thing(""), 3));
    project.apply();
    project.edit("main.tf", "red", "blue");

    assert_overlap(&project, &api, APPLY, "GET", 3);
    assert_overlap(&project, &api, APPLY, "PUT", 3);
    assert_overlap(&project, &api, "apply -destroy -auto-approve", "DELETE", 3);
}

#[test]
fn the_policy_can_make_writes_run_one_at_a_time() {
    let project = project();
    let api = LEGACY.start(&project, "", &counted(&LEGACY.thing(""), 3));
    project.append("tfbox.toml", "parallel_writes = false");
    slow_down(&api);
    project.apply();
    project.edit("main.tf", "red", "blue");
    project.apply();
    project.tfbox("destroy -auto-approve").succeeds();

    assert_one_at_a_time(&api, 9);
}

#[test]
fn a_providers_own_mutex_memory_and_login_span_its_operations() {
    let project = project();
    let api = LEGACY.start(&project, "login = true", "");
    let writes =
        counted(&applied_trial("a", "post_with_mutex", &format!("{}/objects", api.url())), 4);
    project.write("main.tf", writes + &counted(&applied_trial("b", "count", "unused"), 20));
    api.on("GET", "/login", |_, _| Reply::empty(200));
    slow_down(&api);
    project.apply();

    assert_one_at_a_time(&api, 4);
    let counts = project.instances("legacy_trial.b").into_iter();
    let mut counts = Vec::from_iter(
        counts.map(|it| it["attributes"]["result"].as_str().unwrap().parse::<u32>().unwrap()),
    );
    counts.sort();
    assert_eq!(counts, Vec::from_iter(1..=20));
    // The engine configures the provider once for its plan, and once for its apply.
    assert_eq!(api.requests().iter().filter(|it| it.path == "/login").count(), 2);
}

#[test]
fn each_request_is_audited_under_its_own_operation() {
    let project = project();
    let api = LEGACY.start(&project, "", &counted(&LEGACY.thing(""), 10));
    project.apply();
    slow_down(&api);
    project
        .tfbox("destroy -auto-approve")
        .env("TFBOX_AUDIT_LOG", project.outside("audit.jsonl"))
        .succeeds();

    let requests =
        Vec::from_iter(audited(&project).into_iter().filter(|line| line["event"] == "request"));
    assert_eq!(requests.len(), 20);
    for line in requests {
        let (request, id) = line["request"].as_str().unwrap().rsplit_once('/').unwrap();
        let verb = if request.starts_with("GET") { "reading" } else { "deleting" };
        assert_eq!(line["operation"], format!("{verb} legacy_thing [id={id}]"));
    }
}

#[test]
fn a_read_cannot_write_while_a_create_runs_beside_it() {
    let project = project();
    let api = LEGACY.start(&project, "", "");
    let gate = applied_trial("gate", "count", "unused");
    let read = after(&trial("a", "post", &format!("{}/stray", api.url())), "legacy_trial.gate");
    project.write("main.tf", [LEGACY.thing(""), gate, read].concat());
    api.on("POST", "/objects", |request, store| store.serve(request).after(Duration::from_secs(3)));

    project.tfbox(APPLY).fails().says("a write, while reading data.legacy_trial");
    assert_eq!(api.writes(), ["POST /objects"]);
}

#[test]
fn a_goroutine_that_outlives_its_create_can_read_and_not_write() {
    let project = project();
    let api = LEGACY.start(&project, "", "");
    let thing = after(&LEGACY.thing(""), "legacy_trial.a");
    project.write("main.tf", applied_trial("a", "leave_a_writer", &api.url()) + &thing);
    api.on("GET", "/objects/1", |_, _| Reply::json(200, &serde_json::json!({ "pending": true })));
    let apply = project.tfbox(APPLY).spawn();
    api.wait_for(1, "GET", "/objects/1");
    api.on("GET", "/when", |_, _| Reply::new(200, "now"));
    api.wait_for(1, "GET", "/tried");
    api.behave();

    apply.wait().exited(0).says("a write, while running in the background of provider legacy");
    assert_eq!(api.writes(), ["POST /objects"]);
}

#[test]
fn a_workers_write_belongs_to_the_create_whose_context_it_has_or_to_the_only_one() {
    let project = project();
    let api = LEGACY.start(&project, "", "");
    let url = format!("{}/objects", api.url());
    project.write("main.tf", counted(&applied_trial("a", "post_by_worker_with_context", &url), 3));
    project.apply().never_says("Warning");

    project.append("main.tf", &counted(&applied_trial("b", "post_by_worker", &url), 3));
    project.tfbox(APPLY).fails().says("parallel_writes = false");
    assert_eq!(api.writes().len(), 3);

    project.append("tfbox.toml", "parallel_writes = false");
    project.apply().never_says("Warning");
    assert_eq!(api.writes().len(), 6);
}

#[test]
fn one_operations_goroutines_overlap_their_requests() {
    let project = project();
    let api = LEGACY.start(&project, "", "");
    let urls = ["a", "b", "c", "d"].map(|name| format!("{}/{name}", api.url()));
    project.write("main.tf", trial("a", "get_together", &urls.join(" ")));
    // The first request is answered last, and must still get its own reply.
    api.on("GET", "/", |request, _| Reply::new(200, request.path.clone()));
    api.on("GET", "/a", |_, _| Reply::new(200, "/a").after(SLOW));
    project.apply();
    assert_eq!(super::result(&project, "a"), "/a /b /c /d");

    assert_overlap(&project, &api, APPLY, "GET", 4);
}

#[test]
fn plans_that_only_compute_get_a_second_instance_and_those_with_requests_never_do() {
    let project = project();
    let api = LEGACY.start(&project, "", "");
    let instances = |target: &str| {
        project.write("main.tf", counted(&applied_trial("a", "name_instance", target), 60));
        let plan = project.tfbox("plan -no-color").succeeds();
        BTreeSet::from_iter(plan.stdout.lines().filter(|line| line.contains("+ result"))).len()
    };

    assert_eq!(instances(""), std::thread::available_parallelism().unwrap().get().min(2));
    assert_eq!(instances(&format!("{}/objects", api.url())), 1);
    project.write("scratch.tf", trial("s", "scratch", "a"));
    let empty_after_the_write = "${substr(data.legacy_trial.s.result, 0, 0)}";
    assert_eq!(
        instances(empty_after_the_write),
        1,
        "the second instance would lack the first one's files"
    );
    project.write("scratch.tf", "");
    project.append("tfbox.toml", "limits.instances = 1");
    assert_eq!(instances(""), 1);
}
