//! Creates its object, checkpoints it if its value is "checkpoint", and traps.

use tfbox_test_guests::types::{ApplyRequest, Object};
use tfbox_test_guests::{Provider, export, host, server};

struct TrapsAfterWrite;
export!(TrapsAfterWrite);

impl Provider for TrapsAfterWrite {
    fn write(plan: ApplyRequest) -> Object {
        let thing = server::created(server::post(&plan).send().unwrap());
        if thing.value.as_str() == Some("checkpoint") {
            host::checkpoint(&thing.into_object()).unwrap();
        }
        std::process::abort();
    }
}
