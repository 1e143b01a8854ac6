//! Operations that a write grant allows.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use super::file_probe::{EVERYTHING, FileProbe, project_with};

#[test]
fn a_guest_can_make_move_and_remove_its_own_files() {
    let project = project_with(&[]);
    let probe = FileProbe::new(&project, r#"allow_dirs = [{ path = "build/out", write = true }]"#);
    let steps = [
        "mkdir build",
        "mkdir build/out",
        "mkdir build/out/a",
        "write build/out/a/f",
        "append build/out/a/f",
        "resize build/out/a/f 7",
        "touch build/out/a/f",
        "rename build/out/a build/out/b",
        "rename build/out/b/f build/out/g",
        "rmdir build/out/b",
    ];
    assert_eq!(probe.apply(&steps).gives(&["ok"; 10]).diagnostics, "");
    assert_eq!(project.read("build/out/g"), "priedpr");
    let steps = ["mkdir build", "remove build/out/g", "list build/out"];
    assert_eq!(probe.apply(&steps).gives(&["exist", "ok", ""]).diagnostics, "");
}

#[test]
fn a_mode_is_never_widened_and_has_no_special_bit() {
    let project = project_with(&["open", "private"]);
    for (name, mode) in [("open", 0o666), ("private", 0o600)] {
        fs::set_permissions(project.path(name), Permissions::from_mode(mode)).unwrap();
    }
    let probe = FileProbe::new(&project, EVERYTHING);
    probe.is_denied(&project, &["create a 4700", "create a 2700", "create a 1700"]).says("setuid");

    let steps = ["create d/new 600", "create fixed 400", "create open 640", "create private 777"];
    probe.apply(&steps).gives(&["ok"; 4]);
    let mode = |name| project.path(name).metadata().unwrap().mode() & 0o7777;
    assert_eq!(
        ["d", "d/new", "fixed", "open", "private"].map(mode),
        [0o700, 0o600, 0o400, 0o640, 0o600]
    );
}
