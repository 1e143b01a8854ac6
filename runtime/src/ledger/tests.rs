use tfbox_value::{Type, Value, msgpack};

use super::*;
use crate::policy::Origin;

/// Builds the ledger of an apply, from one step for each thing that happened:
///
/// - `POST /things BODY -> 201 BODY` is a request and its reply. A rule calls `SEARCH` a read, and
///   the "body" of a redirect is its location.
/// - `POST /things -> lost` is a request with no reply.
/// - `denied METHOD`, `cut short`, `file` and `checkpoint` are what they say.
pub(crate) fn ledger(steps: &[&str]) -> Ledger {
    let mut ledger = Ledger::default();
    ledger.start_applying();
    for step in steps {
        match (*step, step.strip_prefix("denied ")) {
            ("cut short", _) => ledger.cut_short(),
            ("checkpoint", _) => ledger.set_checkpoint(object("7")),
            ("file", _) => {
                let position = ledger.add_file_write("write a", 1, 100).unwrap();
                ledger.settle_file_write(position, true);
            }
            (_, Some(method)) => {
                ledger.denied(&method.parse().unwrap(), method != "GET");
                ledger.refused("denied");
            }
            _ => send(&mut ledger, step),
        }
    }
    ledger
}

fn send(ledger: &mut Ledger, step: &str) {
    let (request, reply) = step.split_once(" -> ").unwrap();
    let (method, sent) = request.split_once(' ').unwrap();
    let status = reply[..3].parse::<StatusCode>().ok();
    ledger.requested(request);
    ledger.answered(status);
    status.iter().for_each(|_| ledger.add_evidence(evidence::tests::exchange(step)));
    if ["GET", "SEARCH"].contains(&method) {
        return;
    }
    let outcome = match status.map(|it| it.as_u16()) {
        Some(200..300) => WriteOutcome::Accepted,
        Some(302 | 303) => WriteOutcome::Redirected,
        Some(404) => WriteOutcome::Missed,
        Some(300..500) => WriteOutcome::Refused,
        _ => WriteOutcome::InDoubt,
    };
    let digest = <sha2::Sha256 as sha2::Digest>::digest(request).into();
    let (hashes, place) = (Some(WriteHashes { digest, ..Default::default() }), Some(0));
    let position = ledger.add_write(Write { hashes, place, ..Write::unhashed(request) });
    ledger.settle(position, outcome);

    let (method, path) = (method.parse::<Method>().unwrap(), sent.split(' ').next().unwrap());
    let origin = Origin::of(&"https://a.test".parse().unwrap()).unwrap();
    let redirect = status.filter(StatusCode::is_redirection).map(|status| Redirect {
        summary: request.into(),
        status: status.as_u16(),
        location: reply[3..].trim().into(),
        method: method.clone(),
        sent: sent.into(),
        from: (origin.clone(), path.into()),
        to: Some((origin, reply[3..].trim().into())),
    });
    ledger.follow_redirects(&method, path, redirect);
}

pub(crate) fn object(id: &str) -> Object {
    let ty = Type::Object([("id".into(), Type::String)].into());
    Object {
        state: msgpack::encode(&Value::map([("id", id.into())]), &ty).unwrap(),
        ..Object::absent()
    }
}

fn outcomes(ledger: &Ledger) -> Vec<WriteOutcome> {
    ledger.writes().iter().map(|write| write.outcome).collect()
}

#[test]
fn a_write_before_a_denial_is_not_the_delete_unless_its_method_says_so() {
    assert!(!ledger(&["POST /things/1/stop -> 200", "denied POST"]).has_deleted());
    assert!(ledger(&["denied POST", "POST /things/1/delete -> 200"]).has_deleted());
    assert!(ledger(&["DELETE /things/1 -> 200", "denied GET"]).has_deleted());
    assert!(!ledger(&["denied DELETE", "POST /logout -> 200"]).has_deleted());
}

#[test]
fn a_repeat_that_takes_effect_ends_the_doubt_of_that_write_alone() {
    use WriteOutcome::{Accepted, InDoubt, Refused};
    let steps = ["PUT /a -> lost", "PUT /b -> lost", "PUT /a -> 200"];
    assert_eq!(outcomes(&ledger(&steps)), [Refused, InDoubt, Accepted]);
    assert_eq!(outcomes(&ledger(&["PUT /a -> lost", "PUT /a -> 409"])), [InDoubt, Refused]);
}

#[test]
fn the_last_status_belongs_to_the_last_request() {
    let mut ledger = ledger(&["GET /a -> 404"]);
    ledger.requested("GET /a");
    assert_eq!(ledger.last_status(), Some(StatusCode::NOT_FOUND));
    ledger.requested("GET /b");
    assert_eq!(ledger.last_status(), None);
}

#[test]
fn denied_writes_are_counted_for_one_url_at_a_time() {
    let mut ledger = Ledger::default();
    for request in ["PUT /a", "GET /a", "PUT /a"] {
        ledger.requested(request);
        ledger.denied(&Method::PUT, request.starts_with("PUT"));
    }
    assert_eq!(ledger.denied_writes(), 2);
    ledger.requested("PUT /b");
    assert_eq!((ledger.denied_writes(), ledger.denied_requests()), (0, 0));
}

#[test]
fn only_the_writes_of_the_configure_call_are_forgotten_when_an_apply_starts() {
    let mut ledger = Ledger::default();
    send(&mut ledger, "POST /login -> 200");
    ledger.start_applying();
    assert!(ledger.writes().is_empty());
    send(&mut ledger, "POST /things -> 201");
    ledger.stop_applying();
    ledger.start_applying();
    assert_eq!(ledger.writes().len(), 1);
}

#[test]
fn many_calls_on_a_file_are_one_write_and_count_against_the_limit() {
    let mut ledger = ledger(&["file"; 99]);
    assert_eq!(outcomes(&ledger), [WriteOutcome::Accepted]);
    assert_eq!(ledger.add_file_write("write a", 2, 100), None);
    assert!(ledger.add_file_write("write a", 1, 100).is_some());
}

#[test]
fn ownership_takes_a_write_or_an_inheritance() {
    let of = |steps| ledger(steps).ownership(&object("7"));
    assert_eq!(of(&["GET /things/7 -> 200"]), Ownership::Unrelated);
    assert_eq!(of(&["POST /things -> lost"]), Ownership::Unrelated);
    assert_eq!(of(&["POST /things -> 201 {id:7}"]), Ownership::New);
    assert_eq!(of(&["file"]), Ownership::New);
    assert_eq!(of(&["SEARCH /things -> 200 {id:7}"]), Ownership::ProbableByRule);
    assert_eq!(of(&["SEARCH /things -> 200 {id:7}", "denied POST"]), Ownership::Disputed);

    let mut ledger = ledger(&["GET /things/7 -> 200"]);
    ledger.inherit(Some(Ownership::Probable));
    assert_eq!(ledger.ownership(&object("7")), Ownership::Probable);
    ledger.set_disowned(true);
    assert_eq!(ledger.ownership(&object("7")), Ownership::Unrelated);
}

#[test]
fn only_runs_of_stars_that_masking_added_are_remembered() {
    let mut ledger = Ledger::default();
    ledger.masked_reply(b"a *** secret", b"a *** ******");
    assert_eq!(ledger.mask_lengths(), [6]);
}
