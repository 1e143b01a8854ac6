//! Times a cancel, from outside and from inside. `docs/benchmarks.md` gives the method.

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use futures_util::future::BoxFuture;
use tfbox_runtime::journal::{Held, Journal, StateReader};
use tfbox_runtime::policy::Policy;
use tfbox_runtime::{ErrorKind, Runtime};
use tfbox_tests::{Api, Embedded, Engine, NoState, PATIENCE, Project, Reply, Run, Signal, guests};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

const TFBOX: &str = env!("CARGO_BIN_EXE_tfbox");
const OPERATIONS: usize = 64;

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

/// The time at `fraction` of the way through the sorted `times`, in milliseconds.
fn at(times: &mut [Duration], fraction: f64) -> f64 {
    times.sort();
    times[((times.len() - 1) as f64 * fraction).ceil() as usize].as_secs_f64() * 1000.0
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
    let mut times: Vec<_> = times.into_iter().map(|(time, _)| time).collect();
    let [least, median, most] = [0.0, 0.5, 1.0].map(|fraction| at(&mut times, fraction));
    format!("{median:.0} ms ({least:.0} to {most:.0})")
}

/// Reports when it is dropped. Every instance keeps its run alive, and the run keeps this, so that
/// is after the last guest has left the CPU and its instance has been dropped.
struct Witness(mpsc::UnboundedSender<Instant>);

impl StateReader for Witness {
    fn read(&self) -> BoxFuture<'_, Result<Vec<Held>, String>> {
        NoState.read()
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = self.0.send(Instant::now());
    }
}

/// The times from one cancel until each caller has its answer, and until every guest is gone.
async fn to_death(runtime: &Runtime, guest: &str) -> (Vec<Duration>, Duration) {
    let (api, (witness, mut gone)) = (Api::start(), mpsc::unbounded_channel());
    let guest = Embedded::start(runtime, guest, &api, "read", Policy::default()).await.unwrap();
    let (run, guest) = (guest.run().clone(), Arc::new(guest));
    // A read never touches the journal's folder.
    run.keep_journal(Journal::new("unused".as_ref(), "", Witness(witness)));
    let mut reads = JoinSet::new();
    for guest in std::iter::repeat_n(guest, OPERATIONS) {
        reads.spawn(async move {
            assert_eq!(guest.read().await.unwrap_err().kind(), ErrorKind::Cancelled);
            Instant::now()
        });
    }
    api.wait_for(OPERATIONS, "GET", "/misbehaving");
    thread::sleep(SETTLE);

    let cancelled = Instant::now();
    run.cancel();
    drop(run);
    let answers = reads.join_all().await.into_iter().map(|at| at - cancelled).collect();
    let gone = tokio::time::timeout(PATIENCE, gone.recv()).await.expect("every guest ends");
    (answers, gone.unwrap() - cancelled)
}

#[tokio::main(worker_threads = 2)]
async fn main() {
    let rounds = |default| {
        std::env::var("TFBOX_BENCH_ROUNDS").map_or(default, |text| text.parse().expect("a number"))
    };
    println!("From Ctrl-C to exit: the median, and the range\n");
    println!("| Engine | On the wire | Native | tfbox |\n|---|---|---|---|");
    for engine in [Engine::Terraform, Engine::Tofu] {
        for (wire, file) in [("a read", READ), ("a write", WRITE)] {
            let native = to_exit(engine, file, Project::plain, rounds(3));
            let tfbox = to_exit(engine, file, Project::tfbox, rounds(9));
            println!("| {} | {wire} | {native} | {tfbox} |", engine.name());
        }
    }

    println!("\nFrom the cancel of {OPERATIONS} operations: the median, and p99\n");
    println!("| Guests | A caller is answered | All {OPERATIONS} are gone |\n|---|---|---|");
    let runtime = Embedded::runtime(TFBOX);
    for (name, guest) in [("spinning", guests::SPINS), ("blocked", guests::SLEEPS)] {
        let (mut answered, mut gone) = (Vec::new(), Vec::new());
        for _ in 0..rounds(100) {
            let (answers, all_gone) = to_death(&runtime, guest).await;
            answered.extend(answers);
            gone.push(all_gone);
        }
        let [answered, gone] = [answered, gone].map(|mut times| {
            format!("{:.2} ms, {:.2} ms", at(&mut times, 0.5), at(&mut times, 0.99))
        });
        println!("| {name} | {answered} | {gone} |");
    }
}
