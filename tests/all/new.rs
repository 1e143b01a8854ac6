//! Tests of `tfbox new`.

use std::path::{Path, PathBuf};
use std::process::Command;

use tfbox_tests::Api;

use crate::project;

/// Runs the machine's cargo in `folder`, and returns its standard output.
fn cargo(folder: &Path, prepare: impl FnOnce(&mut Command) -> &mut Command) -> String {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(folder).env("CARGO_TARGET_DIR", target_dir());
    cargo.envs([
        ("CARGO_NET_OFFLINE", "true"),
        ("CARGO_PROFILE_DEV_DEBUG", "false"),
        ("CARGO_INCREMENTAL", "0"),
    ]);
    cargo.envs(fallback_rustc().map(|rustc| ("RUSTC", rustc)));
    let output = prepare(&mut cargo).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && !errors.contains("(lib) generated"), "{errors}");
    String::from_utf8(output.stdout).unwrap()
}

fn target_dir() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("new")
}

/// Returns the rustc that `scripts/setup` installs on machines without the `wasm32-wasip2` target.
fn fallback_rustc() -> Option<PathBuf> {
    Some(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.tools/rust/bin/rustc"))
        .filter(|it| it.exists())
}

fn build_component(folder: &Path) -> PathBuf {
    let linker = fallback_rustc().map(|rustc| {
        let libraries = Command::new(rustc).args(["--print", "target-libdir"]).output().unwrap();
        Path::new(String::from_utf8_lossy(&libraries.stdout).trim())
            .with_file_name("bin/wasm-component-ld")
    });
    let target = if linker.is_some() { "wasm32-unknown-unknown" } else { "wasm32-wasip2" };
    let linker = linker.map(|linker| ("CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_LINKER", linker));
    cargo(folder, |cargo| cargo.args(["build", "--target", target]).envs(linker));
    target_dir().join(target).join("debug/notes_provider.wasm")
}

#[test]
fn a_new_provider_passes_its_tests_and_the_check_and_runs_under_an_engine() {
    let (project, api) = (project(), Api::start());
    project.tfbox("new notes").succeeds().says("cargo test");
    let folder = project.path("notes");
    assert!(cargo(&folder, |cargo| cargo.arg("test")).contains("2 passed"));
    let component = build_component(&folder);

    for file in ["notes/example/main.tf", "notes/example/tfbox.toml"] {
        project.edit(file, "http://127.0.0.1:8080", &api.url());
    }
    let check = project.tfbox("check --example example --update name=second").arg(&component);
    check.within("notes").succeeds().says("0 with a warning, 0 failed").never_says("skip");
    assert!(api.objects("/things").is_empty());

    let released = "../target/wasm32-wasip2/release/notes_provider.wasm";
    project.edit("notes/example/tfbox.toml", released, component.to_str().unwrap());
    project.tfbox("-chdir=notes/example init").succeeds();
    project.tfbox("-chdir=notes/example apply -auto-approve").succeeds();
    assert_eq!(api.objects("/things")[0]["name"], "first");
}

#[test]
fn a_bad_name_is_refused_and_nothing_is_overwritten() {
    let project = project();
    for name in ["Notes", "my_notes", "../notes", "9lives", "terraform"] {
        project.tfbox("new").arg(name).fails().says(name);
        assert!(!project.path(name).exists());
    }
    project.write("notes/Cargo.toml", "mine");
    project.tfbox("new notes").fails().says("exists already");
    assert_eq!(project.read("notes/Cargo.toml"), "mine");
}
