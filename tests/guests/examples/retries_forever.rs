//! Retries a request to a busy server forever, whatever the reply and with no pause.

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
