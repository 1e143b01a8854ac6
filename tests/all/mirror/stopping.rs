//! Cancellation and crashes when there is no driver to handle signals.

use std::io::Read;

use tfbox_tests::{Api, Project, Reply, Signal, guests, on_both_engines};

use super::{APPLY, install, start};

on_both_engines!(
    ctrl_c_stops_a_guest_that_spins,
    a_cancel_reaches_the_plugins_that_start_after_it,
    a_killed_engine_leaves_no_process_and_no_duplicate,
);

fn ctrl_c_stops_a_guest_that_spins(project: Project) {
    let api = Api::start();
    let url = api.url();
    project.sandbox("acme/test", guests::SPINS);
    project.append("tfbox.toml", &format!("allow_hosts = [{url:?}]"));
    project.write("main.tf", r#"resource "test_thing" "a" { value = "old" }"#);
    project.append(
        "versions.tf",
        &format!("provider \"test\" {{\nduring = \"create\"\nreport_to = {url:?}\n}}"),
    );
    install(&project);
    let mut apply = project.plain(APPLY).spawn_on_terminal();
    api.wait_for(1, "GET", "/misbehaving");
    apply.type_in("\x03");
    apply.wait().failed().says("cancelled").never_says("Plugin did not respond");
    assert!(!project.path(".terraform.tfstate.lock.info").exists());
}

fn a_cancel_reaches_the_plugins_that_start_after_it(project: Project) {
    let api = start(&project);
    let mut apply = project.plain("apply").spawn_on_terminal();
    apply.wait_for_output("Enter a value");
    // No plugin is running at the prompt. Only the host is signalled, as if the engine had lost the
    // signal.
    project.signal_mirror_host(Signal::INT);
    apply.type_in("yes\n");
    apply.wait().failed().says("cancelled");
    assert!(api.writes().is_empty());
}

fn a_killed_engine_leaves_no_process_and_no_duplicate(project: Project) {
    let api = start(&project);
    api.on("GET", "/", |_, _| Reply::hang());
    let (apply, mut processes) = project.spawn_with_plugins(project.plain(APPLY));
    api.wait_for(1, "GET", "/objects/a");
    apply.signal(Signal::KILL);
    apply.wait();
    processes.read_to_end(&mut Vec::new()).expect("every process of tfbox's ends");

    api.behave();
    project.plain(APPLY).succeeds();
    assert_eq!(api.writes(), ["POST /objects"]);
    assert_eq!(project.attributes("restapi_object.a")["id"], "a");
}

#[test]
fn a_signal_to_the_engine_alone_stops_an_apply_and_names_the_write_in_doubt() {
    let project = crate::project();
    let api = start(&project);
    api.on("POST", "/", |_, _| Reply::hang());
    let apply = project.plain(APPLY).spawn();
    api.wait_for(1, "POST", "/objects");
    apply.signal(Signal::TERM);
    apply.wait().failed().says("cancelled");

    project.plain(APPLY).fails().says("in doubt");
    project.tfbox("recover --json").succeeds().says("POST");
    assert_eq!(api.writes(), ["POST /objects"]);
}
