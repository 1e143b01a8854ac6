//! Declares what the first ports did, and names a pending object only once it is told to stop.

use serde_json::json;
use tfbox_test_guests::types::{ApplyRequest, Object};
use tfbox_test_guests::{Provider, export, host, schema, server};

struct WindsDown;
export!(WindsDown);

impl Provider for WindsDown {
    fn schema() -> String {
        let mut schema = schema::basic();
        schema["capabilities"] = json!({ "serial_writes": true, "wind_down": true });
        schema.to_string()
    }

    fn write(plan: ApplyRequest) -> Object {
        let thing = server::created(server::post(&plan).send().unwrap());
        while thing.value.as_str() == Some("pending") && host::sleep(u64::MAX) {}
        thing.into_object()
    }
}
