//! Keeps a write that may have happened from being sent again blindly, in this run or a later one.

use http::Method;
use sha2::{Digest, Sha256};

use super::family::Effect;
use super::{Failure, Reply, Request, family};
use crate::journal::{MAX_LOOKUP, RecentRead, Recording, ReplayDecision, Sending, WriteOutcome};
use crate::ledger::{Write, WriteHashes};
use crate::operation::Verb;
use crate::policy::HeaderName;

const KEY_HEADERS: [&str; 2] = ["idempotency-key", "x-idempotency-key"];

/// Hashes the write and decides whether it is safe to repeat. If the policy names the API's
/// idempotency `header`, this fills it with a value derived from the operation's `key`.
pub(super) fn prepare(request: &mut Request, verb: Verb, key: &str, header: Option<&HeaderName>) {
    request.hashes = hashes(request, header);
    if request.effect == Some(Effect::Mutation) {
        (request.is_repeatable, request.hashes.own_key) = (false, None);
        return;
    }
    let holds_key = |bytes: &[u8]| memchr::memmem::find(bytes, key.as_bytes()).is_some();
    request.is_repeatable = is_idempotent(request, verb)
        || request.headers.values().any(|value| holds_key(value.as_bytes()))
        || holds_key(request.target.as_str().as_bytes())
        || holds_key(&request.body);
    if let Some(HeaderName(name)) = header
        && !request.is_repeatable
        && !request.headers.contains_key(name)
    {
        // Each of an operation's writes needs a key of its own.
        let hash = Sha256::new().chain_update(key).chain_update(request.hashes.digest).finalize();
        let key = uuid::Builder::from_random_bytes(std::array::from_fn(|position| hash[position]));
        let value = key.into_uuid().to_string().try_into();
        request.headers.extend(value.map(|value| (name.clone(), value)));
        request.is_repeatable = true;
    }
}

fn hashes(request: &Request, key_header: Option<&HeaderName>) -> WriteHashes {
    let (method, origin, path) = (&request.method, &request.origin, request.target.path());
    let endpoint = format!("{method} {origin}{path} {}", request.aws_actions().concat());
    let mut key_headers = key_header.map(|name| name.0.as_str()).into_iter().chain(KEY_HEADERS);
    let own_key = key_headers.find_map(|name| Some(request.headers.get(name)?.as_bytes().into()));
    let own_key = own_key.or_else(|| family::client_token(request).map(String::into_bytes));
    WriteHashes {
        digest: digest(request, request.target.as_str()),
        endpoint: Sha256::digest(endpoint).into(),
        own_key: own_key.filter(|key| !key.is_empty()).map(|key| Sha256::digest(key).into()),
    }
}

/// The journal stores a keyed hash of this, so it must not change between releases.
fn digest(request: &Request, target: &str) -> [u8; 32] {
    let parts = [request.method.as_str(), &request.origin.to_string(), target].join(" ");
    let action = request.header_values("x-amz-target").concat();
    Sha256::new()
        .chain_update([parts, action, String::new()].join("\n"))
        .chain_update(&request.body)
        .finalize()
        .into()
}

/// Returns whether the write is safe to repeat with no key. Some APIs make a new object for each
/// PUT, so in a create the method alone is not enough.
fn is_idempotent(request: &Request, verb: Verb) -> bool {
    let methods = request.methods();
    match verb {
        _ if request.method.is_safe() || request.effect == Some(Effect::Mutation) => false,
        Verb::Create => {
            methods.iter().all(|method| method == Method::DELETE)
                || family::is_put_to_a_name(request)
        }
        _ => methods.iter().all(Method::is_idempotent),
    }
}

/// Refuses a write that could repeat one of this operation's writes in doubt.
pub(super) fn check_earlier_writes(
    request: &Request,
    verb: Verb,
    earlier: &[Write],
) -> Result<(), Failure> {
    let own = request.hashes;
    let may_duplicate = |other: WriteHashes| {
        // The next run would choose another key, so the guest's key counts only in this operation.
        if own.own_key.is_some() && own.own_key == other.own_key {
            false
        } else if own.digest == other.digest {
            !request.is_repeatable
        } else {
            // A retry may have a new timestamp, boundary or random name in it.
            own.endpoint == other.endpoint && verb == Verb::Create && !is_idempotent(request, verb)
        }
    };
    let in_doubt = earlier.iter().filter(|write| write.outcome == WriteOutcome::InDoubt);
    match in_doubt.filter_map(|write| write.hashes).any(may_duplicate) {
        true => Err(Failure::Unsafe(None)),
        false => Ok(()),
    }
}

/// Notes a create's read, and returns what an interrupted run of that create read before it wrote.
pub(super) fn replay_read(
    request: &Request,
    reply: &Reply,
    recording: &Recording,
) -> Option<Reply> {
    recording.looked(RecentRead {
        digest: digest(request, request.target.as_str()),
        place: (request.method == Method::GET).then(|| place(request)),
        is_miss: matches!(reply.status().as_u16(), 404 | 410)
            || family::says_absent(request, reply),
        reply: detached(reply),
    })
}

/// A reply's body counts against the guest's limit for as long as it is held.
fn detached(reply: &Reply) -> Reply {
    reply.clone().map(|body| body[..body.len().min(MAX_LOOKUP + 1)].to_vec().into())
}

pub(super) fn place(request: &Request) -> String {
    format!("{}{}", request.origin, request.target.path())
}

/// Returns the reply that an interrupted run got for this same write, if the journal has it.
pub(super) fn replay(request: &Request, recording: &Recording) -> Result<Option<Reply>, Failure> {
    let path = request.target.path();
    let query = request.target.as_str().strip_prefix(path).unwrap_or_default();
    let sending = Sending {
        digest: &request.hashes.digest,
        with_slash: &|| digest(request, &format!("{path}/{query}")),
        summary: &request.summary,
        place: &place(request),
        body: &request.body,
        is_repeatable: request.is_repeatable,
    };
    match recording.replay_decision(&sending) {
        ReplayDecision::Send => Ok(None),
        ReplayDecision::Refuse(why) => Err(Failure::Unsafe(Some(why))),
        ReplayDecision::Replay(reply) => Ok(Some(reply)),
    }
}

#[cfg(test)]
mod tests;
