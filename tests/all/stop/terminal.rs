//! The engine and its child processes get a terminal, and the user's terminal is left as it was.

use serde_json::json;
use tfbox_tests::{Api, Project, Reply, Running, S3Backend, Signal, on_both_engines, poll};

use super::{ctrl_c, stop};
use crate::{APPLY, object, start_with_object};

on_both_engines!(
    a_provisioner_asks_for_a_secret_on_the_terminal,
    a_backends_credential_process_asks_for_a_code,
    git_asks_for_a_password_in_init,
    the_terminal_is_restored_however_a_run_ends_at_a_hidden_prompt,
    ctrl_z_suspends_a_prompt_and_keys_typed_ahead_reach_the_shell,
    a_prompt_in_the_background_suspends_the_run,
    output_keeps_its_colours_its_width_and_its_stream,
);

const ASK: &str =
    "exec <>/dev/tty >&0; /bin/stty -echo; printf 'Code: '; read code; /bin/stty echo";

fn with_provisioner(project: &Project, command: &str) -> Api {
    let api = start_with_object(project);
    let block = format!("provisioner \"local-exec\" {{\ncommand = {command:?}\nquiet = true\n}}");
    project.write("asks.tf", format!("resource \"terraform_data\" \"asks\" {{\n{block}\n}}"));
    api
}

fn a_provisioner_asks_for_a_secret_on_the_terminal(project: Project) {
    let _api = with_provisioner(&project, &format!("{ASK}; echo $code $(/bin/stty size) >answer"));
    let mut apply = project.tfbox("apply").spawn_on_terminal();
    apply.wait_for_output("Enter a value:");
    apply.type_in("yes\r");
    apply.wait_for_output("Code:");
    apply.resize(31, 97);
    apply.type_in("s3cX\x7fret\r");

    apply.wait().exited(0).never_says("s3c");
    assert_eq!(project.read("answer"), "s3cret 31 97\n");
}

fn a_backends_credential_process_asks_for_a_code(project: Project) {
    let (api, backend) = (Api::start(), S3Backend::start());
    project.use_restapi(&api, "");
    project.write("main.tf", object("a"));
    let keys = r#"{"Version": 1, "AccessKeyId": "KEY%s", "SecretAccessKey": "secret"}"#;
    let ask = "printf 'Code: ' >/dev/tty; read code </dev/tty";
    project.write("keys.sh", format!("{ask}; printf '{keys}' $code"));
    project.write("aws", "[profile mfa]\ncredential_process = /bin/sh keys.sh\n");
    std::os::unix::fs::symlink("/bin/sh", project.outside("bin/sh")).unwrap();
    let profile = json!({ "profile": "mfa", "shared_config_files": ["aws"], "access_key": null, "secret_key": null });
    backend.serve(&project, profile);

    for command in ["init", APPLY] {
        let run = project.tfbox(command).spawn_on_terminal();
        run.answer_each("Code:", "4711\r").exited(0).never_says("warning");
    }
    assert_eq!(backend.instances().len(), 1);
    let requests = backend.front.requests();
    assert!(requests.iter().any(|it| it.path.starts_with(&backend.journal())));
    assert!(requests.iter().all(|it| it.header("authorization").unwrap().contains("KEY4711/")));
}

fn git_asks_for_a_password_in_init(project: Project) {
    let _api = start_with_object(&project);
    let server = Api::start();
    server.on("*", "/", |_, _| Reply::empty(401).header("www-authenticate", "Basic realm=\"a\""));
    project.lend("git");
    let source = format!("git::http://ann@{}/a.git", server.address());
    project.append("main.tf", &format!("module \"a\" {{ source = {source:?} }}"));
    let init = project.tfbox("init").spawn_on_terminal();

    init.answer_each("Password for", "s3cret\r").exited(1).never_says("s3cret");
    let sent = server.requests().pop().unwrap();
    assert_eq!(sent.header("authorization"), Some("Basic YW5uOnMzY3JldA=="));
}

fn the_terminal_is_restored_however_a_run_ends_at_a_hidden_prompt(project: Project) {
    let _api = with_provisioner(&project, ASK);
    project.write("secret.tf", "variable \"secret\" { sensitive = true }");
    project.lend("stty");
    let ends: [fn(&mut Running); 3] =
        [ctrl_c, |it| it.signal_below(Signal::TERM), |it| it.signal_below(Signal::KILL)];
    for (options, prompt) in [("", "Enter a value:"), ("-var secret=a", "Code:")] {
        for end in ends {
            // The shell keeps the terminal alive, and leaves its modes alone.
            let script =
                format!("trap : INT; tfbox {APPLY} -lock=false {options}; echo ended; read line");
            let mut shell = project.shell(&script).spawn_on_terminal();
            shell.wait_for_output(prompt);
            poll(|| (!shell.has_usual_modes()).then_some(())).expect("echo goes off");
            end(&mut shell);
            shell.wait_for_output("ended");
            poll(|| shell.has_usual_modes().then_some(())).expect("the modes come back");
        }
    }
}

