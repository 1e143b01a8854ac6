//! Logs 64 MiB, and then goes on as if nothing had happened.

use tfbox_test_guests::{Provider, export, host};

struct FloodsLog;
export!(FloodsLog);

impl Provider for FloodsLog {
    fn misbehave() {
        let line = "x".repeat(8 << 10);
        for _ in 0..8 << 10 {
            host::log(host::Level::Warn, &line);
        }
    }
}
