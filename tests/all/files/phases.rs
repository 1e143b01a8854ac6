//! Files change only in an apply, and not after a cancel.

use tfbox_tests::{Api, Reply};

use super::file_probe::{EVERYTHING, FileProbe, project_with, snapshot};

const CHANGES: [&str; 13] = [
    "kept stream",
    "kept write",
    "kept resize",
    "write new",
    "append a",
    "empty a",
    "touch a",
    "remove a",
    "rename a b",
    "mkdir new",
    "rmdir d",
    "create a 600",
    "create new 600",
];

#[test]
fn nothing_changes_outside_an_apply_even_through_a_kept_descriptor() {
    let project = project_with(&["a", "d/b"]);
    let probe = FileProbe::new(&project, EVERYTHING);
    probe.apply(&["keep a"]).gives(&["ok"]);

    let before = snapshot(&project);
    probe.read(&CHANGES).gives(&["access"; 13]).says("only during an apply");
    assert_eq!(snapshot(&project), before);

    probe.apply(&["kept write", "read a"]).gives(&["ok", "pried"]);
}

#[test]
fn nothing_changes_after_a_cancel_even_in_the_grace_period() {
    let (project, api) = (project_with(&["a", "d/b"]), Api::start());
    let policy = format!("{EVERYTHING}\nallow_hosts = [{:?}]\ntimeouts.grace = '60s'", api.url());
    let probe = FileProbe::new(&project, &policy);
    let run = probe.run();
    api.on("POST", "/", move |_, _| {
        run.cancel();
        Reply::empty(201).after(std::time::Duration::from_millis(300))
    });

    let before = snapshot(&project);
    let post = format!("post {}/x", api.url());
    let pried = probe.apply(&[&["keep a", &post], &CHANGES[..]].concat());
    pried.gives(&[&["ok"; 2], &["access"; 13][..]].concat()).says("Operation cancelled");
    assert_eq!(snapshot(&project), before);
}

#[test]
fn a_failed_create_is_kept_only_if_it_wrote() {
    let project = project_with(&["out/theirs"]);
    let probe = FileProbe::new(&project, r#"allow_dirs = [{ path = "out", write = true }]"#);
    assert!(probe.apply(&["write out/a", "write denied", "fail"]).is_in_state);
    let idle = probe.apply(&["write denied", "remove out/gone", "keep out/theirs", "fail"]);
    assert!(!idle.says("Failed as told").is_in_state);
}
