//! Tests of the test harness, using the example provider.

use std::time::Duration;

use tfbox_sdk::host;
use tfbox_sdk::http::ErrorKind;
use tfbox_sdk::testing::{Exchange, Harness, Json, json};

include!("../../examples/notes.rs");

fn notes() -> Harness<Notes> {
    let mut harness = Harness::new();
    harness.configure(json!({ "url": "https://notes.example" })).unwrap();
    harness
}

#[test]
fn a_note_goes_through_its_whole_life() {
    let mut harness = notes();
    let plan = harness.plan::<Note>(&Json::Null, json!({ "text": "a" })).unwrap();
    assert_eq!((plan.unknown, plan.changes), (vec!["id".into()], true));

    harness.expect(Exchange::new("POST", "/notes/").body("a").reply(201, "n 1"));
    let note = harness.create::<Note>(json!({ "text": "a" })).unwrap();
    assert_eq!(harness.checkpoints(), [json!({ "id": "n 1", "text": "a" })]);
    assert_eq!(harness.update::<Note>(&note, json!({ "text": "a" })).unwrap(), note);
    assert_eq!(harness.resume::<Note>(&note, json!({ "text": "a" })).unwrap(), note);

    harness.expect(Exchange::new("PUT", "https://notes.example/notes/n%201").body("b"));
    let note = harness.update::<Note>(&note, json!({ "text": "b" })).unwrap();
    harness
        .expect(Exchange::new("GET", "/notes/n%201").reply(307, "").reply_header("Location", "/x"));
    harness.expect(Exchange::new("GET", "/x").reply(200, "b"));
    assert_eq!(harness.import::<Note>("n 1").unwrap(), note);

    harness.expect(Exchange::new("DELETE", "/notes/n%201").fail(ErrorKind::TimedOut));
    assert_eq!(harness.delete::<Note>(&note).unwrap_err().state, note);
    harness.expect(Exchange::new("GET", "/notes/n%201").reply(404, ""));
    assert_eq!(harness.read::<Note>(&note).unwrap(), Json::Null);
}

#[test]
fn an_invalid_configuration_is_a_failure() {
    assert_eq!(notes().create::<Note>(json!({})).unwrap_err().errors, ["`text` is required"]);
}

#[test]
#[should_panic = "unexpected request POST https://notes.example/notes/: the script has no more"]
fn a_request_beyond_the_script_fails_the_test() {
    let _ = notes().create::<Note>(json!({ "text": "a" }));
}

#[test]
#[should_panic = "its body is `a`, not `b`"]
fn a_request_with_another_body_fails_the_test() {
    let post = Exchange::new("POST", "/notes/").body("b");
    let _ = notes().expect(post).create::<Note>(json!({ "text": "a" }));
}

#[test]
#[should_panic = "the provider never sent GET /notes/1"]
fn an_unused_exchange_fails_the_test() {
    notes().expect(Exchange::new("GET", "/notes/1"));
}

#[test]
fn the_host_works_and_sleeping_takes_no_time() {
    let (mut harness, day) = (notes(), Duration::from_secs(86_400));
    harness.env("REGION", "north");
    let start = host::unix_time();
    host::sleep(day);
    host::progress("booting");
    host::lock("net").unwrap();
    host::shared::update("token", |_| b"t".into()).unwrap();
    assert_eq!((harness.slept(), host::monotonic(), host::unix_time() - start), (day, day, day));
    assert_eq!(harness.events(), ["progress: booting", "lock: net"]);
    assert_eq!((host::env("REGION"), host::env("PATH")), (Some("north".into()), None));
    assert_eq!(host::shared::get("token"), Some(b"t".into()));
}
