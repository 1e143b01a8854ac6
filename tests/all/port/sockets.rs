//! A port opens the sockets that `allow_hosts` names. The host can't read them, so a stopped create
//! that has used one is in doubt.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;

use tfbox_tests::{Api, Authority, LineServer, Project, Signal, on_both_engines};

use super::{APPLY, LEGACY, applied_trial, audited, denied, follow_advice, result, trial};
use crate::project;
use crate::recovery::listed;

on_both_engines!(an_http_grant_gives_no_socket, a_create_that_is_stopped_after_sending_is_in_doubt);

fn start(project: &Project) -> LineServer {
    LEGACY.start(project, "", "");
    LineServer::start(&project.outside("s"))
}

fn grant(project: &Project, entry: &str) {
    project.edit("tfbox.toml", "allow_hosts = [", &format!("allow_hosts = [{entry:?}, "));
}

/// Sets up a create that sends one line over TCP.
fn start_create(project: &Project) -> LineServer {
    let server = start(project);
    grant(project, &format!("tcp://{}", server.tcp));
    project.write("main.tf", applied_trial("a", "ping", &format!("tcp {}", server.tcp)));
    server
}

fn an_http_grant_gives_no_socket(project: Project) {
    let api = LEGACY.start(&project, "", "");
    let address = api.address().to_string();
    project.write("main.tf", trial("a", "ping", &format!("tcp {address}")));

    denied(&project, &address).says(&format!("\"tcp://{address}\""));
    assert!(api.connections().is_empty());
}

#[test]
fn the_line_in_a_denial_opens_each_kind_of_socket_and_it_is_audited() {
    let project = project();
    let server = start(&project);
    let file = project.outside("s").display().to_string();
    for (kind, address) in
        [("tcp", server.tcp.to_string()), ("udp", server.udp.to_string()), ("unix", file)]
    {
        project.write("main.tf", trial("a", "ping", &format!("{kind} {address}")));
        let before = server.connections();
        follow_advice(&project, &denied(&project, &address), "allow_hosts");
        assert_eq!(server.connections(), before);

        let apply = project.tfbox(APPLY).env("TFBOX_AUDIT_LOG", project.outside("audit.jsonl"));
        apply.succeeds().never_says("Warning");
        assert_eq!(result(&project, "a"), "pong");
        assert!(
            audited(&project)
                .iter()
                .any(|it| it["request"] == format!("connect {kind}://{address}"))
        );
    }
}

#[test]
fn a_granted_name_can_be_resolved_and_its_address_dialled_on_that_port_alone() {
    let project = project();
    let server = start(&project);
    let name = format!("localhost:{}", server.tcp.port());
    project.write("main.tf", trial("a", "resolve", "localhost"));
    denied(&project, "looking up localhost");

    grant(&project, &format!("tcp://{name}"));
    project
        .write("main.tf", trial("a", "ping_by_address", &name) + &trial("b", "ping_late", &name));
    project.apply();
    assert_eq!(["a", "b"].map(|name| result(&project, name)), ["pong"; 2]);

    let other = Api::start();
    project.write(
        "main.tf",
        trial("a", "ping_by_address", &format!("localhost:{}", other.address().port())),
    );
    denied(&project, &other.address().to_string());
    assert!(other.connections().is_empty());
}

#[test]
fn a_dialers_own_dns_server_or_local_address_is_refused_where_it_would_matter() {
    let project = project();
    let server = start(&project);
    let (address, name) = (server.tcp.to_string(), format!("localhost:{}", server.tcp.port()));
    grant(&project, &format!("tcp://{address}"));
    grant(&project, &format!("tcp://{name}"));
    for (action, target, cause) in [
        ("ping_by_own_dns", name, "a DNS server of the provider's choice"),
        ("ping_from", format!("127.0.0.2 {address}"), "a local address of the provider's choice"),
    ] {
        project.write("main.tf", trial("a", action, &target));
        project.tfbox("plan").fails().says(cause);
    }
    assert_eq!(server.connections(), 0);

    let from_any = trial("b", "ping_from", &format!("0.0.0.0 {address}"));
    project.write("main.tf", trial("a", "ping_by_own_dns", &address) + &from_any);
    project.apply();
    assert_eq!(["a", "b"].map(|name| result(&project, name)), ["pong"; 2]);
}

