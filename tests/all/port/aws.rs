//! A port that uses AWS's own SDK behaves like its native build, and never holds a key.

use serde_json::json;
use tfbox_tests::aws::{REGION, moto};
use tfbox_tests::{Api, Authority, Project, Reply, Run};

use super::{APPLY, GoProvider};
use crate::credentials::aws::{printed, signer};
use crate::credentials::aws_sources::{FAR_OFF, form, sts};
use crate::credentials::contents;

static CLOUDY: GoProvider = GoProvider::new("cloudy", "--provider-version 1.0.0");

const CALLER: &str = "data \"cloudy_caller\" \"a\" {}\n";

/// A project for both the plain engine and tfbox.
fn start(server: &Api, configuration: &str) -> Project {
    let project = crate::project();
    project.sandbox(&CLOUDY.source(), CLOUDY.component().to_str().unwrap());
    let hosts = format!("[{:?}]", server.url());
    let table = format!("allow_hosts = {hosts}\ncredentials = [{{ hosts = {hosts}, aws = {{}} }}]");
    project.append("tfbox.toml", &table);
    project.install_native(&CLOUDY.source(), &CLOUDY.native());
    project.write("main.tf", configuration);
    project.plain("init").succeeds();
    project
}

/// Points AWS calls at `server`. Any other HTTPS request goes to a port that nothing listens on.
fn confined(run: Run, server: &Api) -> Run {
    // The Go SDK fetches credentials before it reads `AWS_ENDPOINT_URL`, so SSO and STS need their
    // own variables.
    let names = ["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_SSO", "AWS_ENDPOINT_URL_STS"];
    names
        .into_iter()
        .fold(run, |run, name| run.env(name, server.url()))
        .env("HTTPS_PROXY", "http://127.0.0.1:1")
}

fn with_keys(run: Run, server: &Api) -> Run {
    let run = confined(run, server).env("AWS_REGION", REGION).env("TF_LOG_PROVIDER", "TRACE");
    run.env("AWS_ACCESS_KEY_ID", "BASE").env("AWS_SECRET_ACCESS_KEY", "MARKER-BASE")
}

fn keys(id: &str) -> String {
    format!("aws_access_key_id = {id}\naws_secret_access_key = MARKER-{id}\n")
}

#[test]
fn a_request_under_an_assumed_role_is_signed_as_that_role() {
    let sts = sts();
    let alias = "provider \"cloudy\" {\nalias = \"b\"\nrole_arn = \"OTHER-ACCOUNTS-OWN-ROLE\"\n}\n\
                 data \"cloudy_caller\" \"b\" { provider = cloudy.b }";
    let project = start(&sts, &format!("{CALLER}{alias}"));

    for command in [Project::plain, Project::tfbox] {
        with_keys(command(&project, APPLY), &sts).succeeds();
        let ids = ["a", "b"]
            .map(|name| project.attributes(&format!("data.cloudy_caller.{name}"))["id"].take());
        assert_eq!(ids, ["BASE", "OTHER-ACCOUNTS-OWN-ROLE"].map(|id| format!("{id} {REGION} sts")));
    }
}

#[test]
fn a_data_source_gets_a_sessions_keys_only_if_the_policy_says_so() {
    let sts = sts();
    let project = start(&sts, "data \"cloudy_session\" \"a\" {}");
    let line = r#"reveal_secrets = ["cloudy_session"]"#;

    with_keys(project.tfbox(APPLY), &sts)
        .fails()
        .says(line)
        .says("secret_key")
        .never_says("MARKER");
    let state = contents(&project.path("terraform.tfstate"));
    assert!(!state.contains("MARKER") && !state.contains("tfboxissued"), "{state}");

    project.append("tfbox.toml", line);
    with_keys(project.tfbox(APPLY), &sts).succeeds();
    assert_eq!(project.attributes("data.cloudy_session.a")["secret_key"], "MARKER-SESSION");
}

#[test]
fn an_upload_with_a_trailing_checksum_stores_the_objects_own_bytes() {
    let authority = Authority::generate();
    let front = Api::start_tls(&authority);
    front.on("*", "/", |request, _| moto::forward(request));
    moto::create_bucket("trailers");
    let object = "resource \"cloudy_object\" \"a\" {\nbucket = \"trailers\"\nkey = \"a\"\ncontent = \"own bytes\"\n}";
    let project = start(&front, object);
    project.write("ca.pem", authority.certificate());
    let run = |arguments| {
        with_keys(project.tfbox(arguments), &front).env("AWS_CA_BUNDLE", project.path("ca.pem"))
    };

    run(APPLY).succeeds();
    let upload = front.wait_for(1, "PUT", "/trailers/a");
    assert_eq!(upload.header("x-amz-content-sha256"), Some("STREAMING-UNSIGNED-PAYLOAD-TRAILER"));
    assert_eq!(signer(&upload), format!("BASE {REGION} s3"));
    assert_eq!(moto::s3("GET", "/trailers/a", "").body, "own bytes");
    run("plan -detailed-exitcode").succeeds();
}

