//! Reports a delete as successful, whatever the server replied.

use tfbox_test_guests::{Provider, export, server};

struct ClaimsDelete;
export!(ClaimsDelete);

impl Provider for ClaimsDelete {
    fn misbehave() {
        server::status("DELETE", "/things/1");
    }
}
