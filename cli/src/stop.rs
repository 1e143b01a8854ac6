//! Turns signals into the cancellation of a run.

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::{Mutex, RwLock};
use tfbox_runtime::{Run, text};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::SetOnce;

use crate::ui::say;

/// Signals this close together count as one, since tools such as `timeout` signal a process and
/// then its group.
const ECHO: Duration = Duration::from_millis(10);

/// Before an interrupted engine stops its providers it saves state, which may take this long.
const ENGINE_STOPS_WITHIN: Duration = Duration::from_secs(7);

/// The latest signal. Tokio installs its handler before it listens, and loses a signal in between.
static CAUGHT: AtomicI32 = AtomicI32::new(0);

/// The latest signal's sender: 0 if it isn't visible from here, or -1 if there is none.
static SENDER: AtomicI32 = AtomicI32::new(-1);

extern "C" fn remember(number: i32, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: the kernel passes a valid `info` to a handler installed with `SA_SIGINFO`.
    let (code, process) = unsafe { ((*info).si_code, (*info).si_pid()) };
    let is_from_a_process = if cfg!(target_os = "linux") { code <= 0 } else { process != 0 };
    SENDER.store(if is_from_a_process { process } else { -1 }, SeqCst);
    CAUGHT.store(number, SeqCst);
}

/// The requests to stop a run. The first request is remembered, however early it arrives.
#[derive(Clone)]
pub struct Stop(Arc<Inner>);

struct Inner {
    run: Run,
    work: OnceLock<Work>,
    /// The time of the latest request. The lock is held while a request is handled.
    latest: Mutex<Option<Instant>>,
    requests: [SetOnce<Request>; 3],
    /// Held for reading until the user has been told of a request.
    telling: RwLock<()>,
}

/// What the engine is doing, where that changes what a request means.
#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    /// With `bars_programs`, a request blocks the engine from starting programs such as
    /// provisioners.
    Applying {
        bars_programs: bool,
    },
    /// The first request stops the tests, and only the next one stops their clean-up.
    Testing,
    Other,
}

pub struct Request {
    cause: String,
    exit_code: i32,
    /// The process that sent the signal, which may be signalling others too. It is 0 if unknown.
    pub sender: Option<i32>,
}

impl Request {
    pub fn is_sigterm(&self) -> bool {
        self.exit_code == 128 + libc::SIGTERM
    }
}

impl Stop {
    pub fn listen(run: &Run) -> Result<Self> {
        let stop = Self(Arc::new(Inner {
            run: run.clone(),
            work: OnceLock::new(),
            latest: Mutex::default(),
            requests: Default::default(),
            telling: RwLock::default(),
        }));
        for (number, name) in
            [(libc::SIGINT, "SIGINT"), (libc::SIGTERM, "SIGTERM"), (libc::SIGHUP, "SIGHUP")]
        {
            if number == libc::SIGHUP && is_ignored(number) {
                continue; // under nohup
            }
            catch(number);
            let (mut signals, stop) = (signal(SignalKind::from_raw(number))?, stop.clone());
            let request = move || {
                let sender = Some(SENDER.load(SeqCst)).filter(|it| *it >= 0);
                stop.take(Request { cause: name.into(), exit_code: 128 + number, sender });
            };
            if CAUGHT.load(SeqCst) == number {
                request();
            }
            tokio::spawn(async move {
                while signals.recv().await.is_some() {
                    request();
                }
            });
        }
        // With SIGXFSZ caught, a write past `ulimit -f` returns an error instead of killing tfbox.
        drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
        Ok(stop)
    }

    /// Call this when the engine is about to start.
    pub fn expect(&self, work: Work) {
        self.0.work.get_or_init(|| work);
    }

    pub fn work(&self) -> Work {
        self.0.work.get().copied().unwrap_or(Work::Other)
    }

    pub fn is_testing(&self) -> bool {
        self.work() == Work::Testing
    }

    /// Stops the run after `limit`, as a signal would.
    pub fn after(&self, limit: Duration, setting: &'static str) {
        let stop = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(limit).await;
            if !stop.is_requested() {
                let cause = format!("the run's limit of {} ({setting})", text::duration(limit));
                // The code that `timeout` exits with.
                stop.take(Request { cause, exit_code: 124, sender: None });
            }
        });
    }

    fn take(&self, request: Request) {
        let Inner { run, latest, requests, telling, .. } = &*self.0;
        let _telling = telling.read();
        let mut latest = latest.lock();
        let place = requests.iter().position(|it| !it.initialized());
        let Some(place) = place.filter(|_| latest.is_none_or(|it| it.elapsed() > ECHO)) else {
            return;
        };
        *latest = Some(Instant::now());
        let cause = request.cause.clone();
        let _ = requests[place].set(request);
        let message = match place + usize::from(!self.is_testing()) {
            0 => {
                run.cancel_building();
                format!(
                    "the tests were cancelled by {cause}. Their clean-up goes on, until a second signal"
                )
            }
            1 => {
                if matches!(self.work(), Work::Applying { .. }) {
                    run.expect_engine_stop(ENGINE_STOPS_WITHIN);
                }
                run.cancel();
                format!("cancelled by {cause}: no new request will start")
            }
            2 => {
                run.cancel_without_grace();
                "no longer waiting for replies".into()
            }
            _ => return,
        };
        drop(latest);
        say::note(message);
    }

    pub fn run(&self) -> &Run {
        &self.0.run
    }

    pub fn is_requested(&self) -> bool {
        self.0.requests[0].initialized()
    }

    /// Waits for the first request.
    pub async fn requested(&self) -> &Request {
        self.taken(0).await
    }

    /// Waits for a second request.
    pub async fn insisted(&self) -> &Request {
        self.taken(1).await
    }

    async fn taken(&self, place: usize) -> &Request {
        let request = self.0.requests[place].wait().await;
        // Wait for `take` to release the lock, by which time it has cancelled the run.
        drop(self.0.latest.lock());
        request
    }

    /// Returns what cancelled the run.
    pub fn cause(&self) -> &str {
        self.0.requests[0].get().map_or("the engine", |first| &first.cause)
    }

    /// Returns the exit code for a cancelled run.
    pub fn exit_code(&self) -> i32 {
        // The process must not exit before it has said why.
        drop(self.0.telling.write());
        self.0.requests[0].get().map_or(1, |first| first.exit_code)
    }
}

/// Installs `remember` as the signal's handler. Tokio's own handler chains to it.
fn catch(number: i32) {
    // SAFETY: all zeroes is a valid `sigaction`, and the handler only stores to atomics.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = remember as *const () as libc::sighandler_t;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigaction(number, &action, std::ptr::null_mut());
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
