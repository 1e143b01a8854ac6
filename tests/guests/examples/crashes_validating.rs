//! Gives its schema, and traps when a resource is validated.

use tfbox_test_guests::types::{Diagnostic, Subject, ValidateRequest};
use tfbox_test_guests::{Provider, export};

struct CrashesValidating;
export!(CrashesValidating);

impl Provider for CrashesValidating {
    fn validate(request: ValidateRequest) -> Vec<Diagnostic> {
        assert!(matches!(request.subject, Subject::Provider), "the resource is not wired up");
        Vec::new()
    }
}
