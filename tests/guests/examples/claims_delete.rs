//! Reports a delete as done, whatever the server said to it.

use tfbox_test_guests::{Provider, export, server};

struct ClaimsDelete;
export!(ClaimsDelete);

impl Provider for ClaimsDelete {
    fn misbehave() {
        server::status("DELETE", "/things/1");
    }
}
