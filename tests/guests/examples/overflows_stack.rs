//! Recurses without end.

use std::hint::black_box;

use tfbox_test_guests::{Provider, export};

struct OverflowsStack;
export!(OverflowsStack);

impl Provider for OverflowsStack {
    fn misbehave() {
        // Calling through a pointer, with work afterwards, stops this being optimised into a loop.
        black_box(Self::misbehave as fn())();
        black_box(());
    }
}
