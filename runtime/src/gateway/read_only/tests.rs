use super::*;
use crate::gateway::testing::{KnownSecrets, classified};
use crate::operation::{Label, Verb};

const FORM: &str = "content-type:application/x-www-form-urlencoded";

/// Returns the advice, if a plan under these `rules` denies the request.
fn denial(description: &str, rules: &str, secrets: &KnownSecrets) -> Option<String> {
    let label = Label { verb: Verb::Read, subject: "data.a".into() };
    let advice = Advice { provider: "p", label: &label, revealing_types: &[] };
    let request = classified(description, rules);
    assert!(check(&request, true, advice, secrets.masker()).is_ok());
    match check(&request, false, advice, secrets.masker()) {
        Err(Failure::Denied { remedy, .. }) => Some(remedy.text),
        verdict => verdict.map(|()| None).unwrap(),
    }
}

/// Each case is a read that looks like a write, followed by the writes that most resemble it.
#[test]
fn a_suggested_rule_covers_that_kind_of_request_alone() {
    let cases: [&[&str]; 11] = [
        &[r#"POST /metadata ={"type": "export"}"#, r#"POST /metadata ={"type": "replace"}"#],
        &[
            "POST / X-Amz-Target:TrentService.Decrypt ={}",
            "POST / X-Amz-Target:TrentService.CreateKey ={}",
            "POST /",
            "POST /a X-Amz-Target:TrentService.Decrypt",
        ],
        &[
            "POST /own/widgets?dryRun=All",
            "POST /own/widgets",
            "POST /own/widgets?dryRun=",
            r#"POST /own/widgets ={"a": "&dryRun=All&"}"#,
            "POST /own/widgets/a?dryRun=All",
        ],
        &[
            &format!("POST / {FORM} =Action=DescribeVpcs"),
            &format!("POST / {FORM} =Action=DeleteVpc"),
        ],
        &[
            r#"POST /rpc ={"method": "host.get"}"#,
            r#"POST /rpc ={"method": "host.delete"}"#,
            r#"POST /rpc =[{"method": "host.get"}, {"Method": "host.delete"}]"#,
        ],
        &[r#"POST /soap SOAPAction:"urn:Get""#, r#"POST /soap SOAPAction:"urn:Set""#],
        &[
            r#"POST /v2 ={"query": "{ a }"}"#,
            r#"POST /v2 ={"query": "mutation { a }"}"#,
            r#"POST /v2 ={"id": "stored"}"#,
        ],
        &["POST /things?search", "POST /things"],
        &["POST /things", "POST /things/1/delete", "PUT /things"],
        &["POST /**/*", "POST /things"],
        &["POST /fetch/https://a.test/b", "POST /fetch/https://a.test/c"],
    ];
    let secrets = KnownSecrets::default();
    for case in cases {
        let (read, writes) = case.split_first().unwrap();
        let advice = denial(read, "", &secrets).unwrap();
        let (_, keys) = advice.split_once("[[providers.p.reads]]").unwrap();
        let rule = format!("[[reads]]{keys}");
        assert_eq!(denial(read, &rule, &secrets), None, "{rule}");
        for write in writes {
            assert!(denial(write, &rule, &secrets).is_some(), "{write} passes {rule}");
        }
    }
}

#[test]
fn no_reads_rule_is_suggested_for_what_is_known_to_write() {
    for write in [
        "PUT /things/1",
        "DELETE /things/1",
        "POST /api/v1/namespaces/n/pods",
        "POST /v1/projects/p:setIamPolicy",
        r#"POST /graphql ={"query": "mutation { a }"}"#,
    ] {
        let advice = denial(write, "", &KnownSecrets::default()).unwrap();
        assert!(advice.contains("plan_writes") && !advice.contains(".reads]]"), "{advice}");
    }
}

#[test]
fn no_rule_is_suggested_for_a_path_that_no_rule_can_match() {
    for write in ["POST /a/../b", "POST /a/%2e/b", "POST //a"] {
        let advice = denial(write, "", &KnownSecrets::default()).unwrap();
        assert!(advice.ends_with("no rule on a path allows it."), "{advice}");
    }
}

#[test]
fn a_suggestion_has_a_wildcard_in_place_of_a_secret() {
    let secrets = KnownSecrets::default();
    secrets.1.add("hunter22");
    let advice = denial("POST /a/hunter22/b?op=get-hunter22", "", &secrets).unwrap();
    assert!(
        advice.contains(r#"path = "/a/*/b""#) && advice.contains(r#"op = "get-*""#),
        "{advice}"
    );
}
