//! A run stops cleanly whichever process is signalled, and whatever has happened to its output.

use std::time::Duration;

use tfbox_tests::{Api, HttpBackend, Project, Reply, Running, Signal, on_both_engines, poll};

use super::sticky::with_backend;
use super::{ctrl_c, stop};
use crate::recovery::{assert_agree, configure};
use crate::{APPLY, object};

on_both_engines!(
    ctrl_c_through_tee_saves_state_and_frees_the_lock,
    a_signal_to_every_process_is_one_interrupt_with_a_slow_backend,
    a_cancel_at_a_secrets_prompt_frees_the_lock,
    an_engine_behind_a_wrapper_gets_one_interrupt,
    a_provisioners_children_are_interrupted,
    an_early_cancel_of_a_saved_plan_runs_no_provisioner,
    no_provisioner_follows_a_create_that_ends_in_the_grace,
    writes_on_the_wire_get_their_replies_and_the_rest_make_few_errors,
    a_cancelled_refresh_of_many_objects_makes_few_errors,
);

const SLOW: Duration = Duration::from_secs(3);

/// Sets up an apply that creates `a`, and then waits for a slow reply to the create of `b`.
fn two_objects(project: &Project) -> (Api, HttpBackend) {
    let late = object("b").replace(r#""/objects""#, "\"/late\"\ndepends_on = [restapi_object.a]");
    let (api, backend) = with_backend(project, &(object("a") + &late));
    api.on("POST", "/late", |request, store| store.serve(request).after(Duration::from_secs(1)));
    (api, backend)
}

fn ctrl_c_through_tee_saves_state_and_frees_the_lock(project: Project) {
    for options in ["", "-json"] {
        let project = project.sibling();
        let (api, backend) = two_objects(&project);
        project.lend("tee");
        let script = format!("trap : INT; tfbox {APPLY} {options} 2>&1 | tee log; exit 1");
        let apply = project.shell(&script).spawn_on_terminal();
        api.wait_for(1, "POST", "/late");

        stop(&project, apply, ctrl_c);
        assert!(!backend.is_locked());
        assert_eq!(backend.instances().len(), 2);
    }
}

fn a_signal_to_every_process_is_one_interrupt_with_a_slow_backend(project: Project) {
    let sweeps: [fn(&mut Running); 4] = [
        |it| it.signal_every_process(Signal::TERM, Duration::from_millis(150)),
        |it| it.signal_every_process(Signal::TERM, Duration::ZERO),
        |it| it.signal_every_process(Signal::INT, Duration::from_millis(5)),
        |it| it.signal_every_process(Signal::HUP, Duration::ZERO),
    ];
    std::thread::scope(|threads| {
        for sweep in sweeps {
            let project = project.sibling();
            threads.spawn(move || {
                let (api, backend) = two_objects(&project);
                let mut apply = project.tfbox(APPLY).spawn();
                api.wait_for(1, "POST", "/late");
                backend.answer_after(SLOW);
                sweep(&mut apply);

                let apply = apply.wait().failed();
                assert_eq!(
                    apply.never_says("Two interrupts").count("Interrupt received"),
                    1,
                    "{apply}"
                );
                assert!(!backend.is_locked());
                assert_eq!(backend.instances().len(), 2);
            });
        }
    });
}

fn a_cancel_at_a_secrets_prompt_frees_the_lock(project: Project) {
    let secrets = "variable \"a\" { sensitive = true }\nvariable \"b\" { sensitive = true }\n";
    let (api, backend) = with_backend(&project, &(object("a") + secrets));
    project.lend("stty");
    backend.answer_after(Duration::from_millis(200));
    let ways: [fn(&mut Running); 2] = [ctrl_c, |it| it.signal(Signal::TERM)];
    for interrupt in ways {
        let mut apply = project.tfbox(APPLY).spawn_on_terminal();
        apply.wait_for_output("Enter a value:");
        poll(|| (!apply.has_usual_modes()).then_some(())).expect("echo goes off");
        assert!(backend.is_locked());

        stop(&project, apply, interrupt).exited(1);
        assert!(!backend.is_locked() && api.requests().is_empty());
    }
}

fn an_engine_behind_a_wrapper_gets_one_interrupt(project: Project) {
    const FORWARDS: &str = "\"$engine\" \"$@\" &
        trap 'kill -TERM $!' INT; until wait; do :; done; exit 1";
    const KEEPS_TO_ITSELF: &str = "trap : INT; \"$engine\" \"$@\"; exit 1";
    for wrapper in [FORWARDS, KEEPS_TO_ITSELF] {
        let project = project.sibling();
        let (api, backend) = two_objects(&project);
        project.before_engine_applies(wrapper);
        let apply = project.tfbox(APPLY).spawn();
        api.wait_for(1, "POST", "/late");

        let apply = stop(&project, apply, |it| it.signal(Signal::TERM));
        assert_eq!(apply.count("Interrupt received"), 1, "{apply}");
        assert!(!backend.is_locked() && backend.instances().len() == 2);
    }
}

fn provisioner(when: &str, command: &str) -> String {
    format!("provisioner \"local-exec\" {{\nwhen = {when}\ncommand = {command:?}\n}}\n")
}

fn a_provisioners_children_are_interrupted(project: Project) {
    project.write(
        "loop.sh",
        "trap 'echo >interrupted; exit' INT; echo >began; while :; do /bin/sleep 0.1; done",
    );
    let block = provisioner("create", "/bin/sh loop.sh; true");
    let _servers =
        with_backend(&project, &format!("resource \"terraform_data\" \"a\" {{\n{block}}}"));
    let ways: [fn(&mut Running); 2] = [ctrl_c, |it| it.signal(Signal::TERM)];
    for interrupt in ways {
        let apply = project.tfbox(APPLY).spawn_on_terminal();
        poll(|| std::fs::remove_file(project.path("began")).ok()).expect("the script starts");
        stop(&project, apply, interrupt);
        poll(|| std::fs::remove_file(project.path("interrupted")).ok()).expect("the script ends");
    }
}

fn an_early_cancel_of_a_saved_plan_runs_no_provisioner(project: Project) {
    let data = format!(
        "resource \"terraform_data\" \"a\" {{\n{}}}\n",
        provisioner("destroy", "echo >ran")
    );
    for has_provider in [true, false] {
        let project = project.sibling();
        let (_api, backend) = with_backend(&project, &(data.clone() + &object("a")));
        if !has_provider {
            project.write("main.tf", &data);
            ["provider.tf", "versions.tf"].iter().for_each(|it| project.write(it, ""));
        }
        project.apply();
        for _ in 0..3 {
            backend.answer_after(Duration::ZERO);
            project.tfbox("plan -destroy -out=saved").succeeds();
            backend.answer_after(Duration::from_millis(300));
            backend.api.take_requests();
            let apply = project.tfbox("apply saved").spawn_on_terminal();
            backend.api.wait_for(1, "LOCK", "/");

            stop(&project, apply, ctrl_c);
            assert!(!project.path("ran").exists() && !backend.is_locked());
        }
        let state = project.tfbox("state list").succeeds().stdout;
        assert_eq!(state.lines().count(), 1 + usize::from(has_provider));
    }
}

fn no_provisioner_follows_a_create_that_ends_in_the_grace(project: Project) {
    let (api, backend) = (Api::start(), tfbox_tests::S3Backend::start());
    configure(&project, &api, 1, "0");
    project.edit("main.tf", "count", &format!("{}count", provisioner("create", "echo >ran")));
    backend.serve(&project, serde_json::json!({}));
    project.init();
    // With the journal stored elsewhere, tfbox can't tell that the backend needs no external
    // program, so it doesn't stop the engine from starting programs.
    project.prepend("tfbox.toml", "journal = \"journal\"");
    api.on("POST", "/", |request, store| store.serve(request).after(Duration::from_millis(500)));
    let apply = project.tfbox(APPLY).spawn();
    api.wait_for(1, "POST", "/");
    backend.front.on("PUT", "/", |it, _| {
        it.forward(tfbox_tests::aws::moto::address()).after(Duration::from_secs(2))
    });

    stop(&project, apply, |it| it.signal(Signal::INT)).never_says("that is tfbox keeping it");
    assert!(!project.path("ran").exists());
    assert_agree(&backend.instances(), &api, 1);
}

fn writes_on_the_wire_get_their_replies_and_the_rest_make_few_errors(project: Project) {
    for options in ["", "-no-color"] {
        let (project, api) = (project.sibling(), Api::start());
        configure(&project, &api, 60, "count.index");
        project.init();
        api.on("POST", "/", |request, store| store.serve(request).after(SLOW));
        let apply = project.tfbox(&format!("{APPLY} {options}")).spawn();
        api.wait_for(10, "POST", "/");

        let apply = stop(&project, apply, |it| it.signal(Signal::TERM));
        apply.says("finished: 10 created, 0 updated, 0 deleted stopped: 0").never_says("in doubt");
        assert!(apply.count("Error:") <= 2, "{apply}");
        assert_agree(&project.instances("restapi_object.a"), &api, 10);
    }
}

fn a_cancelled_refresh_of_many_objects_makes_few_errors(project: Project) {
    let api = Api::start();
    configure(&project, &api, 60, "count.index");
    project.init();
    project.apply();
    api.take_requests();
    api.on("GET", "/", |_, _| Reply::hang());
    let apply = project.tfbox(&format!("{APPLY} -parallelism=2")).spawn();
    api.wait_for(2, "GET", "/");

    let apply = stop(&project, apply, |it| it.signal(Signal::INT));
    assert!(apply.count("Error:") <= 4, "{apply}");
}
