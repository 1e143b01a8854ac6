//! While an operation waits, standard error says why.

use std::net::TcpListener;

use tfbox_tests::{Api, Authority, Outcome, Project, Reply, Running, Signal};

use crate::{APPLY, object, project};

fn start(api: &Api, settings: &str) -> Project {
    let project = project();
    project.use_restapi(api, settings);
    project.write("main.tf", object("a"));
    project.init();
    project
}

/// Interrupts a waiting run once it has printed `text`.
#[track_caller]
fn once_it_says(mut run: Running, text: &str) -> Outcome {
    run.wait_for_output(text);
    run.signal(Signal::INT);
    run.wait().failed()
}

fn throttling() -> Api {
    let api = Api::start();
    api.on("POST", "/", |_, _| Reply::empty(429).header("retry-after", "60"));
    api
}

#[test]
fn in_ci_it_is_a_plain_line_with_the_wait_the_error_the_attempt_and_the_time_left() {
    let api = throttling();
    let project = start(&api, "");

    let apply = once_it_says(project.tfbox(APPLY).arg("-json").spawn(), " left");
    let expected = format!(
        "tfbox: creating restapi_object: holding POST {}/objects back, as the server asked; \
         last error: 429 Too Many Requests; attempt 2; 19m",
        api.url()
    );
    assert!(apply.stderr.lines().any(|line| line.starts_with(&expected)), "{apply}");
    assert!(!apply.stderr.contains(['\x1b', '\r']), "{apply}");
    for line in apply.stdout.lines() {
        serde_json::from_str::<serde_json::Value>(line).unwrap();
    }
}

#[test]
fn on_a_terminal_like_waits_share_one_dimmed_entry_that_fits_the_width() {
    let api = throttling();
    let project = start(&api, "");
    project.edit("main.tf", "path", "count = 3\npath");

    let apply = once_it_says(project.tfbox(APPLY).spawn_on_terminal(), " more): holding");
    let entries = apply.stdout.split("\x1b[2mtfbox: ").skip(1);
    let entries: Vec<_> = entries.map(|rest| rest.split_once("\x1b[0m").unwrap().0).collect();
    assert!((1..=3).contains(&entries.len()), "{apply}");
    assert!(entries.iter().flat_map(|entry| entry.lines()).all(|line| line.len() < 113), "{apply}");
}

#[test]
fn a_proxy_that_is_missing_or_silent_is_named_while_the_provider_still_waits() {
    let api = Api::start_tls(&Authority::generate());
    let project = start(&api, "retries {\nmax_retries = 100\n}");
    let through =
        |proxy| project.tfbox(APPLY).env("HTTPS_PROXY", format!("http://{proxy}")).spawn();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = listener.local_addr().unwrap();
    // A proxy is never used for loopback.
    for file in ["tfbox.toml", "provider.tf"] {
        project.edit(file, &api.url(), "https://api.test");
    }
    let route = format!("https://api.test through the proxy http://{proxy}");

    once_it_says(through(proxy), &format!("connecting to {route}"));
    drop(listener);
    let cause = format!("last error: could not connect to {route}: Connection refused");
    once_it_says(through(proxy), &cause);
    assert!(api.connections().is_empty());
}
