//! Go's HTTP clients go through the host, and behave as their callers expect.

use tfbox_tests::{Api, Proxy, Reply};

use super::{APPLY, LEGACY, applied_trial, result, trial};
use crate::project;

/// The word "unzipped", in gzip.
const ZIPPED: &[u8] = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\
    \x2b\xcd\xab\xca\x2c\x28\x48\x4d\x01\x00\xd1\xbe\x1b\x09\x08\x00\x00\x00";

#[test]
fn redirects_gzip_and_large_bodies_work_as_they_do_natively() {
    let project = project();
    let api = LEGACY.start(&project, "", "");
    api.on("GET", "/moved", |_, _| Reply::empty(302).header("location", "/here?q=a%2Fb"));
    api.on("GET", "/here", |request, _| Reply::new(200, request.line()));
    api.on("GET", "/zipped", |_, _| Reply::new(200, ZIPPED).header("content-encoding", "gzip"));
    api.on("POST", "/echo", |request, _| Reply::new(200, request.body.clone()));
    let url = |path| format!("{}/{path}", api.url());
    let configuration = [
        trial("moved", "get", &url("moved")),
        trial("zipped", "get", &url("zipped")),
        trial("default", "get_by_default", &url("here")),
        applied_trial("large", "post_large", &url("echo")),
    ];
    project.write("main.tf", configuration.concat());

    project.apply().never_says("Warning");
    assert_eq!(result(&project, "moved"), "GET /here?q=a%2Fb");
    assert_eq!(result(&project, "zipped"), "unzipped");
    assert_eq!(result(&project, "default"), "GET /here");
    let large = project.attributes("legacy_trial.large");
    assert_eq!(large["result"], "8388608 bytes that end in cdef");
    // Compression isn't requested, because the host's rules and masking need a reply's plain text.
    assert_eq!(api.wait_for(1, "GET", "/zipped").header("accept-encoding"), None);
}

#[test]
fn a_clients_own_timeout_ends_its_request() {
    let project = project();
    let api = LEGACY.start(&project, r#"timeout = "300ms""#, "");
    api.on("GET", "/", |_, _| Reply::hang());
    project.write("main.tf", trial("a", "get", &api.url()));

    project.tfbox("plan").fails().says("Client.Timeout exceeded");
}

#[test]
fn a_request_that_is_only_dumped_for_a_log_goes_nowhere() {
    let project = project();
    let api = LEGACY.start(&project, "", "");
    project.write("main.tf", trial("a", "dump", &format!("{}/objects", api.url())));

    project.apply().never_says("Warning");
    assert!(result(&project, "a").as_str().unwrap().starts_with("GET /objects HTTP/1.1\r\n"));
    assert!(api.connections().is_empty());
}

#[test]
fn the_host_adds_a_credential() {
    let project = project();
    let api = LEGACY.start(&project, "", &LEGACY.thing(""));
    let credential = format!("credentials = [{{ hosts = [{:?}], bearer_env = \"T\" }}]", api.url());
    project.append("tfbox.toml", &credential);

    project.tfbox(APPLY).env("T", "hunter2-hunter2").succeeds();
    assert_eq!(api.requests()[0].header("authorization"), Some("Bearer hunter2-hunter2"));
}

#[test]
fn a_providers_own_proxy_is_passed_over_with_a_warning() {
    let (project, api) = (project(), Api::start());
    let proxy = Proxy::start(&api);
    LEGACY.configure(&project, &api, &format!("proxy = {:?}", proxy.url()));
    project.write("main.tf", trial("a", "get", &format!("{}/objects", api.url())));
    project.init();

    project.apply().says("Warning:").says("proxy");
    assert_eq!(result(&project, "a"), "[]");
    assert!(proxy.heads().is_empty());
}
