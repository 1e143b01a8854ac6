//! Limits on the file system resources that a guest can use.

use std::os::unix::net::UnixListener;
use std::process::Command;

use super::file_probe::{EVERYTHING, FileProbe, project_with};

#[test]
fn bytes_written_are_capped_for_each_operation() {
    let project = project_with(&["a"]);
    let probe = FileProbe::new(&project, &format!("{EVERYTHING}\nlimits.written = 12"));
    let huge = ["write-at a 99999", "resize a 99999", &format!("write-at a {}", u64::MAX)];
    probe.is_denied(&project, &huge).says("limits.written");
    probe.is_denied(&project, &["mkdir empty", "create empty 600"]).says("limits.written");

    probe.apply(&["append a"; 3]).gives(&["ok", "ok", "access"]).says("limits.written");
    probe.apply(&["append a", "read a"]).gives(&["ok", "apriedpriedpried"]);
}

#[test]
fn open_files_are_capped() {
    let project = project_with(&["a"]);
    FileProbe::new(&project, &format!("{EVERYTHING}\nlimits.files = 2"))
        .apply(&["keep a", "keep a", "read a", "list .", "close", "read a"])
        .gives(&["ok", "ok", "access", "access", "ok", "a"])
        .says("limits.files");
}

#[test]
fn a_special_file_is_refused_and_not_waited_for() {
    let project = project_with(&[]);
    assert!(Command::new("mkfifo").arg(project.path("pipe")).status().unwrap().success());
    let _listener = UnixListener::bind(project.path("socket")).unwrap();
    let probe = FileProbe::new(&project, &format!("{EVERYTHING}\ntimeouts.default = '60s'"));
    let steps = ["read pipe", "write pipe", "create pipe 600", "remove pipe", "read socket"];
    probe.is_denied(&project, &steps).says("Pipes, sockets and devices");
    probe.read(&["list ."]).gives(&["pipe socket"]);
}

#[test]
fn an_endless_path_is_refused() {
    let project = project_with(&[]);
    let steps = [format!("read {}", "a/".repeat(5000)), "write a\0b".into()];
    let pried = FileProbe::new(&project, EVERYTHING).apply(&steps);
    assert!(pried.results[0] == "name-too-long" && pried.results[1] != "ok", "{:?}", pried.results);
}
