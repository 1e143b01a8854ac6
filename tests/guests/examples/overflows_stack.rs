//! Recurses without end.

use std::hint::black_box;

use tfbox_test_guests::{Provider, export};

struct OverflowsStack;
export!(OverflowsStack);

impl Provider for OverflowsStack {
    fn misbehave() {
        // Through a pointer, and with work after it, so that the call can't become a loop.
        black_box(Self::misbehave as fn())();
        black_box(());
    }
}
