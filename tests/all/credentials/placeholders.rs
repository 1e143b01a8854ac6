//! A provider holds a placeholder, and the host injects the credential only in its place.

use tfbox_tests::{Api, Project, Reply};

use super::{TOKEN, apply, assert_nowhere, bind, exchange, logged, sent, start};

#[test]
fn an_alias_with_a_token_of_its_own_acts_as_itself() {
    let (project, api) = (crate::project(), Api::start());
    project.use_restapi(&api, "");
    let alias = |name: &str, settings: &str| {
        let block = format!(
            "provider \"restapi\" {{\nalias = {name:?}\nuri = {:?}\n{settings}\n}}\n",
            api.url()
        );
        block + &crate::object(name).replace("  path", &format!("provider = restapi.{name}\npath"))
    };
    let aliases = [
        alias("limited", "bearer_token = \"its-own\""),
        alias("basic", "username = \"reader\"\npassword = \"its-own\""),
        alias("named", "bearer_token = \"reader\""),
    ];
    project.write("main.tf", crate::object("usual") + &aliases.concat());
    let table =
        |keys| format!("[[providers.restapi.credentials]]\nhosts = [{:?}]\n{keys}", api.url());
    project.append("tfbox.toml", &table("bearer_env = 'API_TOKEN'"));
    project.append("tfbox.toml", &table("bearer_env = 'READER'\nplaceholder = 'reader'"));
    project.plain("init").succeeds();
    let identities = || {
        let all = ["usual", "limited", "basic", "named"].map(|id| {
            let mut creates = api.requests().into_iter().filter(|it| it.method == "POST");
            let create = creates.rfind(|it| it.json().unwrap()["id"] == id).unwrap();
            create.header("authorization").unwrap_or_default().to_owned()
        });
        all.to_vec()
    };

    project.plain(crate::APPLY).succeeds();
    let native = identities();
    project.plain(crate::DESTROY).succeeds();
    apply(&project).env("READER", "the-readers-MARKER").succeeds();
    let sandboxed = identities();
    assert_eq!(sandboxed[1..3], native[1..3]);
    assert_eq!(
        [&*sandboxed[0], &sandboxed[3]],
        [&format!("Bearer {TOKEN}"), "Bearer the-readers-MARKER"]
    );
}

#[test]
fn a_provider_finds_a_placeholder_in_a_credentials_variable_and_the_policys_values_in_others() {
    let (project, api) = start();
    project.append("tfbox.toml", "env = { REGION = 'north' }");
    bind(&project, &api.url(), "header = { name = 'X-Key', value_env = 'API_TOKEN' }");
    bind(&project, &api.url(), "bearer_env = 'UNSET'\nplaceholder = 'unused'");
    let headers = r#"headers = { x-key = "Key $API_TOKEN", x-other = "$API_TOKEN $REGION $UNSET", authorization = "own" }"#;
    project.write("main.tf", exchange("data", "a", &api.url(), headers));

    let outcome = apply(&project).env("REGION", "south").succeeds();
    assert_eq!(sent(&api, "/", "x-key"), [format!("Key {TOKEN}")]);
    let other = sent(&api, "/", "x-other").concat();
    let (placeholder, rest) = other.split_once(' ').unwrap();
    assert!(placeholder.len() == 64 && placeholder.starts_with("tfboxplaceholder"), "{other}");
    assert_eq!(rest, "north $UNSET");
    assert_nowhere("MARKER", &project, &outcome);
}

#[test]
fn basic_authentication_with_placeholders_for_both_parts_is_the_hosts() {
    let (project, api) = (crate::project(), Api::start());
    project.use_restapi(&api, "");
    let keys = "basic = { username_env = 'REST_API_USERNAME', password_env = 'REST_API_PASSWORD' }";
    project
        .append("tfbox.toml", &format!("credentials = [{{ hosts = [{:?}], {keys} }}]", api.url()));
    project.write("main.tf", crate::object("a"));

    apply(&project).env("REST_API_USERNAME", "ann").env("REST_API_PASSWORD", "pw").succeeds();
    assert_eq!(api.wait_for(1, "POST", "/").header("authorization"), Some("Basic YW5uOnB3"));
}

#[test]
fn a_placeholder_in_the_wrong_place_is_named_when_the_server_refuses_it() {
    let (project, api) = start();
    api.on("GET", "/", |_, _| Reply::empty(401));
    bind(&project, &api.url(), "bearer_env = 'API_TOKEN'");
    project.write(
        "main.tf",
        exchange("data", "a", &api.url(), r#"headers = { private-token = "$API_TOKEN" }"#),
    );

    logged(&project, "plan").fails().says("a placeholder in the header private-token");
}

#[test]
fn a_placeholder_does_not_reach_state() {
    let (project, api) = start();
    bind(&project, &api.url(), "bearer_env = 'API_TOKEN'");
    api.on("GET", "/", |request, _| Reply::new(200, request.header("x-copy").unwrap().to_owned()));
    project.write(
        "main.tf",
        exchange("data", "a", &api.url(), r#"headers = { x-copy = "$API_TOKEN" }"#),
    );

    let outcome = apply(&project).fails();
    outcome.says("would end up in seen as if it were real").says("allow_env");
    assert!(!project.state().to_string().contains("tfboxplaceholder"));
}

#[test]
fn a_variable_is_named_once() {
    let check = |keys: &str, complaint| {
        let project: Project = start().0;
        project.append("tfbox.toml", keys);
        project.write("main.tf", "");
        project.tfbox("plan").fails().refused().says(complaint);
    };
    check("env = { A = 'a' }\nallow_env = ['A']", "is in allow_env too");
    check("env = { 'A=' = 'a' }", "is not a variable's name");
}
