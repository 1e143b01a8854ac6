//! Reports that its object is in use by something that never releases it, and would retry forever.

use tfbox_test_guests::host::{Outlook, still_in_use};
use tfbox_test_guests::{Provider, export};

struct StaysInUse;
export!(StaysInUse);

impl Provider for StaysInUse {
    fn misbehave() {
        loop {
            still_in_use("a machine that is running", Outlook::Staying);
        }
    }
}
