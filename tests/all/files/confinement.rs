//! Nothing outside a grant is reachable.

use std::fs;
use std::os::unix::fs::symlink;

use super::file_probe::{EVERYTHING, FileProbe, project_with};

const OUT: &str = r#"allow_dirs = ["in", { path = "out", write = true }]"#;

#[test]
fn nothing_is_granted_by_default() {
    let project = project_with(&["a"]);
    FileProbe::new(&project, "")
        .is_denied(&project, &["read a", "stat a", "list .", "write b", "mkdir c"]);
}

#[test]
fn a_bare_grant_is_read_only() {
    let project = project_with(&["in/a", "in/sub/b", "out/c"]);
    let probe = FileProbe::new(&project, OUT);
    let absolute = format!("read {}", project.path("in/a").canonicalize().unwrap().display());
    let read = probe.read(&["read in/a", "list in", &absolute, "read out/../in/a", "read in/gone"]);
    assert_eq!(read.gives(&["in/a", "a sub", "in/a", "in/a", "no-entry"]).diagnostics, "");

    let changes = ["write", "append", "empty", "touch", "remove"].map(|it| format!("{it} in/a"));
    probe.is_denied(&project, &changes);
    let names = ["write in/new", "mkdir in/new", "rmdir in/sub", "create in/a 600"];
    probe.is_denied(&project, &names);
    probe.is_denied(&project, &["rename in/a out/a", "rename out/c in/c", "rename in out/in"]);
    probe.apply(&["write-read-only in/a"]).gives(&["bad-descriptor"]);
}

#[test]
fn a_grant_of_one_file_covers_no_other() {
    let project = project_with(&["d/a", "d/ab"]);
    let probe = FileProbe::new(&project, r#"allow_dirs = [{ path = "d/a", write = true }]"#);
    probe.is_denied(&project, &["read d/ab", "list d", "write d/b", "rename d/a d/b", "rmdir d"]);
    probe.apply(&["write d/a", "read d/a"]).gives(&["ok", "pried"]);
}

#[test]
fn dots_and_absolute_paths_do_not_lead_out_or_tell_what_exists() {
    let project = project_with(&["out/a", "outer/a", "secret", "../beside"]);
    let beside = project.outside("beside");
    let paths = ["out/../secret", "out/../gone", "outer/a", "../beside", beside.to_str().unwrap()];
    let probe = FileProbe::new(&project, OUT);
    for verb in ["read", "stat", "readlink", "write", "remove", "mkdir", "rename out/a"] {
        probe.is_denied(&project, &paths.map(|path| format!("{verb} {path}")));
    }
    probe.is_denied(&project, &["list ..", "list /", "list out/.."]);
    probe.read(&["read outer/../out/a", "read gone/../out/a"]).gives(&["out/a", "out/a"]);
}

#[test]
fn a_link_is_judged_by_where_it_leads() {
    let project = project_with(&["in/a", "out/b", "secret"]);
    for (target, link) in
        [("../secret", "file"), ("..", "up"), ("../new", "dangling"), ("../in/a", "a")]
    {
        symlink(target, project.path("out").join(link)).unwrap();
    }
    symlink(project.path("secret"), project.path("out/absolute")).unwrap();
    symlink("loop", project.path("out/loop")).unwrap();
    let probe = FileProbe::new(&project, OUT);

    let paths = ["out/file", "out/up/secret", "out/dangling", "out/absolute"];
    for verb in ["read", "stat", "write", "empty"] {
        probe.is_denied(&project, &paths.map(|path| format!("{verb} {path}")));
    }
    probe.is_denied(&project, &["write out/a", "create out/file 600", "list out/up"]);
    probe.apply(&["read out/a", "read out/loop", "remove out/file"]).gives(&["in/a", "loop", "ok"]);
    assert_eq!(project.read("secret"), "secret");
}

#[test]
fn a_grant_may_itself_be_a_link() {
    let project = project_with(&["../elsewhere/a"]);
    symlink("../elsewhere", project.path("in")).unwrap();
    FileProbe::new(&project, OUT).read(&["read in/a"]).gives(&["../elsewhere/a"]);
}

#[test]
fn no_link_can_be_made_or_moved() {
    let project = project_with(&["out/a", "out/deep/b", "secret"]);
    symlink("../secret", project.path("out/deep/link")).unwrap();
    let steps = [
        "symlink ../secret out/link",
        "link secret out/link",
        "link out/a out/link",
        "rename out/deep/link out/link",
        "rename out/deep out/other",
    ];
    FileProbe::new(&project, OUT).is_denied(&project, &steps).says("can't make or move a link");
}

#[test]
fn a_hard_link_needs_a_grant_that_names_it() {
    let project = project_with(&["out/a", "secret"]);
    fs::hard_link(project.path("secret"), project.path("out/twin")).unwrap();
    let steps = ["read out/twin", "write out/twin", "create out/twin 600", "rename out/twin out/a"];
    let denied = FileProbe::new(&project, OUT).is_denied(&project, &steps);
    FileProbe::new(&project, denied.says("hard link").remedy())
        .read(&steps[..1])
        .gives(&["secret"]);
}

#[test]
fn a_denial_prints_the_line_that_allows_it() {
    let project = project_with(&["in/a", "data/\"b\"", "../beside"]);
    let beside = project.outside("beside").canonicalize().unwrap();
    for (step, entries, result) in [
        ("read data/\"b\"", r#""in", "data/\"b\"""#.into(), "data/\"b\""),
        ("read ../beside", format!(r#""in", {beside:?}"#), "../beside"),
        ("create new/deep/c 644", r#""in", { path = "new/deep/c", write = true }"#.into(), "ok"),
        ("touch in", r#"{ path = "in", write = true }"#.into(), "ok"),
    ] {
        let denied =
            FileProbe::new(&project, r#"allow_dirs = ["in"]"#).is_denied(&project, &[step]);
        denied.says("[providers.pries] of tfbox.toml");
        assert_eq!(denied.remedy(), format!("allow_dirs = [{entries}]"));
        FileProbe::new(&project, denied.remedy()).apply(&[step]).gives(&[result]);
    }
}

#[test]
fn a_path_stays_text_in_a_denial() {
    let project = project_with(&[]);
    let denied = FileProbe::new(&project, "").is_denied(&project, &["read \x1b[2J\nforged"]);
    assert!(!denied.diagnostics.contains('\x1b') && !denied.diagnostics.contains("\nforged"));
}

#[test]
fn a_socket_is_refused_with_a_note() {
    let project = project_with(&[]);
    for step in ["socket", "resolve localhost"] {
        FileProbe::new(&project, EVERYTHING).is_denied(&project, &[step]).says("has no sockets");
    }
}
