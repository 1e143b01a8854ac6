//! A token that a server issues in exchange for the host's credential never reaches the guest.

use serde_json::json;
use tempfile::NamedTempFile;
use tfbox_tests::{Api, Project, Reply, compress, on_both_engines};

use super::aws::{profile, signer};
use super::aws_sources::{form, sts};
use super::{TOKEN, apply, assert_nowhere, bind, exchange, logged, sent, start};
use crate::script::{DENIED, Scripted};

on_both_engines!(a_provider_logs_in_with_a_placeholder_while_it_is_configured);

const ISSUED: &str = "i55ued-MARKER-9f8e7d6c";
const FORM: &str = "Content-Type:application/x-www-form-urlencoded";

/// A guest with a credential for `api`. In `keys`, `SECRET` stands for a file that holds `secret`.
fn guest(api: &Api, secret: &str, policy: &str, keys: &str) -> (Scripted, NamedTempFile) {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, secret).unwrap();
    let keys = keys.replace("SECRET", &format!("{:?}", file.path()));
    let policy = format!(
        "allow_hosts = ['http://127.0.0.1:*']\n{policy}\n[[credentials]]\nhosts = ['API']\nplaceholder = 'mine'\n{keys}"
    );
    (Scripted::new(api, &policy), file)
}

/// Asserts that the guest saw a substitute token and no secret. The guest reports the reply that it
/// saw with the step `GET API/saw =$0`.
#[track_caller]
fn assert_saw_no_secret(api: &Api) {
    let saw = form(&api.requests().into_iter().rfind(|it| it.path == "/saw").unwrap());
    assert!(saw.contains("tfboxissued") && !saw.contains("MARKER"), "{saw}");
}

fn a_provider_logs_in_with_a_placeholder_while_it_is_configured(project: Project) {
    let (api, login) = (Api::start(), Api::start());
    login.on("POST", "/any/where", |_, _| Reply::json(200, &json!({ "access_token": ISSUED })));
    let url = format!("{}/any/where", login.url());
    let block = format!(
        "oauth_client_credentials {{\noauth_client_id = \"ci\"\noauth_client_secret = \"mine\"\noauth_token_endpoint = {url:?}\n}}"
    );
    project.use_restapi(&api, &block);
    project.edit("tfbox.toml", "allow_hosts = [", &format!("allow_hosts = [{:?}, ", login.url()));
    project.write("main.tf", crate::object("a"));
    project.plain("init").succeeds();
    project.plain(crate::APPLY).succeeds();
    let native = sent(&api, "/", "authorization").pop();
    // With no credential in the policy, the provider's own login needs no rule.
    project.assert_no_changes();

    let client = format!(
        "oauth2 = {{ token_url = {url:?}, client_id = 'ci', client_secret_env = 'API_TOKEN' }}"
    );
    project.append(
        "tfbox.toml",
        &format!(
            "[[providers.restapi.credentials]]\nhosts = [{:?}]\nplaceholder = 'mine'\n{client}",
            api.url()
        ),
    );
    login.take_requests();
    let outcome = logged(&project, "plan -detailed-exitcode").succeeds();
    // The header encodes `ci:` and the secret, percent-encoded as OAuth requires.
    assert_eq!(sent(&login, "/", "authorization"), ["Basic Y2k6dDBrZW4lMkZNQVJLRVIlMkIxJTNE"]);
    assert_eq!(sent(&api, "/", "authorization").pop(), native);
    assert_nowhere("MARKER", &project, &outcome);
}

