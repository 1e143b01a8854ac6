//! A port's reads run concurrently, but its writes are serialized, since its own mutexes don't span
//! instances.

use std::time::Duration;

use tfbox_tests::{Api, Project, Reply};

use super::{APPLY, LEGACY, trial};
use crate::project;

const SLOW: Duration = Duration::from_millis(300);

fn start(project: &Project) -> Api {
    let things = LEGACY.thing("count = 3").replace("first", "item ${count.index}");
    LEGACY.start(project, "", &things)
}

/// Asserts that `count` requests are in flight together, by never answering any of them.
fn assert_overlap(project: &Project, api: &Api, command: &str, method: &str, count: usize) {
    api.take_requests();
    api.on(method, "/", |_, _| Reply::hang());
    let (run, engine) = project.spawn_with_engine(project.tfbox(command));
    api.wait_for(count, method, "/");
    engine.kill_with(run);
}

#[test]
fn creates_updates_and_deletes_run_one_at_a_time() {
    let project = project();
    let api = start(&project);
    for method in ["POST", "PUT", "DELETE"] {
        api.on(method, "/", |request, store| store.serve(request).after(SLOW));
    }
    project.apply();
    project.edit("main.tf", "red", "blue");
    project.apply();
    project.tfbox("destroy -auto-approve").succeeds();

    let requests = api.requests();
    let writes: Vec<_> = requests.iter().filter(|request| request.is_write()).collect();
    assert_eq!(writes.len(), 9);
    for pair in writes.windows(2) {
        let (first, second) = (pair[0], pair[1]);
        assert!(second.at - first.at >= SLOW, "{} overlaps {}", second.line(), first.line());
    }
}

#[test]
fn the_policy_can_let_writes_overlap() {
    let project = project();
    let api = start(&project);
    project.append("tfbox.toml", "parallel_writes = true");

    assert_overlap(&project, &api, APPLY, "POST", 3);
}

#[test]
fn reads_overlap() {
    let project = project();
    let api = start(&project);
    project.apply();

    assert_overlap(&project, &api, APPLY, "GET", 3);
}

#[test]
fn one_operations_goroutines_overlap_their_requests() {
    let project = project();
    let api = LEGACY.start(&project, "", "");
    let urls = ["a", "b", "c", "d"].map(|name| format!("{}/{name}", api.url()));
    project.write("main.tf", trial("a", "get_together", &urls.join(" ")));
    // The first request is answered last, and must still get its own reply.
    api.on("GET", "/", |request, _| Reply::new(200, request.path.clone()));
    api.on("GET", "/a", |_, _| Reply::new(200, "/a").after(SLOW));
    project.apply();
    assert_eq!(super::result(&project, "a"), "/a /b /c /d");

    assert_overlap(&project, &api, APPLY, "GET", 4);
}
