//! tfbox chooses proxies as Go does, which is checked against the native provider. TLS failures
//! name their cause.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use tfbox_tests::{Api, Authority, Project, Proxy, Reply};

use crate::credentials::assert_nowhere;
use crate::{APPLY, willing_server};

/// A project that fetches `url`, natively or in the sandbox.
fn fetching(url: &str) -> Project {
    let project = crate::project();
    project.sandbox("hashicorp/http", "builtin:http");
    project.append("tfbox.toml", &format!("allow_hosts = [{url:?}]"));
    project.write("main.tf", format!("data \"http\" \"a\" {{\nurl = {url:?}\n}}\n"));
    project.plain("init").succeeds();
    project
}

#[test]
fn the_proxy_is_used_exactly_when_the_native_provider_uses_it() {
    let api = willing_server();
    let (proxy, port) = (Proxy::start(&api), api.address().port());
    // 0.0.0.0 reaches this machine, but Go doesn't treat it as loopback.
    for (host, no_proxy, is_proxied) in [
        ("127.0.0.1", "", false),
        ("localhost", "", false),
        ("0.0.0.0", "", true),
        ("0.0.0.0", "*", false),
        ("0.0.0.0", "a.test, 0.0.0.0/8", false),
        ("0.0.0.0", &format!("0.0.0.0:{port}"), false),
        ("0.0.0.0", "0.0.0.0:1", true),
        ("api.test", ".api.test", true),
    ] {
        let project = fetching(&format!("http://{host}:{port}"));
        for command in [Project::plain, Project::tfbox] {
            let before = proxy.heads().len();
            let address = proxy.url().replace("http://", "");
            command(&project, "plan")
                .env("http_proxy", address)
                .env("NO_PROXY", no_proxy)
                .succeeds();
            assert_eq!(proxy.heads().len() > before, is_proxied, "{host} under {no_proxy:?}");
        }
    }
}

#[test]
fn a_socks_proxy_gets_the_name_and_the_login() {
    let authority = Authority::generate();
    let (plain, secure) = (Api::start(), Api::start_tls(&authority));
    for (api, url, variable, scheme) in [
        (plain, "http://api.test", "HTTP_PROXY", "socks5://"),
        (secure, "https://registry.test", "HTTPS_PROXY", "socks5h://ann:p@ss%2F@"),
    ] {
        let (project, proxy) = (fetching(url), Proxy::start(&api));
        project.write("roots.pem", authority.certificate());
        for command in [Project::plain, Project::tfbox] {
            let run = command(&project, "plan").env("SSL_CERT_FILE", project.path("roots.pem"));
            run.env(variable, proxy.url().replace("http://", scheme)).succeeds();
        }
        let [native, sandboxed] = &proxy.heads()[..] else { panic!("{:?}", proxy.heads()) };
        assert!(
            sandboxed == native && native.starts_with("socks5 ") && native.contains(".test:"),
            "{native} {sandboxed}"
        );
        assert_eq!(api.requests().len(), 2);
    }
}

#[test]
fn a_proxys_password_is_never_shown_or_stored() {
    const PASSWORD: &str = "MARKER@k9Xq2Zr7";
    let api = Api::start();
    let (project, proxy) = (fetching("http://api.test"), Proxy::start(&api));
    let apply = |url: &str| {
        project.tfbox(APPLY).env("HTTP_PROXY", url.replace("://", &format!("://ann:{PASSWORD}@")))
    };
    let pair = BASE64.encode(format!("ann:{PASSWORD}"));
    api.on("GET", "/", |request, _| {
        let header = request.header("proxy-authorization").unwrap();
        Reply::new(200, format!("{header} is ann and {PASSWORD}")).header("x-got", header)
    });

    let outcome = apply(&proxy.url()).succeeds();
    assert_eq!(api.requests()[0].header("proxy-authorization"), Some(&*format!("Basic {pair}")));
    for (outcome, words) in [
        (outcome, "1 request"),
        (apply("http://127.0.0.1:1").fails(), "through the proxy http://127.0.0.1:1"),
        (apply("ftp://127.0.0.1:1").fails(), "HTTP_PROXY can't be used"),
    ] {
        for secret in ["MARKER", "k9Xq2Zr7", &pair] {
            assert_nowhere(secret, &project, outcome.says(words));
        }
    }
}

#[test]
fn a_server_with_nothing_in_common_is_not_called_untrusted() {
    let authority = Authority::generate();
    for (options, cause) in [
        ("-tls1_2 -cipher ECDHE-ECDSA-AES128-SHA", "none of the cipher suites"),
        ("-tls1_1 -cipher DEFAULT:@SECLEVEL=0", "no TLS version"),
    ] {
        let (folder, pair) = (tempfile::tempdir().unwrap(), authority.client());
        std::fs::write(folder.path().join("server.pem"), pair.certificate + &pair.key).unwrap();
        let mut server = Command::new("openssl")
            .args(format!("s_server -www -naccept 1 -accept 127.0.0.1:0 {options}").split(' '))
            .current_dir(&folder)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("openssl is installed");
        let mut lines = BufReader::new(server.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let address =
            lines.find_map(|line| Some(line.strip_prefix("ACCEPT ")?.to_owned())).unwrap();

        let outcome = fetching(&format!("https://{address}")).tfbox("plan").finish();
        server.kill().and_then(|()| server.wait()).unwrap();
        outcome.says(cause).never_says("not trusted").never_says("tls.c");
    }
}

#[test]
fn other_tls_failures_name_their_cause_too() {
    let plain = Api::start();
    let project = fetching(&plain.url().replace("http", "https"));
    project.tfbox("plan").fails().says("doesn't speak TLS").never_says("not trusted");

    let authority = Authority::generate();
    let api = Api::start_tls(&authority);
    let (project, proxy) = (fetching("https://other.test"), Proxy::start(&api));
    project.write("roots.pem", authority.certificate());
    let run = project.tfbox("plan").env("SSL_CERT_FILE", project.path("roots.pem"));
    run.env("HTTPS_PROXY", proxy.url())
        .fails()
        .says("not valid for name")
        .never_says("not trusted");
}
