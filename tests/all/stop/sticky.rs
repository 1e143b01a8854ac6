//! A cancel takes effect whenever it arrives, and leaves the state saved and unlocked.

use std::net::TcpListener;
use std::time::{Duration, Instant};

use tfbox_tests::{Api, HttpBackend, Project, Reply, Running, Signal, guests, on_both_engines};

use super::{ctrl_c, stop};
use crate::{object, project};

on_both_engines!(
    a_cancel_that_the_engine_loses_stops_a_saved_plan_for_every_provider,
    ctrl_c_at_the_prompt_or_in_a_refresh_frees_a_remote_lock,
    a_signal_before_the_first_refresh_is_remembered,
    state_is_saved_and_unlocked_when_tfbox_alone_is_killed,
    a_signal_ends_an_init_whose_backend_hangs,
);

/// A script that swallows an interrupt, as both engines do while they load schemas.
const LOSE_THE_INTERRUPT: &str = "trap 'lost=yes' INT; echo loading schemas
    while [ -z \"$lost\" ]; do /bin/sleep 0.01; done";

pub fn with_backend(project: &Project, configuration: &str) -> (Api, HttpBackend) {
    let (api, backend) = (Api::start(), HttpBackend::start());
    project.use_restapi(&api, "");
    backend.serve(project);
    project.write("main.tf", configuration);
    project.init();
    (api, backend)
}

/// Makes restapi run natively, and sandboxes another provider instead.
fn make_restapi_native(project: &Project) {
    let table =
        "native = [\"Mastercard/restapi\"]\n[providers.test]\nsource = \"acme/test\"\ncomponent = ";
    project.write("tfbox.toml", format!("{table}{:?}\n", guests::SPINS));
}

fn a_cancel_that_the_engine_loses_stops_a_saved_plan_for_every_provider(project: Project) {
    let api = Api::start();
    project.use_restapi(&api, "");
    project.write("main.tf", object("a"));
    project.before_engine_applies(LOSE_THE_INTERRUPT);
    for is_native in [false, true] {
        if is_native {
            make_restapi_native(&project);
        }
        project.init();
        project.tfbox("plan -out=saved").succeeds();
        let mut apply = project.tfbox("apply saved").spawn();
        apply.wait_for_output("loading schemas");

        let apply = stop(&project, apply, |run| run.signal_group(Signal::INT));
        assert_eq!(apply.count("Nothing is broken"), usize::from(is_native), "{apply}");
        assert!(api.connections().is_empty());
    }
}

#[test]
fn a_native_provider_does_not_go_on_from_a_cancelled_plan_to_destroy() {
    let (project, api) = (project(), Api::start());
    project.use_restapi(&api, "");
    make_restapi_native(&project);
    project.write("main.tf", object("a"));
    project.init();
    project.apply();
    api.take_requests();
    api.on("GET", "/", |request, store| store.serve(request).after(Duration::from_secs(2)));
    let destroy = project.tfbox("destroy -auto-approve").spawn();
    api.wait_for(1, "GET", "/objects/a");

    stop(&project, destroy, |run| run.signal(Signal::TERM));
    assert!(api.writes().is_empty());
    assert_eq!(project.attributes("restapi_object.a")["id"], "a");
}

fn ctrl_c_at_the_prompt_or_in_a_refresh_frees_a_remote_lock(project: Project) {
    let (api, backend) = with_backend(&project, &object("a"));
    let mut apply = project.tfbox("apply").spawn_on_terminal();
    apply.wait_for_output("Enter a value:");
    assert!(backend.is_locked());
    stop(&project, apply, ctrl_c);
    assert!(!backend.is_locked() && api.requests().is_empty());

    project.apply();
    api.take_requests();
    api.on("GET", "/", |_, _| Reply::hang());
    let destroy = project.tfbox("destroy -auto-approve").spawn_on_terminal();
    api.wait_for(1, "GET", "/objects/a");
    // The cancelled read can end the run before the engine has reported its one interrupt.
    stop(&project, destroy, ctrl_c);
    assert!(!backend.is_locked() && api.writes().is_empty());

    api.behave();
    project.assert_no_changes();
}

fn a_signal_before_the_first_refresh_is_remembered(project: Project) {
    let twenty = object("a").replace(r#"id = "a""#, r#"id = "n${count.index}""#);
    let (api, backend) = with_backend(&project, &twenty.replace("path", "count = 20\npath"));
    project.apply();
    api.take_requests();
    project.edit("main.tf", "red", "blue");
    project.before_engine_applies(LOSE_THE_INTERRUPT);
    let mut apply = project.tfbox("apply -auto-approve").spawn();
    apply.wait_for_output("loading schemas");

    stop(&project, apply, |run| run.signal(Signal::INT));
    assert!(api.requests().is_empty() && !backend.is_locked());
    assert_eq!(backend.instances().len(), 20);
}

#[test]
fn any_signal_at_start_up_keeps_the_engine_from_starting() {
    let project = project();
    let (api, backend) = with_backend(&project, &object("a"));
    backend.api.on("GET", "/state", |_, _| Reply::hang());
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143), (Signal::HUP, 129)] {
        for send in [Running::signal, Running::signal_group] {
            backend.api.take_requests();
            let apply = project.tfbox("apply -auto-approve").spawn();
            backend.api.wait_for(1, "GET", "/state");

            let apply = stop(&project, apply, |run| send(run, signal));
            apply.exited(code).says("cancelled before it began");
            assert!(api.connections().is_empty() && !backend.is_locked());
        }
    }
}

