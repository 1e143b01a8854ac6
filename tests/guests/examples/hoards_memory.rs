//! Holds 128 MiB at once, a mebibyte at a time, and then goes on as if nothing had happened.

use std::hint::black_box;

use tfbox_test_guests::{Provider, export};

struct HoardsMemory;
export!(HoardsMemory);

impl Provider for HoardsMemory {
    fn misbehave() {
        let hoard: Vec<_> = (0..128).map(|_| vec![1_u8; 1 << 20]).collect();
        black_box(hoard);
    }
}
