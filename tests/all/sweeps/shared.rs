//! Stops a port, or fails one of its requests, while ten creates run in one instance.

use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::Value;
use tfbox_tests::{Api, Project, Reply, Signal, on_both_engines};

use super::crashes::settle_by;
use super::{at_each_point, never_finish};
use crate::APPLY;
use crate::port::LEGACY;
use crate::recovery::{assert_agree, listed};

const OBJECTS: usize = 25;
const AT_ONCE: usize = 10;

#[derive(Clone, Copy, Debug)]
enum Trouble {
    Signal,
    KillTfbox,
    KillBoth,
    LostReply,
    ErrorBeforeCommit,
    ErrorAfterCommit,
    NoReply,
}

const TROUBLES: [Trouble; 7] = [
    Trouble::Signal,
    Trouble::KillBoth,
    Trouble::LostReply,
    Trouble::NoReply,
    Trouble::KillTfbox,
    Trouble::ErrorAfterCommit,
    Trouble::ErrorBeforeCommit,
];

on_both_engines!(with_ten_operations_in_an_instance_the_server_and_the_state_come_to_agree);

fn with_ten_operations_in_an_instance_the_server_and_the_state_come_to_agree(project: Project) {
    let doubts = at_each_point(&project, 4, |project, point, random| {
        let trouble = TROUBLES[(point + 3 * project.engine() as usize) % TROUBLES.len()];
        let things = LEGACY.thing(&format!("count = {OBJECTS}")).replace("first", "${count.index}");
        let api = LEGACY.start(&project, "", &things);
        project.append("tfbox.toml", "timeouts.grace = \"500ms\"");
        let create = random.usize(1..=OBJECTS);
        println!("point {point}: {trouble:?} at create {create}");
        match trouble {
            Trouble::Signal | Trouble::KillTfbox | Trouble::KillBoth => {
                stop(&project, &api, trouble, create, random)
            }
            _ => fail(&project, &api, trouble, create),
        }
        recover(&project, &api)
    });
    println!("{} points; {} creates were in doubt", doubts.len(), doubts.iter().sum::<usize>());
}

fn stop(project: &Project, api: &Api, trouble: Trouble, create: usize, random: &mut Rng) {
    never_finish(api, OBJECTS, Duration::from_millis(random.u64(50..300)));
    let (apply, engine) = project.spawn_with_engine(project.tfbox(APPLY));
    api.wait_for(create, "POST", "/");
    thread::sleep(Duration::from_millis(random.u64(..200)));
    match trouble {
        Trouble::KillTfbox => engine.outlive(apply),
        Trouble::KillBoth => engine.kill_with(apply),
        _ => {
            apply.signal_group(random.choice([Signal::INT, Signal::TERM]).unwrap());
            let sent = Instant::now();
            let apply = apply.wait().failed();
            // Each running operation may have had one request on its way.
            let later = Vec::from_iter(
                api.requests().into_iter().filter_map(|it| it.at.checked_duration_since(sent)),
            );
            assert!(
                later.len() <= AT_ONCE && later.iter().all(|it| *it < Duration::from_secs(1)),
                "{later:?}: {apply}"
            );
        }
    }
}

/// Fails one create's write, which must fail no other create.
fn fail(project: &Project, api: &Api, trouble: Trouble, create: usize) {
    if matches!(trouble, Trouble::NoReply) {
        project.append("tfbox.toml", r#"timeouts.create = "8s""#);
    }
    let mut numbers = 1..;
    api.on("POST", "/", move |request, store| match trouble {
        _ if numbers.next() != Some(create) => {
            store.serve(request).after(Duration::from_millis(100))
        }
        Trouble::ErrorBeforeCommit => Reply::empty(500),
        _ => {
            drop(store.serve(request));
            match trouble {
                Trouble::LostReply => Reply::disconnect(),
                Trouble::NoReply => Reply::hang(),
                _ => Reply::empty(500),
            }
        }
    });
    let apply = project.tfbox(APPLY).fails();
    assert_eq!(project.instances(&LEGACY.address()).len(), OBJECTS - 1, "{apply}");
    assert_eq!((api.writes().len(), listed(project, "in_doubt").len()), (OBJECTS, 1), "{apply}");
}

/// Reruns as a user would, and returns how many creates had to be settled.
fn recover(project: &Project, api: &Api) -> usize {
    let address_of =
        |object: &Value| format!("{}[{}]", LEGACY.address(), object["name"].as_str().unwrap());
    api.behave();
    let again = project.tfbox(APPLY).finish();
    let doubts = listed(project, "in_doubt");
    assert_eq!(again.status.success(), doubts.is_empty(), "{again}");
    if !doubts.is_empty() {
        settle_by(project, api, &doubts, address_of);
        project.apply().never_says("in doubt");
    }
    let instances = project.instances(&LEGACY.address());
    assert_agree(&instances, api, OBJECTS);
    for instance in instances {
        let object =
            api.object(&format!("/objects/{}", instance["attributes"]["id"].as_str().unwrap()));
        assert_eq!(object.unwrap()["name"], instance["index_key"].to_string());
    }
    doubts.len()
}
