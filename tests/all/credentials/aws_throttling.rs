//! AWS distinguishes throttling from an exceeded quota by the error code, not the HTTP status.

use std::time::Duration;

use tfbox_tests::{Api, Project, Reply};

use super::aws::{FORM, SCOPE, profile};
use super::{apply, bind, exchange, start};

/// Sets up a write to each path. Only paths under `/aws` are treated as AWS requests.
fn writes(paths: &[&str]) -> (Project, Api) {
    let (project, api) = start();
    project.write("keys", profile("default", "A"));
    bind(&project, &format!("{}/aws", api.url()), &format!("aws = {{ {SCOPE}, file = 'keys' }}"));
    let blocks = paths.iter().zip(0..).map(|(path, number)| {
        exchange("resource", &format!("r{number}"), &format!("{}{path}", api.url()), FORM)
    });
    project.write("main.tf", String::from_iter(blocks));
    (project, api)
}

/// Sets up one write per case. Its first attempt gets the case's reply, and retries succeed.
fn first_answered(cases: Vec<(&str, Reply)>) -> (Project, Api) {
    let (project, api) = writes(&Vec::from_iter(cases.iter().map(|(path, _)| *path)));
    for (path, reply) in cases {
        let mut first = Some(reply);
        api.on("POST", path, move |_, _| first.take().unwrap_or(Reply::empty(200)));
    }
    (project, api)
}

#[test]
fn a_throttled_write_is_sent_again_whatever_the_status() {
    let (project, api) = first_answered(vec![
        ("/aws/a", Reply::new(400, "<Error><Code>Throttling</Code></Error>")),
        ("/aws/b", Reply::new(503, "<Errors><Code>RequestLimitExceeded</Code></Errors>")),
        ("/aws/c", Reply::new(400, r#"{"__type":"com.amazon#ThrottlingException"}"#)),
        ("/aws/d", Reply::empty(429).header("x-amzn-errortype", "TooManyRequestsException:u#v")),
        ("/aws/e", Reply::new(400, r#"{"__type":"LimitExceededException","m":"Rate exceeded"}"#)),
        ("/aws/f", Reply::new(429, "no code")),
        ("/other", Reply::new(429, r#"{"code":"Busy"}"#)),
    ]);
    apply(&project).succeeds().never_says("in doubt");
    assert_eq!(api.requests().len(), 14);
}

#[test]
fn a_quota_or_another_error_goes_to_the_provider_at_once() {
    let (project, api) = first_answered(vec![
        ("/aws/a", Reply::new(429, r#"{"__type":"ServiceQuotaExceededException"}"#)),
        ("/aws/b", Reply::new(400, r#"{"__type":"LimitExceededException"}"#)),
        ("/aws/c", Reply::new(400, "<Code>InvalidName</Code><Message>Throttling</Message>")),
        ("/other", Reply::new(400, "<Code>Throttling</Code>")),
    ]);
    apply(&project).fails().says("ServiceQuotaExceededException").never_says("in doubt");
    assert_eq!(api.requests().len(), 4);
}

#[test]
fn throttling_holds_back_the_other_operations_on_the_host() {
    let slow_down = Reply::new(400, "<Code>Throttling</Code>").header("retry-after", "4");
    let (project, api) = first_answered(vec![("/aws/a", slow_down)]);
    project.append("main.tf", &exchange("resource", "b", &format!("{}/b", api.url()), "wait = 3"));

    apply(&project).succeeds();
    let waited = api.wait_for(1, "GET", "/b").at - api.requests()[0].at;
    assert!(waited >= Duration::from_secs(4), "{waited:?}");
}

#[test]
fn a_write_that_is_throttled_until_the_deadline_is_in_no_doubt() {
    let (project, api) = writes(&["/aws"]);
    project.append("tfbox.toml", "[providers.snoops.timeouts]\ncreate = '3s'");
    api.on("POST", "/", |_, _| {
        Reply::new(503, "<Code>SlowDown</Code>").header("retry-after", "60")
    });

    apply(&project).fails().says("timeouts.create").never_says("in doubt");
}
