//! A port runs the commands that `allow_programs` names, and no other.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use rustix::process::{Pid, test_kill_process};
use tfbox_tests::{Project, Run, Signal, poll};

use super::{APPLY, LEGACY, applied_trial, audited, denied, follow_advice, result, trial};
use crate::project;

/// Puts a script named `login` on the project's PATH.
fn start(script: &str, grant: &str, command: &str) -> Project {
    let project = project();
    LEGACY.start(&project, "", &trial("a", "run", command));
    project.append("tfbox.toml", &format!("allow_programs = [{grant}]"));
    fs::write(project.outside("bin/login"), format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(project.outside("bin/login"), Permissions::from_mode(0o755)).unwrap();
    project
}

fn trusted(project: &Project, command: &str) -> Run {
    project.tfbox(command).env("TFBOX_CONFIG", project.path("tfbox.toml"))
}

#[test]
fn a_denial_prints_the_line_that_runs_it_and_only_a_named_file_may_have_that() {
    let project =
        start(r#"printf '%s' "$PROFILE $* $OWN""#, "", "PROFILE=dev login --cluster north");
    follow_advice(&project, &denied(&project, "login --cluster north"), "allow_programs");
    project.tfbox(APPLY).fails().says("only a file that TFBOX_CONFIG names");

    let apply = trusted(&project, APPLY).env("TFBOX_AUDIT_LOG", project.outside("audit.jsonl"));
    apply.env("OWN", "the user's").succeeds().never_says("Warning");
    assert_eq!(result(&project, "a"), "dev --cluster north the user's");
    let is_it = |line: &serde_json::Value| {
        line["event"] == "program" && line["request"] == "run login --cluster north"
    };
    assert!(audited(&project).iter().any(is_it));
}

#[test]
fn a_wildcard_takes_no_flag_and_the_provider_sets_no_variable_that_is_not_named() {
    let project = start("echo >ran", r#"["login", "*"]"#, "login");
    for command in
        ["login --debug", "login a b", "LD_PRELOAD=a.so login a", "PATH=. login a", "./login a"]
    {
        project.write("main.tf", trial("a", "run", command));
        trusted(&project, "plan").fails().says("the policy denied this");
        assert!(!project.path("ran").exists(), "{command}");
    }
    project.write("main.tf", trial("a", "run", "login a"));
    trusted(&project, "plan").succeeds();
    assert!(project.path("ran").exists());
}

#[test]
fn its_input_status_and_errors_are_passed_on_and_a_credentials_variable_is_not() {
    let project =
        start(r#"echo "no${T}" >&2; exit 7"#, r#"["login"], ["/bin/cat"], ["gone"]"#, "login");
    project
        .append("tfbox.toml", "credentials = [{ hosts = ['https://a.test'], bearer_env = 'T' }]");
    project.append("main.tf", &trial("b", "pipe", "/bin/cat"));
    trusted(&project, APPLY).env("T", "hunter2-hunter2").succeeds();
    assert_eq!(["a", "b"].map(|name| result(&project, name)), ["status 7: no\n", "through a pipe"]);

    project.write("main.tf", trial("a", "run", "gone"));
    trusted(&project, "plan").env("T", "hunter2-hunter2").fails().says("executable file not found");
}

#[test]
fn a_provider_cannot_rewrite_a_script_that_it_may_run() {
    let project = start("", r#"["/bin/sh", "out/login.sh"]"#, "login");
    project.write("out/login.sh", "true");
    project.append("tfbox.toml", r#"allow_dirs = [{ path = "out", write = true }]"#);
    project.write("main.tf", applied_trial("a", "write", "out/login.sh"));

    trusted(&project, APPLY).fails().says("configuration or code");
    assert_eq!(project.read("out/login.sh"), "true");
}

#[test]
fn a_cancel_and_the_deadline_end_it_and_what_it_has_started() {
    let project = start("/bin/sleep 300 &\necho $! >child\nwait", r#"["login"]"#, "login");
    let child = || {
        let id =
            poll(|| fs::read_to_string(project.path("child")).ok().filter(|it| it.ends_with('\n')));
        fs::remove_file(project.path("child")).unwrap();
        Pid::from_raw(id.expect("it starts").trim().parse().unwrap()).unwrap()
    };
    let has_ended = |child: Pid| {
        // An orphan stays a zombie where nothing reaps it.
        let is_zombie =
            fs::read_to_string(format!("/proc/{child}/stat")).is_ok_and(|it| it.contains(") Z "));
        (is_zombie || test_kill_process(child).is_err()).then_some(())
    };

    let plan = trusted(&project, "plan").spawn();
    let first = child();
    plan.signal(Signal::TERM);
    plan.wait().failed();
    assert!(poll(|| has_ended(first)).is_some());

    project.append("tfbox.toml", r#"timeouts.read = "3s""#);
    let plan = trusted(&project, "plan").fails();
    plan.says("timeouts.read").says("waiting for the program login");
    let second = child();
    assert!(poll(|| has_ended(second)).is_some());
}

#[test]
fn the_provider_can_kill_it() {
    let project = start("exec /bin/sleep 300", r#"["login"]"#, "login");
    project.write("main.tf", trial("a", "kill", "login"));

    trusted(&project, APPLY).succeeds();
    assert_eq!(result(&project, "a"), "exit status 137");
}

#[test]
fn a_create_that_is_stopped_in_it_is_in_doubt_unless_it_only_logs_in() {
    let project = start("exec /bin/sleep 300", r#"["login"]"#, "login");
    project.append("tfbox.toml", r#"timeouts.create = "2s""#);
    project.write("main.tf", applied_trial("a", "run", "KUBERNETES_EXEC_INFO={} login"));
    trusted(&project, APPLY).fails().says("timeouts.create").never_says("in doubt");

    project.write("main.tf", applied_trial("a", "run", "login"));
    trusted(&project, APPLY).fails().says("timeouts.create").says("in doubt: run login");
    trusted(&project, APPLY).fails().never_says("timeouts.create").says("in doubt: run login");
}
