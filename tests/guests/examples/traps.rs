//! Executes WebAssembly's `unreachable`.

use tfbox_test_guests::{Provider, export};

struct Traps;
export!(Traps);

impl Provider for Traps {
    fn misbehave() {
        std::process::abort();
    }
}
