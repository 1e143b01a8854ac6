//! Turns signals into a run's cancel.

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Result;
use tfbox_runtime::{Run, text};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::say;

/// `timeout` and its like signal a process and then its group. That is one request, not two.
const ECHO: Duration = Duration::from_millis(10);

/// From its interrupt to its call to stop a provider, the engine takes 2 to 8 ms.
const ENGINE_REACTS_WITHIN: Duration = Duration::from_millis(50);

/// The latest signal. Tokio catches one before it listens for it, and drops any in between.
static CAUGHT: AtomicI32 = AtomicI32::new(0);

extern "C" fn remember(number: i32) {
    CAUGHT.store(number, SeqCst);
}

/// The first request to stop sticks, whenever it comes.
#[derive(Clone)]
pub struct Stop(Arc<Inner>);

struct Inner {
    run: Run,
    first: OnceLock<Request>,
    requested: CancellationToken,
    insisted: CancellationToken,
}

struct Request {
    cause: String,
    exit_code: i32,
    at: Instant,
    /// A terminal's Ctrl-C doesn't reach the engine, but a supervisor may signal every process.
    may_reach_engine: bool,
}

impl Stop {
    pub fn listen(run: &Run) -> Result<Self> {
        let stop = Self(Arc::new(Inner {
            run: run.clone(),
            first: OnceLock::new(),
            requested: CancellationToken::new(),
            insisted: CancellationToken::new(),
        }));
        for (number, name) in
            [(libc::SIGINT, "SIGINT"), (libc::SIGTERM, "SIGTERM"), (libc::SIGHUP, "SIGHUP")]
        {
            if number == libc::SIGHUP && is_ignored(number) {
                continue; // under nohup
            }
            // SAFETY: the handler only stores to an atomic. Tokio's own calls it in turn.
            unsafe { libc::signal(number, remember as *const () as libc::sighandler_t) };
            let (mut signals, stop) = (signal(SignalKind::from_raw(number))?, stop.clone());
            if CAUGHT.load(SeqCst) == number {
                stop.request(name.into(), 128 + number);
            }
            tokio::spawn(async move {
                while signals.recv().await.is_some() {
                    stop.request(name.into(), 128 + number);
                }
            });
        }
        // Once this is caught, a write past `ulimit -f` fails as on a full disk, and kills nothing.
        drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
        Ok(stop)
    }

    /// Stops the run after `limit`, as a signal would.
    pub fn after(&self, limit: Duration, setting: &'static str) {
        let stop = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(limit).await;
            if stop.0.first.get().is_none() {
                // The code that `timeout` exits with.
                stop.request(
                    format!("the run's limit of {} ({setting})", text::duration(limit)),
                    124,
                );
            }
        });
    }

    fn request(&self, cause: String, exit_code: i32) {
        let Inner { run, first, requested, insisted } = &*self.0;
        let message = format!("cancelled by {cause}: no new request will start");
        if first
            .set(Request {
                cause,
                exit_code,
                at: Instant::now(),
                may_reach_engine: exit_code == 128 + libc::SIGTERM,
            })
            .is_ok()
        {
            run.cancel();
            requested.cancel();
            say::note(message);
        } else if first.get().is_some_and(|first| first.at.elapsed() > ECHO)
            && !insisted.is_cancelled()
        {
            run.cancel_without_grace();
            insisted.cancel();
            say::note("no longer waiting for replies");
        }
    }

    pub fn run(&self) -> &Run {
        &self.0.run
    }

    /// Waits for the first request.
    pub async fn requested(&self) {
        self.0.requested.cancelled().await;
    }

    /// Whether someone else has interrupted the engine, which it shows by stopping its providers.
    pub async fn engine_has_had_one(&self) -> bool {
        if self.0.first.get().is_some_and(|first| first.may_reach_engine) {
            tokio::time::sleep(ENGINE_REACTS_WITHIN).await;
        }
        self.0.run.engine_is_stopping()
    }

    /// Waits for a second request.
    pub async fn insisted(&self) {
        self.0.insisted.cancelled().await;
    }

    /// What cancelled the run.
    pub fn cause(&self) -> &str {
        self.0.first.get().map_or("the engine", |first| &first.cause)
    }

    /// The code for a cancelled run to exit with.
    pub fn exit_code(&self) -> i32 {
        self.0.first.get().map_or(1, |first| first.exit_code)
    }
}

fn is_ignored(number: i32) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(number, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
