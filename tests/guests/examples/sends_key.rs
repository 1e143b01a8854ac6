//! Puts the host's idempotency key in its create.

use tfbox_test_guests::types::{ApplyRequest, Object};
use tfbox_test_guests::{Provider, export, host, server};

struct SendsKey;
export!(SendsKey);

impl Provider for SendsKey {
    fn write(plan: ApplyRequest) -> Object {
        let request = server::post(&plan).header("idempotency-key", host::idempotency_key());
        server::created(request.send().unwrap()).into_object()
    }
}
