//! A guest reaches only what was granted, however it spells a request.

use serde_json::json;
use tfbox_tests::{Api, Project, Proxy, Reply, guests};

use crate::script::{DENIED, Scripted};
use crate::{TFBOX, willing_server};

#[test]
fn no_spelling_of_an_address_gets_around_the_list() {
    let (allowed, other) = (willing_server(), willing_server());
    let port = other.address().port();
    let guest = Scripted::allowing(&allowed, "");
    let hosts = [
        "127.0.0.1",
        "localhost",
        "LOCALHOST.",
        "2130706433",
        "0x7f.1",
        "0177.0.0.1",
        "127.1",
        "[::ffff:127.0.0.1]",
    ];
    for host in hosts {
        guest.plan(&[&format!("GET http://{host}:{port}/")]).gave(&[DENIED]);
    }
    let disguised = guest
        .plan(&[&format!("GET API@127.0.0.1:{port}/"), &format!("CONNECT API/127.0.0.1:{port}")]);
    assert!(
        disguised.results.len() == 2 && !disguised.results.contains(&"200".into()),
        "{disguised:?}"
    );
    assert_eq!((other.connections().len(), allowed.connections().len()), (0, 0));
}

#[test]
fn the_server_is_told_the_host_that_was_judged() {
    let api = willing_server();
    let guest = Scripted::allowing(&api, "");
    let respelt = format!("GET http://0x7f.1:{}/", api.address().port());
    guest
        .plan(&["GET API/ Host:elsewhere.test", &respelt])
        .gave(&["HeaderError::Forbidden", "200"]);
    let hosts: Vec<_> =
        api.requests().iter().map(|request| request.header("host").unwrap().to_owned()).collect();
    assert_eq!(hosts, [api.address().to_string()]);
}

