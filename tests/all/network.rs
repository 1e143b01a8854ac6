//! What a provider can reach, and how.

use tfbox_tests::{Api, Authority, Project, Reply, on_both_engines};

use crate::{object, project};

on_both_engines!(
    a_host_that_is_not_allowed_gets_no_connection,
    a_redirect_is_followed_only_to_an_allowed_host,
    https_trusts_the_systems_roots,
    connections_are_reused,
);

fn start(project: &Project, api: &Api) {
    project.use_restapi(api, "");
    project.write("main.tf", object("a"));
    project.init();
}

fn a_host_that_is_not_allowed_gets_no_connection(project: Project) {
    // The two servers differ only in their ports.
    let (allowed, other) = (Api::start(), Api::start());
    start(&project, &allowed);
    project.edit("provider.tf", &allowed.url(), &other.url());

    let apply = project.tfbox("apply -auto-approve").fails();
    apply.says("allow_hosts = [").says(&format!("{:?}]", other.url()));
    assert!(other.connections().is_empty());
    assert!(project.instances("restapi_object.a").is_empty());
}

fn a_redirect_is_followed_only_to_an_allowed_host(project: Project) {
    let (front, back) = (Api::start(), Api::start());
    let target = back.url();
    start(&project, &front);
    project.apply();
    back.insert("/objects/a", front.object("/objects/a").unwrap());
    let location = format!("{target}/objects/a");
    front.on("GET", "/", move |_, _| Reply::empty(307).header("location", &location));

    project.tfbox("plan").fails().says("allow_hosts = [").says(&target);
    assert!(back.connections().is_empty());

    project.edit("tfbox.toml", "allow_hosts = [", &format!("allow_hosts = [{target:?}, "));
    project.assert_no_changes();
    assert_eq!(back.requests()[0].line(), "GET /objects/a");
}

#[test]
fn allowing_https_does_not_allow_plain_http() {
    let (project, api) = (project(), Api::start());
    start(&project, &api);
    project.edit("tfbox.toml", "http://", "https://");

    project.tfbox("apply -auto-approve").fails().says("allow_hosts = [").says(&api.url());
    assert!(api.connections().is_empty());
}

fn https_trusts_the_systems_roots(project: Project) {
    let authority = Authority::generate();
    let api = Api::start_tls(&authority);
    start(&project, &api);
    project.write("roots.pem", authority.certificate());

    project.tfbox("apply -auto-approve").env("SSL_CERT_FILE", project.path("roots.pem")).succeeds();
    assert_eq!(api.writes(), ["POST /objects"]);
}

#[test]
fn a_private_authority_is_trusted_once_it_is_named() {
    let authority = Authority::generate();
    let (project, api) = (project(), Api::start_tls(&authority));
    start(&project, &api);
    project.tfbox("apply -auto-approve").fails().says("tls.ca_file");

    project.append("tfbox.toml", r#"tls.ca_file = "ca.pem""#);
    project.write("ca.pem", Authority::generate().certificate());
    project.tfbox("apply -auto-approve").fails().says("certificate");
    assert!(api.requests().is_empty());

    project.write("ca.pem", authority.certificate());
    project.apply();
    assert_eq!(api.writes(), ["POST /objects"]);
}

#[test]
fn a_client_certificate_is_shown_once_it_is_named() {
    let authority = Authority::generate();
    let (project, api) = (project(), Api::start_mutual_tls(&authority));
    start(&project, &api);
    project.write("ca.pem", authority.certificate());
    project.append("tfbox.toml", r#"tls.ca_file = "ca.pem""#);
    project.tfbox("apply -auto-approve").fails().says("tls.cert_file");
    assert!(api.requests().is_empty());

    let client = authority.client();
    project.write("client.pem", client.certificate);
    project.write("client.key", client.key);
    project.append("tfbox.toml", "tls.cert_file = \"client.pem\"\ntls.key_file = \"client.key\"");
    project.apply();
    assert_eq!(api.writes(), ["POST /objects"]);
}

fn connections_are_reused(project: Project) {
    let api = Api::start();
    start(&project, &api);
    project.edit("main.tf", "path =", "count = 30\npath =");
    project.edit("main.tf", r#"id = "a""#, "id = tostring(count.index)");

    project.tfbox("apply -auto-approve -parallelism=2").succeeds();
    assert_eq!(api.writes().len(), 30);
    // A request may open a new connection just before another request returns its own to the pool.
    assert!(api.connections().len() <= 6, "{} connections", api.connections().len());
}

#[test]
fn a_body_over_the_cap_is_refused_by_the_caps_name() {
    let (project, api) = (project(), Api::start());
    start(&project, &api);
    project.apply();
    project.append("tfbox.toml", r#"limits.body = "1MiB""#);

    api.on("GET", "/", |_, _| Reply::new(200, " ".repeat(2 << 20)));
    project.tfbox("plan").fails().says("limits.body");
    api.on("GET", "/", |_, _| Reply::new(200, " ".repeat(4096)).endless());
    project.tfbox("plan").fails().says("limits.body");
}

#[test]
fn a_create_that_is_redirected_to_a_login_page_taints_nothing() {
    let (project, api) = (project(), Api::start());
    api.on("POST", "/objects", |_, _| Reply::empty(302).header("location", "/login"));
    api.on("GET", "/", |_, _| Reply::new(200, "<html>"));
    project.use_restapi(&api, "");
    project.write("main.tf", object("a"));
    project.init();
    project.tfbox("apply -auto-approve").fails().says("in doubt");
    assert!(project.instances("restapi_object.a").is_empty());
}

#[test]
fn a_create_that_is_redirected_to_its_result_is_in_no_doubt() {
    let (project, api) = (project(), Api::start());
    api.on("POST", "/objects", |request, store| {
        let _ = store.serve(request);
        Reply::empty(303).header("location", "/objects/a")
    });
    project.use_restapi(&api, "");
    project.write("main.tf", object("a"));
    project.init();
    project.apply().never_says("in doubt");
    project.assert_no_changes();
}

#[test]
fn a_create_whose_connection_drops_is_not_sent_again() {
    let (project, api) = (project(), Api::start());
    start(&project, &api);
    api.on("POST", "/", |request, store| {
        let _never_sent = store.serve(request);
        Reply::disconnect()
    });

    project.tfbox("apply -auto-approve").fails().says("/objects");
    assert_eq!(api.writes(), ["POST /objects"]);
}
