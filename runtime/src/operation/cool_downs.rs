use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::policy::Origin;

pub(crate) const LONGEST_COOL_DOWN: Duration = Duration::from_secs(24 * 60 * 60);

/// The time until which each host has asked clients to back off. A whole run shares it.
#[derive(Default)]
pub(crate) struct CoolDowns(Mutex<HashMap<Origin, Instant>>);

impl CoolDowns {
    pub(crate) fn extend(&self, origin: &Origin, length: Duration) {
        let (mut hosts, now) = (self.0.lock(), Instant::now());
        hosts.retain(|_, until| *until > now);
        let until = hosts.entry(origin.clone()).or_insert(now);
        *until = (*until).max(now + length.min(LONGEST_COOL_DOWN));
    }

    pub(crate) fn left(&self, origin: &Origin) -> Option<Duration> {
        self.0.lock().get(origin)?.checked_duration_since(Instant::now())
    }
}
