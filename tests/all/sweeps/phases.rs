//! Each kind of signal, in each phase of each command, with a backend that is quick or slow.

use std::thread::sleep;
use std::time::{Duration, Instant};

use fastrand::Rng;
use tfbox_tests::{Api, HttpBackend, Project, Signal, on_both_engines};

use super::at_each_point;
use crate::recovery::{configure, listed};

on_both_engines!(nothing_starts_after_a_cancel_and_no_lock_is_left);

const COMMANDS: [&str; 3] = ["apply -auto-approve", "apply saved", "plan"];
const LATENCIES_MS: [u64; 3] = [0, 200, 3_000];

/// How long after tfbox reports a cancel an in-flight request may arrive, or a program that was
/// already being launched may start.
const ON_ITS_WAY: Duration = Duration::from_millis(250);

/// Each provisioner records its process's start time, in hundredths of a second since boot.
const PROVISIONERS: &str = r#"
resource "terraform_data" "a" {
  count            = 6
  triggers_replace = "old"
  provisioner "local-exec" { command = "/bin/sh note.sh" }
  provisioner "local-exec" {
    when    = destroy
    command = "/bin/sh note.sh"
  }
}"#;
const NOTE: &str =
    "read -r stat </proc/$PPID/stat; set -- $stat; echo ${22} >>started; /bin/sleep 0.05";

#[derive(Clone, Copy, Debug)]
enum Phase {
    Starting,
    Locking,
    ReadingState,
    /// The refresh, or with a saved plan the first change.
    FirstRequest,
    Changing,
    Ending,
}

#[derive(Clone, Copy, Debug)]
enum Target {
    Terminal,
    Tfbox,
    Group,
    EveryProcess,
}

fn nothing_starts_after_a_cancel_and_no_lock_is_left(project: Project) {
    let were_cancelled = at_each_point(&project, 6, stop_once);
    println!(
        "{} runs, {} of them cancelled",
        were_cancelled.len(),
        were_cancelled.iter().filter(|it| **it).count()
    );
}

/// Returns whether the signal arrived before the run finished.
fn stop_once(project: Project, point: usize, random: &mut Rng) -> bool {
    use Phase::*;
    let (command, latency) = (COMMANDS[point % 3], LATENCIES_MS[(point + point / 3) % 3]);
    let phase =
        random.choice([Starting, Locking, ReadingState, FirstRequest, Changing, Ending]).unwrap();
    let signal = random.choice([Signal::INT, Signal::TERM, Signal::HUP]).unwrap();
    let target = random
        .choice([Target::Terminal, Target::Tfbox, Target::Group, Target::EveryProcess])
        .unwrap();
    let context = format!(
        "point {point}: {signal:?} to {target:?} in {phase:?} of `{command}`, {latency} ms"
    );

    let (api, backend) = (Api::start(), HttpBackend::start());
    configure(&project, &api, 2, "count.index");
    project.append("main.tf", PROVISIONERS);
    project.write("note.sh", NOTE);
    backend.serve(&project);
    project.init();
    project.apply();
    project.edit("main.tf", "count = 2", "count = 8");
    project.edit("main.tf", "old", "new");
    project.tfbox("plan -out=saved").succeeds();
    api.take_requests();
    api.on("*", "/", |request, store| store.serve(request).after(Duration::from_millis(100)));
    backend.answer_after(Duration::from_millis(latency));
    let before = backend.api.requests().len();

    let mut run = project.tfbox(command).env("TF_CLI_ARGS", "-parallelism=3").spawn_on_terminal();
    let has_come = || {
        let methods = Vec::from_iter(backend.api.requests().drain(before..).map(|it| it.method));
        let locked = Vec::from_iter(methods.iter().skip_while(|it| *it != "LOCK"));
        match phase {
            Starting => true,
            Locking => !locked.is_empty(),
            ReadingState => locked.len() > 1,
            FirstRequest => !api.requests().is_empty(),
            Changing => api.requests().len() > 3 || command == "plan" && api.requests().len() > 1,
            Ending => locked.iter().any(|it| ["POST", "UNLOCK"].contains(&it.as_str())),
        }
    };
    tfbox_tests::poll(|| has_come().then_some(())).expect(&context);
    sleep(Duration::from_millis(
        random.u64(..if matches!(phase, Starting) { 600 } else { latency + 30 }),
    ));
    match target {
        _ if run.has_ended() => {}
        Target::Terminal => run.type_in("\x03"),
        Target::Tfbox => run.signal(signal),
        Target::Group => run.signal_group(signal),
        Target::EveryProcess => run.signal_every_process(signal, Duration::ZERO),
    }
    tfbox_tests::poll(|| (run.output().contains("cancelled by") || run.has_ended()).then_some(()));
    let (cancelled, uptime) = (Instant::now(), std::fs::read_to_string("/proc/uptime").unwrap());

    let run = run.wait();
    let context = format!("{context}: {run}");
    assert!(!run.stdout.contains("Two interrupts") && !backend.is_locked(), "{context}");
    assert!(api.requests().iter().all(|it| it.at < cancelled + ON_ITS_WAY), "{context}");
    let latest =
        uptime.split(' ').next().unwrap().parse::<f64>().unwrap() + ON_ITS_WAY.as_secs_f64();
    assert!(
        project.read("started").lines().all(|it| it.parse::<f64>().unwrap() / 100.0 < latest),
        "{context}"
    );
    let mut instances = backend.instances();
    instances.retain(|it| it["attributes"]["path"].is_string());
    // A create that is stopped just as its reply arrives is left for the next run to finish.
    let unfinished = api.objects("/objects").len() - instances.len();
    if unfinished > 0 {
        run.says("creating restapi_object: not in state");
        backend.answer_after(Duration::ZERO);
        assert_eq!(listed(&project, "recoverable").len(), unfinished, "{context}");
        println!("point {point} left {unfinished} in the journal");
    }
    run.never_says("in doubt");
    !run.status.success()
}
