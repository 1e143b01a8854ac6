//! `tfbox test`, whose state is only ever in the engine's memory.

use std::time::Duration;

use tfbox_tests::{Api, Project, Reply, Running, Signal, on_both_engines};

use super::{ctrl_c, stop};
use crate::recovery::{configure, listed};

on_both_engines!(
    the_first_signal_lets_the_clean_up_run,
    a_second_signal_stops_the_clean_up_and_names_what_is_left,
    what_depends_on_a_create_that_ends_in_the_grace_is_not_made,
    after_a_crash_the_next_run_names_what_was_left,
);

/// The first run block makes five objects. The second asks for a sixth, and is answered with `sixth`.
fn start(project: &Project, sixth: fn() -> Reply) -> Api {
    let api = Api::start();
    configure(project, &api, 0, "count.index");
    project.edit("main.tf", "count = 0", "count = var.n");
    project.append("main.tf", "variable \"n\" { default = 0 }");
    let run = |n| format!("run \"r{n}\" {{\nvariables {{ n = {n} }}\n}}\n");
    project.write("a.tftest.hcl", [5, 6, 7].map(run).concat());
    project.init();
    api.on("POST", "/", move |request, store| match request.json().unwrap()["n"].as_u64() {
        Some(..5) => store.serve(request),
        _ => sixth(),
    });
    api
}

/// A reply that makes the host keep retrying until the deadline.
fn busy() -> Reply {
    Reply::empty(429).header("retry-after", "1")
}

fn held_back(project: &Project, api: &Api) -> Running {
    let test = project.tfbox("test").spawn_on_terminal();
    api.wait_for(6, "POST", "/");
    test
}

fn the_first_signal_lets_the_clean_up_run(project: Project) {
    let api = start(&project, busy);
    let ways: [fn(&mut Running); 2] =
        [ctrl_c, |it| it.signal_every_process(Signal::TERM, Duration::ZERO)];
    for interrupt in ways {
        api.take_requests();
        let test = stop(&project, held_back(&project, &api), interrupt);
        test.says("clean-up goes on").says("skip").never_says("`test` left");
        assert!(api.objects("/objects").is_empty());
    }
    assert!(listed(&project, "recoverable").is_empty());
}

fn a_second_signal_stops_the_clean_up_and_names_what_is_left(project: Project) {
    let api = start(&project, busy);
    let mut deleted = 0..2;
    api.on("DELETE", "/", move |request, store| {
        deleted.next().map_or_else(busy, |_| store.serve(request))
    });
    let mut test = held_back(&project, &api);
    ctrl_c(&mut test);
    api.wait_for(6, "DELETE", "/");

    ctrl_c(&mut test);
    let test = test.wait().failed();
    test.says("`test` left 3 objects");
    for object in api.objects("/objects") {
        test.says(&format!("id {};", object["id"].as_str().unwrap()));
    }
}

fn what_depends_on_a_create_that_ends_in_the_grace_is_not_made(project: Project) {
    let api = start(&project, busy);
    let provisioner = "provisioner \"local-exec\" { command = \"echo >ran\" }";
    project.append("main.tf", &format!("resource \"terraform_data\" \"b\" {{\ndepends_on = [restapi_object.a]\n{provisioner}\n}}"));
    api.on("POST", "/", |request, store| store.serve(request).after(Duration::from_secs(2)));
    let test = project.tfbox("test").spawn_on_terminal();
    api.wait_for(5, "POST", "/");

    stop(&project, test, ctrl_c).never_says("`test` left");
    assert!(!project.path("ran").exists() && api.objects("/objects").is_empty());
}

fn after_a_crash_the_next_run_names_what_was_left(project: Project) {
    let api = start(&project, || Reply::empty(429).header("retry-after", "600"));
    let (mut test, engine) = project.spawn_with_engine(project.tfbox("test"));
    test.wait_for_output("as the server asked");
    engine.kill_with(test);

    project.tfbox("plan").succeeds().says("`test` left 5 objects");
    let left = listed(&project, "recoverable");
    api.with_store(|store| store.remove(&format!("/objects/{}", left[0]["id"].as_str().unwrap())));
    project.tfbox(&format!("recover {} --absent", left[0]["entry"].as_str().unwrap())).succeeds();

    api.behave();
    let test = project.tfbox("test").succeeds();
    assert_eq!(test.says("`test` left 4 objects").says("took over 4").count("`test` left"), 1);
    assert!(api.objects("/objects").is_empty() && listed(&project, "recoverable").is_empty());
}
