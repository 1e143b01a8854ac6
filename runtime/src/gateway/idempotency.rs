//! Keeps a write that may have happened from being sent again blindly, in this run or a later one.

use http::Method;
use sha2::{Digest, Sha256};

use super::family::Effect;
use super::{Failure, Reply, Request, family, witness};
use crate::audit::Event;
use crate::journal::{ReplayDecision, Sending};
use crate::operation::{Operation, Verb, Write, WriteOutcome};

const KEY_HEADERS: [&str; 2] = ["idempotency-key", "x-idempotency-key"];

/// Works out whether the write can safely be repeated, giving it a key if the policy says that the
/// API takes one.
pub(super) fn prepare(operation: &Operation, request: &mut Request) {
    request.digest = digest(request, request.target.as_str());
    let (method, origin, path) = (&request.method, &request.origin, request.target.path());
    let endpoint = format!("{method} {origin}{path} {}", request.aws_actions().concat());
    request.endpoint = Sha256::digest(endpoint).into();

    let named = operation.context.policy.idempotency_header.iter().map(|name| name.0.as_str());
    let own_key = named.chain(KEY_HEADERS).find_map(|name| request.headers.get(name));
    request.own_key = own_key.filter(|key| !key.is_empty()).map(|key| Sha256::digest(key).into());

    if request.effect == Some(Effect::Mutation) {
        (request.is_repeatable, request.own_key) = (false, None);
        return;
    }
    let key = operation.idempotency_key();
    let holds_key = |bytes: &[u8]| memchr::memmem::find(bytes, key.as_bytes()).is_some();
    request.is_repeatable = is_idempotent(operation, request)
        || request.headers.values().any(|value| holds_key(value.as_bytes()))
        || holds_key(request.target.as_str().as_bytes())
        || holds_key(&request.body);
    if let Some(name) = &operation.context.policy.idempotency_header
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

fn digest(request: &Request, target: &str) -> [u8; 32] {
    let parts = [request.method.as_str(), &request.origin.to_string(), target].join(" ");
    let action = request.header_values("x-amz-target").concat();
    Sha256::new()
        .chain_update([parts, action, String::new()].join("\n"))
        .chain_update(&request.body)
        .finalize()
        .into()
}

/// Whether it is safe to repeat with no key. Some APIs make a new object for each PUT, so in a
/// create the method alone doesn't show that.
fn is_idempotent(operation: &Operation, request: &Request) -> bool {
    let methods = request.methods();
    match operation.label.verb {
        _ if request.method.is_safe() || request.effect == Some(Effect::Mutation) => false,
        Verb::Create => {
            methods.iter().all(|method| method == Method::DELETE)
                || family::is_put_to_a_name(request)
        }
        _ => methods.iter().all(Method::is_idempotent),
    }
}

/// Whether sending it could do again what a write in doubt has done.
fn may_duplicate(operation: &Operation, request: &Request, earlier: &Write) -> bool {
    let Some((digest, endpoint)) = earlier.digest.zip(earlier.endpoint) else { return false };
    match earlier.outcome {
        // The next run would choose another key, so this counts only within the operation.
        _ if request.own_key.is_some() && request.own_key == earlier.own_key => false,
        WriteOutcome::InDoubt if digest == request.digest => !request.is_repeatable,
        // A retry may have a new time, boundary or random name in it.
        WriteOutcome::InDoubt
            if endpoint == request.endpoint && operation.label.verb == Verb::Create =>
        {
            !is_idempotent(operation, request)
        }
        _ => false,
    }
}

/// The reply that this very write has had already, if it has.
pub(super) fn earlier_reply(
    operation: &Operation,
    request: &Request,
) -> Result<Option<Reply>, Failure> {
    if operation.ledger.lock().writes.iter().any(|it| may_duplicate(operation, request, it)) {
        return Err(Failure::Unsafe(None));
    }
    let Some(recording) = operation.recording.get().filter(|_| operation.is_applying()) else {
        return Ok(None);
    };
    let path = request.target.path();
    let query = request.target.as_str().strip_prefix(path).unwrap_or_default();
    let sending = Sending {
        digest: &request.digest,
        with_slash: &|| digest(request, &format!("{path}/{query}")),
        summary: &request.summary,
        is_repeatable: request.is_repeatable,
    };
    match recording.replay_decision(&sending) {
        ReplayDecision::None => Ok(None),
        ReplayDecision::Forbids(why) => Err(Failure::Unsafe(Some(why))),
        ReplayDecision::Answered(reply) => {
            operation.audit(Event::Replay { request: &request.summary });
            witness::note(operation, request, &reply, WriteOutcome::Accepted);
            let mut ledger = operation.ledger.lock();
            let position = ledger.write_leaves(&request.summary);
            ledger.settle(position, WriteOutcome::Accepted);
            ledger.answered(format!("{}, from the journal", reply.status()), false);
            ledger.was_replayed = true;
            Ok(Some(reply))
        }
    }
}
