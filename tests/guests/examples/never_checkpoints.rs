//! Creates its object and waits until it is ready, without ever checkpointing.

use std::time::Duration;

use tfbox_test_guests::types::{ApplyRequest, Object};
use tfbox_test_guests::{Provider, export, server};

struct NeverCheckpoints;
export!(NeverCheckpoints);

impl Provider for NeverCheckpoints {
    fn write(plan: ApplyRequest) -> Object {
        let thing = server::created(server::post(&plan).send().unwrap());
        while server::status("GET", "/ready") != Some(200) {
            tfbox_sdk::host::sleep(Duration::from_millis(100));
        }
        thing.into_object()
    }

    fn read(current: Object) -> Object {
        server::read(current)
    }
}
