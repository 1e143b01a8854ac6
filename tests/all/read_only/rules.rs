//! `plan_writes`. The gateway has unit tests for the rules that a denial suggests.

use tfbox_tests::Reply;

use crate::script::{DENIED, Scripted};
use crate::willing_server;

#[test]
fn a_plan_write_is_logged_as_a_write_and_never_repeated() {
    let api = willing_server();
    let guest =
        Scripted::allowing(&api, "plan_writes = [{ method = 'POST', path = '/v1/**/lease-*' }]");
    api.on("POST", "/v1/lease-lost", |_, _| Reply::disconnect());
    guest.plan(&["POST API/v1/a/b/lease-1", "POST API/v1/a/lease-1/b"]).gave(&["200", DENIED]);
    guest.plan(&["POST API/v1/lease-lost", "POST API/v1/lease-lost"]).says("was not sent again");

    assert_eq!(api.writes(), ["POST /v1/a/b/lease-1", "POST /v1/lease-lost"]);
    let requests = guest.audit_log().into_iter().filter(|line| line["event"] == "request");
    assert_eq!(Vec::from_iter(requests.map(|line| line["write"] == true)), [true; 2]);
}
