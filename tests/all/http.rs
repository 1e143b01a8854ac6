//! Tests of the bundled `http` provider, including comparisons with the native one.

use serde_json::{Value, json};
use tfbox_tests::{Api, Authority, Project, Reply, Run, compress, on_both_engines};

use crate::differential::without_descriptions;
use crate::{TFBOX, project};

on_both_engines!(the_schemas_are_the_same, requests_and_state_are_the_same);

const REQUESTS: &str = r#"
data "http" "get" {
  url             = "URL/text?q=a%20b"
  request_headers = { Accept = "text/plain", x-team = "red" }
  insecure        = false
}
data "http" "head" {
  url    = "URL/head"
  method = "HEAD"
}
data "http" "missing" { url = "URL/missing" }
data "http" "moved" { url = "URL/moved" }
data "http" "flaky" {
  url                = "URL/flaky"
  request_timeout_ms = 60000
  retry {
    attempts     = 2
    min_delay_ms = 1
    max_delay_ms = 2
  }
}
"#;

const SEARCH: &str = r#"
data "http" "search" {
  url          = "URL/search"
  method       = "POST"
  request_body = "q=red"
}
data "http" "moved" {
  url          = "URL/search/old"
  method       = "POST"
  request_body = "q=red"
}
"#;

fn use_http(project: &Project, api: &Api, main: &str) {
    project.sandbox("hashicorp/http", "builtin:http");
    project.append("tfbox.toml", &format!("allow_hosts = [{:?}]", api.url()));
    project.write("main.tf", main.replace("URL", &api.url()));
}

fn read(project: &Project, api: &Api, config: Value) -> Run {
    let arguments = format!("call builtin:http read-data http --allow-host {} --input", api.url());
    project.tfbox(&arguments).arg(json!({ "config": config }).to_string())
}

fn the_schemas_are_the_same(project: Project) {
    use_http(&project, &Api::start(), "");
    project.plain("init").succeeds();
    let runs = [project.plain("providers schema -json"), project.tfbox("providers schema -json")];
    let [native, sandboxed] = runs.map(|run| without_descriptions(run.succeeds().json()));
    assert_eq!(sandboxed, native);
}

/// Applies natively and then in the sandbox, and asserts that the requests and the state match.
fn assert_alike(project: &Project, api: &Api) {
    project.plain("init").succeeds();
    let runs = [project.plain("apply -auto-approve"), project.tfbox("apply -auto-approve")];
    let [native, sandboxed] = runs.map(|run| {
        run.succeeds();
        let mut requests = Vec::from_iter(api.take_requests().iter().map(|it| {
            let headers = ["accept", "x-team", "content-type"].map(|name| it.header(name));
            format!("{} {} {:?} {headers:?} {:?}", it.method, it.path, it.query, it.body)
        }));
        requests.sort();
        (requests, project.state()["resources"].take())
    });
    assert!(!native.0.is_empty());
    assert_eq!(sandboxed, native);
}

fn dated(reply: Reply) -> Reply {
    reply.header("date", "Thu, 01 Jan 2026 00:00:00 GMT")
}

fn requests_and_state_are_the_same(project: Project) {
    let api = Api::start();
    use_http(&project, &api, REQUESTS);
    api.on("GET", "/text", |_, _| {
        dated(
            Reply::new(200, "café\n").header("ETag", "1").header("x-a-b", "1").header("x-a-b", "2"),
        )
    });
    api.on("HEAD", "/head", |_, _| dated(Reply::empty(200)));
    api.on("GET", "/missing", |_, _| dated(Reply::new(404, "no")));
    api.on("GET", "/moved", |_, _| Reply::empty(302).header("location", "/text"));
    let mut statuses = [500, 500, 200].into_iter().cycle();
    api.on("GET", "/flaky", move |_, _| dated(Reply::new(statuses.next().unwrap(), "at last")));
    assert_alike(&project, &api);
}

#[test]
fn a_post_is_sent_under_a_reads_rule() {
    let (project, api) = (project(), Api::start());
    use_http(&project, &api, SEARCH);
    api.on("POST", "/search", |_, _| dated(Reply::new(200, "found")));
    api.on("POST", "/search/old", |_, _| Reply::empty(301).header("location", "/results"));
    api.on("GET", "/results", |_, _| dated(Reply::new(200, "listed")));
    read(&project, &api, json!({ "url": api.url(), "method": "POST" })).fails().says("reads");
    assert!(api.requests().is_empty());

    for path in ["/search", "/search/old"] {
        let rule = format!("[[providers.http.reads]]\nmethod = 'POST'\npath = '{path}'");
        project.append("tfbox.toml", &rule);
    }
    assert_alike(&project, &api);
}

