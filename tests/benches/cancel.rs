//! From Ctrl-C to exit, against a server that doesn't answer.

use std::time::{Duration, Instant};
use std::{fs, thread};

use tfbox_tests::{Api, Engine, Project, Reply, Run, Signal};

use crate::TFBOX;
use crate::samples::{Samples, start_table};

/// How long the server keeps the native provider waiting after the signal.
const NATIVE_BOUND: Duration = Duration::from_secs(4);
/// From the last request's arrival to the cancel, for the run to settle into its wait.
const SETTLE: Duration = Duration::from_millis(300);

const READ: &str = r#"data "restapi_object" "a" {
  path         = "/objects"
  search_key   = "id"
  search_value = "a"
}"#;
const WRITE: &str = r#"resource "restapi_object" "a" {
  path = "/objects"
  data = jsonencode({ id = "a" })
}"#;

pub fn run(engine: Engine, rounds: usize) {
    let title =
        format!("From Ctrl-C to exit under {}, in ms: the median, and the range", engine.name());
    start_table(&title, &["On the wire", "Native", "tfbox"]);
    for (wire, file) in [("a read", READ), ("a write", WRITE)] {
        let native = to_exit(engine, file, Project::plain, rounds.min(3));
        println!("| {wire} | {native} | {} |", to_exit(engine, file, Project::tfbox, rounds));
    }
}

/// A table cell for the time from Ctrl-C to exit.
fn to_exit(
    engine: Engine,
    file: &str,
    command: fn(&Project, &str) -> Run,
    rounds: usize,
) -> String {
    let (project, api) = (Project::new(TFBOX, engine), Api::start());
    api.on("*", "/", |_, _| Reply::empty(400).after(SETTLE + NATIVE_BOUND));
    project.use_restapi(&api, "");
    project.write("main.tf", file);
    command(&project, "init").succeeds();
    let mut times = Vec::new();
    for _ in 0..rounds {
        let _ = fs::remove_dir_all(project.outside("journal"));
        api.take_requests();
        let apply = command(&project, "apply -auto-approve").spawn();
        let arrived = api.wait_for(1, "*", "/").at;
        thread::sleep(SETTLE);
        let sent = Instant::now();
        apply.signal_group(Signal::INT);
        let ended = apply.wait().failed().ended;
        times.push((ended - sent, ended >= arrived + SETTLE + NATIVE_BOUND));
    }
    if times.iter().all(|(_, was_let_go)| *was_let_go) {
        return format!("still waiting after {} s", NATIVE_BOUND.as_secs());
    }
    Samples::milliseconds(times.into_iter().map(|(time, _)| time)).with_range()
}
