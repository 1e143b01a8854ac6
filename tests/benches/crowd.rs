//! Runs many concurrent operations through the library, some of which hang, and then cancels them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use tfbox_runtime::journal::{Held, Journal, NoState, StateReader};
use tfbox_runtime::policy::Policy;
use tfbox_runtime::{ErrorKind, Runtime};
use tfbox_tests::{Api, Embedded, TIMEOUT, guests};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::TFBOX;
use crate::samples::{Samples, rounded, start_table};

const IN_FLIGHT: usize = 256;
/// How long the operations run before the cancel.
const SPAN: Duration = Duration::from_millis(500);
const CANCELS_IN_A_ROUND: usize = 5;

/// Each case's name, its guest, and the number of stuck operations.
const CASES: [(&str, &str, usize); 5] = [
    ("none", guests::SPINS, 0),
    ("8 spin", guests::SPINS, 8),
    ("64 spin", guests::SPINS, 64),
    ("all spin", guests::SPINS, IN_FLIGHT),
    ("all sleep", guests::SLEEPS, IN_FLIGHT),
];

#[derive(Default)]
struct Times {
    /// The duration of each healthy read.
    reads: Vec<Duration>,
    /// The longest healthy read, including reads that the cancel ended.
    longest: Duration,
    /// From the cancel until each caller has its error.
    answers: Vec<Duration>,
    /// From the cancel until the last instance has been dropped.
    all_gone: Vec<Duration>,
}

/// Reports when it is dropped. Every instance keeps its run alive and the run owns this value, so
/// the report comes after the last guest has stopped running and its instance has been dropped.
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

pub async fn run(rounds: usize) {
    start_table(
        &format!("{IN_FLIGHT} operations in flight. Times are in ms: the median, and p99"),
        &[
            "Stuck",
            "Other reads a second",
            "Each takes",
            "The longest",
            "Cancel to answer",
            "Cancel to all gone",
        ],
    );
    let (runtime, cancels) = (Embedded::runtime(TFBOX), rounds * CANCELS_IN_A_ROUND);
    for (name, guest, stuck) in CASES {
        let mut times = Times::default();
        for _ in 0..cancels {
            crowd(&runtime, guest, stuck, &mut times).await;
        }
        let rate = times.reads.len() as f64 / (SPAN.as_secs_f64() * cancels as f64);
        let others = match stuck {
            IN_FLIGHT => "| |".into(),
            _ => format!(
                "{} | {} | {}",
                rounded(rate),
                Samples::milliseconds(times.reads).with_tail(),
                times.longest.as_millis()
            ),
        };
        let [answers, all_gone] =
            [times.answers, times.all_gone].map(|it| Samples::milliseconds(it).with_tail());
        println!("| {name} | {others} | {answers} | {all_gone} |");
    }
}

async fn crowd(runtime: &Runtime, guest: &str, stuck: usize, times: &mut Times) {
    let (api, (witness, mut gone)) = (Api::start(), mpsc::unbounded_channel());
    let sick = Embedded::start(runtime, guest, &api, "read", Policy::default()).await.unwrap();
    let healthy = sick.alias(&api, "never").await.unwrap();
    let run = sick.run().clone();
    // A read never touches the journal's folder.
    run.keep_journal(Journal::new("unused".as_ref(), "", Witness(witness)));

    let mut lanes = JoinSet::new();
    for guest in std::iter::repeat_n(Arc::new(sick), stuck) {
        lanes.spawn(async { (Duration::ZERO, read_until_cancelled(guest).await) });
    }
    if stuck > 0 {
        api.wait_for(stuck, "GET", "/misbehaving");
    }
    for guest in std::iter::repeat_n(Arc::new(healthy), IN_FLIGHT - stuck) {
        let started = Instant::now();
        lanes.spawn(async move {
            let (reads, answered) = read_until_cancelled(guest).await;
            let unfinished = (answered - started).saturating_sub(reads.iter().sum());
            (reads.iter().copied().fold(unfinished, Duration::max), (reads, answered))
        });
    }
    std::thread::sleep(SPAN);

    let cancelled = Instant::now();
    run.cancel();
    drop(run);
    for (longest, (reads, answered)) in lanes.join_all().await {
        times.longest = times.longest.max(longest);
        times.reads.extend(reads);
        times.answers.push(answered - cancelled);
    }
    let gone = tokio::time::timeout(TIMEOUT, gone.recv()).await.expect("every guest ends");
    times.all_gone.push(gone.unwrap() - cancelled);
}

/// Returns the duration of each successful read, and the time at which the last read was cancelled.
async fn read_until_cancelled(guest: Arc<Embedded>) -> (Vec<Duration>, Instant) {
    let mut reads = Vec::new();
    loop {
        let started = Instant::now();
        if let Err(error) = guest.read().await {
            assert_eq!(error.kind(), ErrorKind::Cancelled);
            return (reads, Instant::now());
        }
        reads.push(started.elapsed());
    }
}