#[test]
fn listening_is_denied() {
    let project = project();
    LEGACY.start(&project, "", &trial("a", "listen", "127.0.0.1:0"));
    grant(&project, "tcp://127.0.0.1:*");

    denied(&project, "127.0.0.1:0").says("no provider can listen");
}

#[test]
fn a_ports_own_tls_on_a_socket_trusts_the_systems_roots() {
    let (project, authority) = (project(), Authority::generate());
    let api = Api::start_tls(&authority);
    LEGACY.start(&project, "", &trial("a", "ping_with_tls", &api.address().to_string()));
    grant(&project, &format!("tcp://{}", api.address()));
    project.tfbox("plan").fails().says("unknown authority");

    project.write("system.pem", authority.certificate());
    project.tfbox(APPLY).env("SSL_CERT_FILE", project.path("system.pem")).succeeds();
    assert_eq!(result(&project, "a"), "HTTP/1.1 400 Bad Request");
}

#[test]
fn http_that_is_meant_for_a_unix_socket_goes_there_and_not_to_its_urls_host() {
    let project = project();
    let socket = project.outside("d");
    let daemon = UnixListener::bind(&socket).unwrap();
    let api = LEGACY.start(&project, &format!("socket = {socket:?}"), "");
    project.write("main.tf", trial("a", "get", &format!("{}/objects", api.url())));
    follow_advice(
        &project,
        &denied(&project, &format!("unix://{}", socket.display())),
        "allow_hosts",
    );

    std::thread::spawn(move || {
        let mut client = daemon.accept().unwrap().0;
        BufReader::new(&client).lines().find(|line| line.as_ref().unwrap().is_empty());
        client.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 6\r\n\r\ndaemon").unwrap();
    });
    project.apply();
    assert_eq!(result(&project, "a"), "daemon");
    assert!(api.connections().is_empty());
}

#[test]
fn a_create_that_the_provider_finishes_or_fails_by_itself_is_as_natively() {
    let project = project();
    let server = start_create(&project);
    server.answer(Some("no\n"));
    project.tfbox(APPLY).fails().says("the server refused").never_says("in doubt");

    server.answer(Some("made\n"));
    project.apply().never_says("Warning");
    assert_eq!(project.attributes("legacy_trial.a")["result"], "made");
    assert!(listed(&project, "in_doubt").is_empty());
}

/// Asserts that the create isn't sent again until the user has settled it.
#[track_caller]
fn assert_in_doubt(project: &Project, server: &LineServer) {
    let sent = server.lines();
    server.answer(Some("made\n"));
    project.tfbox(APPLY).fails().says("in doubt: send to tcp://");
    assert_eq!(server.lines(), sent);

    let entry = listed(project, "in_doubt")[0]["entry"].as_str().unwrap().to_owned();
    project.tfbox(&format!("recover {entry} --absent")).succeeds();
    project.apply();
    project.tfbox("destroy -auto-approve").succeeds();
}

fn a_create_that_is_stopped_after_sending_is_in_doubt(project: Project) {
    let server = start_create(&project);
    server.answer(None);
    let apply = project.tfbox(APPLY).spawn();
    server.wait_for(1);
    apply.signal_group(Signal::INT);
    apply.wait().failed().says("in doubt: send to tcp://");
    assert_in_doubt(&project, &server);

    server.answer(None);
    let (apply, engine) = project.spawn_with_engine(project.tfbox(APPLY));
    server.wait_for(3);
    engine.kill_with(apply);
    assert_in_doubt(&project, &server);
}

#[test]
fn a_create_whose_socket_closes_unanswered_or_passes_its_deadline_is_in_doubt() {
    let project = project();
    let server = start_create(&project);
    server.answer(Some(""));
    project.tfbox(APPLY).fails().says("EOF").says("in doubt: send to tcp://");
    assert_in_doubt(&project, &server);

    server.answer(Some(""));
    let by_handler = project.read("main.tf");
    project.write("main.tf", applied_trial("a", "ping_by_reader", &server.tcp.to_string()));
    project.tfbox(APPLY).fails().says("EOF").says("in doubt: send to tcp://");
    assert_in_doubt(&project, &server);

    project.write("main.tf", by_handler);
    server.answer(None);
    project.append("tfbox.toml", r#"timeouts.create = "3s""#);
    project.tfbox(APPLY).fails().says("timeouts.create").says("waiting for tcp://");
    project.edit("tfbox.toml", "3s", "1m");
    assert_in_doubt(&project, &server);
}
