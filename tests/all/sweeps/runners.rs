//! `kill -9` on a machine that is then thrown away, with the state and the journal in S3.

use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use serde_json::json;
use tfbox_tests::{Api, Project, S3Backend, on_both_engines};

use super::crashes::settle;
use super::{at_each_point, never_finish};
use crate::APPLY;
use crate::recovery::{assert_agree, configure, listed};

const OBJECTS: usize = 20;

on_both_engines!(a_rerun_on_a_new_machine_makes_no_silent_duplicate);

fn a_rerun_on_a_new_machine_makes_no_silent_duplicate(project: Project) {
    let doubts = at_each_point(&project, 2, crash_once);
    println!("{} crashes left {} creates in doubt", doubts.len(), doubts.iter().sum::<usize>());
}

/// Returns how many creates the user had to settle.
fn crash_once(project: Project, _: usize, random: &mut Rng) -> usize {
    let (api, backend) = (Api::start(), S3Backend::start());
    let [first, second] = [(); 2].map(|()| {
        let project = project.sibling().in_ci();
        configure(&project, &api, OBJECTS, "count.index");
        backend.serve(&project, json!({}));
        project.init();
        project
    });
    never_finish(&api, OBJECTS, Duration::from_millis(random.u64(..150)));
    let (apply, engine) = first.spawn_with_engine(first.tfbox(APPLY));
    match random.usize(..=OBJECTS) {
        0 => drop(backend.front.wait_for(2, "PUT", &backend.journal())),
        creates => drop(api.wait_for(creates, "POST", "/")),
    }
    sleep(Duration::from_micros(random.u64(..100_000)));
    engine.kill_with(apply);
    backend.unlock();

    api.behave();
    let again = second.tfbox(APPLY).finish();
    let doubts = listed(&second, "in_doubt");
    assert_eq!(again.status.success(), doubts.is_empty(), "{again}");
    if !doubts.is_empty() {
        settle(&second, &api, &doubts);
        second.apply().never_says("in doubt").never_says("not in state");
    }
    assert_agree(&backend.instances(), &api, OBJECTS);
    assert!(!backend.names().iter().any(|it| it.ends_with(".0")));
    doubts.len()
}
