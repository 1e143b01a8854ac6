//! A journal belongs to one backend, wherever the configuration is checked out.

use tfbox_tests::{Api, HttpBackend, Project, Reply, on_both_engines};

use crate::{object, project};

on_both_engines!(remote_state_is_read_where_the_locked_provider_is_not_installed);

fn remote_state_is_read_where_the_locked_provider_is_not_installed(project: Project) {
    let (api, backend) = (Api::start(), HttpBackend::start());
    backend.serve(&project);
    project.use_restapi(&api, "");
    project.write("main.tf", object("a") + &object("b").replace("/objects", "/refused"));
    project.plain("init").succeeds();
    std::fs::remove_dir_all(project.path(".terraform")).unwrap();
    project.init();

    api.on("POST", "/refused", |_, _| Reply::empty(403));
    project
        .tfbox("apply -auto-approve")
        .fails()
        .never_says("state pull")
        .never_says("not in state");
    api.behave();
    project.apply();
    assert_eq!(backend.instances().len(), 2);
}

/// Leaves the create of `restapi_object.a` in doubt, and returns the entry's name.
fn leave_a_doubt(project: &Project, api: &Api) -> String {
    project.write("main.tf", object("a"));
    project.init();
    api.on("POST", "/objects", |request, store| {
        let _ = store.serve(request);
        Reply::disconnect()
    });
    project.tfbox("apply -auto-approve").fails().says("in doubt");
    api.behave();
    project.tfbox("recover --json").succeeds().json()["in_doubt"][0]["entry"]
        .as_str()
        .unwrap()
        .into()
}

#[test]
fn state_is_not_migrated_away_from_a_write_in_doubt() {
    let (project, api, backend) = (project(), Api::start(), HttpBackend::start());
    project.use_restapi(&api, "");
    leave_a_doubt(&project, &api);
    backend.serve(&project);
    project.tfbox("init -force-copy").fails().says("POST").says("would not follow");
    assert!(backend.api.requests().is_empty());
    project.tfbox("init -reconfigure").succeeds().says("the backend has changed").says("POST");
}

#[test]
fn a_doubt_can_be_settled_after_the_providers_token_has_changed() {
    let (project, api) = (project(), Api::start());
    project.use_restapi(&api, r#"bearer_token = "first-token""#);
    let entry = leave_a_doubt(&project, &api);
    project.edit("provider.tf", "first-token", "second-token");
    project.tfbox("apply -auto-approve").fails().says(&format!("tfbox recover {entry} --id"));
    project.tfbox(&format!("recover {entry} --id a")).succeeds();
    project.apply();
    assert_eq!(api.writes(), ["POST /objects"]);
}
