use tokio_util::sync::CancellationToken;

use super::*;
use crate::gateway::idempotency;
use crate::gateway::testing::{classified, policy, reply, stop};
use crate::operation::Verb;

const SECOND: Duration = Duration::from_secs(1);

fn in_a_create(description: &str) -> Request {
    let mut request = classified(description, "");
    if request.is_write() {
        idempotency::prepare(&mut request, Verb::Create, "the-key", None);
    }
    request
}

/// Returns the pause after one reply, and the cool-down that the reply starts.
fn after(request: &str, answer: &str, rules: &str) -> (Option<Duration>, Option<Duration>) {
    let (request, cool_downs) = (in_a_create(request), CoolDowns::default());
    let (result, rules) = (Ok(reply(answer)), policy(rules).retry);
    let pause = Attempts::default().pause_after(&result, &request, &rules, &cool_downs);
    (pause, cool_downs.left(&request.origin))
}

fn is_retried(request: &str, answer: &str, rules: &str) -> bool {
    after(request, answer, rules).0.is_some()
}

/// Returns how many times the request is sent if it always fails in this way.
fn attempts(request: &str, failure: fn() -> Failure) -> usize {
    let (request, mut attempts) = (in_a_create(request), Attempts::default());
    let pause = || attempts.pause_after(&Err(failure()), &request, &[], &CoolDowns::default());
    1 + std::iter::from_fn(pause).take(100).count()
}

#[test]
fn a_throttled_write_is_sent_again_and_holds_its_host_back() {
    let (pause, cool_down) = after("POST /things", "429 retry-after:60", "");
    assert!(pause.is_some() && cool_down.is_some_and(|it| it > 50 * SECOND && it <= 60 * SECOND));
}

#[test]
fn any_other_error_is_the_guests_to_handle() {
    for status in ["400", "404", "409", "500", "502", "503", "504"] {
        assert_eq!(after("GET /things", status, ""), (None, None), "{status}");
    }
}

#[test]
fn an_unavailable_server_that_names_a_time_gets_a_read_again_but_not_a_create() {
    assert!(is_retried("GET /things", "503 retry-after:0", ""));
    assert!(!is_retried("POST /things", "503 retry-after:0", ""));
    assert!(is_retried("POST /things", "503 retry-after:0", "retry = [{ status = 503 }]"));
}

#[test]
fn a_rule_retries_only_the_reply_that_it_names() {
    let rule = "retry = [{ status = 409, body = 'InProgress' }]";
    assert!(is_retried("POST /things", "409 =AnotherOperationInProgress", rule));
    assert!(is_retried("POST /things", "409 =InProgress", rule));
    assert!(!is_retried("POST /things", "409 =Exists", rule));
    assert!(!is_retried("POST /things", "400 =InProgress", rule));
    assert_eq!(
        after("POST /things", "409 retry-after:9 =InProgress", rule),
        (Some(9 * SECOND), None)
    );
}

#[test]
fn a_date_in_retry_after_is_read_against_the_servers_clock() {
    let date = "Sun,~06~Nov~1994~08:49";
    let throttle = reply(&format!("429 date:{date}:37~GMT retry-after:{date}:38~GMT"));
    assert_eq!(retry_after(&throttle), Some(SECOND));
    assert_eq!(
        retry_after(&reply(&format!("429 retry-after:{date}:38~GMT"))),
        Some(Duration::ZERO)
    );
}

#[test]
fn no_value_of_retry_after_overflows() {
    for (value, expected) in
        [("0.5", Some(SECOND / 2)), ("1e99", Some(LONGEST_COOL_DOWN)), ("-1", None), ("soon", None)]
    {
        assert_eq!(retry_after(&reply(&format!("429 retry-after:{value}"))), expected, "{value}");
    }
}

#[test]
fn a_broken_connection_is_retried_only_if_the_request_is_safe_to_repeat() {
    let broken = || Failure::Net(Net::Broken(String::new()));
    let put_to_a_name = "PUT /subscriptions/s/resourceGroups/g?api-version=1";
    for request in ["GET /things/1", "DELETE /things/1", put_to_a_name] {
        assert_eq!(attempts(request, broken), 3, "{request}");
    }
    for request in ["POST /things", "PUT /things/1"] {
        assert_eq!(attempts(request, broken), 1, "{request}");
        assert_eq!(attempts(request, || Failure::Slow(SECOND)), 1, "{request}");
        assert_eq!(attempts(request, || Failure::Unsent(String::new())), 3, "{request}");
    }
}

#[test]
fn a_connection_that_timed_out_is_not_tried_again() {
    fn failure(kind: std::io::ErrorKind) -> Failure {
        Failure::Net(Net::Connect { peer: String::new(), cause: kind.into() })
    }
    assert_eq!(attempts("POST /things", || failure(std::io::ErrorKind::ConnectionRefused)), 3);
    assert_eq!(attempts("GET /things", || failure(std::io::ErrorKind::TimedOut)), 1);
}

#[test]
fn pauses_grow_to_a_ceiling() {
    let (request, mut attempts) = (in_a_create("GET /things"), Attempts::default());
    let pause = || attempts.pause_after(&Ok(reply("429")), &request, &[], &CoolDowns::default());
    let pauses = Vec::from_iter(std::iter::from_fn(pause).take(40));
    assert!(pauses[0] <= FIRST_PAUSE + Duration::from_millis(1));
    let allowed = LONGEST_PAUSE / 2..=LONGEST_PAUSE;
    assert!(pauses[7..].iter().all(|pause| allowed.contains(pause)), "{pauses:?}");
}

#[tokio::test]
async fn a_cool_down_that_outlasts_the_deadline_is_not_waited_for() {
    let (request, cool_downs) = (in_a_create("GET /things"), CoolDowns::default());
    let (stop, status) = (stop(&CancellationToken::new()), StatusTracker::default());
    assert_eq!(wait_turn(&request, Duration::ZERO, &cool_downs, &stop, &status).await, Ok(()));
    cool_downs.extend(&request.origin, LONGEST_COOL_DOWN);
    let waited = wait_turn(&request, Duration::ZERO, &cool_downs, &stop, &status).await;
    assert!(waited.unwrap_err().starts_with("https://api.test asks for a wait of"));
}

#[test]
fn a_write_to_a_busy_parent_in_azure_is_sent_again_unless_it_could_undo_the_other_change() {
    let put = "PUT /subscriptions/s/resourceGroups/g/providers/Microsoft.Network/n/a?api-version=1";
    let busy = r#"409 ={"error": {"code": "AnotherOperationInProgress"}}"#;
    assert!(is_retried(&format!(r#"{put} ={{"name": "a"}}"#), busy, ""));
    assert!(is_retried(&format!(r#"{put} if-match:1 ={{"etag": "1"}}"#), busy, ""));
    assert!(!is_retried(&format!(r#"{put} ={{"etag": "1"}}"#), busy, ""));
    assert!(!is_retried(put, r#"409 ={"error": {"code": "Conflict"}}"#, ""));
    let failed =
        r#""code": "ReferencedResourceNotProvisioned", "message": "It is in Failed state""#;
    assert!(!is_retried(put, &format!(r#"400 ={{"error": {{{failed}}}}}"#), ""));
    assert!(!is_retried("PUT /things/a", busy, ""));
}
