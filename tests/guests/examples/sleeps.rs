//! Blocks for an hour in a single call to the WASI clock.

use tfbox_test_guests::{Provider, export};
use wasip2::clocks::monotonic_clock;

const HOUR_IN_NANOSECONDS: u64 = 3_600_000_000_000;

struct Sleeps;
export!(Sleeps);

impl Provider for Sleeps {
    fn misbehave() {
        monotonic_clock::subscribe_duration(HOUR_IN_NANOSECONDS).block();
    }
}
