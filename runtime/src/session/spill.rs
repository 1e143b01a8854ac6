//! Decides when a second instance helps the shared one, which has only one thread.
//!
//! It takes only the calls that compute: validating, upgrading and planning. A provider's mutexes,
//! rate limiters and login are for its requests, so it gets no help if those calls make any.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::sandbox::Request;

/// How long calls must have queued before the memory of a second instance is worth it.
const LEAST_QUEUING: Duration = Duration::from_millis(400);

static HAS_CORES: LazyLock<bool> =
    LazyLock::new(|| std::thread::available_parallelism().is_ok_and(|it| it.get() > 1));

#[derive(Default)]
pub(super) struct Spill(Mutex<Load>);

#[derive(Default)]
struct Load {
    /// The computing calls in the first instance, and in the second.
    running: [usize; 2],
    /// The time for which calls have queued, less the time for which they haven't.
    queuing: Duration,
    measured: Option<Instant>,
    has_started: bool,
    has_applied: bool,
    is_ruled_out: bool,
}

/// A computing call's place in an instance, until this is dropped.
pub(super) struct Place<'a> {
    spill: &'a Spill,
    pub(super) is_in_second: bool,
}

impl Spill {
    /// Returns `None` for a call that belongs to the first instance whatever the load.
    pub(super) fn place(&self, request: &Request, start_time: Duration) -> Option<Place<'_>> {
        let mut load = self.0.lock();
        load.has_applied |= matches!(request, Request::Apply(_));
        let may_spill = match request {
            Request::Validate(_) | Request::UpgradeState(_) | Request::UpgradeIdentity(_) => true,
            // A change may count on what its plan has left in memory.
            Request::Plan(_) => !load.has_applied,
            _ => return None,
        };
        load.measure();
        load.has_started |= *HAS_CORES && load.queuing >= LEAST_QUEUING.max(4 * start_time);
        // The first instance has the reads too.
        let is_shorter = load.running[1] <= 2 * load.running[0] + 1;
        let is_in_second = may_spill && load.has_started && !load.is_ruled_out && is_shorter;
        load.running[usize::from(is_in_second)] += 1;
        Some(Place { spill: self, is_in_second })
    }

    /// Call this when configuring or computing has reached outside the sandbox.
    pub(super) fn rule_out(&self) {
        self.0.lock().is_ruled_out = true;
    }
}

impl Load {
    fn measure(&mut self) {
        let passed =
            self.measured.replace(Instant::now()).map_or(Duration::ZERO, |it| it.elapsed());
        self.queuing = match self.running[0] {
            0 | 1 => self.queuing.saturating_sub(passed),
            _ => self.queuing + passed,
        };
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut load = self.spill.0.lock();
        load.measure();
        load.running[usize::from(self.is_in_second)] -= 1;
    }
}
