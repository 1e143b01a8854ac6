//! The journal beside an S3 state, on moto.

use std::time::Duration;

use serde_json::json;
use tfbox_tests::aws::moto;
use tfbox_tests::{Api, Project, Reply, S3Backend, Signal, on_both_engines};

use super::{APPLY, assert_agree, configure, crash_after, crash_in_doubt, listed, throttle_after};

on_both_engines!(
    a_rerun_on_a_new_machine_makes_no_duplicate,
    the_journal_has_the_backends_role_and_encryption,
);

/// A new checkout with a new home, on the same state.
fn checkout(project: &Project, api: &Api, backend: &S3Backend, count: usize) -> Project {
    let project = project.sibling().in_ci();
    configure(&project, api, count, "count.index");
    backend.serve(&project, json!({}));
    project.init();
    project
}

fn start(count: usize) -> (Project, Api, S3Backend) {
    let (api, backend) = (Api::start(), S3Backend::start());
    (checkout(&crate::project(), &api, &backend, count), api, backend)
}

fn a_rerun_on_a_new_machine_makes_no_duplicate(project: Project) {
    let (api, backend) = (Api::start(), S3Backend::start());
    crash_after(&checkout(&project, &api, &backend, 25), &api, 20);
    backend.unlock();

    let project = checkout(&project, &api, &backend, 25);
    project.apply().says("took over 20 objects");
    assert_agree(&backend.instances(), &api, 25);
    assert_eq!(backend.names(), ["app/state"]);
    assert_eq!(project.tfbox("workspace list").succeeds().stdout.trim(), "* default");
}

fn the_journal_has_the_backends_role_and_encryption(project: Project) {
    let (api, backend) = (Api::start(), S3Backend::start());
    configure(&project, &api, 1, "0");
    let role = json!({ "role_arn": "arn:aws:iam::123456789012:role/state", "external_id": "ours" });
    let acl = "bucket-owner-full-control";
    backend.serve(&project, json!({ "assume_role": role, "encrypt": true, "acl": acl }));
    project.init();
    project.tfbox("workspace new dev").succeeds();
    backend.front.take_requests();
    project.apply().never_says("warning");

    let requests = backend.front.requests();
    let uploads = requests
        .iter()
        .filter(|it| it.method == "PUT" && it.path.contains("/dev/app/state.tfbox-journal/"));
    let uploads = Vec::from_iter(uploads);
    assert!(!uploads.is_empty());
    for upload in uploads {
        assert!(upload.header("authorization").unwrap().contains("Credential=ASIA"));
        assert_eq!(upload.header("x-amz-server-side-encryption"), Some("AES256"));
        assert_eq!(upload.header("x-amz-acl"), Some(acl));
    }
    let mut logins = requests.iter().filter(|it| it.path == "/");
    assert!(logins.all(|it| String::from_utf8_lossy(&it.body).contains("ExternalId=ours")));
}

#[test]
fn a_doubt_is_settled_from_another_machine() {
    let (project, api, backend) = start(1);
    let entry = crash_in_doubt(&project, &api, true);
    backend.unlock();

    let other = checkout(&project, &api, &backend, 1);
    other.tfbox(APPLY).fails().says(&format!("tfbox recover {entry} --id"));
    other.tfbox(&format!("recover {entry} --id 1")).succeeds();
    project.apply().says("took over 1 object");
    assert_agree(&backend.instances(), &api, 1);
    assert_eq!(backend.names(), ["app/state"]);
}

#[test]
fn a_live_runs_entries_are_left_alone() {
    let (project, api, backend) = start(3);
    throttle_after(&api, 2);
    let mut first = project.tfbox(APPLY).arg("-lock=false").spawn();
    first.wait_for_output("as the server asked");
    let logs = backend.names();

    let other = checkout(&project, &api, &backend, 0);
    api.insert("/others/c", json!({ "id": "c" }));
    let import = "import {\nto = restapi_object.c\nid = \"/others/c\"\n}\n";
    other.write("other.tf", crate::object("c").replace("/objects", "/others") + import);
    backend.front.take_requests();
    other.tfbox("plan -lock=false").succeeds().never_says("not in state");
    let sent = backend.front.requests();
    assert!(sent.iter().all(|it| !it.is_write() || it.path.ends_with(".lease")));
    assert!(listed(&other, "recoverable").is_empty());
    other.write("other.tf", crate::object("b").replace("/objects", "/others"));
    api.on("POST", "/others", |request, store| store.serve(request));
    other.apply().never_says("interrupted run");
    assert!(logs.iter().all(|it| backend.names().contains(it)));
    first.signal(Signal::INT);
    first.wait().failed().says("finished: 2 created");
}

#[test]
fn a_run_that_was_taken_for_dead_puts_its_log_back() {
    let (project, api, backend) = start(3);
    throttle_after(&api, 2);
    let (mut apply, engine) = project.spawn_with_engine(project.tfbox(APPLY));
    apply.wait_for_output("as the server asked");
    apply.signal(Signal::STOP);
    let logs = backend.names();
    for entry in listed(&project, "recoverable") {
        project.tfbox(&format!("recover {} --absent", entry["entry"].as_str().unwrap())).succeeds();
    }
    assert!(!backend.names().iter().any(|it| it.contains("tfbox-journal")));

    apply.signal(Signal::CONT);
    tfbox_tests::poll(|| (backend.names() == logs).then_some(())).expect("the log comes back");
    engine.kill_with(apply);
}