fn ctrl_z_suspends_a_prompt_and_keys_typed_ahead_reach_the_shell(project: Project) {
    let api = with_provisioner(&project, &format!("{ASK}; echo $code >answer"));
    let mut shell = project.shell("exec /bin/bash --norc -i").spawn_on_terminal();
    shell.type_in(&format!("tfbox {APPLY}\r"));
    shell.wait_for_output("Code:");
    shell.type_in("\x1a");
    shell.wait_for_output("Stopped");
    shell.type_in("echo in the shell $((1 + 1))\r");
    shell.wait_for_output("in the shell 2");
    let shown = shell.output().matches(APPLY).count();
    shell.type_in("fg\r");
    // The shell prints the job's command once it has handed over the terminal.
    poll(|| (shell.output().matches(APPLY).count() > shown).then_some(())).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(100));
    poll(|| (!shell.has_usual_modes()).then_some(())).unwrap();
    shell.type_in("s3cret\r");
    shell.wait_for_output("Apply complete");
    assert_eq!(project.read("answer"), "s3cret\n");

    api.take_requests();
    api.on("GET", "/", |request, store| {
        store.serve(request).after(std::time::Duration::from_secs(1))
    });
    shell.type_in("tfbox plan\r");
    api.wait_for(1, "GET", "/");
    shell.type_in("exit 7\r");
    shell.wait().exited(7).never_says("s3cret");
}

fn a_prompt_in_the_background_suspends_the_run(project: Project) {
    let _api = start_with_object(&project);
    let mut shell = project.shell("exec /bin/bash --norc -i -b").spawn_on_terminal();
    shell.type_in("tfbox apply\r");
    shell.wait_for_output("Enter a value:");
    for (keys, stops) in [("\x1a", 1), ("bg\r", 2)] {
        shell.type_in(keys);
        poll(|| (shell.output().matches("Stopped").count() >= stops).then_some(()))
            .expect("it stops");
    }
    shell.type_in("echo in the shell $((1 + 1))\r");
    shell.wait_for_output("in the shell 2");
    // At its prompt the shell reads single keys. It restores the usual modes when it resumes a job.
    poll(|| (!shell.has_usual_modes()).then_some(())).unwrap();
    shell.type_in("fg; exit\r");
    poll(|| shell.has_usual_modes().then_some(())).unwrap();
    shell.type_in("yes\r");
    shell.wait().exited(0).says("1 added");
}

#[test]
fn ctrl_z_does_nothing_where_no_shell_could_wake_the_run() {
    let project = crate::project();
    let _api = start_with_object(&project);
    let mut apply = project.tfbox("apply").spawn_on_terminal();
    apply.wait_for_output("Enter a value:");
    apply.type_in("\x1ayes\r");
    apply.wait().exited(0);
}

fn output_keeps_its_colours_its_width_and_its_stream(project: Project) {
    let _api = start_with_object(&project);
    let screen = |script| project.shell(script).spawn_on_terminal().wait().stdout;
    let rule = |width: usize| format!("\x1b[90m\r\n{}\x1b[0m\r\n", "─".repeat(width - 1));
    assert!(screen("tfbox plan").contains(&rule(120)));
    assert!(screen("/bin/stty cols 50; tfbox plan 2>errors").contains(&rule(50)));
    assert!(project.read("errors").starts_with("tfbox: restapi: "));

    project.append("main.tf", "oops");
    assert!(screen("tfbox plan >output").contains("Error: "));
    assert!(
        !screen("tfbox plan 2>errors").contains("Error: ")
            && project.read("errors").contains("Error: ")
    );
    assert!(!project.read("output").contains("Error: "));
}

#[test]
fn ctrl_c_reaches_a_helper_that_asks_before_the_engine_has_started() {
    let (project, backend) = (crate::project(), S3Backend::start());
    backend.serve(&project, json!({}));
    let _api = start_with_object(&project);
    project.before_engine(&format!("if [ $1 = state ]; then {ASK}; fi"));
    let mut apply = project.tfbox(APPLY).spawn_on_terminal();
    apply.wait_for_output("Code:");
    stop(&project, apply, ctrl_c).exited(130).says("cancelled before it began");
}
