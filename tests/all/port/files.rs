//! A port's files look as they do natively, and it has a home and a temporary folder of its own.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use tfbox_tests::{Project, Reply};

use super::{APPLY, LEGACY, after, applied_trial, denied, follow_advice, result, trial};
use crate::project;

fn private_folders(project: &Project) -> usize {
    let names = fs::read_dir(project.outside("tmp")).unwrap().map(|it| it.unwrap().file_name());
    names.filter(|name| name.to_string_lossy().starts_with("tfbox-private-")).count()
}

#[test]
fn files_need_a_grant_and_relative_paths_start_at_the_root_module() {
    let project = project();
    LEGACY.start(&project, "", &trial("a", "read", "in/note"));
    project.write("in/note", "from the user");
    project.tfbox("plan").fails().says("in/note").says("allow_dirs");

    project.append("tfbox.toml", r#"allow_dirs = ["in"]"#);
    project.append("main.tf", &applied_trial("b", "write", "in/reply"));
    project.tfbox(APPLY).fails().says("write = true");
    assert_eq!(result(&project, "a"), "from the user");
    assert!(!project.path("in/reply").exists());

    project.edit("tfbox.toml", r#"["in"]"#, r#"[{ path = "in", write = true }]"#);
    project.apply();
    assert_eq!(project.read("in/reply"), "from the provider");
}

#[test]
fn a_file_shows_its_true_mode() {
    let project = project();
    LEGACY.start(&project, "", &trial("a", "mode", "in/script"));
    project.append("tfbox.toml", r#"allow_dirs = ["in"]"#);
    project.write("in/script", "");
    fs::set_permissions(project.path("in/script"), Permissions::from_mode(0o751)).unwrap();

    project.apply();
    assert_eq!(result(&project, "a"), "-rwxr-x--x -rwxr-x--x -rwxr-x--x");
}

#[test]
fn a_plan_writes_a_file_only_where_a_grant_has_plan_writes() {
    let project = project();
    LEGACY.start(&project, "", &trial("a", "write", "out/a.zip"));
    project.append("tfbox.toml", r#"allow_dirs = [{ path = "out", write = true }]"#);
    fs::create_dir(project.path("out")).unwrap();
    let plan = denied(&project, "out/a.zip");
    assert!(!project.path("out/a.zip").exists());

    follow_advice(&project, plan.says("plan_writes = true"), "allow_dirs");
    project.tfbox("plan").succeeds();
    assert_eq!(project.read("out/a.zip"), "from the provider");
    project.write("main.tf", trial("a", "write", "out/b.zip"));
    denied(&project, "out/b.zip");
}

#[test]
fn the_home_and_the_temporary_folder_are_private_writable_in_a_plan_and_removed() {
    let project = project();
    let second = after(&trial("b", "scratch", "b"), "data.legacy_trial.a");
    let aliased = after(&trial("c", "scratch", "c"), "data.legacy_trial.b");
    let aliased = aliased.replacen("{\n", "{\nprovider = legacy.other\n", 1);
    let api = LEGACY.start(&project, "", &[trial("a", "scratch", "a"), second, aliased].concat());
    project.append(
        "provider.tf",
        &format!("provider \"legacy\" {{\nalias = \"other\"\nurl = {:?}\n}}", api.url()),
    );

    for _ in 0..2 {
        project.apply().never_says("Warning");
        assert_eq!(["a", "b", "c"].map(|name| result(&project, name)), ["a", "ab", "c"]);
        assert_eq!(private_folders(&project), 0);
    }
    assert!(!project.outside("home/.cache/trial").exists());
}

#[test]
fn an_alias_with_an_equal_block_does_not_end_an_instance_that_has_files() {
    let project = project();
    let api = LEGACY.start(&project, "", "");
    // The alias is configured between the default provider's two calls.
    let late_url = format!("data.legacy_trial.a.result == \"a\" ? {:?} : \"\"", api.url());
    let blocks = [
        format!("provider \"legacy\" {{\nalias = \"twin\"\nurl = {late_url}\n}}\n"),
        trial("a", "scratch", "a"),
        trial("b", "scratch", "b").replacen("{\n", "{\nprovider = legacy.twin\n", 1),
        after(&trial("c", "scratch", "c"), "data.legacy_trial.b"),
    ];
    project.write("main.tf", blocks.concat());
    project.apply();
    assert_eq!(["a", "b", "c"].map(|name| result(&project, name)), ["a", "b", "ac"]);
}

#[test]
fn the_next_run_removes_the_private_folder_of_one_that_was_killed() {
    let project = project();
    let api = LEGACY.start(&project, "", "");
    let hung = after(&trial("b", "get", &api.url()), "data.legacy_trial.a");
    project.write("main.tf", trial("a", "scratch", "a") + &hung);
    api.on("GET", "/", |_, _| Reply::hang());
    let (apply, engine) = project.spawn_with_engine(project.tfbox(APPLY));
    api.wait_for(1, "GET", "/");
    engine.kill_with(apply);
    assert_eq!(private_folders(&project), 1);

    project.write("main.tf", trial("a", "scratch", "a"));
    project.tfbox("plan").succeeds();
    assert_eq!(private_folders(&project), 0);
}

#[test]
fn the_private_folders_are_capped_and_only_what_is_in_use_counts() {
    let project = project();
    LEGACY.start(&project, "", &trial("a", "fill", "unused"));
    project.append("tfbox.toml", r#"limits.temporary = "2MiB""#);
    denied(&project, "/tfbox-tmp/").says("limits.temporary");

    // Each file replaces the last, and together they are many times the limit.
    let replacing = trial("a", "scratch", &"x".repeat(1000)).replacen("{\n", "{\ncount = 100\n", 1);
    project.write("main.tf", replacing);
    project.tfbox("plan -parallelism=1").succeeds();
}
