use hmac::{Hmac, Mac};
use serde_json::json;
use sha2::{Digest, Sha256};
use tfbox_tests::{Reply, Request};

use super::sources::trusting;
use super::{apply, assert_nowhere, bind, exchange, logged, start};

pub(super) const SCOPE: &str = "service = 'ec2', region = 'eu-west-1'";
pub(super) const FORM: &str = r#"method = "POST"
  headers = { content-type = "application/x-www-form-urlencoded" }"#;

/// Verifies a signature as AWS would, where the secret key is `MARKER-` followed by the key id. The
/// request's path and query must already be canonical. Returns the id, region and service.
pub fn signer(request: &Request) -> String {
    let header = request.header("authorization").unwrap();
    let field = |name| header.split_once(name).unwrap().1.split(',').next().unwrap();
    let (id, scope) = field("Credential=").split_once('/').unwrap();
    let names = field("SignedHeaders=");
    assert!(names.contains("host"));
    let headers =
        names.split(';').map(|name| format!("{name}:{}\n", request.header(name).unwrap()));
    let body_form = request.header("x-amz-content-sha256").filter(|it| it.contains("UNSIGNED"));
    let hash = |bytes: &[u8]| format!("{:x}", Sha256::digest(bytes));
    let query = request.query.as_deref().unwrap_or_default();
    let canonical = [
        &request.method,
        &request.path,
        query,
        &String::from_iter(headers),
        names,
        &body_form.map_or_else(|| hash(&request.body), Into::into),
    ];
    let date = request.header("x-amz-date").unwrap();
    let text = ["AWS4-HMAC-SHA256", date, scope, &hash(canonical.join("\n").as_bytes())].join("\n");
    let signature = scope.split('/').chain([&*text]).fold(
        format!("AWS4MARKER-{id}").into_bytes(),
        |key, part| {
            Hmac::<Sha256>::new_from_slice(&key)
                .unwrap()
                .chain_update(part)
                .finalize()
                .into_bytes()
                .to_vec()
        },
    );
    assert_eq!(hex::encode(signature), field("Signature="));
    let scope: Vec<_> = scope.split('/').collect();
    format!("{id} {} {}", scope[1], scope[2])
}

pub(super) fn profile(name: &str, id: &str) -> String {
    format!(
        "[{name}]\r\naws_access_key_id = {id}\r\naws_secret_access_key = MARKER-{id}\r\n\
         aws_session_token = MARKER-session-{id}\r\n"
    )
}

pub fn printed(id: &str, expiration: &str) -> String {
    let secret = format!("MARKER-{id}");
    json!({ "Version": 1, "AccessKeyId": id, "SecretAccessKey": secret, "Expiration": expiration })
        .to_string()
}

#[test]
fn requests_are_signed_with_keys_from_each_source() {
    let (project, api) = start();
    api.on("*", "/", |request, _| Reply::new(200, format!("{:?}", request.headers)));
    project
        .write("keys", format!("\u{feff}{}{}", profile("default", "OTHER"), profile("ci", "FILE")));
    project.write("../home/.aws/credentials", profile("usual", "HOME"));
    project.write("printed", printed("COMMAND", "2999-01-01T00:00:00+02:00"));
    let claim = r#"headers = { authorization = "AWS4-HMAC-SHA256 Credential=x/0/us-west-2/logs/aws4_request" }"#;
    let cases = [
        (SCOPE.into(), "", "VARIABLE eu-west-1 ec2"),
        (format!("{SCOPE}, file = 'keys', profile = 'ci'"), "", "FILE eu-west-1 ec2"),
        ("service = 's3', profile = 'usual'".into(), "", "HOME ap-south-1 s3"),
        ("command = ['/bin/cat', 'printed']".to_owned(), claim, "COMMAND us-west-2 logs"),
    ];
    let blocks = cases.iter().enumerate().map(|(number, (keys, lines, _))| {
        let url = format!("{}/{number}", api.url());
        bind(&project, &url, &format!("aws = {{ {keys} }}"));
        let lines = format!("method = \"PUT\"\nbody = \"text\"\n{lines}");
        exchange("resource", &format!("r{number}"), &format!("{url}?a=b"), &lines)
    });
    project.write("main.tf", String::from_iter(blocks));

    let outcome = trusting(&project, apply(&project))
        .env("AWS_ACCESS_KEY_ID", "VARIABLE")
        .env("AWS_SECRET_ACCESS_KEY", "MARKER-VARIABLE\n")
        .env("AWS_SESSION_TOKEN", "MARKER-session")
        .env("AWS_REGION", "ap-south-1")
        .succeeds();
    let request = |number| api.wait_for(1, "PUT", &format!("/{number}"));
    for (number, (.., expected)) in cases.iter().enumerate() {
        assert_eq!(signer(&request(number)), *expected);
    }
    assert_eq!(request(0).header("x-amz-security-token"), Some("MARKER-session"));
    assert!(request(2).header("x-amz-content-sha256").is_some());
    std::fs::remove_file(project.outside("home/.aws/credentials")).unwrap();
    assert_nowhere("MARKER", &project, &outcome);
}

