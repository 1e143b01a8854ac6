//! A repair keeps native providers to the approved plan too, although it can't see their calls.

use std::fs;

use serde_json::json;
use tfbox_tests::{Api, Project, Reply, on_both_engines, on_old_and_new_engines};

use super::hold::wait_for;
use super::{CONFIGURATION, OFF, REPAIRED, assert_converged, assert_no_flag, prepare, start};
use crate::project;

on_both_engines!(
    a_change_just_after_the_plan_read_it_is_left_alone,
    an_object_that_is_deleted_just_after_the_plan_read_it_is_not_made_again,
    a_native_dependent_is_updated_first_and_its_approved_drift_undone,
    a_native_dependent_that_changes_just_after_the_plan_read_it_is_left_alone,
);
on_old_and_new_engines!(a_native_create_that_commits_and_fails_is_sent_once);

/// Adds the native restapi provider as `native`, with a server of its own.
pub fn use_native(project: &Project) -> Api {
    let api = Api::start();
    project.mirror_installed("restapi", "acme/restapi");
    let requirement = "required_providers {\nnative = { source = \"acme/restapi\" }";
    project.edit("versions.tf", "required_providers {", requirement);
    project.write("native.tf", format!("provider \"native\" {{ uri = {:?} }}\n", api.url()));
    project.prepend("tfbox.toml", r#"native = ["acme/restapi"]"#);
    project.init();
    api
}

/// The native object `/objects/n`.
pub fn native_object(members: &str) -> String {
    format!(
        "resource \"restapi_object\" \"n\" {{\nprovider = native\npath = \"/objects\"\n\
         data = jsonencode({{ id = \"n\", {members} }})\n}}"
    )
}

fn start_with_native(project: &Project, members: &str) -> (Api, Api) {
    let (api, native) = (start(project, CONFIGURATION), use_native(project));
    project.append("native.tf", &native_object(members));
    project.apply();
    native.take_requests();
    (api, native)
}

/// Changes the colour of `/objects/n` to blue right after it is read, as someone else might.
fn paint_after_a_read(native: &Api) {
    native.on("GET", "/objects/n", |request, store| {
        let reply = store.serve(request);
        let mut object = store.remove("/objects/n").unwrap();
        object["colour"] = "blue".into();
        store.insert("/objects/n", object);
        reply
    });
}

const DEPENDENT: &str = r#"colour = "red", groups = restapi_object.group[*].id"#;

fn a_change_just_after_the_plan_read_it_is_left_alone(project: Project) {
    let (api, native) = start_with_native(&project, r#"colour = "red""#);
    paint_after_a_read(&native);

    project.tfbox(OFF).succeeds().says("planning again");
    assert_eq!(api.writes(), REPAIRED);
    assert_eq!(native.writes(), [""; 0]);
    project.tfbox("plan -detailed-exitcode -var on=false").finish().exited(2).says("blue");
}

fn an_object_that_is_deleted_just_after_the_plan_read_it_is_not_made_again(project: Project) {
    let file = "resource \"local_file\" \"n\" {\nfilename = \"n\"\ncontent = \"red\"\n}";
    // The server is planned, and the plan copied, only after the file has been read.
    let configuration = CONFIGURATION.replace("uses =", "after = local_file.n.id, uses =");
    let api = prepare(&project, &(configuration + file));
    project.prepend("tfbox.toml", r#"native = ["hashicorp/local"]"#);
    project.init();
    project.apply();
    api.take_requests();
    project.before_engine(r#"if [ "$1" = plan ]; then /bin/rm -f n; fi"#);

    project.tfbox(OFF).succeeds();
    assert_eq!(api.writes(), REPAIRED);
    assert!(!project.path("n").exists());
}

fn a_native_dependent_is_updated_first_and_its_approved_drift_undone(project: Project) {
    let (api, native) = start_with_native(&project, DEPENDENT);
    native.insert("/objects/n", json!({ "id": "n", "colour": "blue", "groups": ["1"] }));

    project.tfbox(OFF).succeeds();
    assert_eq!(native.writes(), ["PUT /objects/n"]);
    assert_converged(&project, &api);
}

fn a_native_dependent_that_changes_just_after_the_plan_read_it_is_left_alone(project: Project) {
    let (api, native) = start_with_native(&project, DEPENDENT);
    // Delay the run that copies the plan, so that the original plan reads the object first.
    let read = project.outside("read");
    project.before_engine(&format!("if [ \"$1\" = plan ]; then\n{}\nfi", wait_for(&read)));
    paint_after_a_read(&native);
    let apply = project.tfbox(OFF).spawn();
    native.wait_for(1, "GET", "/objects/n");
    fs::write(read, "").unwrap();

    apply.wait().exited(1).says("would update restapi_object.n, which goes beyond");
    assert_eq!(native.writes(), [""; 0]);
    assert_eq!(api.writes(), REPAIRED[..1]);
}

#[test]
fn a_file_that_changes_just_after_the_plan_read_it_is_not_applied() {
    let project = project();
    project.write("../colour", "red");
    let (api, native) = start_with_native(&project, r#"colour = file("../colour")"#);
    // The server is planned, and the plan copied, only after the native object has been planned.
    project.edit("main.tf", "uses =", "after = restapi_object.n.id, uses =");
    project.apply();
    api.take_requests();
    let edit = r#"if [ "$1" = plan ] && [ "$(/bin/cat ../colour)" = red ]; then printf blue >../colour; fi"#;
    project.before_engine(edit);

    project.tfbox(OFF).fails().says("colour changed while the plan was being made");
    assert_eq!(native.writes(), [""; 0]);
}

fn a_native_create_that_commits_and_fails_is_sent_once(project: Project) {
    let (api, native) = (start(&project, CONFIGURATION), use_native(&project));
    project.append("native.tf", &native_object(""));
    native.on("POST", "/objects", |request, store| {
        drop(store.serve(request));
        Reply::new(502, "bad gateway")
    });

    project.tfbox(OFF).fails().says("Error Creating API Object").says("other changes failed too");
    assert_eq!(native.writes(), ["POST /objects"]);
    assert_eq!(api.writes(), REPAIRED[..1]);
    assert_no_flag(&project);
}

#[test]
fn a_failed_provisioner_runs_once_and_the_users_log_is_kept_wherever_it_goes() {
    let project = project();
    let api = start(&project, CONFIGURATION);
    let failing = r#"resource "terraform_data" "a" {
        provisioner "local-exec" { command = "echo >>runs; exit 1" }
    }"#;
    project.write("failing.tf", failing);
    let apply = |log: &[(&str, &str)]| {
        project.write("runs", "");
        let run = log.iter().fold(project.tfbox(OFF), |run, (name, value)| run.env(name, value));
        let apply = run.fails();
        apply.says("other changes failed too");
        assert_eq!(project.read("runs"), "\n", "with {log:?}");
        apply
    };

    apply(&[]).never_says("[ERROR]");
    apply(&[("TF_LOG", "off")]).never_says("[ERROR]");
    apply(&[("TF_LOG", "json")]).says(r#""@level":"trace""#);
    apply(&[("TF_LOG", "info"), ("TF_LOG_PATH", "log")]).never_says("[INFO]");
    assert!(project.read("log").contains("[INFO]"));

    // A failure that an earlier run left in the log file is ignored.
    project.write("failing.tf", "");
    project.tfbox(OFF).env("TF_LOG", "info").env("TF_LOG_PATH", "log").succeeds();
    assert_converged(&project, &api);
}