#[test]
fn an_encoded_reply_has_the_native_bytes_and_headers_and_readable_text() {
    let (project, api) = (project(), Api::start());
    let main = r#"data "http" "a" {
          for_each        = toset(["gzip", "asked", "head", "br", "latin1", "mislabelled", "marked"])
          url             = "URL/${each.key}"
          method          = each.key == "head" ? "HEAD" : "GET"
          request_headers = each.key == "asked" ? { Accept-Encoding = "gzip" } : {}
        }"#;
    use_http(&project, &api, main);
    api.on("*", "/", |request, _| {
        let coded =
            |coding| Reply::new(200, compress(coding, "café")).header("content-encoding", coding);
        let latin1 =
            |body| Reply::new(200, body).header("content-type", "text/plain; charset=latin1");
        dated(match &*request.path {
            "/br" => coded("br"),
            "/latin1" => latin1(&b"caf\xe9"[..]),
            "/mislabelled" => latin1("café".as_bytes()),
            "/marked" => Reply::new(200, "\u{feff}café"),
            _ => coded("gzip"),
        })
    });
    project.plain("init").succeeds();
    project.plain("apply -auto-approve").succeeds();
    let native = project.instances("data.http.a");

    project.apply().never_says("UTF-8");
    assert_eq!(native.len(), 7);
    for (mut native, sandboxed) in native.into_iter().zip(project.instances("data.http.a")) {
        // The native provider garbles the text of these replies.
        if ["asked", "br", "latin1"].contains(&native["index_key"].as_str().unwrap()) {
            for name in ["body", "response_body"] {
                native["attributes"][name] = "café".into();
            }
        }
        assert_eq!(sandboxed, native);
    }
}

#[test]
fn every_byte_reaches_a_file_under_the_starters_settings() {
    let (project, api) = (project(), Api::start());
    api.on("GET", "/bytes", |_, _| Reply::new(200, Vec::from_iter(0..=u8::MAX)));
    let main = r#"data "http" "a" { url = "URL/bytes" }
        resource "local_file" "a" {
          filename       = "out/bytes"
          content_base64 = data.http.a.response_body_base64
        }"#;
    project.write("main.tf", main.replace("URL", &api.url()));
    project.init();

    project.apply().says("not recognized as UTF-8").never_says("natively");
    assert_eq!(std::fs::read(project.path("out/bytes")).unwrap(), Vec::from_iter(0..=u8::MAX));
}

#[test]
fn a_redirect_reaches_only_an_allowed_server() {
    let (project, first, second) = (Project::without_engine(TFBOX), Api::start(), Api::start());
    let location = format!("{}/export/*/a@b", second.url());
    first.on("GET", "/", move |_, _| {
        Reply::new(307, "<html>moved</html>").header("location", &location)
    });
    second.on("GET", "/", |_, _| Reply::new(200, "a,b\n1,2\n"));
    let run = || read(&project, &first, json!({ "url": format!("{}/sheet", first.url()) }));

    let denied = run().fails().json();
    let line = format!("allow_hosts = [{:?}, {:?}]", first.url(), second.url());
    assert!(denied["diagnostics"][0]["detail"].as_str().unwrap().contains(&line), "{denied}");
    assert!(second.connections().is_empty());

    let allowed = run().arg("--allow-host").arg(second.url()).succeeds().json();
    assert_eq!(allowed["state"]["response_body"], "a,b\n1,2\n");
    assert_eq!(second.requests()[0].path, "/export/*/a@b");
}

#[test]
fn a_failing_or_silent_server_is_an_error() {
    let (project, api) = (Project::without_engine(TFBOX), Api::start());
    api.on("GET", "/broken", |_, _| {
        Reply::new(500, compress("gzip", "the disk is full")).header("content-encoding", "gzip")
    });
    api.on("GET", "/silent", |_, _| Reply::hang());
    let url = |path| format!("{}/{path}", api.url());

    read(&project, &api, json!({ "url": url("broken") }))
        .fails()
        .says("giving up after 1 attempt")
        .says("500: the disk is full");
    let silent = json!({ "url": url("silent"), "request_timeout_ms": 50 });
    read(&project, &api, silent).fails().says("timed out");
}

#[test]
fn what_the_sandbox_cannot_do_says_what_to_write() {
    let (project, api) = (Project::without_engine(TFBOX), Api::start());
    for (mut config, advice) in [
        (json!({ "insecure": true }), "ca_file"),
        (json!({ "ca_cert_pem": "x" }), "[providers.http.tls]"),
        (json!({ "client_cert_pem": "x", "client_key_pem": "y" }), "key_file"),
        (json!({ "request_headers": { "Host": "other.test" } }), "write that name in `url`"),
        (json!({ "method": "DELETE" }), "Use GET, HEAD or POST"),
        (json!({ "request_timeout_ms": 0 }), "at least 1"),
        (json!({ "retry": { "min_delay_ms": 2, "max_delay_ms": 1 } }), "max_delay_ms"),
    ] {
        config["url"] = api.url().into();
        read(&project, &api, config).fails().says(advice);
    }
    assert!(api.connections().is_empty());
}

#[test]
fn a_certificate_that_is_known_only_in_the_apply_is_refused_then() {
    let (project, authority) = (project(), Authority::generate());
    let api = Api::start_tls(&authority);
    api.on("GET", "/", |_, _| Reply::new(200, "trusted"));
    let main = r#"resource "terraform_data" "ca" {}
        data "http" "a" {
          url         = "URL/"
          ca_cert_pem = terraform_data.ca.id
        }"#;
    use_http(&project, &api, main);
    project.init();
    project.tfbox("apply -auto-approve").fails().says("[providers.http.tls]");
    assert!(api.connections().is_empty());

    project.edit("main.tf", "ca_cert_pem = terraform_data.ca.id", "");
    project.write("ca.pem", authority.certificate());
    project.append("tfbox.toml", "[providers.http.tls]\nca_file = \"ca.pem\"");
    project.apply();
    assert_eq!(project.attributes("data.http.a")["response_body"], "trusted");
}
