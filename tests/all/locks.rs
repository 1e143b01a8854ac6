//! Operations that write under the same parent are serialized.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use tfbox_tests::{Api, Project, Reply, on_both_engines};

use crate::script::{DENIED, Scripted};

on_both_engines!(
    children_of_a_busy_parent_converge_in_one_apply,
    overlapping_creates_are_kept_apart_by_a_rule
);

const BUSY_FOR: Duration = Duration::from_millis(30);

fn children(parent: &str, count: usize) -> String {
    format!(
        r#"resource "restapi_object" "{parent}" {{
          count = {count}
          path  = "/networks/{parent}/subnets"
          data  = jsonencode({{ number = count.index, colour = "red" }})
        }}
        "#
    )
}

/// A write keeps its network busy until it is answered and, unless it is a delete, read back.
fn busy_networks(refusals: Arc<AtomicUsize>) -> Api {
    let api = Api::start();
    let mut busy_until = HashMap::<String, Option<Instant>>::new();
    api.on("*", "/networks", move |request, store| {
        let network = request.path.split('/').nth(2).unwrap().to_owned();
        if !request.is_write() {
            busy_until.remove(&network);
            return store.serve(request);
        }
        if busy_until
            .get(&network)
            .is_some_and(|until| until.is_none_or(|until| request.at < until))
        {
            refusals.fetch_add(1, SeqCst);
            return Reply::new(409, "AnotherOperationInProgress");
        }
        busy_until.insert(network, (request.method == "DELETE").then(|| request.at + BUSY_FOR));
        store.serve(request).after(BUSY_FOR)
    });
    api
}

fn children_of_a_busy_parent_converge_in_one_apply(project: Project) {
    let refusals = Arc::new(AtomicUsize::new(0));
    let api = busy_networks(refusals.clone());
    project.use_restapi(&api, "");
    project.append("tfbox.toml", "[[providers.restapi.locks]]\npath = \"/networks/*\"");
    let configuration = children("a", 20) + &children("b", 4);
    project
        .write("main.tf", configuration.replace("number =", "id = \"s${count.index}\", number ="));
    project.init();

    project.apply();
    assert_eq!(
        [api.objects("/networks/a/subnets").len(), api.objects("/networks/b/subnets").len()],
        [20, 4]
    );
    project.edit("main.tf", "red", "blue");
    project.apply();
    assert!(api.objects("/networks/a/subnets").iter().all(|subnet| subnet["colour"] == "blue"));
    project.tfbox("destroy -auto-approve").succeeds();
    assert!(api.objects("/networks/a/subnets").is_empty());
    assert_eq!((refusals.load(SeqCst), api.writes().len()), (0, 3 * 24));
}

fn overlapping_creates_are_kept_apart_by_a_rule(project: Project) {
    let api = Api::start();
    let (mut id, mut free_at) = (0, Instant::now());
    api.on("POST", "/networks", move |request, store| {
        id += usize::from(request.at >= free_at);
        free_at = request.at + 5 * BUSY_FOR;
        let mut object = request.json().unwrap();
        object["id"] = id.to_string().into();
        store.insert(&format!("{}/{id}", request.path), object.clone());
        Reply::json(200, &object).after(5 * BUSY_FOR)
    });
    project.use_restapi(&api, "write_returns_object = true");
    project.append("tfbox.toml", r#"locks = [{ path = "/networks/a/subnets" }]"#);
    project.write("main.tf", children("a", 5));
    project.init();
    project.apply();
    assert_eq!(api.objects("/networks/a/subnets").len(), 5);
}

#[test]
fn a_held_lock_delays_only_writes_under_its_own_parent() {
    let api = Api::start();
    api.on("*", "/", |_, _| Reply::empty(200));
    let guest = Scripted::allowing(&api, r#"locks = [{ path = "/networks/*" }]"#);
    guest.apply_together(&[
        &["PUT API/networks/a/subnets/1", "sleep 3000", "GET API/polled"],
        &["sleep 1000", "PUT API/networks/A/rules/1"],
        &["sleep 1000", "GET API/networks/a", "PUT API/networks/b/subnets/1"],
    ]);
    let paths: Vec<_> = api.requests().into_iter().map(|request| request.path).collect();
    assert_eq!(
        paths,
        [
            "/networks/a/subnets/1",
            "/networks/a",
            "/networks/b/subnets/1",
            "/polled",
            "/networks/A/rules/1"
        ]
    );
}

#[test]
fn a_lock_taken_while_configuring_is_not_held_through_the_operation() {
    let (project, api) = (crate::project(), Api::start());
    api.on("POST", "/", |_, _| Reply::hang());
    project.use_restapi(&api, r#"test_path = "/objects""#);
    project.write("main.tf", children("a", 10).replace("number =", "id ="));
    project.init();
    let apply = project.tfbox("apply -auto-approve").spawn();
    api.wait_for(10, "POST", "/networks");
    apply.signal(tfbox_tests::Signal::INT);
    apply.wait().failed();
}

#[test]
fn a_killed_holder_frees_its_lock_and_a_waiter_keeps_its_own_deadline() {
    let guest = Scripted::allowing(&Api::start(), r#"timeouts.create = "2s""#);
    let ran = guest
        .apply_together(&[&["lock a", "sleep 100000"], &["sleep 500", "lock a", "sleep 100000"]]);
    for ran in &ran {
        ran.says("timeouts.create");
    }
    guest.apply(&["lock a"]).gave(&["held"]);
}

#[test]
fn a_deadlock_is_reported_to_one_and_the_other_goes_on() {
    let api = Api::start();
    api.on("*", "/", |_, _| Reply::empty(200));
    let guest = Scripted::allowing(&api, r#"locks = [{ path = "/*" }]"#);
    let ran = guest.apply_together(&[
        &["PUT API/a", "sleep 1000", "PUT API/b"],
        &["PUT API/b", "sleep 2000", "PUT API/a"],
    ]);
    ran[0].gave(&["200", "slept", "200"]);
    ran[1].gave(&["200", "slept", DENIED]).says("would deadlock");
}
