use std::time::Duration;

use serde_json::json;
use tfbox_tests::{Api, Project, Reply};

use super::{several, start};
use crate::project;

fn start_with_oauth(project: &Project, objects: usize) -> Api {
    let api = start(project, "", &several(objects));
    let settings = format!(
        r#"oauth_client_credentials {{
            oauth_client_id = "my app"
            oauth_client_secret = "s&cret"
            oauth_token_endpoint = "{}/token"
            oauth_scopes = ["read", "write"]
            endpoint_params = {{ audience = "a/b" }}
        }}"#,
        api.url()
    );
    project.use_restapi(&api, &settings);
    api
}

/// Makes the server issue the tokens `t1`, `t2` and so on.
fn issue_tokens(api: &Api, seconds: u64) {
    let mut issued = 0;
    api.on("POST", "/token", move |_, _| {
        issued += 1;
        Reply::json(200, &json!({ "access_token": format!("t{issued}"), "expires_in": seconds }))
    });
}

fn tokens_used(api: &Api) -> Vec<String> {
    let requests = api.requests().into_iter().filter(|request| request.path != "/token");
    requests.map(|it| it.header("authorization").unwrap().replace("Bearer ", "")).collect()
}

#[test]
fn a_token_serves_every_instance_while_it_lasts() {
    let project = project();
    let api = start_with_oauth(&project, 4);
    project.edit("provider.tf", "uri =", "test_path = \"/objects\"\nuri =");
    issue_tokens(&api, 3600);
    api.on("POST", "/objects", |request, store| {
        store.serve(request).after(Duration::from_millis(200))
    });

    project.apply();
    // One token serves the plan's test request, and another serves the whole apply.
    assert_eq!(tokens_used(&api), [&["t1"][..], &["t2"; 9]].concat());
    let request = api.wait_for(1, "POST", "/token");
    assert_eq!(request.header("authorization"), Some("Basic bXkrYXBwOnMlMjZjcmV0"));
    assert_eq!(request.body, "audience=a%2Fb&grant_type=client_credentials&scope=read+write");
}

#[test]
fn a_token_that_is_about_to_expire_is_not_used_again() {
    let project = project();
    let api = start_with_oauth(&project, 1);
    issue_tokens(&api, 2);

    project.apply();
    assert_eq!(tokens_used(&api), ["t1", "t2"]);
}

#[test]
fn a_token_that_was_revoked_is_replaced() {
    let project = project();
    let api = start_with_oauth(&project, 1);
    issue_tokens(&api, 3600);
    api.on("GET", "/objects", |request, store| match request.header("authorization") {
        Some("Bearer t1") => Reply::empty(401),
        _ => store.serve(request),
    });

    project.apply();
    assert_eq!(tokens_used(&api), ["t1", "t1", "t2"]);
}

#[test]
fn the_secret_goes_in_the_form_if_the_header_is_refused() {
    let project = project();
    let api = start_with_oauth(&project, 1);
    api.on("POST", "/token", |_, _| Reply::json(401, &json!({ "error": "invalid_client" })));
    project.tfbox("apply -auto-approve").fails().says("invalid_client").never_says("s&cret");

    api.on("POST", "/token", |request, _| {
        match String::from_utf8_lossy(&request.body).contains("client_secret=s%26cret") {
            true => Reply::new(200, "access_token=from-form&token_type=bearer"),
            false => Reply::empty(400),
        }
    });
    project.apply();
    assert_eq!(tokens_used(&api), ["from-form"; 2]);
}

#[test]
fn basic_and_bearer_together_are_refused() {
    let project = project();
    let api =
        start(&project, "username = \"a\"\npassword = \"b\"\nbearer_token = \"c\"", &several(1));

    project.tfbox("plan").fails().says("Two kinds of authentication");
    assert!(api.connections().is_empty());
}
