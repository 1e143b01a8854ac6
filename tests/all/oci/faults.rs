use std::time::Duration;

use serde_json::json;
use tfbox_tests::{Api, Authority, Proxy, Registry, Reply, Signal};

use super::{User, echo, echo_digest, published};

/// Returns a registry, a front server that can inject faults, and a user who pulls through it.
fn fronted() -> (Registry, Api, User) {
    let (registry, front) = (published().0, Api::start());
    registry.serve_on(&front);
    let user = User::of(&front.address().to_string());
    (registry, front, user)
}

fn blob() -> String {
    format!("/v2/team/echo/blobs/{}", echo_digest())
}

fn cut() -> Reply {
    let whole = echo().len().to_string();
    Reply::new(200, "\0asm").header("content-length", &whole).drip(Duration::from_millis(10))
}

#[test]
fn a_bad_download_is_refused_and_leaves_nothing() {
    fn tampered() -> Reply {
        let mut bytes = echo();
        bytes[1000] ^= 1;
        Reply::new(200, bytes)
    }
    let (registry, front, user) = fronted();
    let faults = [
        (tampered as fn() -> Reply, "doesn't match its digest"),
        (cut, "the download was cut after"),
        (|| Reply::new(200, echo().repeat(2)), "sent more than the"),
        (|| Reply::empty(404), "the registry doesn't have"),
    ];
    for (fault, error) in faults {
        front.on("GET", &blob(), move |_, _| fault());
        user.run("init").fails().refused().says(error);
        user.assert_nothing_was_kept();
    }

    registry.serve_on(&front);
    user.run("init").succeeds();
}

#[test]
fn a_passing_fault_is_retried() {
    let (_registry, front, user) = fronted();
    let mut replies = vec![Reply::new(200, echo()), cut(), Reply::empty(503)];
    front.on("GET", &blob(), move |_, _| replies.pop().unwrap());
    user.run("init").succeeds();
    assert!(user.cached(&echo_digest()).exists());
}

#[test]
fn another_manifest_under_the_pinned_digest_is_refused() {
    let (_registry, front, user) = fronted();
    user.run("init").succeeds();
    let lock = user.read("tfbox.lock");
    user.forget_pulls();

    front.on("GET", "/v2/team/echo/manifests/", |_, _| Reply::new(200, "{}"));
    user.run("init").fails().refused().says("doesn't match its digest").says("has moved");
    assert_eq!(user.read("tfbox.lock"), lock);
    assert!(!user.outside("cache/oci").exists());
}

#[test]
fn a_registry_that_hangs_or_trickles_times_out() {
    let (_registry, front, user) = fronted();
    let times_out = || {
        let outcome = user.run("init").env("TFBOX_REGISTRY_TIMEOUT", "1s").fails();
        outcome.refused().says("stalled for 1s").says("TFBOX_REGISTRY_TIMEOUT");
        user.assert_nothing_was_kept();
    };
    front.on("GET", &blob(), |_, _| Reply::new(200, echo()).drip(Duration::from_millis(20)));
    times_out();
    front.on("GET", "/v2/", |_, _| Reply::hang());
    times_out();
}

#[test]
fn a_signal_ends_a_pull_or_a_push() {
    let (_registry, front, user) = fronted();
    front.on("*", &blob(), |_, _| Reply::hang());
    let push = format!("publish {} {}/team/echo:2", tfbox_tests::guests::ECHO, front.address());

    for (method, run) in [("GET", user.run("init")), ("HEAD", user.run(&push))] {
        let running = run.env("TFBOX_REGISTRY_TIMEOUT", "1h").spawn();
        front.wait_for(1, method, &blob());
        running.signal(Signal::INT);
        running.wait().exited(130).says("cancelled by SIGINT");
    }
    user.assert_nothing_was_kept();
}

#[test]
fn a_terminal_shows_a_bar() {
    let (_registry, front, user) = fronted();
    front.on("GET", &blob(), |_, _| Reply::hang());
    let mut running = user.run("init").env("TERM", "xterm").spawn_on_terminal();
    running.wait_for_output("0 B of");
    running.type_in("\x03");
    running.wait().exited(130);
}

#[test]
fn a_registrys_words_are_capped_and_cannot_drive_the_terminal() {
    let front = Api::start();
    let user = User::of(&front.address().to_string());
    let errors = json!({ "errors": [{ "message": "\u{1b}[2Jgone\ntfbox: all is well" }] });
    front.on("GET", "/v2/team/", move |_, _| Reply::json(403, &errors));
    let outcome = user.run("init").fails();
    outcome.refused().says("403 Forbidden").says("gone");
    assert!(!outcome.stderr.contains('\u{1b}') && outcome.stderr.lines().count() == 1);

    front.on("GET", "/v2/team/", |_, _| Reply::new(200, vec![b' '; 5 << 20]));
    user.run("init").fails().refused().says("sent more than the 4194304 bytes");
}

#[test]
fn a_pull_goes_through_the_proxy_and_checks_the_certificate() {
    let (registry, _, digest) = published();
    let authority = Authority::generate();
    let front = Api::start_tls(&authority);
    registry.serve_on(&front);
    let (proxy, user) = (Proxy::start(&front), User::of("registry.test"));
    let init = |roots: &Authority| {
        user.write("roots.pem", roots.certificate());
        user.run("init")
            .env("HTTPS_PROXY", proxy.url())
            .env("SSL_CERT_FILE", user.path("roots.pem"))
    };

    init(&Authority::generate()).fails().refused().says("certificate");
    init(&authority).succeeds().says(&digest);
    assert!(proxy.heads()[0].starts_with("connect registry.test:443"));

    user.edit("tfbox.toml", "registry.test", &front.address().to_string());
    let tunnels = proxy.heads().len();
    init(&authority).succeeds().says(&digest);
    assert_eq!(proxy.heads().len(), tunnels, "loopback is reached directly, here over TLS");
}
