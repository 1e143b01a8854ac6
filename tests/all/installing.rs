//! The binary works outside its checkout, and when a CI system cancels the job.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use tfbox_tests::{Api, Engine, HttpBackend, Project, Reply, Signal};

use crate::{TFBOX, object, project};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_release_archive_holds_a_binary_that_applies_with_a_bundled_provider() {
    let place = Project::without_engine(TFBOX);
    let folder = place.outside("dist");
    let mut release = Command::new(Path::new(ROOT).join("scripts/release"));
    // Use the fastest gzip level, since a debug build is large.
    let archive = output(release.arg(TFBOX).arg(&folder).env("TFBOX_GZIP_LEVEL", "1"));
    output(
        Command::new("tar")
            .args(["-xzf", archive.trim(), "--strip-components=1"])
            .current_dir(&folder),
    );
    let files = ["LICENSE", "SECURITY.md", "completions/_tfbox", "examples/tutorial/main.tf"];
    assert!(files.iter().all(|file| folder.join(file).is_file()));

    let (project, api) = (Project::new(folder.join("tfbox"), Engine::Terraform), Api::start());
    project.use_restapi(&api, "");
    project.write("main.tf", object("a"));
    project.tfbox("--version").succeeds().says(concat!("tfbox ", env!("CARGO_PKG_VERSION")));
    project.init();
    project.apply();
    assert_eq!(api.writes(), ["POST /objects"]);
}

#[test]
fn bash_completes_both_tfboxs_commands_and_the_engines() {
    let complete = |words: &str| {
        let script = format!(
            "eval \"$(\"$0\" completions bash)\"; COMP_WORDS=(tfbox {words}); \
             COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _tfbox tfbox \"${{COMP_WORDS[COMP_CWORD]}}\" \"${{COMP_WORDS[COMP_CWORD-1]}}\"; echo ${{COMPREPLY[*]}}"
        );
        output(Command::new("bash").args(["-c", &script, TFBOX]))
    };

    assert_eq!(complete("reco"), "recover\n");
    assert_eq!(complete("app"), "apply\n");
    assert_eq!(complete("apply --auto"), "--auto-approve\n");
}

#[test]
fn the_workflows_apply_saves_state_before_the_runners_second_signal() {
    let workflow =
        fs::read_to_string(Path::new(ROOT).join("examples/github-actions/apply.yml")).unwrap();
    let step = workflow.lines().find_map(|line| line.strip_prefix("      - run: exec tfbox "));
    let (project, api, backend) = (project(), Api::start(), HttpBackend::start());
    project.use_restapi(&api, "");
    backend.serve(&project);
    let hung = object("b").replace("/objects", "/hung/${restapi_object.a.id}/objects");
    project.write("main.tf", object("a") + &hung);
    api.on("POST", "/hung", |_, _| Reply::hang());
    project.init();
    let apply = project.tfbox(step.expect("the workflow's shell gives way to tfbox")).spawn();
    api.wait_for(1, "POST", "/hung");

    let sent = Instant::now();
    apply.signal(Signal::INT);
    let apply = apply.wait().failed();
    assert!(apply.says("in doubt").ended - sent < Duration::from_millis(7500), "{apply}");
    assert!(backend.instances().len() == 1 && !backend.is_locked());
}