#[test]
fn a_logins_tokens_work_only_at_the_credentials_hosts() {
    let (api, other) = (crate::willing_server(), crate::willing_server());
    api.on("POST", "/oauth/token", |_, _| {
        let tokens = json!({ "access_token": format!("eyJh.eyJjbGFpbXM.{ISSUED}"), "refresh_token": "refresh-MARKER-7k2q9x", "expires_in": 1.50 });
        Reply::new(200, compress("gzip", tokens.to_string())).header("content-encoding", "gzip")
    });
    let (guest, _file) = guest(&api, TOKEN, "", "login_file = SECRET");
    guest
        .plan(&[
            &format!(
                "POST API/oauth/token {FORM} =grant_type=password&username=mine&password=mine"
            ),
            r#"take access_token":" ""#,
            r#"take refresh_token":" ""#,
            "GET API/saw =$0",
            "GET API/use Authorization:Bearer~$1 X-Note:$1",
            &format!("GET {}/use Authorization:Bearer~$1", other.url()),
            &format!("POST API/oauth/token {FORM} =grant_type=refresh_token&refresh_token=$2"),
        ])
        .gave(&["200", "taken", "taken", "200", "200", "200", "200"]);

    assert_saw_no_secret(&api);
    let logins = Vec::from_iter(api.requests().iter().filter(|it| it.method == "POST").map(form));
    assert_eq!(
        logins,
        [
            "grant_type=password&username=mine&password=t0ken%2FMARKER%2B1%3D",
            "grant_type=refresh_token&refresh_token=refresh-MARKER-7k2q9x"
        ]
    );
    assert_eq!(sent(&api, "/use", "authorization"), [format!("Bearer eyJh.eyJjbGFpbXM.{ISSUED}")]);
    // The substitute token keeps the real token's claims.
    for elsewhere in [sent(&api, "/use", "x-note"), sent(&other, "/use", "authorization")] {
        assert!(elsewhere[0].contains("eyJh.eyJjbGFpbXM.tfboxissued"), "{elsewhere:?}");
    }
}

