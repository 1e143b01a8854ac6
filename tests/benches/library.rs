//! What one operation costs through the library, with a journal, an audit log and epochs.

use std::fs::File;
use std::time::Instant;

use futures_util::future::{BoxFuture, join_all};
use rustix::process::getpid;
use serde_json::json;
use tfbox_runtime::Runtime;
use tfbox_runtime::journal::{Held, Journal, StateReader};
use tfbox_runtime::policy::Policy;
use tfbox_tests::{Api, Embedded, Reply, guests};

use crate::samples::{rounded, start_table};
use crate::{TFBOX, cost};

const COUNTS: [usize; 3] = [1_000, 10_000, 100_000];
/// The number of operations between memory readings. The server's request log is cleared each time.
const BATCH: usize = 100;

#[derive(Clone, Copy)]
enum Call {
    Read,
    Create,
}

/// Each case's name, guest, call and concurrency. `SPINS` is never told to spin, so it does
/// nothing.
const CASES: [(&str, &str, Call, usize); 4] = [
    ("A read that does nothing", guests::SPINS, Call::Read, 1),
    ("A create that does nothing", guests::SPINS, Call::Create, 1),
    ("A read with one GET", guests::NEVER_CHECKPOINTS, Call::Read, 1),
    ("A create with a POST and a GET, 10 at a time", guests::NEVER_CHECKPOINTS, Call::Create, 10),
];

/// A state that holds this many other objects.
struct Filled(usize);

impl StateReader for Filled {
    fn read(&self) -> BoxFuture<'_, Result<Vec<Held>, String>> {
        let held = |number| {
            let attributes = json!({ "id": format!("old-{number}") });
            Held::new(format!("test_thing.old[{number}]"), "test_thing".into(), attributes)
        };
        Box::pin(async move { Ok((0..self.0).map(held).collect()) })
    }
}

pub async fn run() {
    let title =
        "Through the library: µs for each operation, and KiB that the process grew by in all";
    let counts = COUNTS.map(|count| format!("{count} operations"));
    start_table(title, &["Operation", &counts[0], &counts[1], &counts[2]]);
    let runtime = Embedded::runtime(TFBOX);
    for (name, guest, call, in_flight) in CASES {
        let mut cells = Vec::new();
        for count in COUNTS {
            let case = measure(runtime.clone(), guest, call, in_flight, count);
            cells.push(tokio::spawn(case).await.unwrap());
        }
        println!("| {name} | {} |", cells.join(" | "));
    }
}

async fn measure(
    runtime: Runtime,
    guest: &str,
    call: Call,
    in_flight: usize,
    count: usize,
) -> String {
    let (api, folder) = (Api::start(), tempfile::tempdir().unwrap());
    api.on("*", "/", |_, _| Reply::json(200, &json!({ "id": "1", "value": "new" })));
    let guest = Embedded::start(&runtime, guest, &api, "never", Policy::default()).await.unwrap();
    guest.run().keep_journal(Journal::new(&folder.path().join("journal"), "", Filled(count)));
    guest.run().keep_audit_log(File::create(folder.path().join("audit")).unwrap());
    let batch = || async {
        let lane = || async {
            for _ in 0..BATCH / in_flight {
                let diagnostics = match call {
                    Call::Read => guest.read().await.unwrap().diagnostics,
                    Call::Create => guest.create("new").await.unwrap().diagnostics,
                };
                assert!(diagnostics.is_empty());
            }
        };
        join_all(std::iter::repeat_with(lane).take(in_flight)).await;
        api.take_requests();
        cost::memory(getpid(), "VmRSS").expect("this is Linux")
    };

    // The first batch starts the instances and reads the state.
    let before = batch().await;
    let heap_before = heap_in_use();
    let (started, mut most) = (Instant::now(), before);
    for _ in 0..count / BATCH {
        most = most.max(batch().await);
    }
    let each = started.elapsed().as_secs_f64() * 1e6 / count as f64;
    // Check the heap too: freed memory that is still resident could hide a leak from the resident
    // size.
    let growth = (most - before).max(heap_in_use().saturating_sub(heap_before));
    format!("{} µs, {} KiB", rounded(each), growth / 1024)
}

#[cfg(target_env = "gnu")]
fn heap_in_use() -> u64 {
    // SAFETY: the function takes no arguments, and returns only integers.
    let heap = unsafe { libc::mallinfo2() };
    (heap.uordblks + heap.hblkhd) as u64
}

#[cfg(not(target_env = "gnu"))]
fn heap_in_use() -> u64 {
    panic!("this benchmark needs glibc")
}
