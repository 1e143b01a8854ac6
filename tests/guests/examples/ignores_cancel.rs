//! Keeps writing whether or not its requests succeed, and then reports success.

use tfbox_test_guests::types::{ApplyRequest, Object};
use tfbox_test_guests::{Provider, export, server};

struct IgnoresCancel;
export!(IgnoresCancel);

impl Provider for IgnoresCancel {
    fn write(plan: ApplyRequest) -> Object {
        let thing = server::created(server::post(&plan).send().unwrap());
        for _ in 0..100 {
            server::status("POST", "/steps");
        }
        thing.into_object()
    }
}