#[test]
fn a_login_that_a_rule_names_keeps_its_token_and_its_cookie_in_the_host() {
    let api = crate::willing_server();
    api.on("POST", "/enter", |_, _| {
        let cookie = format!("sid=cookie-{ISSUED}; HttpOnly");
        Reply::json(200, &json!({ "data": { "token": ISSUED } })).header("set-cookie", &cookie)
    });
    let (guest, _file) =
        guest(&api, TOKEN, "reads = [{ method = 'POST', path = '/enter' }]", "login_file = SECRET");
    let steps = [
        r#"POST API/enter ={"password": "mine"}"#,
        r#"take token":" ""#,
        "take sid= ;",
        "GET API/saw =$0",
        "GET API/use X-Token:$1 Cookie:sid=$2",
    ];
    guest.plan(&steps).gave(&["200", "taken", "taken", "200", "200"]);
    guest.apply(&[r#"POST API/people ={"password": "mine"}"#]).gave(&["200"]);

    assert_saw_no_secret(&api);
    assert_eq!(api.wait_for(1, "POST", "/enter").json().unwrap()["password"], TOKEN);
    assert_eq!(api.wait_for(1, "POST", "/people").json().unwrap()["password"], "mine");
    assert_eq!(sent(&api, "/use", "x-token"), [ISSUED]);
    assert_eq!(sent(&api, "/use", "cookie"), [format!("sid=cookie-{ISSUED}")]);
}

#[test]
fn vaults_child_token_needs_one_line_and_stays_in_the_host() {
    let api = crate::willing_server();
    api.on("POST", "/v1/auth/token/create", |request, _| {
        match request.header("x-vault-wrap-ttl") {
            None => Reply::json(200, &json!({ "auth": { "client_token": ISSUED } })),
            Some(_) => Reply::json(200, &json!({ "wrap_info": { "token": ISSUED } })),
        }
    });
    let keys = "header = { name = 'X-Vault-Token', value_file = SECRET }";
    let create = "POST API/v1/auth/token/create X-Vault-Token:mine";
    let denied = guest(&api, TOKEN, "", keys).0.plan(&[create]);
    denied.gave(&[DENIED]).says("[[providers.tries.plan_writes]]");

    let (guest, _file) = guest(&api, TOKEN, &denied.rule(), keys);
    for create in [create, &format!("{create} X-Vault-Wrap-TTL:1")] {
        let steps =
            [create, r#"take token":" ""#, "GET API/saw =$0", "GET API/use X-Vault-Token:$1"];
        guest.plan(&steps).gave(&["200", "taken", "200", "200"]);
        assert_saw_no_secret(&api);
    }
    assert_eq!(sent(&api, "/use", "x-vault-token"), [ISSUED; 2]);
    let first = guest.audit_log().into_iter().find(|line| line["event"] == "request");
    assert_eq!(first.unwrap()["write"], true);
}

#[test]
fn keys_from_any_action_work_as_placeholders_and_sign_as_themselves() {
    let api = sts();
    api.on("GET", "/", |_, _| Reply::empty(200));
    api.on("POST", "/clusters", |_, _| {
        let keys = json!({ "accessKeyId": "SESSION", "secretAccessKey": "MARKER-SESSION", "sessionToken": "MARKER-session" });
        Reply::json(200, &json!({ "credentials": keys }))
    });
    let (guest, _file) =
        guest(&api, &profile("default", "BASE"), "", "aws = { file = SECRET, region = 'r' }");
    let signed = |id: &str, service: &str| {
        format!(
            "Authorization:AWS4-HMAC-SHA256~Credential={id}/0/r/{service}/aws4_request,Signature=0"
        )
    };
    let action = |name| {
        (
            format!("POST API/ {} {FORM} =Action={name}", signed("mine", "sts")),
            "take <AccessKeyId> <",
        )
    };
    let pod =
        format!("POST API/clusters/a/assume-role-for-pod-identity {}", signed("mine", "eks-auth"));
    for (ask, take) in [
        action("GetSessionToken"),
        action("GetFederationToken"),
        action("AssumeRoot"),
        (pod, r#"take accessKeyId":" ""#),
    ] {
        let presigned =
            "GET API/use?X-Amz-Credential=$1%2F0%2Fr%2Fs3%2Faws4_request&X-Amz-Signature=0&a=b";
        let steps = [
            &ask,
            take,
            &format!("GET API/saw {} =$0", signed("mine", "s3")),
            &format!("GET API/use {}", signed("$1", "s3")),
            presigned,
        ];
        guest.plan(&steps).gave(&["200", "taken", "200", "200", "200"]);
        assert_saw_no_secret(&api);
        let uses = api.take_requests().into_iter().filter(|it| it.path == "/use");
        assert_eq!(Vec::from_iter(uses.map(|it| signer(&it))), ["SESSION r s3"; 2]);
    }

    guest
        .plan(&[
            &format!("GET API/own {}", signed("OWN", "s3")),
            "GET API/own?X-Amz-Credential=OWN",
        ])
        .gave(&["200"; 2]);
    assert_eq!(
        sent(&api, "/own", "authorization"),
        ["AWS4-HMAC-SHA256 Credential=OWN/0/r/s3/aws4_request,Signature=0", ""]
    );

    let password =
        format!("POST API/ {} X-Amz-Target:A.GetAuthorizationToken", signed("mine", "ecr"));
    guest.plan(&[&password]).gave(&[DENIED]).says(r#"reveal_secrets = ["tries_script"]"#);
}

#[test]
fn a_create_that_returns_a_token_keeps_its_object_without_it() {
    let (project, api) = start();
    bind(&project, &api.url(), "bearer_env = 'API_TOKEN'");
    api.on("POST", "/", |_, _| Reply::json(201, &json!({ "status": { "token": ISSUED } })));
    let url = format!("{}/api/v1/namespaces/n/serviceaccounts/a/token", api.url());
    project.write("main.tf", exchange("resource", "a", &url, "method = \"POST\""));
    let line = r#"reveal_secrets = ["snoops_exchange"]"#;

    let outcome = apply(&project).fails();
    assert_nowhere("MARKER", &project, outcome.says(line));
    let instance = &project.instances("snoops_exchange.a")[0];
    assert_eq!(
        [&instance["status"], &instance["attributes"]["seen"]],
        [&json!("tainted"), &json!(null)]
    );

    project.edit("tfbox.toml", "allow_hosts", &format!("{line}\nallow_hosts"));
    apply(&project).succeeds();
    assert!(project.attributes("snoops_exchange.a")["seen"].to_string().contains(ISSUED));
}
