use std::thread;
use std::time::Duration;

use serde_json::Value;
use tfbox_tests::{Api, Project, Signal, on_both_engines};

use super::{never_finish, plan};
use crate::recovery::{assert_agree, configure, listed};

const OBJECTS: usize = 50;
const ADDRESS: &str = "restapi_object.a";

#[derive(Clone, Copy, Debug)]
enum Crash {
    CtrlC,
    DoubleCtrlC,
    KillTfbox,
    KillBoth,
}

on_both_engines!(after_any_crash_the_server_and_the_state_come_to_agree);

fn after_any_crash_the_server_and_the_state_come_to_agree(project: Project) {
    let (points, mut random) = plan(&project, 4);
    let (mut made, mut absent) = (0, 0);
    let crashes = [Crash::CtrlC, Crash::DoubleCtrlC, Crash::KillTfbox, Crash::KillBoth];
    for (point, crash) in (0..points).zip(crashes.into_iter().cycle()) {
        let (project, api) = (project.sibling(), Api::start());
        // Each object has a field of its own, which is how a user finds it on the server.
        configure(&project, &api, OBJECTS, "count.index");
        project.init();
        let (creates, then) = (random.usize(1..=OBJECTS), random.u64(..30_000));
        println!("point {point}: {crash:?} {then} µs after create {creates}");
        never_finish(&api, OBJECTS, Duration::from_millis(random.u64(..80)));
        let (apply, engine) = project.spawn_with_engine(project.tfbox("apply -auto-approve"));
        api.wait_for(creates, "POST", "/");
        thread::sleep(Duration::from_micros(then));
        match crash {
            Crash::KillTfbox => engine.outlive(apply),
            Crash::KillBoth => engine.kill_with(apply),
            Crash::CtrlC | Crash::DoubleCtrlC => {
                apply.signal_group(Signal::INT);
                if matches!(crash, Crash::DoubleCtrlC) {
                    // Signal only the process: macOS refuses to signal the group once the run has
                    // exited.
                    thread::sleep(Duration::from_millis(20));
                    apply.signal(Signal::INT);
                }
                apply.wait().failed();
            }
        }

        api.behave();
        let again = project.tfbox("apply -auto-approve").finish();
        let doubts = listed(&project, "in_doubt");
        assert_eq!(again.status.success(), doubts.is_empty(), "{again}");
        if !doubts.is_empty() {
            let found = settle(&project, &api, &doubts);
            (made, absent) = (made + found, absent + doubts.len() - found);
            project.apply().never_says("in doubt").never_says("not in state");
        }
        assert_agree(&project.instances(ADDRESS), &api, OBJECTS);
        for instance in project.instances(ADDRESS) {
            let id = instance["attributes"]["id"].as_str().unwrap();
            assert_eq!(api.object(&format!("/objects/{id}")).unwrap()["n"], instance["index_key"]);
        }
    }
    println!("{points} crashes; settled {made} creates by id and {absent} as absent");
}

/// Settles each create in doubt by looking at the server, and returns how many had taken effect.
pub fn settle(project: &Project, api: &Api, doubts: &[Value]) -> usize {
    settle_by(project, api, doubts, |object| format!("{ADDRESS}[{}]", object["n"]))
}

/// Like [`settle`], where `address_of` says which instance a server's object is for.
pub fn settle_by(
    project: &Project,
    api: &Api,
    doubts: &[Value],
    address_of: fn(&Value) -> String,
) -> usize {
    let refusals = project.tfbox("apply -auto-approve -json").fails();
    let lines = refusals.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let errors: Vec<_> = lines.map(|mut line| line["diagnostic"].take()).collect();
    let mut found = 0;
    for doubt in doubts {
        // Only the engine knows an instance's address. It reports that with the entry's name.
        let entry = doubt["entry"].as_str().unwrap();
        let error = errors.iter().find(|error| error["detail"].to_string().contains(entry));
        let address = &error.expect("each doubt refuses one create")["address"];
        let is_it = |object: &Value| *address == address_of(object);
        let object = api.objects("/objects").into_iter().find(is_it);
        found += usize::from(object.is_some());
        let verdict = object.map(|object| format!("--id {}", object["id"].as_str().unwrap()));
        project
            .tfbox(&format!("recover {entry} {}", verdict.as_deref().unwrap_or("--absent")))
            .succeeds();
    }
    found
}