fn state_is_saved_and_unlocked_when_tfbox_alone_is_killed(project: Project) {
    let stuck = object("b").replace(r#""/objects""#, "\"/stuck\"\ndepends_on = [restapi_object.a]");
    let (api, backend) = with_backend(&project, &(object("a") + &stuck));
    api.on("POST", "/stuck", |_, _| Reply::hang());
    let (apply, engine) = project.spawn_with_engine(project.tfbox("apply -auto-approve"));
    api.wait_for(1, "POST", "/stuck");

    engine.outlive(apply);
    assert!(!backend.is_locked());
    assert_eq!(backend.instances().len(), 1);
    project.tfbox("recover").succeeds().says("/stuck in doubt").never_says("/objects");
}

#[test]
fn a_write_in_doubt_is_named_though_the_state_cannot_be_read() {
    let project = project();
    let (api, backend) = with_backend(&project, &object("a"));
    api.on("POST", "/", |_, _| Reply::hang());
    let apply = project.tfbox("apply -auto-approve").spawn();
    api.wait_for(1, "POST", "/");
    backend.api.on("GET", "/state", |_, store| match store.get("/lock") {
        Some(_) => Reply::empty(404),
        None => Reply::hang(),
    });

    let apply = stop(&project, apply, |run| run.signal(Signal::INT));
    apply.says("slow to read").says("1 write in doubt: POST");
}

fn a_signal_ends_an_init_whose_backend_hangs(project: Project) {
    let backend = HttpBackend::start();
    backend.api.on("GET", "/state", |_, _| Reply::hang());
    project.sandbox("acme/test", guests::SPINS);
    backend.serve(&project);
    let init = project.tfbox("init").spawn();
    backend.api.wait_for(1, "GET", "/state");

    stop(&project, init, |run| run.signal(Signal::TERM)).says("cancelled by SIGTERM");
}

#[test]
fn no_request_follows_a_signal_between_tries() {
    let (project, api) = (project(), Api::start());
    api.on("*", "/", |_, _| Reply::empty(503));
    project.use_restapi(&api, "retries {\nmax_retries = 50\nmin_wait = 4\nmax_wait = 4\n}");
    let data = "path = \"/objects\"\nsearch_key = \"id\"\nsearch_value = \"a\"";
    project.write("main.tf", format!("data \"restapi_object\" \"a\" {{\n{data}\n}}"));
    project.init();
    let interrupt_the_wait = || {
        let mut plan = project.tfbox("plan").spawn();
        plan.wait_for_output("retry 1 of 50");
        let sent = Instant::now();
        stop(&project, plan, |run| run.signal_group(Signal::INT));
        sent
    };
    let sent = interrupt_the_wait();
    assert!(api.requests().iter().all(|request| request.at < sent));

    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for file in ["tfbox.toml", "provider.tf"] {
        project.edit(file, &api.url(), &format!("http://{closed}"));
    }
    interrupt_the_wait();
}
