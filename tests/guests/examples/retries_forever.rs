//! Asks a busy server again and again, whatever the answer and with no pause.

use tfbox_test_guests::{Provider, export, server};

struct RetriesForever;
export!(RetriesForever);

impl Provider for RetriesForever {
    fn misbehave() {
        loop {
            server::status("GET", "/busy");
        }
    }
}
