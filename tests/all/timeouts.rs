//! The `timeouts` block that the host adds to every resource.

use std::time::{Duration, Instant};

use tfbox_tests::{Api, Project, Reply, guests, on_both_engines};

use crate::{object, project};

on_both_engines!(
    changing_only_the_block_sends_no_write,
    a_delete_has_the_deadline_that_state_holds
);

fn start(project: &Project, policy: &str) -> Api {
    let api = Api::start();
    project.use_restapi(&api, "");
    project.append("tfbox.toml", policy);
    project.write("main.tf", object("a"));
    project.init();
    api
}

fn set(project: &Project, line: &str) {
    project.write("main.tf", object("a").replace("path", &format!("timeouts {{ {line} }}\npath")));
}

#[test]
fn the_block_comes_before_the_policys_key_which_comes_before_its_default() {
    let project = project();
    let api = start(&project, r#"timeouts = { default = "1h", create = "1s" }"#);
    api.on("POST", "/", |_, _| Reply::empty(429).header("retry-after", "86000"));
    let apply = || project.tfbox("apply -auto-approve").fails();

    apply().says("more than 1s, raise timeouts.create in [providers.restapi]");
    set(&project, r#"create = "2h""#);
    apply().says("more than 2h, raise timeouts.create in the resource's own block");
    set(&project, r#"update = "2h""#);
    project.edit("tfbox.toml", r#", create = "1s""#, "");
    apply().says("more than 1h, set timeouts.create, or raise timeouts.default");
    project.edit("tfbox.toml", r#"default = "1h""#, "");
    apply().says("more than 20m, set timeouts.create");
}

fn changing_only_the_block_sends_no_write(project: Project) {
    let api = start(&project, "");
    project.apply();
    set(&project, r#"delete = "1h""#);

    project.apply().says("1 changed");
    assert_eq!(api.writes(), ["POST /objects"]);
    assert_eq!(project.attributes("restapi_object.a")["timeouts"]["delete"], "1h");
    project.assert_no_changes();
}

fn a_delete_has_the_deadline_that_state_holds(project: Project) {
    let api = start(&project, "");
    set(&project, r#"delete = "1s""#);
    project.apply();
    api.on("DELETE", "/", |_, _| Reply::hang());
    project.write("main.tf", "");

    project.tfbox("apply -auto-approve").fails().says("more than 1s, raise timeouts.delete");
    assert_eq!(project.attributes("restapi_object.a")["id"], "a");
}

#[test]
fn a_value_that_is_no_deadline_is_refused_before_anything_is_sent() {
    let project = project();
    let api = start(&project, "");
    for (value, problem) in [
        (r#""soon""#, "a duration with a unit"),
        (r#""0s""#, "longer than zero"),
        ("terraform_data.later.output", "a duration with a unit"),
    ] {
        set(&project, &format!("create = {value}"));
        project.append("main.tf", r#"resource "terraform_data" "later" { input = "30" }"#);
        project.tfbox("apply -auto-approve").fails().says("Invalid timeouts.create").says(problem);
    }
    assert!(api.requests().is_empty());
}

#[test]
fn only_the_users_deadline_ends_a_wait_and_raising_it_finishes_the_same_create() {
    let (project, api) = (project(), Api::start());
    project.sandbox("acme/test", guests::NEVER_CHECKPOINTS);
    project.append("tfbox.toml", &format!("allow_hosts = [{:?}]", api.url()));
    project.append("tfbox.toml", r#"timeouts.create = "1s""#);
    project.write("provider.tf", format!("provider \"test\" {{ report_to = {:?} }}", api.url()));
    project.write("main.tf", "resource \"test_thing\" \"a\" {\ntimeouts { create = \"2s\" }\n}");
    project.init();
    api.on("GET", "/ready", |_, _| Reply::empty(425));

    let apply = project.tfbox("apply -auto-approve").fails();
    apply.says("Timed out creating test_thing").says("It was stopped after");
    apply.says(&format!("last request: GET {}/ready", api.url())).says("last result: 425");
    apply.says("timeouts.create").says("1 object made by an interrupted run");

    let mut first = None;
    api.on("GET", "/ready", move |_, _| {
        let waited = first.get_or_insert_with(Instant::now).elapsed();
        Reply::empty(if waited > Duration::from_secs(3) { 200 } else { 425 })
    });
    project.edit("main.tf", "2s", "10m");
    project.apply().says("took over 1 object");
    assert_eq!(api.writes(), ["POST /things"]);
}
