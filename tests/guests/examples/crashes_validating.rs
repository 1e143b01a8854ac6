//! Returns its schema, and traps when a resource is validated.

use tfbox_test_guests::types::{Diagnostic, Subject, ValidateRequest};
use tfbox_test_guests::{Provider, export};

struct CrashesValidating;
export!(CrashesValidating);

impl Provider for CrashesValidating {
    fn validate(request: ValidateRequest) -> Vec<Diagnostic> {
        if !matches!(request.subject, Subject::Provider) {
            // Abort, because a panic's message would be mistaken for a panic in tfbox.
            std::process::abort();
        }
        Vec::new()
    }
}
