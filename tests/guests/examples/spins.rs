//! Computes forever, and never calls the host.

use tfbox_test_guests::{Provider, export};

struct Spins;
export!(Spins);

impl Provider for Spins {
    fn misbehave() {
        loop {
            std::hint::spin_loop();
        }
    }
}
