use tfbox_sdk::testing::{Exchange, Harness, json};

use crate::Api;
use crate::thing::Thing;

fn harness() -> Harness<Api> {
    let mut harness = Harness::new();
    harness
        .configure(json!({ "url": "https://api.example" }))
        .unwrap();
    harness
}

#[test]
fn a_thing_is_created_updated_imported_and_deleted() {
    let mut harness = harness();

    let post = Exchange::new("POST", "/things").json(json!({ "name": "a" }));
    harness.expect(post.reply_json(201, json!({ "id": "7" })));
    let thing = harness.create::<Thing>(json!({ "name": "a" })).unwrap();
    assert_eq!(harness.checkpoints(), [json!({ "id": "7", "name": "a" })]);

    harness.expect(Exchange::new("PUT", "/things/7").json(json!({ "name": "b" })));
    let thing = harness
        .update::<Thing>(&thing, json!({ "name": "b" }))
        .unwrap();

    harness.expect(Exchange::new("GET", "/things/7").reply_json(200, json!({ "name": "b" })));
    assert_eq!(harness.import::<Thing>("7").unwrap(), thing);

    harness.expect(Exchange::new("DELETE", "/things/7").reply(204, ""));
    harness.delete::<Thing>(&thing).unwrap();
}

#[test]
fn a_refused_create_leaves_nothing_in_state() {
    let mut harness = harness();
    harness.expect(Exchange::new("POST", "/things").reply(409, "that name is taken"));
    let failure = harness.create::<Thing>(json!({ "name": "a" })).unwrap_err();
    assert!(failure.to_string().contains("that name is taken"));
    assert!(failure.state.is_null());
}