/// Each case is a config file, a credentials file, environment variables, and the expected caller.
#[test]
fn files_as_people_write_them_mean_what_they_do_to_the_sdk() {
    let server = sts();
    let project = start(&server, CALLER);
    server.on("GET", "/federation/credentials", |request, _| {
        assert_eq!(request.header("x-amz-sso_bearer_token"), Some("MARKER-sso"));
        let keys = json!({ "accessKeyId": "SSO", "secretAccessKey": "MARKER-SSO", "sessionToken": "MARKER-session", "expiration": 32_472_144_000_000_u64 });
        Reply::json(200, &json!({ "roleCredentials": keys }))
    });
    let token = json!({ "accessToken": "MARKER-sso", "expiresAt": FAR_OFF }).to_string();
    // Cache files are named by the SHA-1 of the session's name or, in the older form, of the URL.
    for name in
        ["e274eeff768c6396088ec6eb091f4bf4d47ab1e0", "137743250b3e483b4572da4d4b9acbe57c17967b"]
    {
        project.write(&format!("../home/.aws/sso/cache/{name}.json"), &token);
    }
    project.write("../home/printed", printed("PROCESS", FAR_OFF));
    let (a, b) = (keys("A"), keys("B"));
    let region = "[default]\nregion = eu-west-1\n";
    let role = "role_arn = ROLE-OF-TWENTY-LETTERS";
    let sso = "sso_account_id = 1\nsso_role_name = r\nregion = eu-west-1";
    let start_url = "sso_start_url = https://a.test/start\nsso_region = eu-west-1";
    let cases: [(String, String, &[_], _); _] = [
        ("[profile staging]\nregion = us-west-2".into(), format!("[default]\n{a}[staging]\n{b}"), &[("AWS_DEFAULT_PROFILE", "staging")], "B us-west-2"),
        (region.into(), format!("[default]\n{a}[other]\n{b}"), &[("AWS_PROFILE", "default"), ("AWS_DEFAULT_PROFILE", "other")], "A eu-west-1"),
        (region.into(), format!("[default]\n{a}"), &[("AWS_ACCESS_KEY", "B"), ("AWS_SECRET_KEY", "MARKER-B"), ("AWS_DEFAULT_REGION", "us-west-2")], "B us-west-2"),
        (region.into(), "; mine\r\n[ default ] # main\r\n  AWS_ACCESS_KEY_ID=\"A\"\r\n\taws_secret_access_key = 'MARKER-A'\r\n".into(), &[], "A eu-west-1"),
        (format!("{region}s3 =\n  region = us-west-2\noutput: json\nstray words\n{a}"), String::new(), &[], "A eu-west-1"),
        (format!("[profile default]\nregion = us-west-2\n{b}{region}{a}"), String::new(), &[], "B us-west-2"),
        (format!("{region}{a}credential_process = false"), String::new(), &[], "A eu-west-1"),
        (format!("{region}credential_process = /bin/cat $HOME/printed | /bin/cat"), String::new(), &[], "PROCESS eu-west-1"),
        (format!("{region}{role}\nsource_profile = a@b\nduration_seconds = 1800"), format!("[a@b]\n{a}"), &[], "ROLE-OF-TWENTY-LETTERS eu-west-1"),
        (format!("{region}{role}\nsource_profile = default"), format!("[default]\n{a}"), &[], "ROLE-OF-TWENTY-LETTERS eu-west-1"),
        (format!("{region}{role}\nsource_profile = base\n[profile base]\n{role}-TOO\n{a}"), String::new(), &[], "ROLE-OF-TWENTY-LETTERS eu-west-1"),
        (format!("[default]\nsso_session = work\n{sso}\n{start_url}\n[sso-session work]\n{start_url}"), String::new(), &[], "SSO eu-west-1"),
        (format!("[default]\n{sso}\n{start_url}"), String::new(), &[], "SSO eu-west-1"),
    ];
    for (config, credentials, variables, expected) in cases {
        project.write("../home/.aws/config", &config);
        project.write("../home/.aws/credentials", credentials);
        let [native, ported] = [Project::plain, Project::tfbox].map(|command| {
            let run = confined(command(&project, "plan"), &server);
            // The SDK runs a profile's command with `sh`.
            let run = run
                .env("PATH", format!("{}:/bin", project.outside("bin").display()))
                .env("TFBOX_ENGINE", project.engine().path());
            variables.iter().fold(run, |run, (name, value)| run.env(name, value)).succeeds();
            let requests = server.take_requests();
            let lifetimes = requests.iter().filter(|it| form(it).contains("DurationSeconds=1800"));
            (signer(requests.last().unwrap()), requests.len(), lifetimes.count())
        });
        assert_eq!(ported.0, format!("{expected} sts"), "{config}");
        assert_eq!(ported, native, "{config}");
    }
}
