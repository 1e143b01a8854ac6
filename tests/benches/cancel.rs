//! Measures the time from Ctrl-C to exit, against a server that doesn't answer.

use std::time::{Duration, Instant};
use std::{fs, thread};

use tfbox_tests::{Api, Engine, Project, Reply, Run, Running, Signal};

use crate::TFBOX;
use crate::samples::{Samples, start_table};

/// How long the server keeps the native provider waiting after the signal.
const NATIVE_BOUND: Duration = Duration::from_secs(7);
/// The delay between the last request's arrival and the cancel, which lets the run become idle.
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

type Stop = (&'static str, fn(&mut Running));

pub fn run(engine: Engine, rounds: usize) {
    let title =
        format!("From Ctrl-C to exit under {}, in ms: the median, and the range", engine.name());
    start_table(&title, &["On the wire", "Stopped by", "Native", "tfbox"]);
    let ctrl_c: Stop = ("Ctrl-C", |run| run.type_in("\x03"));
    let sigterm: Stop = ("SIGTERM", |run| run.signal(Signal::TERM));
    for (wire, file, stop) in
        [("a read", READ, ctrl_c), ("a read", READ, sigterm), ("a write", WRITE, ctrl_c)]
    {
        let native = to_exit(engine, file, Project::plain, stop, rounds.min(3));
        println!(
            "| {wire} | {} | {native} | {} |",
            stop.0,
            to_exit(engine, file, Project::tfbox, stop, rounds)
        );
    }
}

/// A table cell for the time from Ctrl-C to exit.
fn to_exit(
    engine: Engine,
    file: &str,
    command: fn(&Project, &str) -> Run,
    (_, stop): Stop,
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
        let mut apply = command(&project, "apply -auto-approve").spawn_on_terminal();
        let arrived = api.wait_for(1, "*", "/").at;
        thread::sleep(SETTLE);
        let sent = Instant::now();
        stop(&mut apply);
        let ended = apply.wait().failed().ended;
        times.push((ended - sent, ended >= arrived + SETTLE + NATIVE_BOUND));
    }
    if times.iter().all(|(_, was_let_go)| *was_let_go) {
        return format!("still waiting after {} s", NATIVE_BOUND.as_secs());
    }
    Samples::milliseconds(times.into_iter().map(|(time, _)| time)).with_range()
}
