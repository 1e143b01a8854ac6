//! The credential sources that AWS's SDKs search, each faked by a file or a loopback server.

use std::time::Duration;

use serde_json::json;
use tfbox_tests::{Api, Project, Proxy, Reply, Request, Run};

use super::aws::{SCOPE, printed, profile, signer};
use super::{assert_nowhere, bind, exchange, logged, start};

const CONFIG: &str = "../home/.aws/config";
const CREDENTIALS: &str = "../home/.aws/credentials";
pub const FAR_OFF: &str = "2999-01-01T00:00:00Z";

/// Sets up one request to a server that echoes its headers. The credential names no source.
fn one_request() -> (Project, Api) {
    let (project, api) = start();
    api.on("*", "/", |request, _| Reply::new(200, format!("{:?}", request.headers)));
    bind(&project, &api.url(), &format!("aws = {{ {SCOPE} }}"));
    project.write("main.tf", exchange("data", "a", &api.url(), ""));
    (project, api)
}

fn plan(project: &Project, profile: &str) -> Run {
    logged(project, "plan").env("AWS_PROFILE", profile)
}

#[track_caller]
fn assert_signs_as(id: &str, run: Run, api: &Api) {
    run.succeeds().never_says("MARKER");
    let signers = Vec::from_iter(api.take_requests().iter().map(signer));
    assert_eq!(signers, [format!("{id} eu-west-1 ec2")]);
}

pub fn form(request: &Request) -> String {
    String::from_utf8_lossy(&request.body).into()
}

/// Starts a fake STS. A role gets keys whose id is the role's name, and any other session gets the
/// id `SESSION`. A caller's ARN is its [`signer`].
pub fn sts() -> Api {
    let sts = Api::start();
    sts.on("POST", "/", |request, _| {
        let form = form(request);
        let field = |name| form.split('&').find_map(|field| field.strip_prefix(name));
        let (action, id) = (field("Action=").unwrap(), field("RoleArn=").unwrap_or("SESSION"));
        let result = match action {
            "GetCallerIdentity" => format!("<Arn>{}</Arn>", signer(request)),
            _ => format!(
                "<Credentials>\n  <AccessKeyId>{id}</AccessKeyId>\n  <SecretAccessKey>MARKER-{id}</SecretAccessKey>\
                 <SessionToken>MARKER-session-{id}</SessionToken><Expiration>{FAR_OFF}</Expiration>\
                 </Credentials>"
            ),
        };
        Reply::new(200, format!("<{action}Response><{action}Result>{result}</{action}Result></{action}Response>"))
    });
    sts
}

/// Serves a role's keys at `path` to a request that has this header.
fn serve_keys(server: &Api, path: &str, id: &str, (name, value): (&'static str, &'static str)) {
    let keys = json!({
        "AccessKeyId": id, "SecretAccessKey": format!("MARKER-{id}"),
        "Token": "MARKER-session", "Expiration": FAR_OFF,
    });
    server.on("GET", path, move |request, _| match request.header(name) == Some(value) {
        true => Reply::json(200, &keys),
        false => Reply::empty(401),
    });
}

fn with_metadata(run: Run, server: &Api) -> Run {
    run.env("AWS_EC2_METADATA_SERVICE_ENDPOINT", server.url())
        .env("AWS_EC2_METADATA_DISABLED", "false")
}

#[test]
fn each_source_comes_before_the_next() {
    let ((project, api), sts, machine) = (one_request(), sts(), Api::start());
    let roles = "/latest/meta-data/iam/security-credentials/";
    machine.on("PUT", "/latest/api/token", |_, _| {
        Reply::new(200, "session").header("x-aws-ec2-metadata-token-ttl-seconds", "60")
    });
    machine.on("GET", roles, |_, _| Reply::new(200, "web\n"));
    let session = ("x-aws-ec2-metadata-token", "session");
    serve_keys(&machine, &format!("{roles}web"), "INSTANCE", session);
    serve_keys(&machine, "/task", "CONTAINER", ("authorization", "MARKER-pod"));
    project.write("pod", "MARKER-pod\n");
    project.write("jwt", "MARKER-jwt\n");
    let proxy = Proxy::start(&api);

    let instance = || {
        with_metadata(plan(&project, ""), &machine)
            .env("AWS_ENDPOINT_URL", sts.url())
            .env("HTTP_PROXY", proxy.url())
            .env("NO_PROXY", sts.address().to_string())
    };
    assert_signs_as("INSTANCE", instance(), &api);
    let container = || {
        instance()
            .env("AWS_CONTAINER_CREDENTIALS_FULL_URI", format!("{}/task", machine.url()))
            .env("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", project.path("pod"))
    };
    container().fails().says("pod has a line break");
    project.write("pod", "MARKER-pod");
    assert_signs_as("CONTAINER", container(), &api);
    let asked = machine.requests().len();
    project.write(CONFIG, profile("default", "CONFIG"));
    assert_signs_as("CONFIG", container(), &api);
    project.write(CREDENTIALS, profile("default", "FILE"));
    assert_signs_as("FILE", container(), &api);
    let web = || {
        container()
            .env("AWS_WEB_IDENTITY_TOKEN_FILE", project.path("jwt"))
            .env("AWS_ROLE_ARN", "WEB")
    };
    assert_signs_as("WEB", web(), &api);
    let variables = web().env("AWS_ACCESS_KEY_ID", "V").env("AWS_SECRET_ACCESS_KEY", "MARKER-V");
    assert_signs_as("V", variables, &api);

    let last = machine.requests().pop().map(|request| request.line());
    assert_eq!((asked, last.as_deref()), (machine.requests().len(), Some("GET /task")));
    let [exchange] = &sts.requests()[..] else { panic!("STS was not asked just once") };
    assert!(form(exchange).contains("WebIdentityToken=MARKER-jwt"));
}

