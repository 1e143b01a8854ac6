//! A port's own TLS settings hold for its own requests, and never for the host's credentials.

use tfbox_tests::{Api, Authority, Project, on_both_engines};

use super::{APPLY, LEGACY, result, trial};
use crate::project;

const CA_FILE: &str = r#"tls.ca_file = "ca.pem""#;
const OWN_CA: &str = r#"ca = file("ca.pem")"#;

on_both_engines!(a_ca_and_a_certificate_from_another_resource_in_the_same_apply_are_used);

/// Sets up a read from `api`, with the authority's certificate in `ca.pem`.
fn start(api: &Api, authority: &Authority, settings: &str) -> Project {
    let project = project();
    LEGACY.configure(&project, api, settings);
    project.write("ca.pem", authority.certificate());
    project.write("main.tf", trial("a", "get", &format!("{}/objects", api.url())));
    project.init();
    project
}

#[test]
fn a_reply_has_the_servers_certificates() {
    let authority = Authority::generate();
    let api = Api::start_tls(&authority);
    let project = start(&api, &authority, "");
    project.append("tfbox.toml", CA_FILE);
    project.write("main.tf", trial("a", "peer", &api.url()));

    project.apply();
    assert_eq!(result(&project, "a"), "127.0.0.1");
}

#[test]
fn https_is_verified_by_the_host_and_skipping_that_gives_a_warning() {
    let authority = Authority::generate();
    let api = Api::start_tls(&authority);
    let project = start(&api, &authority, "insecure = true");
    project.tfbox("plan").fails().says("certificate").says("asked not to verify");
    assert!(api.requests().is_empty());

    project.append("tfbox.toml", CA_FILE);
    project.apply().says("Warning:").says("asked not to verify");
    assert_eq!(result(&project, "a"), "[]");

    project.edit("provider.tf", "insecure = true", "");
    project.apply().never_says("Warning");
}

fn a_ca_and_a_certificate_from_another_resource_in_the_same_apply_are_used(project: Project) {
    let authority = Authority::generate();
    let (api, client) = (Api::start_mutual_tls(&authority), authority.client());
    let settings =
        ["ca", "cert", "key"].map(|it| format!("{it} = terraform_data.cluster.output.{it}\n"));
    LEGACY.configure(&project, &api, &settings.concat());
    let (ca, cert, key) = (authority.certificate(), client.certificate, client.key);
    let cluster = format!(
        "resource \"terraform_data\" \"cluster\" {{\ninput = {{ ca = {ca:?}, cert = {cert:?}, key = {key:?} }}\n}}\n"
    );
    project.write("main.tf", cluster + &LEGACY.thing(""));
    project.init();

    project.apply().never_says("Warning");
    assert_eq!(api.writes(), ["POST /objects"]);
    project.assert_no_changes();
}

#[test]
fn its_own_roots_replace_the_systems_and_its_server_name_is_checked() {
    let authority = Authority::generate();
    let api = Api::start_tls(&authority);
    let project = start(&api, &authority, &format!("{OWN_CA}\nserver = \"registry.test\""));
    project.apply().never_says("Warning");

    project.edit("provider.tf", "registry.test", "other.test");
    project.tfbox("plan").fails().says("not valid for name");

    project.edit("provider.tf", "other.test", "registry.test");
    project.write("system.pem", authority.certificate());
    project.write("ca.pem", Authority::generate().certificate());
    // Naming some other CA in the policy doesn't bring the system's roots back.
    project.write("other.pem", Authority::generate().certificate());
    project.append("tfbox.toml", r#"tls.ca_file = "other.pem""#);
    api.take_requests();
    project
        .tfbox("plan")
        .env("SSL_CERT_FILE", project.path("system.pem"))
        .fails()
        .says("certificate");
    assert!(api.requests().is_empty());
}

#[test]
fn a_connection_that_one_alias_trusts_is_not_reused_by_another() {
    let authority = Authority::generate();
    let api = Api::start_tls(&authority);
    let project = start(&api, &authority, OWN_CA);
    project.append(
        "provider.tf",
        &format!("provider \"legacy\" {{\nalias = \"plain\"\nurl = {:?}\n}}", api.url()),
    );
    let second = super::after(&trial("b", "get", &api.url()), "data.legacy_trial.a");
    project.append("main.tf", &second.replacen("{\n", "{\nprovider = legacy.plain\n", 1));

    project.tfbox("plan").fails().says("data.legacy_trial.b").says("certificate");
    assert_eq!(api.requests().len(), 1);
}

#[test]
fn its_own_roots_never_choose_the_server_that_gets_the_hosts_credential() {
    let authority = Authority::generate();
    let api = Api::start_tls(&authority);
    let project = start(&api, &authority, OWN_CA);
    // The first request has no credential, and leaves a connection that the second must not take.
    let credential =
        format!("credentials = [{{ hosts = [\"{}/secret\"], bearer_env = 'T' }}]", api.url());
    project.append("tfbox.toml", &credential);
    let second = trial("b", "get", &format!("{}/secret", api.url()));
    project.append("main.tf", &super::after(&second, "data.legacy_trial.a"));
    let apply = || project.tfbox(APPLY).env("T", "hunter2-hunter2");

    apply().fails().says("can't choose the server").says("tls.ca_file = ");
    assert!(api.requests().iter().map(|it| it.line()).eq(["GET /objects"]));

    project.append("tfbox.toml", CA_FILE);
    apply().succeeds();
    assert_eq!(
        api.wait_for(1, "GET", "/secret").header("authorization"),
        Some("Bearer hunter2-hunter2")
    );
}

#[test]
fn its_own_roots_never_choose_the_server_that_is_shown_the_policys_certificate() {
    let authority = Authority::generate();
    let (api, client) = (Api::start_mutual_tls(&authority), authority.client());
    let project = start(&api, &authority, OWN_CA);
    project.write("c.pem", client.certificate);
    project.write("k.pem", client.key);
    project.append("tfbox.toml", "tls.cert_file = \"c.pem\"\ntls.key_file = \"k.pem\"");
    project.tfbox("plan").fails().says("can't choose the server");
    assert!(api.requests().is_empty());

    project.append("tfbox.toml", CA_FILE);
    project.apply();
    assert_eq!(result(&project, "a"), "[]");
}
