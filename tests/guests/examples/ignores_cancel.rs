//! Goes on writing whatever becomes of its requests, and then claims success.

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
