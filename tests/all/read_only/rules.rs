//! The rules that a denial suggests, and `plan_writes`.

use tfbox_tests::Reply;

use super::FORM;
use crate::script::{DENIED, Scripted};
use crate::willing_server;

/// Each case is a read that is indistinguishable from a write, followed by the most similar writes.
#[test]
fn a_suggested_rule_covers_that_kind_of_request_alone() {
    let api = willing_server();
    let cases: [&[&str]; 10] = [
        &[r#"POST API/metadata ={"type": "export"}"#, r#"POST API/metadata ={"type": "replace"}"#],
        &[
            "POST API/ X-Amz-Target:TrentService.Decrypt ={}",
            "POST API/ X-Amz-Target:TrentService.CreateKey ={}",
            "POST API/",
            "POST API/a X-Amz-Target:TrentService.Decrypt",
        ],
        &[
            "POST API/own/widgets?dryRun=All",
            "POST API/own/widgets",
            "POST API/own/widgets?dryRun=",
            r#"POST API/own/widgets ={"a": "&dryRun=All&"}"#,
            "POST API/own/widgets/a?dryRun=All",
        ],
        &[
            &format!("POST API/ {FORM} =Action=DescribeVpcs"),
            &format!("POST API/ {FORM} =Action=DeleteVpc"),
        ],
        &[
            r#"POST API/rpc ={"method": "host.get"}"#,
            r#"POST API/rpc ={"method": "host.delete"}"#,
            r#"POST API/rpc =[{"method": "host.get"}, {"Method": "host.delete"}]"#,
        ],
        &[r#"POST API/soap SOAPAction:"urn:Get""#, r#"POST API/soap SOAPAction:"urn:Set""#],
        &[
            r#"POST API/v2 ={"query": "{ a }"}"#,
            r#"POST API/v2 ={"query": "mutation { a }"}"#,
            r#"POST API/v2 ={"id": "stored"}"#,
        ],
        &["POST API/things?search", "POST API/things"],
        &["POST API/things", "POST API/things/1/delete", "PUT API/things"],
        &["POST API/**/*", "POST API/things"],
    ];
    let unruled = Scripted::allowing(&api, "");
    for case in cases {
        let (read, writes) = case.split_first().unwrap();
        let denied = unruled.plan(&[read]);
        let ruled = Scripted::allowing(&api, &denied.gave(&[DENIED]).says(".reads]]").rule());
        ruled.plan(&[read]).gave(&["200"]);
        ruled.plan(writes).gave(&vec![DENIED; writes.len()]);
        assert_eq!(api.take_requests().len(), 1);
    }
}

#[test]
fn no_reads_rule_is_suggested_for_what_is_known_to_write() {
    let guest = Scripted::allowing(&willing_server(), "");
    for step in [
        "PUT API/things/1",
        "DELETE API/things/1",
        "POST API/api/v1/namespaces/n/pods",
        "POST API/v1/projects/p:setIamPolicy",
        r#"POST API/graphql ={"query": "mutation { a }"}"#,
    ] {
        let denied = guest.plan(&[step]);
        assert!(!denied.gave(&[DENIED]).says("plan_writes").said.contains(".reads]]"), "{step}");
    }
}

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
