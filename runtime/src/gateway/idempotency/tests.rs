use super::*;
use crate::gateway::testing::{classified, policy};

fn prepared(description: &str, verb: Verb, key: &str, settings: &str) -> Request {
    let mut request = classified(description, "");
    prepare(&mut request, verb, key, policy(settings).idempotency_header.as_ref());
    request
}

fn is_repeatable(description: &str, verb: Verb) -> bool {
    prepared(description, verb, "the-key", "").is_repeatable
}

/// Returns whether `next` may be sent after `first` has ended with `outcome`.
fn may_follow(first: &str, outcome: WriteOutcome, next: &str, verb: Verb) -> bool {
    let [first, next] = [first, next].map(|it| prepared(it, verb, "the-key", ""));
    let first = Write { summary: first.summary, hashes: Some(first.hashes), place: None, outcome };
    check_earlier_writes(&next, verb, &[first]).is_ok()
}

#[test]
fn a_put_is_repeatable_in_an_update_but_not_in_a_create() {
    assert!(is_repeatable("PUT /things/1", Verb::Update));
    assert!(!is_repeatable("PUT /things/1", Verb::Create));
    assert!(!is_repeatable("POST /things/1", Verb::Update));
    assert!(!is_repeatable("PUT /things/1 x-http-method-override:POST", Verb::Update));
}

#[test]
fn the_operations_key_makes_any_write_repeatable_but_a_mutation() {
    for write in ["POST /a token:the-key", "POST /a?token=the-key", "POST /a =token=the-key"] {
        assert!(is_repeatable(write, Verb::Create), "{write}");
    }
    let mutation = r#"POST /graphql token:the-key ={"query": "mutation { a }"}"#;
    assert!(!is_repeatable(mutation, Verb::Create));
}

#[test]
fn each_write_of_each_operation_gets_its_own_key_and_keeps_it() {
    let key = |write, key| {
        let request = prepared(write, Verb::Create, key, "idempotency_header = 'Client-Token'");
        (request.header_values("client-token").concat(), request.is_repeatable)
    };
    let first = key("POST /things =a", "one");
    assert!(first.1);
    assert_eq!(first, key("POST /things =a", "one"));
    assert_ne!(first, key("POST /things =b", "one"));
    assert_ne!(first, key("POST /things =a", "two"));
    assert_eq!(key("POST /things client-token:own", "one"), ("own".into(), false));
}

#[test]
fn a_create_sends_nothing_more_to_an_endpoint_that_has_a_write_in_doubt() {
    let may = |next, verb| may_follow("POST /things =a", WriteOutcome::InDoubt, next, verb);
    assert!(!may("POST /things =a", Verb::Create));
    assert!(!may("POST /things?time=2 =b", Verb::Create));
    assert!(may("POST /others =a", Verb::Create));
    assert!(!may("POST /things =a", Verb::Update));
    assert!(may("POST /things =b", Verb::Update));
    assert!(may_follow("POST /things", WriteOutcome::Refused, "POST /things", Verb::Create));
}

#[test]
fn a_guest_may_retry_with_an_idempotency_key_of_its_own_but_not_with_a_new_one() {
    let first = "POST /things idempotency-key:1";
    let may = |next| may_follow(first, WriteOutcome::InDoubt, next, Verb::Create);
    assert!(may(first));
    assert!(!may("POST /things idempotency-key:2"));
}

#[test]
fn a_write_to_aws_may_be_repeated_with_the_same_client_token() {
    let may =
        |first: &str, next: &str| may_follow(first, WriteOutcome::InDoubt, next, Verb::Create);
    for write in [
        "POST https://ec2.us-east-1.amazonaws.com/ =Action=CreateNatGateway&ClientToken=one",
        r#"POST https://eks.us-east-1.amazonaws.com/clusters ={"clientRequestToken": "one"}"#,
        "POST https://scheduler.us-east-1.amazonaws.com/a?clientToken=one",
        "POST https://aps.us-east-1.amazonaws.com/a x-amzn-client-token:one",
    ] {
        assert!(may(write, write), "{write}");
        assert!(!may(write, &write.replace("one", "two")), "{write}");
        assert!(!may(&write.replace("one", ""), &write.replace("one", "")), "{write}");
    }
    for write in [
        "POST /things =ClientToken=one",
        r#"POST https://eks.us-east-1.amazonaws.com/clusters ={"tags": {"clientToken": "one"}}"#,
        r#"POST https://a.execute-api.us-east-1.amazonaws.com/b ={"clientToken": "one"}"#,
        r#"POST https://lambda.us-east-1.amazonaws.com/f/a/invocations ={"clientToken": "one"}"#,
    ] {
        assert!(!may(write, write), "{write}");
    }
}
