//! Keeps a write that may have happened from being sent again blindly, in this run or a later one.

use sha2::{Digest, Sha256};

use super::{Failure, Reply, Request};
use crate::audit::Event;
use crate::journal::Precedent;
use crate::operation::{Fate, Operation};

/// Works out whether the write can safely be repeated, giving it a key if the policy says that the
/// API takes one.
pub(super) fn prepare(operation: &Operation, request: &mut Request) {
    let parts =
        [request.method.as_str(), &request.origin.to_string(), request.target.as_str()].join(" ");
    let action = request.header_values("x-amz-target").concat();
    request.digest = Sha256::new()
        .chain_update([parts, action, String::new()].join("\n"))
        .chain_update(&request.body)
        .finalize()
        .into();

    let key = operation.idempotency_key();
    let holds_key = |bytes: &[u8]| memchr::memmem::find(bytes, key.as_bytes()).is_some();
    request.is_repeatable = request.methods().iter().all(http::Method::is_idempotent)
        && !request.method.is_safe()
        || request.headers.values().any(|value| holds_key(value.as_bytes()))
        || holds_key(request.target.as_str().as_bytes())
        || holds_key(&request.body);
    if let Some(name) = &operation.scope.policy.idempotency_header
        && !request.is_repeatable
        && !request.headers.contains_key(&name.0)
    {
        // Each of an operation's writes needs a key of its own.
        let hash = Sha256::new().chain_update(&key).chain_update(request.digest).finalize();
        let key = uuid::Builder::from_random_bytes(std::array::from_fn(|position| hash[position]))
            .into_uuid();
        request.headers.extend(key.to_string().try_into().map(|value| (name.0.clone(), value)));
        request.is_repeatable = true;
    }
}

/// The reply that this very write has had already, if it has.
pub(super) fn earlier_reply(
    operation: &Operation,
    request: &Request,
) -> Result<Option<Reply>, Failure> {
    let is_doubtful = |write: &crate::operation::Write| {
        write.fate == Fate::InDoubt && write.digest == Some(request.digest)
    };
    if !request.is_repeatable && operation.trail.lock().writes.iter().any(is_doubtful) {
        return Err(Failure::Unsafe(format!(
            "{} was not sent again, since it may have happened already.",
            request.summary
        )));
    }
    let Some(recording) = operation.recording.get() else { return Ok(None) };
    match recording.precedent(&request.digest, request.is_repeatable) {
        Precedent::None => Ok(None),
        Precedent::Forbids(why) => Err(Failure::Unsafe(why)),
        Precedent::Answered(reply) => {
            operation.audit(Event::Replay { request: &request.summary });
            let mut trail = operation.trail.lock();
            let position = trail.write_leaves(&request.summary);
            trail.settle(position, Fate::Accepted);
            trail.answered(format!("{}, from the journal", reply.status()), false);
            trail.was_replayed = true;
            Ok(Some(reply))
        }
    }
}
