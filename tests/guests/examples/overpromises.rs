//! Has the schema of `full`, and none of its optional exports.

use tfbox_test_guests::{Provider, export, schema};

struct Overpromises;
export!(Overpromises);

impl Provider for Overpromises {
    fn schema() -> String {
        schema::full().to_string()
    }
}
