//! Reports a guest's progress to the test.

use wasip2::http::outgoing_handler;
use wasip2::http::types::{Fields, OutgoingRequest, Scheme};

/// Sends a `GET` over plain HTTP, and waits for the reply's head.
pub fn get(origin: &str, path: &str) {
    let authority = origin.strip_prefix("http://");
    let request = OutgoingRequest::new(Fields::new());
    request.set_scheme(Some(&Scheme::Http)).unwrap();
    request.set_authority(authority).unwrap();
    request.set_path_with_query(Some(path)).unwrap();
    let reply = outgoing_handler::handle(request, None).unwrap();
    reply.subscribe().block();
}
