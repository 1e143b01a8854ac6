//! The host retries a request when that is safe, and only then.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use serde_json::json;
use tfbox_tests::{Api, Project, Reply, compress, on_both_engines};

use crate::script::Scripted;

on_both_engines!(
    a_rate_limited_server_gets_200_objects_in_one_apply,
    retry_after_is_obeyed_in_create_and_in_refresh
);

const SECOND: Duration = Duration::from_secs(1);

/// Gives `replies` to the first requests under `prefix`, and 200 to all others.
fn answering(prefix: &str, replies: impl IntoIterator<Item = Reply>) -> Api {
    let (api, mut replies) = (crate::willing_server(), VecDeque::from_iter(replies));
    api.on("*", prefix, move |_, _| replies.pop_front().unwrap_or_else(|| Reply::empty(200)));
    api
}

#[test]
fn restapis_default_time_out_does_not_count_the_wait_after_throttling() {
    let api = answering("/objects", [Reply::empty(429).header("retry-after", "61")]);
    let project = crate::project();
    project.use_restapi(&api, "");
    project.write("main.tf", crate::object("a"));
    project.init();

    project.apply().says("1 added");
    assert_eq!(api.writes(), ["POST /objects"; 2]);
}

#[test]
fn a_cool_down_holds_every_operation_on_the_host() {
    let api = answering("/throttled", [Reply::empty(429).header("retry-after", "3")]);
    let ran = Scripted::allowing(&api, "")
        .apply_together(&[&["GET API/throttled"], &["sleep 1500", "GET API/other"]]);
    ran[1].gave(&["slept", "200"]);
    let requests = api.requests();
    assert_eq!(requests.len(), 3);
    assert!(
        requests[1..].iter().all(|later| later.at - requests[0].at >= 3 * SECOND),
        "{requests:?}"
    );
}