#[test]
fn a_grant_narrowed_by_path_holds_however_the_path_climbs() {
    let api = willing_server();
    let guest = Scripted::new(&api, r#"allow_hosts = ["API/teams/*/docs"]"#);
    for path in ["", "/teams/a", "/teams/a/docsx", "/admin?/teams/a/docs", "//teams/a/docs"] {
        guest.plan(&[&format!("GET API{path}")]).gave(&[DENIED]);
    }
    for climb in ["../../x", "%2e%2e/x", "..%2fx", "%252e%252e/x", "..;/x", "..%5cx"] {
        guest.plan(&[&format!("GET API/teams/a/docs/{climb}")]).gave(&[DENIED]);
    }
    assert!(api.connections().is_empty());
    guest.plan(&["GET API/teams/a/docs", "GET API/teams/b/docs/1?x=../y"]).gave(&["200", "200"]);
}

#[test]
fn a_grant_narrowed_by_method_holds_against_overrides() {
    let api = willing_server();
    let guest =
        || Scripted::new(&api, r#"allow_hosts = [{ host = "API", methods = ["get", "POST"] }]"#);
    let form = "Content-Type:application/x-www-form-urlencoded";
    for step in [
        "DELETE API/a",
        "POST API/a X-HTTP-Method-Override:DELETE",
        "POST API/a?_method=delete",
        &format!("POST API/a {form} =a=1&_method=DELETE"),
    ] {
        guest().apply(&[step]).gave(&[DENIED]).says(r#"methods = ["DELETE"]"#);
    }
    assert!(api.connections().is_empty());
    guest().apply(&["GET API/a", "POST API/a"]).gave(&["200", "200"]);
}

#[test]
fn the_line_in_a_denial_allows_the_request() {
    let api = willing_server();
    for policy in
        ["", r#"allow_hosts = ["https://*.example.net", { host = "API/a", methods = ["GET"] }]"#]
    {
        let denied = Scripted::new(&api, policy).apply(&["PUT API/things/1"]);
        Scripted::new(&api, denied.gave(&[DENIED]).remedy())
            .apply(&["PUT API/things/1"])
            .gave(&["200"]);
    }
}

#[test]
fn a_port_may_be_a_wildcard() {
    let api = willing_server();
    Scripted::new(&api, r#"allow_hosts = ["http://127.0.0.1:*"]"#)
        .plan(&["GET API/"])
        .gave(&["200"]);
}

#[test]
fn a_wildcard_name_does_not_lead_to_this_machine() {
    let api = willing_server();
    let step = format!("GET http://localhost:{}/", api.address().port());
    let denied = Scripted::new(&api, r#"allow_hosts = ["http://*:*"]"#).plan(&[&step, "GET API/"]);
    denied.gave(&[DENIED, DENIED]).says("resolves to the private address");
    assert!(api.connections().is_empty());
    Scripted::new(&api, denied.remedy()).plan(&[&step]).gave(&["200"]);
}

/// Runs steps through `tfbox call`, to test settings that come from environment variables.
fn call(steps: &[&str], options: &str, variables: &[(&str, &str)]) -> Vec<String> {
    let project = Project::without_engine(TFBOX);
    let run =
        project.tfbox(&format!("call {} read-data tries_script {options} --input", guests::TRIES));
    let run = variables.iter().fold(run, |run, (name, value)| run.env(name, value));
    let output = run.arg(json!({ "config": { "steps": steps } }).to_string()).succeeds().json();
    serde_json::from_value(output["state"]["results"].clone()).unwrap()
}

#[test]
fn only_named_variables_are_seen_and_no_socket_opens() {
    let variables = [("GRANTED", "yes"), ("SECRET", "no")];
    let results = call(
        &["env GRANTED", "env SECRET", "env HOME", "socket"],
        "--allow-env GRANTED",
        &variables,
    );
    assert_eq!(results, ["yes", "unset", "unset", "access-denied"]);
}

#[test]
fn only_https_proxy_tunnels_https_and_no_proxy_exempts() {
    let authority = tfbox_tests::Authority::generate();
    let api = Api::start_tls(&authority);
    api.on("*", "/", |_, _| Reply::empty(200));
    let roots = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&roots, authority.certificate()).unwrap();
    let roots = ("SSL_CERT_FILE", roots.path().to_str().unwrap());
    let (step, allow) = ("GET https://registry.test/", "--allow-host https://registry.test");
    // 0.0.0.0 reaches this machine but, unlike loopback, is not exempt from the proxy. The
    // certificate doesn't cover it.
    let near = api.url().replace("127.0.0.1", "0.0.0.0");
    let (near_step, near_allow) = (format!("GET {near}/"), format!("--allow-host {near}"));

    let proxy = Proxy::start(&api);
    let url = proxy.url();
    for variables in [
        [("HTTP_PROXY", &*url), ("NO_PROXY", "")],
        [("HTTPS_PROXY", &url), ("no_proxy", "0.0.0.0")],
        [("ALL_PROXY", &url), ("NO_PROXY", "")],
    ] {
        let before = api.connections().len();
        call(&[&near_step], &near_allow, &variables);
        assert_eq!(api.connections().len(), before + 1);
    }
    assert_eq!(call(&[step], &format!("--allow-host {url}"), &[("HTTPS_PROXY", &url)]), [DENIED]);
    assert!(proxy.heads().is_empty());

    let with_password = url.replace("://", "://user:word@");
    assert_eq!(call(&[step], allow, &[roots, ("https_proxy", &with_password)]), ["200"]);
    let [head] = &proxy.heads()[..] else { panic!("{:?}", proxy.heads()) };
    assert!(head.starts_with("connect registry.test:443 "), "{head}");
    assert!(head.contains("proxy-authorization: basic"), "{head}");
    assert!(api.requests().iter().all(|request| request.header("proxy-authorization").is_none()));
}

#[test]
fn a_name_that_goes_through_a_proxy_is_judged_but_not_resolved() {
    let api = willing_server();
    let proxy = Proxy::start(&api);
    let steps = ["GET http://api.invalid/things", "GET http://other.invalid/"];
    assert_eq!(
        call(&steps, "--allow-host http://api.invalid", &[("HTTP_PROXY", &proxy.url())]),
        ["200", DENIED]
    );
    let [head] = &proxy.heads()[..] else { panic!("{:?}", proxy.heads()) };
    assert!(head.starts_with("get http://api.invalid/things "), "{head}");
}
