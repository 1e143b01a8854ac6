//! The host logs in to Azure by each of the native provider's methods, and no secret or token
//! enters the guest.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use tfbox_tests::aws::moto;
use tfbox_tests::{Api, Project, Reply, Request, Run};

use super::{LEGACY, trial};

/// The first two parts of a JWT, whose claims are `{"oid":"me"}`.
const CLAIMS: &str = "eyJhbGciOiJSUzI1NiJ9.eyJvaWQiOiJtZSJ9.";

struct Azure {
    project: Project,
    api: Api,
    authority: Api,
}

fn fields(request: &Request) -> BTreeMap<String, String> {
    url::form_urlencoded::parse(&request.body).into_owned().collect()
}

impl Azure {
    /// Each of two data sources gets a token for its own audience, and sends it to `/AUDIENCE`.
    fn start(block: &str) -> Self {
        let (project, authority) = (crate::project(), Api::start());
        let api = LEGACY.start(&project, block, "");
        let (url, login) = (api.url(), authority.url());
        let uses = |name| trial(name, "azure", &format!("{login} api://{name} {url}/{name}"));
        project.write("main.tf", [uses("arm"), uses("vault")].concat());
        let credential = format!("{{ hosts = [{url:?}], azure = {{ authority = {login:?} }} }}");
        project.append("tfbox.toml", &format!("credentials = [{credential}]"));
        api.on("GET", "/", |_, _| Reply::new(200, "fine"));
        authority.on("*", "/", |request, _| {
            let asked =
                fields(request).remove("scope").or(request.query.clone()).unwrap_or_default();
            let audience = if asked.contains("vault") { "vault" } else { "arm" };
            let token = format!("{CLAIMS}MARKER-{audience}");
            let answer =
                json!({ "access_token": token, "value": "MARKER-job", "oidcToken": "MARKER-ado" });
            Reply::json(200, &answer)
        });
        Self { project, api, authority }
    }

    fn plan(&self) -> Run {
        self.project.tfbox("plan").env("ARM_TENANT_ID", "tenant").env("ARM_CLIENT_ID", "client")
    }

    /// Runs the plan, and returns the last request that the authority got.
    #[track_caller]
    fn logs_in(&self, plan: Run) -> Option<Request> {
        plan.env("TF_LOG_PROVIDER", "TRACE").succeeds().never_says("MARKER");
        let requests = self.api.take_requests();
        assert_eq!(requests.len(), 2);
        for request in requests {
            let token = format!("Bearer {CLAIMS}MARKER-{}", &request.path[1..]);
            assert_eq!(request.header("authorization"), Some(&*token));
            let known = request.header("known").unwrap();
            assert!(known.contains(CLAIMS) && !known.contains("MARKER"), "{known}");
        }
        self.authority.take_requests().pop()
    }
}

#[test]
fn a_secret_in_a_variable_a_file_or_the_block() {
    let azure = Azure::start("");
    let login = azure.logs_in(azure.plan().env("ARM_CLIENT_SECRET", "MARKER-a")).unwrap();
    assert_eq!(login.path, "/tenant/oauth2/v2.0/token");
    assert_eq!(
        [&fields(&login)["client_id"], &fields(&login)["client_secret"]],
        ["client", "MARKER-a"]
    );

    azure.project.write("secret", "\u{feff}MARKER-b\r\n");
    let login = azure.logs_in(azure.plan().env("ARM_CLIENT_SECRET_FILE_PATH", "secret")).unwrap();
    assert_eq!(fields(&login)["client_secret"], "MARKER-b");

    azure.project.edit("provider.tf", "url", "client_secret = \"MARKER-c\"\nurl");
    let login = azure.logs_in(azure.plan().env("ARM_CLIENT_SECRET", "MARKER-a")).unwrap();
    assert_eq!(fields(&login)["client_secret"], "MARKER-c");

    azure.plan().env("ARM_CLIENT_SECRET_FILE_PATH", "secret").fails().says("two ways that differ");
    // An empty attribute turns the variable off, so the next method is taken.
    azure.project.edit("provider.tf", "MARKER-c", "");
    let plan = azure.plan().env("ARM_CLIENT_SECRET", "MARKER-a").env("ARM_USE_OIDC", "true");
    let login = azure.logs_in(plan.env("ARM_OIDC_TOKEN", "MARKER-d")).unwrap();
    assert_eq!(fields(&login)["client_assertion"], "MARKER-d");
}

#[test]
fn an_oidc_token_from_a_file_github_or_azure_pipelines() {
    let azure = Azure::start("");
    azure.project.write("token", "MARKER-file");
    let job = format!("{}/job?run=1", azure.authority.url());
    let of_job = [("ARM_OIDC_REQUEST_URL", &*job), ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "MARKER-b")];
    let connection = [("ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID", "c")];
    for (variables, assertion) in [
        (vec![("ARM_OIDC_TOKEN_FILE_PATH", "token")], "MARKER-file"),
        (of_job.to_vec(), "MARKER-job"),
        ([&of_job[..], &connection].concat(), "MARKER-ado"),
    ] {
        let plan = azure.plan().env("ARM_USE_OIDC", "true");
        let plan = variables.iter().fold(plan, |plan, (name, value)| plan.env(name, value));
        assert_eq!(fields(&azure.logs_in(plan).unwrap())["client_assertion"], assertion);
    }
}