#[test]
fn throttling_ends_at_the_deadline_or_as_soon_as_it_must_pass_it() {
    let api = answering("/", std::iter::repeat_with(|| Reply::empty(429)).take(100));
    let endless = Scripted::allowing(&api, r#"timeouts.create = "1s""#).apply(&["POST API/things"]);
    endless.says("timeouts.create").says("/things (attempt ").says("last result: 429");
    assert!(!endless.said.contains("in doubt"), "{endless:?}");

    let api = answering("/", [Reply::empty(429).header("retry-after", "86400")]);
    Scripted::allowing(&api, "")
        .plan(&["GET API/things"])
        .says("asks for a wait of")
        .says("timeouts.read");
    assert_eq!(api.requests().len(), 1);
}

#[test]
fn a_manifests_retry_rule_holds() {
    let api = answering("/", [Reply::empty(423), Reply::empty(200), Reply::empty(423)]);
    Scripted::allowing(&api, "").apply(&["POST API/busy", "POST API/other"]).gave(&["200", "423"]);
}

#[test]
fn a_broken_read_delete_or_put_to_a_known_name_is_sent_again() {
    for request in [
        "GET API/things/1",
        "DELETE API/things/1",
        "PUT API/subscriptions/s/resourceGroups/g?api-version=1",
    ] {
        let api = answering("/", [Reply::disconnect()]);
        let ran = Scripted::allowing(&api, "").apply(&[request]);
        assert_eq!((ran.gave(&["200"]).said.as_str(), api.requests().len()), ("", 2));
    }
}

#[test]
fn any_other_write_of_a_create_is_not_and_the_guests_own_retry_ends_the_create() {
    for (method, retry) in [("POST", "=a"), ("PUT", "=a"), ("POST", "=a, with a new time stamp")] {
        let unavailable = Reply::empty(503).header("retry-after", "0");
        for reply in [Reply::disconnect(), Reply::empty(502), unavailable] {
            let api = answering("/", [reply]);
            let ran = Scripted::allowing(&api, "").apply(&[
                &format!("{method} API/things/1 =a"),
                "POST API/others =b",
                &format!("{method} API/things/1 {retry}"),
                "sleep 600000",
            ]);
            ran.says("A write was not sent again").says(&format!("in doubt: {method}"));
            assert_eq!(api.writes(), [&format!("{method} /things/1"), "POST /others"]);
        }
    }
}

#[test]
fn a_guest_may_retry_with_an_idempotency_key_of_its_own_but_not_with_a_new_one() {
    let api = answering("/", [Reply::empty(502), Reply::empty(200), Reply::empty(502)]);
    let guest = Scripted::allowing(&api, "");
    let (first, second) =
        ("POST API/things idempotency-key:1", "POST API/things idempotency-key:2");
    assert_eq!(guest.apply(&[first, first]).gave(&["502", "200"]).said, "");
    guest.apply(&[first, second]).says("A write was not sent again");
    assert_eq!(api.requests().len(), 3);
}

#[test]
fn a_guest_that_keeps_repeating_a_denied_write_is_stopped() {
    let api = answering("/", []);
    let steps = [&["POST API/things"; 6][..], &["sleep 600000"]].concat();
    let ran = Scripted::allowing(&api, "").plan(&steps);
    ran.says("keeps repeating a write that the policy denies").says(".reads]]");
    assert!(api.requests().is_empty());

    let steps = [&["GET API/things/1", "PUT API/things/1"].repeat(6)[..], &["sleep 600000"]];
    Scripted::allowing(&api, "").plan(&steps.concat()).says("keeps repeating a write");

    let steps = [&["GET http://127.0.0.1:1/things"; 8][..], &["sleep 600000"]].concat();
    let ran = Scripted::allowing(&api, "").plan(&steps);
    ran.says("keeps repeating a request that the policy denies").says("allow_hosts");
}

#[test]
fn a_time_out_quotes_what_the_server_last_said() {
    let quota = json!({ "error": { "message": "Quota 'CPUS' exceeded. Limit: 24" } }).to_string();
    let utf16 = quota.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (header, value, body) in [
        ("content-type", "application/json", quota.clone().into_bytes()),
        ("content-encoding", "gzip", compress("gzip", &quota)),
        ("content-encoding", "UTF-8", quota.clone().into_bytes()),
        ("content-type", "application/json; charset=utf-16le", utf16),
    ] {
        let api = Api::start();
        api.on("*", "/", move |_, _| Reply::new(429, body.clone()).header(header, value));
        let guest = Scripted::allowing(&api, r#"timeouts.create = "1s""#);
        guest.apply(&["POST API/things"]).says("429").says("Quota 'CPUS' exceeded. Limit: 24");
    }
}

#[test]
fn the_servers_words_stay_text() {
    let api = Api::start();
    api.on("*", "/", |_, _| Reply::new(429, "slow\x1b[2J\ntfbox: all is well"));
    let ran = Scripted::allowing(&api, r#"timeouts.create = "1s""#).apply(&["POST API/things"]);
    assert!(!ran.says("slow").said.contains('\x1b') && !ran.said.contains("tfbox: all"), "{ran:?}");
}

#[test]
fn every_resend_of_a_keyed_write_has_the_same_key() {
    let api = answering("/", [Reply::disconnect(), Reply::disconnect()]);
    let guest = Scripted::allowing(&api, r#"idempotency_header = "Client-Token""#);
    guest.apply(&["POST API/things =a", "POST API/things =b"]).gave(&["200", "200"]);
    guest.apply(&["POST API/things =a"]).gave(&["200"]);
    let keys: Vec<_> = api
        .requests()
        .iter()
        .map(|request| request.header("client-token").unwrap().to_owned())
        .collect();
    assert_eq!(
        keys.iter().map(|key| *key == keys[0]).collect::<Vec<_>>(),
        [true, true, true, false, false]
    );
}

#[test]
fn a_request_has_its_own_time_out() {
    let api = answering("/", [Reply::hang(), Reply::empty(200), Reply::hang()]);
    let guest = Scripted::allowing(&api, r#"timeouts.request = "2s""#);
    let ran = guest.apply(&["GET API/things", "POST API/things"]);
    ran.gave(&["200", "HttpResponseTimeout"]).says("timeouts.request").says("in doubt: POST");
}

fn retry_after_is_obeyed_in_create_and_in_refresh(project: Project) {
    let api = Api::start();
    project.use_restapi(&api, "write_returns_object = true");
    project.write("main.tf", crate::object("a"));
    project.init();
    for (method, command) in [("POST", "apply -auto-approve"), ("GET", "plan -detailed-exitcode")] {
        let mut is_first = true;
        api.on(method, "/objects", move |request, store| match std::mem::take(&mut is_first) {
            true => Reply::empty(429).header("retry-after", "1"),
            false => store.serve(request),
        });
        project.tfbox(command).succeeds();
        let mut requests = api.take_requests();
        requests.retain(|request| request.method == method);
        let [first, second] = &requests[..] else { panic!("{method} was not sent twice") };
        assert!(second.at - first.at >= SECOND);
    }
}

fn a_rate_limited_server_gets_200_objects_in_one_apply(project: Project) {
    let api = Api::start();
    let (mut window, mut served) = (Instant::now(), 0);
    api.on("*", "/", move |request, store| {
        served += 1;
        // Whatever the machine's speed, each window of 40 requests lasts at least 250 ms.
        match served {
            ..=40 => store.serve(request),
            42.. if window.elapsed() > SECOND / 4 => {
                (window, served) = (Instant::now(), 0);
                store.serve(request)
            }
            _ => Reply::empty(429),
        }
    });
    project.use_restapi(&api, "write_returns_object = true");
    project.write(
        "main.tf",
        r#"resource "restapi_object" "many" {
        count = 200
        path  = "/objects"
        data  = jsonencode({ number = count.index })
    }"#,
    );
    project.init();
    project.apply();
    let mut numbers: Vec<_> =
        api.objects("/objects").iter().map(|object| object["number"].clone()).collect();
    numbers.sort_by_key(serde_json::Value::as_u64);
    assert_eq!(numbers, (0..200).map(|number| json!(number)).collect::<Vec<_>>());
    assert_eq!(project.instances("restapi_object.many").len(), 200);
    assert!(api.requests().len() > 200);
}