#[test]
fn a_chain_of_roles_is_assumed_in_order() {
    let ((project, api), sts) = (one_request(), sts());
    project.write("../keys", profile("base", "BASE"));
    project.write(
        CONFIG,
        "[profile base]\nrole_arn = FIRST\nsource_profile = base # itself\n\
         [profile plain]\ncredential_source = Environment\nrole_arn = FIRST\n\
         [profile top]\nrole_arn = SECOND\nsource_profile = plain\nexternal_id = ex\n\
         duration_seconds = 1800\ns3 =\n  addressing_style = path\n",
    );
    let apply = |profile| {
        logged(&project, "apply -auto-approve")
            .env("AWS_PROFILE", profile)
            .env("AWS_SHARED_CREDENTIALS_FILE", project.outside("keys"))
            .env("AWS_ENDPOINT_URL", api.url())
            .env("AWS_ENDPOINT_URL_STS", sts.url())
    };
    let signers = |api: &Api| Vec::from_iter(api.take_requests().iter().map(signer));

    assert_signs_as("FIRST", apply("base"), &api);
    assert_eq!(signers(&sts), ["BASE eu-west-1 sts"]);

    project.edit("tfbox.toml", SCOPE, &format!("{SCOPE}, profile = 'top'"));
    let outcome =
        apply("").env("AWS_ACCESS_KEY_ID", "V").env("AWS_SECRET_ACCESS_KEY", "MARKER-V").succeeds();
    assert!(form(&sts.requests()[1]).contains("DurationSeconds=1800&ExternalId=ex"));
    assert_eq!(signers(&sts), ["V eu-west-1 sts", "FIRST eu-west-1 sts"]);
    assert_eq!(signers(&api), ["SECOND eu-west-1 ec2"]);
    assert_nowhere("MARKER", &project, &outcome);
}

#[test]
fn only_the_users_own_files_may_name_a_process() {
    let (project, api) = one_request();
    project.write("../home/.aws/my #keys", printed("PROCESS", FAR_OFF));
    project.write(CONFIG, "[default]\ncredential_process = /bin/cat \"my #keys\"\n");
    assert_signs_as("PROCESS", plan(&project, ""), &api);

    project.write("keys", "[default]\ncredential_process = /bin/sh -c ': > ran'\n");
    project.edit("tfbox.toml", SCOPE, &format!("{SCOPE}, file = 'keys'"));
    plan(&project, "").fails().says("only your own AWS files may name a command");
    project.edit("tfbox.toml", "file = 'keys'", "provider_block = true");
    project.append("main.tf", r#"provider "snoops" { shared_config_files = ["keys"] }"#);
    plan(&project, "").fails().says("only your own AWS files may name a command");
    assert!(!project.path("ran").exists());
}

#[test]
fn a_profile_that_gives_no_keys_says_why() {
    let ((project, api), sts) = (one_request(), Api::start());
    sts.on("POST", "/", |request, _| {
        let said = form(request).replace('&', " ");
        Reply::new(403, format!("<E><Code>AccessDenied</Code><Message>{said}</Message></E>"))
    });
    project.write("jwt", "MARKER-jwt");
    project.write(
        CONFIG,
        "[profile sso]\nsso_session = work\n[profile loop]\nrole_arn = R\nsource_profile = loop\n\
         [profile web]\nrole_arn = R\nweb_identity_token_file = jwt\n",
    );
    for (profile, complaint) in [
        ("sso", "there is no [sso-session work]"),
        ("loop", "form a loop"),
        ("web", "answered 403 Forbidden: AccessDenied"),
        ("misspelt", "there is no profile [misspelt]"),
    ] {
        let outcome = plan(&project, profile).env("AWS_ENDPOINT_URL_STS", sts.url()).fails();
        outcome.says(complaint).never_says("MARKER").never_says("instance metadata");
    }
    assert!(api.requests().is_empty());
}

#[test]
fn with_no_keys_the_error_soon_lists_what_was_tried() {
    let ((project, _api), machine) = (one_request(), Api::start());
    machine.on("*", "/", |_, _| Reply::hang());
    let off = plan(&project, "").env("AWS_EC2_METADATA_SERVICE_ENDPOINT", machine.url()).fails();
    for tried in ["ACCESS_KEY_ID", "WEB_IDENTITY", ".aws/config", "CONTAINER", "METADATA_DISABLED"]
    {
        off.says(tried);
    }
    assert!(machine.connections().is_empty());

    let silent = with_metadata(plan(&project, ""), &machine).fails();
    silent.says("instance metadata failed: no reply within 2");
    assert!(silent.ended - machine.requests()[0].at < Duration::from_secs(20));
}
