//! A chain of creates exceeds the run's timeout, although each create meets its own deadline.

use std::time::Duration;

use tfbox_tests::{Api, HttpBackend, Outcome, Project, Signal};

use super::stop;
use crate::project;

const COUNT: usize = 60;
const APPLY: &str = "apply -auto-approve -parallelism=1";

fn start(project: &Project) -> (Api, HttpBackend) {
    let (api, backend) = (Api::start(), HttpBackend::start());
    api.on("POST", "/", |request, store| store.serve(request).after(Duration::from_secs(1)));
    project.use_restapi(&api, "write_returns_object = true");
    project.append("tfbox.toml", r#"timeouts.grace = "1m""#);
    backend.serve(project);
    let lines = format!("count = {COUNT}\npath = \"/objects\"\ndata = \"{{}}\"");
    project.write("main.tf", format!("resource \"restapi_object\" \"a\" {{\n{lines}\n}}"));
    project.init();
    (api, backend)
}

#[track_caller]
fn assert_saved(apply: &Outcome, api: &Api, backend: &HttpBackend) {
    let made = api.objects("/objects").len();
    apply.says(&format!("finished: {made} created")).never_says("in doubt");
    assert!((1..COUNT).contains(&made) && !backend.is_locked(), "{apply}");
    assert_eq!(backend.instances().len(), made);
}

#[test]
fn the_limit_stops_the_run_as_a_cancel_does() {
    let project = project();
    let (api, backend) = start(&project);
    // The limit must leave time for the first create, however busy the machine is.
    let limit = 3 * project.tfbox("plan").succeeds().elapsed.as_secs() + 5;
    project.prepend("tfbox.toml", &format!("run_timeout = \"{limit}s\""));

    let apply = project.tfbox(APPLY).finish().failed();
    apply.says("(run_timeout)");
    assert_saved(&apply, &api, &backend);
}

#[test]
fn so_does_a_sigterm_from_outside() {
    let project = project();
    let (api, backend) = start(&project);
    let apply = project.tfbox(APPLY).spawn();
    api.wait_for(3, "POST", "/");

    let apply = stop(&project, apply, |run| run.signal_group(Signal::TERM));
    apply.says("the run was cancelled by SIGTERM");
    assert_saved(&apply, &api, &backend);
}

#[test]
fn the_variable_overrides_the_key_and_must_be_a_duration() {
    let project = project();
    let _servers = start(&project);
    project.prepend("tfbox.toml", r#"run_timeout = "1h""#);
    let apply = |limit| project.tfbox(APPLY).env("TFBOX_RUN_TIMEOUT", limit).finish().failed();

    apply("500ms").says("limit of 500ms (TFBOX_RUN_TIMEOUT)");
    apply("30").refused().says("TFBOX_RUN_TIMEOUT").says("a duration with a unit");
}
