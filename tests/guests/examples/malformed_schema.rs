//! Returns a truncated schema.

use tfbox_test_guests::{Provider, export};

struct MalformedSchema;
export!(MalformedSchema);

impl Provider for MalformedSchema {
    fn schema() -> String {
        r#"{"resource_schemas": {"test_thing": "#.into()
    }
}