#[test]
fn a_plan_judges_a_host_with_an_aws_credential_by_the_action() {
    let (project, api) = start();
    project.write("keys", profile("default", "A"));
    bind(&project, &api.url(), &format!("aws = {{ {SCOPE}, file = 'keys' }}"));
    let post = |name, action| {
        exchange("data", name, &api.url(), &format!("{FORM}\nbody = \"Action={action}\""))
    };
    let get = exchange("data", "c", &format!("{}/?Action=DeleteSubnet", api.url()), "");
    project.write("main.tf", post("a", "DescribeVpcs") + &post("b", "DeleteVpc") + &get);

    logged(&project, "plan")
        .fails()
        .says(r#"Action = "DeleteVpc""#)
        .says(r#"Action = "DeleteSubnet""#);
    let bodies: Vec<_> = api.requests().into_iter().map(|request| request.body).collect();
    assert_eq!(bodies, ["Action=DescribeVpcs"]);
}

#[test]
fn an_expired_token_fails_at_once_unless_the_file_has_new_keys() {
    let (project, api) = start();
    project.write("keys", profile("default", "OLD"));
    bind(&project, &api.url(), &format!("aws = {{ {SCOPE}, file = 'keys' }}"));
    project.write("main.tf", exchange("resource", "a", &api.url(), FORM));
    let expired = || Reply::new(403, "<Code>ExpiredToken</Code> The token has expired");
    let signers = || Vec::from_iter(api.take_requests().iter().map(signer));

    api.on("POST", "/", move |_, _| expired());
    apply(&project).fails().says("The token has expired").never_says("in doubt");
    assert_eq!(signers(), ["OLD eu-west-1 ec2"]);

    let file = project.path("keys");
    api.on("POST", "/", move |request, _| match request.header("x-amz-security-token") {
        Some("MARKER-session-NEW") => Reply::empty(200),
        _ => std::fs::write(&file, profile("default", "NEW")).map(|()| expired()).unwrap(),
    });
    apply(&project).succeeds();
    assert_eq!(signers(), ["OLD eu-west-1 ec2", "NEW eu-west-1 ec2"]);
}

#[test]
fn a_command_runs_again_only_once_its_keys_have_expired() {
    let (project, api) = start();
    project.write("printed", printed("STALE", "2001-01-01T00:00:00Z"));
    bind(&project, &api.url(), &format!("aws = {{ {SCOPE}, command = ['/bin/cat', 'printed'] }}"));
    let (file, mut ids) = (project.path("printed"), ["FRESH", "UNUSED"].into_iter());
    api.on("GET", "/", move |_, _| {
        let Some(id) = ids.next() else { return Reply::empty(200) };
        std::fs::write(&file, printed(id, "2999-01-01T00:00:00Z")).unwrap();
        Reply::empty(307).header("location", "/")
    });
    project.write("main.tf", exchange("data", "a", &api.url(), ""));

    trusting(&project, logged(&project, "plan")).succeeds();
    let expected = ["STALE", "FRESH", "FRESH"].map(|id| format!("{id} eu-west-1 ec2"));
    assert_eq!(Vec::from_iter(api.requests().iter().map(signer)), expected);
}
