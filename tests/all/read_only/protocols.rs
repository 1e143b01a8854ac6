//! Reads in well-known protocols are allowed in a plan without a rule. The gateway's own tests
//! cover the many forms of each protocol.

use serde_json::json;
use tfbox_tests::{Api, Project, Reply, on_both_engines};

use super::FORM;
use crate::script::{DENIED, Scripted};
use crate::willing_server;

on_both_engines!(a_data_source_reads_by_post_as_it_does_natively);

fn a_data_source_reads_by_post_as_it_does_natively(project: Project) {
    let api = Api::start();
    api.on("POST", "/", |request, _| Reply::json(200, &json!({ "path": request.path })));
    project.sandbox("hashicorp/http", "builtin:http");
    project.append("tfbox.toml", &format!("allow_hosts = [{:?}]", api.url()));
    let reads = [
        ("/graphql", r#"{"query": "{ viewer { login } }"}"#),
        ("/oauth2/token", "grant_type=client_credentials"),
        (
            "/subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts/a/listKeys?api-version=1",
            "",
        ),
        ("/v1/projects/p:getIamPolicy", "{}"),
        ("/apis/apps/v1/namespaces/n/deployments?dryRun=All", "{}"),
    ];
    let blocks = reads.iter().zip(0..).map(|((path, body), number)| {
        format!("data \"http\" \"r{number}\" {{\nurl = \"{}{path}\"\nmethod = \"POST\"\nrequest_body = {body:?}\n}}\n", api.url())
    });
    project.write("main.tf", String::from_iter(blocks));
    project.plain("init").succeeds();

    let [native, sandboxed] = [Project::plain, Project::tfbox].map(|command| {
        command(&project, crate::APPLY).succeeds();
        Vec::from_iter((0..reads.len()).map(|number| {
            project.attributes(&format!("data.http.r{number}"))["response_body"].take()
        }))
    });
    assert_eq!(sandboxed, native);
    project.tfbox("plan").succeeds().says("5 requests").says("0 writes");
}

#[test]
fn a_mutation_is_refused_in_a_plan_and_sent_once_in_an_apply() {
    let api = Api::start();
    api.on("*", "/", |_, _| Reply::disconnect());
    let guest = Scripted::allowing(
        &api,
        "reads = [{ path = '/' }]\nidempotency_header = 'Idempotency-Key'",
    );
    for mutation in
        [r#"POST API/graphql ={"query": "mutation { a }"}"#, "GET API/other?query=mutation%7Ba%7D"]
    {
        guest.plan(&[mutation]).gave(&[DENIED]).says("GraphQL mutation");
        guest.apply(&[mutation, mutation]).says("was not sent again");
        assert_eq!(api.take_requests().len(), 1);
    }
    guest.plan(&[r#"POST API/graphql ={"query": "{ a }"}"#]);
    assert_eq!(api.requests().len(), 3);
}

#[test]
fn a_grant_type_on_another_endpoint_is_a_write_for_a_bundled_provider_too() {
    let (project, api) = (crate::project(), Api::start());
    project.use_restapi(&api, "");
    let read =
        "  read_method = \"POST\"\n  read_path = \"/users?grant_type=client_credentials\"\n  path";
    project.write("main.tf", crate::object("a"));
    project.apply();
    project.edit_state(|state| {
        let attributes = &mut state["resources"][0]["instances"][0]["attributes"];
        attributes["read_method"] = "POST".into();
        attributes["read_path"] = "/users?grant_type=client_credentials".into();
    });
    project.edit("main.tf", "  path", read);

    project.tfbox("plan").fails().says("a write, while reading");
    assert_eq!(api.writes(), ["POST /objects"]);
}

#[test]
fn a_token_request_gets_no_bearer_token_that_could_make_it_a_create() {
    let (api, file) = (willing_server(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, "k9Xq2Zr7Lw4V").unwrap();
    let policy = format!(
        "credentials = [{{ hosts = ['API'], placeholder = 'mine', bearer_file = {:?} }}]",
        file.path()
    );
    let login =
        |header| format!("POST API/api/token {FORM} {header} =grant_type=client_credentials");
    let guest = Scripted::allowing(&api, &policy);
    guest
        .plan(&[&login("A:b"), &login("Authorization:Bearer~mine"), &login("Authorization:mine")])
        .gave(&["200", DENIED, DENIED]);
    assert_eq!(api.requests()[0].header("authorization"), None);
}
