//! Classifies every operation in botocore's models, encoded as its protocol would send it.

use std::process::Command;

use crate::gateway::classify::Class;
use crate::gateway::family::Issue;
use crate::gateway::testing::request;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn script(arguments: &[&str]) -> String {
    let mut python = Command::new(format!("{ROOT}/.tools/moto/bin/python"));
    let output = python.arg(format!("{ROOT}/scripts/aws_operations.py")).args(arguments).output();
    let output = output.expect("moto is installed: run scripts/setup");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn description(service: &str, name: &str, protocol: &str, method: &str, uri: &str) -> String {
    let signature =
        format!("authorization:AWS4-HMAC-SHA256~Credential=a/0/r/{service}/aws4_request");
    let start = |method, path: &str| format!("{method} https://a.amazonaws.com{path} {signature}");
    match protocol {
        "query" | "ec2" => format!("{} =Action={name}&Version=1", start("POST", "/")),
        "json" => format!("{} x-amz-target:Service.{name} ={{}}", start("POST", "/")),
        "smithy-rpc-v2-cbor" => start("POST", &format!("/service/Service/operation/{name}")),
        _ => {
            let label = |part: &str| {
                part.split_once('}').map_or(part.into(), |(name, rest)| match name.ends_with('+') {
                    true => format!("one/two{rest}"),
                    false => format!("arn%3Aone%2Ftwo{rest}"),
                })
            };
            start(method, &String::from_iter(uri.split('{').map(label)))
        }
    }
}

/// A write must never be classified as a read. A read may be refused only if it is newer than the
/// table, or looks just like a write.
#[test]
fn each_operation_is_judged_as_its_model_says() {
    let (mut count, mut wrong, mut refused) = (0, Vec::new(), Vec::new());
    for line in script(&["--all"]).lines() {
        let [service, name, protocol, method, uri, effect] = Vec::from_iter(line.split(' '))[..]
        else {
            panic!("{line}")
        };
        let mut request = request(&description(service, name, protocol, method, uri));
        request.classify(&Default::default());
        let is_issuer = matches!(request.issue, Some(Issue::AwsKeys | Issue::ForOthers));
        match (effect.starts_with("read"), request.class == Class::Write) {
            _ if effect.contains('+') && !is_issuer => wrong.push(line.to_owned()),
            _ if !effect.contains('+') && request.issue == Some(Issue::ForOthers) => {
                wrong.push(line.to_owned())
            }
            (false, false) => wrong.push(line.to_owned()),
            // Lex V1 has a write at the same route, and customers' APIs sign as `execute-api`.
            (true, true)
                if service != "execute-api" && (service, name) != ("lex", "ListImports") =>
            {
                refused.push(format!("{service} {name}"))
            }
            _ => {}
        }
        count += 1;
    }
    assert!(count > 20_000, "{count} operations");
    assert_eq!(wrong, [""; 0]);
    let is_the_tables_version =
        script(&[]).lines().next() == include_str!("operations.txt").lines().next();
    assert!(refused.len() <= if is_the_tables_version { 0 } else { count / 100 }, "{refused:?}");
}
