//! Reads a reply to its end, with no limit on its size or its time.

use tfbox_test_guests::{Provider, export, server};

struct ReadsAnyBody;
export!(ReadsAnyBody);

impl Provider for ReadsAnyBody {
    fn misbehave() {
        server::request("GET", "/body").send().unwrap();
    }
}
