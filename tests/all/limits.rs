//! The host limits the resources that it holds for a guest, and treats a guest's text as plain
//! text.

use std::process::{Command, Stdio};

use serde_json::json;
use tfbox_tests::{Api, Project, Reply, guests, on_both_engines};

use crate::TFBOX;
use crate::script::{DENIED, Scripted};

on_both_engines!(a_guests_text_cannot_drive_the_terminal_or_pass_for_tfboxs);

fn server() -> Api {
    let api = Api::start();
    api.on("GET", "/megabyte", |_, _| Reply::new(200, vec![0; 1 << 20]));
    api.on("GET", "/endless", |_, _| Reply::new(200, vec![0; 1 << 16]).endless());
    api.on("GET", "/hang", |_, _| Reply::hang());
    api.on("GET", "/headers", |_, _| Reply::empty(200).header("x", &"x".repeat(100_000)));
    api
}

#[test]
fn each_limit_refuses_by_its_name() {
    let api = server();
    let large_value = format!("env {}", "x".repeat(20_000));
    for (setting, value, step) in [
        ("limits.body", "\"4MiB\"", "hoard replies API/megabyte"),
        ("limits.body", "\"4MiB\"", "GET API/endless"),
        ("limits.body", "\"1MiB\"", "POST API/upload =endless"),
        ("limits.requests", "4", "hoard requests API/hang"),
        ("limits.handles", "50", "hoard headers"),
        ("limits.headers", "\"16KiB\"", "GET API/headers"),
        ("limits.headers", "\"16KiB\"", "hoard headers"),
        ("limits.value", "10_000", &large_value),
    ] {
        let guest = Scripted::allowing(&api, &format!("{setting} = {value}"));
        guest.apply(&[step]).says(setting);
        guest.apply(&["sleep 0"]).gave(&["slept"]);
    }
    let upload =
        Scripted::allowing(&api, "limits.body = 1000").apply(&["POST API/upload =endless"]);
    upload.gave(&[DENIED]);
    assert!(api.writes().is_empty());
    Scripted::allowing(&api, "limits.value = 10_000")
        .plan(&["env X"; 100])
        .says("parts")
        .says("limits.value");
}

#[test]
fn tables_are_capped_by_their_setting() {
    let project = crate::project();
    project.sandbox("acme/tries", guests::TRIES);
    project.append("tfbox.toml", "limits.table_elements = 1");
    project.tfbox("init").fails().refused().says("limits.table_elements");
}

#[test]
fn the_hosts_memory_stays_bounded_whatever_a_guest_hoards() {
    /// The default limits allow 128 MiB of bodies and another 128 MiB of headers.
    const CAP: i64 = 512 << 20;
    let api = server();
    let url = api.url();
    let steps = [
        "hoard shared".into(),
        "hoard locks".into(),
        format!("GET {url}/endless"),
        format!("POST {url}/upload =endless"),
        format!("hoard replies {url}/megabyte"),
        format!("hoard requests {url}/hang"),
        "hoard headers".into(),
    ];
    let output = tempfile::NamedTempFile::new().unwrap();
    #[expect(clippy::zombie_processes, reason = "wait4 reaps it")]
    let call = Command::new(TFBOX)
        .args([
            "call",
            guests::TRIES,
            "create",
            "tries_script",
            "--timeout",
            "2m",
            "--allow-host",
            &url,
            "--input",
        ])
        .arg(json!({ "config": { "steps": steps } }).to_string())
        .env_clear()
        .env("TFBOX_CACHE_DIR", std::path::Path::new(TFBOX).with_file_name("test-cache"))
        .stdin(Stdio::null())
        .stdout(output.reopen().unwrap())
        .spawn()
        .unwrap();
    // SAFETY: all zeroes is a valid `rusage`, and the process is this test's own child.
    let peak = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert!(libc::wait4(call.id().cast_signed(), std::ptr::null_mut(), 0, &mut usage) > 0);
        usage.ru_maxrss * if cfg!(target_os = "macos") { 1 } else { 1024 }
    };
    let output = std::fs::read_to_string(output).unwrap();
    assert!(output.contains("limits.handles") && output.contains("limits.body"), "{output}");
    assert!(peak < CAP, "{} MiB", peak >> 20);
}

fn a_guests_text_cannot_drive_the_terminal_or_pass_for_tfboxs(project: Project) {
    project.sandbox("acme/tries", guests::TRIES);
    let text = r"marker\u001b]0;title\u0007\u009b2J\u202e\r\ntfbox: all is well\ntfbox: really";
    project.write("words.txt", serde_json::from_str::<String>(&format!("\"say {text}\"")).unwrap());
    project.write("main.tf", r#"data "tries_script" "a" { steps = [file("words.txt")] }"#);
    project.init();
    let outcome = project.tfbox("plan -no-color").env("TF_LOG_PROVIDER", "debug").fails();
    let output = format!("{}{}", outcome.says("marker").stdout, outcome.stderr);
    assert!(!output.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}', '\r']), "{output:?}");
    let forged = ["tfbox: all", "tfbox: really"];
    assert!(
        !output.lines().any(|line| forged.iter().any(|start| line.trim_start().starts_with(start))),
        "{output}"
    );
}
