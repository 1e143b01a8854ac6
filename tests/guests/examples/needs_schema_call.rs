//! Learns its types only when it is asked for its schema, which most instances never are.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tfbox_test_guests::types::{Diagnostic, Severity, Subject, ValidateRequest};
use tfbox_test_guests::{Provider, export, schema};

static KNOWS_ITS_TYPES: AtomicBool = AtomicBool::new(false);

struct NeedsSchemaCall;
export!(NeedsSchemaCall);

impl Provider for NeedsSchemaCall {
    fn schema() -> String {
        KNOWS_ITS_TYPES.store(true, Relaxed);
        schema::basic().to_string()
    }

    fn validate(request: ValidateRequest) -> Vec<Diagnostic> {
        if KNOWS_ITS_TYPES.load(Relaxed) || matches!(request.subject, Subject::Provider) {
            return Vec::new();
        }
        vec![Diagnostic {
            severity: Severity::Error,
            summary: "No types are known".into(),
            detail: String::new(),
            path: Vec::new(),
        }]
    }
}
