use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wasmtime::Engine;

/// How long a guest computes before it lets another run.
const TIME_SLICE: Duration = Duration::from_millis(2);

/// Advances an engine's epoch, but only while a guest is on a CPU, so that waiting costs nothing.
pub(super) struct Ticker {
    thread: Thread,
    computing: Option<Arc<AtomicUsize>>,
    busy: Arc<Mutex<Duration>>,
}

impl Ticker {
    pub(super) fn start(engine: Engine) -> io::Result<Self> {
        let computing = Arc::new(AtomicUsize::new(0));
        let watched = Arc::downgrade(&computing);
        let busy = Arc::new(Mutex::default());
        let total = busy.clone();
        let thread = thread::Builder::new().name("tfbox-ticker".into()).spawn(move || {
            while let Some(count) = watched.upgrade().map(|count| count.load(SeqCst)) {
                if count == 0 {
                    thread::park();
                }
                let started = Instant::now();
                thread::sleep(TIME_SLICE);
                engine.increment_epoch();
                *total.lock() += started.elapsed() * count as u32;
            }
        })?;
        Ok(Self { thread: thread.thread().clone(), computing: Some(computing), busy })
    }

    /// Returns the approximate total time that guests have spent on a CPU.
    pub(super) fn busy(&self) -> Duration {
        *self.busy.lock()
    }

    /// Keeps the epoch moving whenever `guest` is being polled.
    pub(super) async fn watch<T>(&self, guest: impl Future<Output = T>) -> T {
        let mut guest = pin!(guest);
        poll_fn(|context| {
            let _computing = self.computing.as_deref().map(Computing::start);
            self.thread.unpark();
            guest.as_mut().poll(context)
        })
        .await
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.computing = None;
        self.thread.unpark();
    }
}

struct Computing<'a>(&'a AtomicUsize);

impl<'a> Computing<'a> {
    fn start(count: &'a AtomicUsize) -> Self {
        count.fetch_add(1, SeqCst);
        Self(count)
    }
}

impl Drop for Computing<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}
