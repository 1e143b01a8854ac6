//! A provider that would never return is stopped by a signal, and by its deadline.

mod grace;
mod run_limit;
mod sticky;
mod supervisors;
mod terminal;
mod test_runs;

use std::time::{Duration, Instant};

use tfbox_tests::{Api, Outcome, Project, Reply, Running, Signal, guests, on_both_engines};

use crate::object;

on_both_engines!(
    ctrl_c_stops_a_guest_that_spins,
    ctrl_c_stops_a_guest_that_sleeps,
    ctrl_c_stops_a_guest_that_waits_for_a_server,
    ctrl_c_in_the_plan_phase_stops_the_whole_apply,
    ctrl_c_at_the_prompt_applies_nothing,
    a_signal_to_tfbox_alone_stops_the_run,
    the_deadline_stops_a_guest_that_spins,
    the_deadline_stops_a_guest_that_sleeps,
    the_deadline_stops_a_reply_that_drips,
    each_operation_has_its_own_deadline,
);

/// Much longer than a stop takes on a busy machine, and much shorter than these guests would run.
const SOON: Duration = Duration::from_secs(15);

/// Sets `guest` up to misbehave in `operation`, and to tell the server when it begins.
fn start(project: &Project, guest: &str, operation: &str) -> Api {
    let api = Api::start();
    let url = api.url();
    project.sandbox("acme/test", guest);
    project.append("tfbox.toml", &format!("allow_hosts = [{url:?}]"));
    project.write("main.tf", r#"resource "test_thing" "a" { value = "old" }"#);
    project.write(
        "provider.tf",
        format!("provider \"test\" {{\n during = {operation:?}\n report_to = {url:?}\n}}"),
    );
    project.init();
    api
}

/// Interrupts a run, which must then end soon with its state unlocked.
#[track_caller]
fn stop(project: &Project, mut run: Running, interrupt: impl FnOnce(&mut Running)) -> Outcome {
    let sent = Instant::now();
    interrupt(&mut run);
    let outcome = run.wait().failed();
    assert!(outcome.ended - sent < SOON, "{outcome}");
    assert!(!project.path(".terraform.tfstate.lock.info").exists(), "{outcome}");
    outcome.never_says("Two interrupts");
    outcome
}

fn ctrl_c(run: &mut Running) {
    run.type_in("\x03");
}

fn ctrl_c_stops(project: &Project, guest: &str) {
    let api = start(project, guest, "create");
    let apply = project.tfbox("apply -auto-approve").spawn_on_terminal();
    api.wait_for(1, "GET", "/misbehaving");

    stop(project, apply, ctrl_c).says("cancelled");
    assert!(project.instances("test_thing.a").is_empty());

    project.write("provider.tf", "");
    project.apply().says("1 added");
}

fn ctrl_c_stops_a_guest_that_spins(project: Project) {
    ctrl_c_stops(&project, guests::SPINS);
}

fn ctrl_c_stops_a_guest_that_sleeps(project: Project) {
    ctrl_c_stops(&project, guests::SLEEPS);
}

fn ctrl_c_stops_a_guest_that_waits_for_a_server(project: Project) {
    let api = Api::start();
    api.on("POST", "/stuck", |_, _| Reply::hang());
    project.use_restapi(&api, "");
    let stuck = object("b").replace(r#""/objects""#, "\"/stuck\"\ndepends_on = [restapi_object.a]");
    project.write("main.tf", object("a") + &stuck);
    project.init();
    let apply = project.tfbox("apply -auto-approve").spawn();
    api.wait_for(1, "POST", "/stuck");

    stop(&project, apply, |run| run.signal_group(Signal::INT)).says("cancelled");
    assert_eq!(api.writes(), ["POST /objects", "POST /stuck"]);
    assert_eq!(project.attributes("restapi_object.a")["id"], "a");
}

// The engine sends providers no Stop in this phase.
fn ctrl_c_in_the_plan_phase_stops_the_whole_apply(project: Project) {
    let api = start(&project, guests::SPINS, "plan");
    let apply = project.tfbox("apply -auto-approve").spawn_on_terminal();
    api.wait_for(1, "GET", "/misbehaving");

    stop(&project, apply, ctrl_c).says("cancelled").never_says("Creating...");
    assert!(project.instances("test_thing.a").is_empty());
}

fn ctrl_c_at_the_prompt_applies_nothing(project: Project) {
    let api = start(&project, guests::SPINS, "create");
    let mut apply = project.tfbox("apply").spawn_on_terminal();
    apply.wait_for_output("Enter a value:");

    stop(&project, apply, ctrl_c);
    assert!(api.connections().is_empty());
}

fn a_signal_to_tfbox_alone_stops_the_run(project: Project) {
    let api = start(&project, guests::SPINS, "create");
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        api.take_requests();
        let apply = project.tfbox("apply -auto-approve").spawn();
        api.wait_for(1, "GET", "/misbehaving");

        stop(&project, apply, |run| run.signal(signal)).says("cancelled");
    }
}

fn the_deadline_stops(project: &Project, guest: &str) {
    let api = start(project, guest, "create");
    project.append("tfbox.toml", r#"timeouts.create = "2s""#);

    let apply = project.tfbox("apply -auto-approve").fails();
    apply.says("timeouts.create");
    assert!(apply.elapsed >= Duration::from_secs(2), "{apply}");
    assert!(apply.ended - api.requests()[0].at < SOON, "{apply}");
    assert!(project.instances("test_thing.a").is_empty());
}

fn the_deadline_stops_a_guest_that_spins(project: Project) {
    the_deadline_stops(&project, guests::SPINS);
}

fn the_deadline_stops_a_guest_that_sleeps(project: Project) {
    the_deadline_stops(&project, guests::SLEEPS);
}

fn the_deadline_stops_a_reply_that_drips(project: Project) {
    let api = Api::start();
    project.use_restapi(&api, "");
    project.write("main.tf", object("a"));
    project.init();
    project.apply();
    api.on("GET", "/", |_, _| Reply::new(200, " ".repeat(9_000)).drip(Duration::from_millis(100)));
    project.append("tfbox.toml", r#"timeouts.read = "2s""#);

    project.tfbox("plan").fails().says("timeouts.read").says("/objects/a");
}

fn each_operation_has_its_own_deadline(project: Project) {
    let _api = start(&project, guests::SLEEPS, "nothing");
    project.apply();
    project.edit("main.tf", "old", "new");
    let (provider, settings) = (project.read("provider.tf"), project.read("tfbox.toml"));

    for (operation, setting, command) in [
        ("configure", "default", "apply"),
        ("read", "read", "apply"),
        ("update", "update", "apply"),
        ("delete", "delete", "destroy"),
    ] {
        project.write("provider.tf", provider.replace("nothing", operation));
        project.write("tfbox.toml", format!("{settings}timeouts.{setting} = \"1s\""));

        let run = project.tfbox(command).arg("-auto-approve").fails();
        run.says(&format!("timeouts.{setting}"));
        assert_eq!(project.attributes("test_thing.a")["value"], "old");
    }
}
