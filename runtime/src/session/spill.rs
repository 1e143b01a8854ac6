//! Decides when a second instance helps the shared one, which has only one thread.
//!
//! It takes only the calls that compute: validating, upgrading and planning. A provider's mutexes,
//! rate limiters and login are for its requests, so it gets no help if those calls make any. Each
//! kind of call has to show that in the first instance, before any goes to the second.

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::contract::Subject;
use crate::sandbox::Request;

/// How long calls must have queued before the memory of a second instance is worth it.
const LEAST_QUEUING: Duration = Duration::from_millis(400);

/// In an apply a change follows its plan within this time, so no plan spills before it is seen.
const TIME_TO_APPLY: Duration = Duration::from_millis(200);

static HAS_CORES: LazyLock<bool> =
    LazyLock::new(|| std::thread::available_parallelism().is_ok_and(|it| it.get() > 1));

#[derive(Default)]
pub(super) struct Spill(Mutex<Load>);

/// A verb, and the type that it is for.
type Kind = (Discriminant<Request>, String);

#[derive(Default)]
struct Load {
    /// When the first call of each kind ended.
    computed: HashMap<Kind, Instant>,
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
    kind: Kind,
    pub(super) is_in_second: bool,
}

impl Spill {
    /// Returns `None` for a call that belongs to the first instance whatever the load.
    pub(super) fn place(&self, request: &Request, start_time: Duration) -> Option<Place<'_>> {
        let mut load = self.0.lock();
        load.has_applied |= matches!(request, Request::Apply(_));
        let kind = (discriminant(request), computed_type(request)?.to_owned());
        let may_spill = load.computed.get(&kind).is_some_and(|ended| match request {
            // A change may count on what its plan has left in memory.
            Request::Plan(_) => !load.has_applied && ended.elapsed() >= TIME_TO_APPLY,
            _ => true,
        });
        load.measure();
        load.has_started |= *HAS_CORES && load.queuing >= LEAST_QUEUING.max(4 * start_time);
        // The first instance has the reads too.
        let is_shorter = load.running[1] <= 2 * load.running[0] + 1;
        let is_in_second = may_spill && load.has_started && !load.is_ruled_out && is_shorter;
        load.running[usize::from(is_in_second)] += 1;
        Some(Place { spill: self, kind, is_in_second })
    }

    /// Call this when configuring or computing has reached outside the sandbox, or when an instance
    /// has files that the other couldn't see.
    pub(super) fn rule_out(&self) {
        self.0.lock().is_ruled_out = true;
    }
}

/// Returns the type that a computing call is for, which is empty for the `provider` block.
fn computed_type(request: &Request) -> Option<&str> {
    match request {
        Request::Validate(it) => match &it.subject {
            Subject::Provider => Some(""),
            Subject::Managed(name) | Subject::Data(name) | Subject::Ephemeral(name) => Some(name),
        },
        Request::UpgradeState(it) | Request::UpgradeIdentity(it) => Some(&it.type_name),
        Request::Plan(it) => Some(&it.type_name),
        _ => None,
    }
}

impl Place<'_> {
    /// Call this once the call is answered, and after any [`Spill::rule_out`] that it causes.
    pub(super) fn answered(&self) {
        self.spill.0.lock().computed.entry(self.kind.clone()).or_insert_with(Instant::now);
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::{EngineFeatures, ValidateRequest};

    #[test]
    fn a_kind_of_call_spills_only_after_one_has_been_answered_by_the_first_instance() {
        let spill = Spill::default();
        spill.0.lock().has_started = true;
        let place = |name: &str| {
            let subject = Subject::Managed(name.into());
            let (config, features) = (Vec::new(), EngineFeatures::empty());
            let request = Request::Validate(ValidateRequest { subject, config, features });
            spill.place(&request, Duration::ZERO).unwrap()
        };

        let first = place("a");
        assert!(!first.is_in_second && !place("a").is_in_second);
        first.answered();
        assert!(place("a").is_in_second && !place("b").is_in_second);
        spill.rule_out();
        assert!(!place("a").is_in_second);
    }
}
