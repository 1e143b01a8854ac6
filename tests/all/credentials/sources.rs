use std::fs::File;
use std::io;
use std::sync::mpsc;
use std::time::Duration;

use tfbox_tests::{Project, Run, Signal, TIMEOUT};

use super::{TOKEN, apply, assert_nowhere, bind, exchange, logged, sent, start};

/// Names the project's policy in `TFBOX_CONFIG`, which trusts it to run commands.
pub(super) fn trusting(project: &Project, run: Run) -> Run {
    run.env("TFBOX_CONFIG", project.path("tfbox.toml"))
}

#[test]
fn a_command_can_ask_for_a_code_on_the_terminal() {
    let (project, api) = start();
    let ask = "printf Code: >/dev/tty; read code </dev/tty; echo token-$code";
    bind(&project, &api.url(), &format!("bearer_command = ['/bin/sh', '-c', '{ask}']"));
    project.write("main.tf", exchange("data", "a", &api.url(), ""));

    let plan = trusting(&project, project.tfbox("plan")).spawn_on_terminal();
    plan.answer_each("Code:", "4711\r").exited(0);
    assert_eq!(sent(&api, "/", "authorization"), ["Bearer token-4711"]);
}

#[test]
fn each_kind_is_sent_from_each_source() {
    let (project, api) = start();
    project.write("secrets/token", format!("\u{feff}{TOKEN}\r\n"));
    let sources = [
        ("env", "'UNTIDY'"),
        ("file", "'secrets/token'"),
        ("command", "['/bin/cat', 'secrets/token']"),
    ];
    let mut blocks = String::new();
    for (source, place) in sources {
        for (kind, keys) in [
            ("bearer", format!("bearer_{source} = {place}")),
            ("basic", format!("basic = {{ username = 'ann', password_{source} = {place} }}")),
            (
                "header",
                format!("header = {{ name = 'X-Key', prefix = 'k=', value_{source} = {place} }}"),
            ),
        ] {
            let url = format!("{}/{kind}/{source}", api.url());
            bind(&project, &url, &keys);
            let own = r#"headers = { x-key = "" }"#;
            blocks += &exchange("data", &format!("{kind}_{source}"), &url, own);
        }
    }
    project.write("module/main.tf", blocks + &project.read("versions.tf"));

    let plan =
        logged(&project, "plan").within("module").env("UNTIDY", format!("\u{feff}{TOKEN}\r\n"));
    let outcome = trusting(&project, plan).succeeds();
    assert_eq!(sent(&api, "/bearer", "authorization"), [&*format!("Bearer {TOKEN}"); 3]);
    assert_eq!(sent(&api, "/basic", "authorization"), ["Basic YW5uOnQwa2VuL01BUktFUisxPQ=="; 3]);
    assert_eq!(sent(&api, "/header", "x-key"), [&*format!("k={TOKEN}"); 3]);
    assert_nowhere("MARKER", &project, &outcome);
}

#[test]
fn a_source_that_gives_nothing_is_named_and_leaves_no_write_in_doubt() {
    let (project, api) = start();
    project.write("blank", "\r\n");
    project.write("lines", "MARKER-1\nMARKER-2\n");
    let cases = [
        ("bearer_env = 'UNSET'", "the variable UNSET is not set"),
        ("bearer_env = 'BLANK'", "the variable BLANK is empty"),
        ("bearer_file = 'absent'", "absent can't be read"),
        ("bearer_file = 'blank'", "blank is empty"),
        ("bearer_file = 'lines'", "lines has more than one line"),
        ("bearer_command = ['absent']", "the command absent can't be run"),
        ("bearer_command = ['/bin/sh', '-c', ':']", "the command /bin/sh printed nothing"),
        ("bearer_command = ['/bin/sh', '-xc', 'echo MARKER; exit 3']", "failed (exit status: 3)"),
        ("bearer_command = ['/usr/bin/yes']", "printed over 1 MiB"),
        ("aws = {}", "the variable AWS_ACCESS_KEY_ID is not set; "),
    ];
    let blocks = cases.iter().enumerate().map(|(number, (keys, _))| {
        let url = format!("{}/{number}", api.url());
        bind(&project, &url, keys);
        exchange("resource", &format!("r{number}"), &url, r#"method = "POST""#)
    });
    project.write("main.tf", String::from_iter(blocks));

    let outcome = trusting(&project, apply(&project)).env("BLANK", "").fails();
    for (_, complaint) in cases {
        outcome.says(complaint);
    }
    outcome.never_says("in doubt");
    assert_nowhere("MARKER", &project, &outcome);
    assert!(api.connections().is_empty());
}

#[test]
fn only_the_file_that_tfbox_config_names_may_name_a_command() {
    let (project, api) = start();
    bind(&project, &api.url(), "bearer_command = ['/bin/sh', '-c', ': > ran']");
    project.write("main.tf", exchange("data", "a", &api.url(), ""));

    apply(&project).fails().refused().says("only a file that TFBOX_CONFIG names");
    project.write("trusted.toml", "");
    let check = project.tfbox("check builtin:http --example .").env("TFBOX_CONFIG", "trusted.toml");
    check.fails().says("only a file that TFBOX_CONFIG names");
    let check = trusting(&project, project.tfbox("check builtin:http --example ../work"));
    check.finish().never_says("only a file that TFBOX_CONFIG names");
    assert!(!project.path("ran").exists());
}

#[test]
fn a_cancel_kills_the_command_and_what_it_started() {
    let (project, api) = start();
    // The pipe has a writer until both processes have exited, whether or not they are reaped.
    let script = "exec 3> pipe; /bin/sleep 100 & wait";
    bind(&project, &api.url(), &format!("bearer_command = ['/bin/sh', '-c', '{script}']"));
    project.write("main.tf", exchange("resource", "a", &api.url(), r#"method = "POST""#));
    let path = project.path("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    let (report, steps) = mpsc::channel();
    std::thread::spawn(move || {
        let mut pipe = File::open(path).unwrap();
        report.send("opened").unwrap();
        io::copy(&mut pipe, &mut io::sink()).unwrap();
        report.send("closed").unwrap();
    });

    let running = trusting(&project, apply(&project)).spawn();
    assert_eq!(steps.recv_timeout(TIMEOUT), Ok("opened"));
    running.signal(Signal::INT);
    running.wait().failed().never_says("in doubt:");
    assert_eq!(steps.recv_timeout(Duration::from_secs(10)), Ok("closed"));
    assert!(api.connections().is_empty());
}
