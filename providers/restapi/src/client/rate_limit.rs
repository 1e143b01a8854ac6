use std::time::Duration;

use tfbox_sdk::Result;
use tfbox_sdk::host::{self, shared};

/// A token bucket that holds one second's requests. All instances share it, as one number: the
/// time at which it will be full again.
pub struct RateLimit {
    /// The time to refill one token, in nanoseconds.
    interval: u64,
    /// The time to refill the whole bucket, in nanoseconds.
    window: u64,
}

impl RateLimit {
    /// Returns `None` unless the rate is above 0.
    pub fn new(per_second: f64) -> Option<Self> {
        let interval = (1e9 / per_second) as u64;
        let window = interval.saturating_mul(per_second.round().max(1.0) as u64);
        (per_second > 0.0).then_some(Self { interval, window })
    }

    /// Reserves a token, and waits until it is available.
    pub fn wait(&self) -> Result<()> {
        let mut wait = 0;
        shared::update("rate_limit", |stored| {
            let full_at = stored.and_then(|bytes| bytes.try_into().ok()).map(u64::from_le_bytes);
            let taken = self.take(full_at.unwrap_or(0), host::monotonic().as_nanos() as u64);
            wait = taken.1;
            taken.0.to_le_bytes().to_vec()
        })?;
        if wait > 0 {
            host::progress("waiting for `rate_limit`");
            host::sleep(Duration::from_nanos(wait));
        }
        Ok(())
    }

    /// Returns when the bucket will be full after one more request, and that request's wait.
    fn take(&self, full_at: u64, now: u64) -> (u64, u64) {
        let full_at = full_at.max(now).saturating_add(self.interval);
        (full_at, (full_at - now).saturating_sub(self.window))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_passes_and_the_rest_is_spaced_out() {
        const SECOND: u64 = 1_000_000_000;
        let limit = RateLimit::new(2.0).unwrap();
        let mut full_at = 0;
        let waits = [0, 0, 0, 0, 10 * SECOND].map(|now| {
            let (next, wait) = limit.take(full_at, now);
            full_at = next;
            wait
        });
        assert_eq!(waits, [0, 0, SECOND / 2, SECOND, 0]);
    }

    #[test]
    fn a_rate_must_be_above_zero() {
        assert!([0.0, -1.0, f64::NAN].into_iter().all(|rate| RateLimit::new(rate).is_none()));
    }
}