#[test]
fn each_write_waits_for_an_upload_that_it_may_share() {
    let (project, api, backend) = start(10);
    let delay = Duration::from_millis(700);
    backend
        .front
        .on("PUT", &backend.journal(), move |it, _| it.forward(moto::address()).after(delay));
    project.apply();

    let uploads = backend.front.requests();
    let writes_in = |it: &&tfbox_tests::Request| {
        String::from_utf8_lossy(&it.body).matches("\"leaves\"").count()
    };
    let uploads = Vec::from_iter(uploads.iter().filter(|it| writes_in(it) > 0));
    assert!(uploads.len() < 10, "{}", uploads.len());
    for (write, sent) in api.requests().iter().filter(|it| it.is_write()).zip(1..) {
        let durable = uploads.iter().filter(|it| it.at + delay <= write.at);
        assert!(durable.map(writes_in).sum::<usize>() >= sent);
    }
}

#[test]
fn when_the_store_fails_no_unrecorded_write_is_sent_and_nothing_is_lost() {
    let (project, api, backend) = start(6);
    let mut allowed = 0..3;
    let mut has_failed = false;
    backend.front.on("PUT", &backend.journal(), move |request, _| {
        has_failed |= String::from_utf8_lossy(&request.body).contains("\"leaves\"")
            && allowed.next().is_none();
        match has_failed {
            true => Reply::new(403, "<Error><Code>QuotaExceeded</Code></Error>"),
            false => request.forward(moto::address()),
        }
    });
    let apply = project.tfbox(APPLY).fails();
    apply.says("could not use its journal").says("403 Forbidden (QuotaExceeded)").says("s3://");
    assert_agree(&backend.instances(), &api, 3);

    backend.front.on("*", &backend.journal(), |_, _| Reply::empty(503));
    project.tfbox(APPLY).fails().says("no write is sent unless it is on record").says("503");
    project.tfbox("recover").fails().says("503").never_says("No write is in doubt");
    backend.behave();
    project.apply().never_says("in doubt");
    assert_agree(&backend.instances(), &api, 6);
    assert_eq!(backend.names(), ["app/state"]);
}

#[test]
fn a_failure_that_may_pass_never_makes_a_run_go_on_without_the_entries() {
    let (project, api, backend) = start(3);
    let project = project.not_in_ci();
    backend.serve(
        &project,
        json!({ "assume_role": { "role_arn": "arn:aws:iam::123456789012:role/state" } }),
    );
    project.tfbox("init -reconfigure").succeeds();
    crash_after(&project, &api, 2);
    backend.unlock();

    let echo = |it: &tfbox_tests::Request| Reply::new(500, format!("{:?}", it.headers));
    backend.front.on("POST", "/", move |it, _| {
        if it.path == "/" { echo(it) } else { it.forward(moto::address()) }
    });
    project.tfbox(APPLY).fails().says("It may have entries").never_says("Credential=");
    backend.behave();
    backend.front.on("PUT", &backend.journal(), move |it, _| echo(it));
    project.tfbox(APPLY).fails().says("It may have entries").never_says("Credential=");

    let mut failures = 0..2;
    backend.front.on("PUT", &backend.journal(), move |request, _| match failures.next() {
        Some(_) => Reply::new(400, "<Code>RequestTimeout</Code>"),
        None => request.forward(moto::address()),
    });
    project.apply().says("took over 2 objects");
    assert_agree(&backend.instances(), &api, 3);
}

#[test]
fn where_only_the_state_may_be_written_the_journal_is_local_and_moves_later() {
    let (project, api, backend) = start(3);
    backend
        .front
        .on("PUT", &backend.journal(), |_, _| Reply::new(403, "<Code>AccessDenied</Code>"));
    project.tfbox("plan").succeeds().never_says("warning");
    project.tfbox(APPLY).fails().says("AccessDenied").says("journal = \"s3://BUCKET/PREFIX\"");
    assert!(api.requests().is_empty());

    let project = project.not_in_ci();
    crash_after(&project, &api, 2);
    backend.unlock();
    throttle_after(&api, 0);
    project.append("tfbox.toml", "timeouts.create = \"1m\"");
    project.edit("main.tf", "count.index", "count.index + 10");
    project.tfbox(APPLY).fails().says("no other machine will find it");
    backend.behave();
    project.tfbox(APPLY).fails().never_says("no other machine");

    api.behave();
    checkout(&project, &api, &backend, 3).apply().says("took over 2 objects");
    assert_agree(&backend.instances(), &api, 3);
}

#[test]
fn the_journal_key_names_another_store() {
    let (api, store, state) = (Api::start(), S3Backend::start(), tfbox_tests::HttpBackend::start());
    let checkout = || {
        let project = crate::project().in_ci();
        configure(&project, &api, 3, "count.index");
        state.serve(&project);
        project.prepend("tfbox.toml", &format!("journal = \"s3://{}/journals/\"", store.bucket));
        let profile = format!(
            "[default]\nregion = us-east-1\nendpoint_url = {}\naws_access_key_id = A\naws_secret_access_key = b\n",
            store.front.url()
        );
        project.write("../home/.aws/config", profile);
        project.init();
        project
    };
    crash_after(&checkout(), &api, 2);
    state.unlock();
    assert!(store.names().iter().all(|it| it.starts_with("journals/")));

    checkout().apply().says("took over 2 objects");
    assert_agree(&state.instances(), &api, 3);
    assert!(store.names().is_empty());
}