/// Python's `cryptography` makes the bundle and checks the assertion.
#[test]
fn a_certificate_signs_an_assertion() {
    const START: &str = "
import base64, datetime, json, sys
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.serialization import pkcs12
";
    const MAKE: &str = "
key, name, now = rsa.generate_private_key(65537, 2048), x509.Name([]), datetime.datetime.now()
made = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now).sign(key, hashes.SHA256())
lock = serialization.BestAvailableEncryption(b'MARKER-password')
open(sys.argv[1], 'wb').write(pkcs12.serialize_key_and_certificates(b'a', key, made, None, lock))
";
    const CHECK: &str = "
_, made, _ = pkcs12.load_key_and_certificates(open(sys.argv[1], 'rb').read(), b'MARKER-password')
decode = lambda text: base64.urlsafe_b64decode(text + '==')
head, claims, signature = sys.argv[2].split('.')
signed = f'{head}.{claims}'.encode()
made.public_key().verify(decode(signature), signed, padding.PKCS1v15(), hashes.SHA256())
assert decode(json.loads(decode(head))['x5t']) == made.fingerprint(hashes.SHA1())
print(decode(claims).decode())
";
    let azure = Azure::start("");
    let bundle = azure.project.path("client.pfx");
    let bundle = bundle.to_str().unwrap();
    moto::python(&[START, MAKE].concat(), &[bundle]);
    let plan = |password| {
        let plan = azure.plan().env("ARM_CLIENT_CERTIFICATE_PATH", bundle);
        plan.env("ARM_CLIENT_CERTIFICATE_PASSWORD", password)
    };

    let login = fields(&azure.logs_in(plan("MARKER-password")).unwrap());
    let claims = moto::python(&[START, CHECK].concat(), &[bundle, &login["client_assertion"]]);
    let claims: serde_json::Value = serde_json::from_str(&claims).unwrap();
    assert_eq!(claims["aud"], format!("{}/tenant/oauth2/v2.0/token", azure.authority.url()));
    assert_eq!([&claims["iss"], &claims["sub"]], ["client", "client"]);

    plan("wrong").fails().says("its password is wrong");
    azure.project.append("tfbox.toml", r#"allow_dirs = ["."]"#);
    azure.project.write("main.tf", trial("a", "read", "client.pfx"));
    plan("MARKER-password").fails().says("the trial failed");
}

#[test]
fn a_managed_identity() {
    let azure = Azure::start("");
    let plan = azure.project.tfbox("plan").env("ARM_USE_MSI", "true");
    let login =
        azure.logs_in(plan.env("ARM_MSI_ENDPOINT", azure.authority.url() + "/msi")).unwrap();
    assert_eq!((&*login.path, login.header("metadata")), ("/msi", Some("true")));
}

#[test]
fn the_clis_login_needs_no_grant_and_allows_no_other_command() {
    let azure = Azure::start("");
    let script = format!(
        "#!/bin/sh\ntest \"$(pwd -P)\" = / || exit 1\nname=${{4#api://}}\necho MARKER >&2\n\
         echo '{{\"accessToken\": \"{CLAIMS}MARKER-'${{name%/*}}'\"}}'\n"
    );
    let program = azure.project.outside("bin/az");
    fs::write(&program, script).unwrap();
    fs::set_permissions(program, Permissions::from_mode(0o755)).unwrap();
    assert!(azure.logs_in(azure.plan()).is_none());

    for command in ["az group delete -o=json", "AZURE_CONFIG_DIR=. az account show -o=json"] {
        azure.project.write("main.tf", trial("a", "run", command));
        azure.plan().fails().says("the policy denied this");
    }
}

#[test]
fn a_secret_goes_only_to_a_known_authority_and_a_token_only_to_its_hosts() {
    let (azure, other) = (Azure::start(""), Api::start());
    let plan = || azure.plan().env("ARM_CLIENT_SECRET", "MARKER-a");
    azure.project.edit(
        "tfbox.toml",
        "allow_hosts = [",
        &format!("allow_hosts = [{:?}, ", other.url()),
    );
    azure.project.edit("main.tf", &azure.api.url(), &other.url());
    plan().succeeds();
    let sent = other.take_requests();
    assert!(sent.len() == 2 && !format!("{sent:?}").contains("MARKER"), "{sent:?}");

    azure.project.edit("main.tf", &azure.authority.url(), &other.url());
    plan().fails().says("isn't Microsoft's").says(&format!("authority = {:?}", other.url()));
    assert!(other.requests().is_empty());
}

#[test]
fn a_refused_login_says_why_without_the_secret() {
    let azure = Azure::start("");
    let refusal = json!({ "error": "invalid_client", "error_description": "MARKER-a has expired" });
    azure.authority.on("POST", "/", move |_, _| Reply::json(401, &refusal));
    azure
        .plan()
        .env("ARM_CLIENT_SECRET", "MARKER-a")
        .fails()
        .says("has expired")
        .never_says("MARKER");
}
