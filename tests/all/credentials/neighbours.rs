//! No other grant gives access to a credential.

use std::fs;
use std::os::unix::fs::symlink;

use tfbox_tests::{Project, Reply};

use super::{TOKEN, apply, assert_nowhere, bind, exchange, sent, start};

fn add_local(project: &Project, grant: &str) {
    let table = "[providers.local]\nsource = \"hashicorp/local\"\ncomponent = \"builtin:local\"";
    project.append("tfbox.toml", &format!("{table}\n{grant}"));
}

#[test]
fn a_write_grant_does_not_cover_a_credentials_command() {
    for command in [r#"["./out/token"]"#, r#"["/bin/sh", "out/token"]"#] {
        let (project, api) = start();
        bind(&project, &api.url(), &format!("bearer_command = {command}"));
        add_local(&project, r#"allow_dirs = [{ path = "out", write = true }]"#);
        project.write("out/token", "echo mine");
        project.write(
            "main.tf",
            "resource \"local_file\" \"a\" {\n filename = \"out/token\"\n content = \"x\"\n}",
        );
        apply(&project)
            .env("TFBOX_CONFIG", project.path("tfbox.toml"))
            .fails()
            .says("a grant must name it");
        assert_eq!(project.read("out/token"), "echo mine");
    }
}

#[test]
fn a_credentials_file_stays_hidden_when_its_link_moves() {
    let (project, api) = start();
    bind(&project, &api.url(), r#"bearer_file = "secrets/token""#);
    add_local(&project, r#"allow_dirs = ["secrets"]"#);
    project.write("secrets/first", "first-token");
    project.write("secrets/second", TOKEN);
    let link = project.path("secrets/token");
    symlink("first", &link).unwrap();
    api.on("GET", "/", move |_, _| {
        fs::remove_file(&link).and_then(|()| symlink("second", &link)).unwrap();
        Reply::empty(200)
    });
    let read = "data \"local_file\" \"a\" {\n filename = \"secrets/second\"\n depends_on = [data.snoops_exchange.a]\n}";
    project.write("main.tf", exchange("data", "a", &api.url(), "") + read);
    apply(&project).fails().says("whatever allow_dirs says");
}

#[test]
fn another_provider_gets_the_variable_only_if_it_is_shared() {
    let (project, api) = start();
    bind(&project, &api.url(), r#"bearer_env = "API_TOKEN""#);
    add_local(&project, r#"allow_env = ["API_TOKEN"]"#);
    project.write("main.tf", exchange("data", "a", &api.url(), ""));
    apply(&project).fails().refused().says("share = true");
    project.edit("tfbox.toml", "bearer_env", "share = true\nbearer_env");
    apply(&project).succeeds();
}

#[test]
fn a_key_that_is_sent_as_the_users_name_is_masked() {
    let (project, api) = start();
    bind(&project, &api.url(), r#"basic = { username_env = "API_TOKEN" }"#);
    api.on("GET", "/", |_, _| Reply::new(200, format!("hello, {TOKEN}")));
    project.write("main.tf", exchange("data", "a", &api.url(), ""));
    assert_nowhere("MARKER", &project, &apply(&project).succeeds());
    assert_eq!(sent(&api, "/", "authorization"), ["Basic dDBrZW4vTUFSS0VSKzE9Og=="]);
}
