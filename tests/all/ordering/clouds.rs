//! tfbox recognises a cloud's refusal with no rule, and still lets the provider deal with it.

use tfbox_tests::{Api, Project, Reply};

use super::{CONFIGURATION, OFF};
use crate::project;

const REFUSAL: &str =
    r#"{"error": {"code": "InUseSubnetCannotBeDeleted", "message": "It is in use by a server."}}"#;

/// Applies [`CONFIGURATION`] at paths like Azure's. The group can be deleted only once
/// the server has been updated.
fn start(project: &Project) -> Api {
    let api = Api::start();
    api.on("DELETE", "/subscriptions/s/groups", |request, store| {
        match store.list("/subscriptions/s/servers").iter().any(|it| it["uses"][0].is_string()) {
            true => Reply::new(400, REFUSAL),
            false => store.serve(request),
        }
    });
    project.use_restapi(&api, "");
    let configuration = CONFIGURATION.replace("= \"/", "= \"/subscriptions/s/");
    project.write(
        "main.tf",
        configuration.replace("  path", "  query_string = \"api-version=1\"\n  path"),
    );
    project.init();
    project.apply();
    api.take_requests();
    api
}

#[test]
fn the_order_is_repaired() {
    let project = project();
    let api = start(&project);

    project.tfbox(OFF).succeeds().says("in use by a server").says("planning again");
    assert!(api.objects("/subscriptions/s/groups").is_empty());
}

#[test]
fn the_provider_gets_a_refusal_that_the_order_does_not_explain() {
    let project = project();
    let api = start(&project);

    let destroy = project.tfbox("destroy -auto-approve -target=restapi_object.group");
    api.on("DELETE", "/subscriptions/s/groups", |_, _| Reply::new(400, REFUSAL));
    destroy.fails().says("in use by a server").never_says("Still in use");
    assert_eq!(api.writes().iter().filter(|it| it.contains("groups")).count(), 1);
    assert_eq!(project.instances("restapi_object.group").len(), 1);
}
