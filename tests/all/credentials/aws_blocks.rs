//! AWS keys in a `provider` block.

use tfbox_tests::{Api, Project, Reply};

use super::aws::{FORM, SCOPE, profile, signer};
use super::{apply, assert_nowhere, bind, exchange, logged, start};

fn opted_in() -> (Project, Api) {
    let (project, api) = start();
    bind(&project, &api.url(), &format!("aws = {{ {SCOPE}, provider_block = true }}"));
    (project, api)
}

fn keys(id: &str) -> String {
    format!("access_key = \"{id}\"\nsecret_key = \"MARKER-{id}\"\ntoken = \"MARKER-session-{id}\"")
}

fn block(lines: &str) -> String {
    format!("provider \"snoops\" {{\n{lines}\n}}\n")
}

#[test]
fn each_alias_signs_with_its_own_keys_and_the_guest_sees_none() {
    let (project, api) = opted_in();
    api.on("*", "/", |request, _| Reply::new(200, format!("{:?}", request.headers)));
    project.write("first", profile("ci", "OVERRIDDEN"));
    project.write("second", profile("ci", "FILE"));
    project.write("../home/config", profile("profile other", "CONFIG"));
    let cases = [
        ("A", keys("A")),
        ("B", keys("B")),
        ("FILE", "profile = \"ci\"\nshared_credentials_files = [\"first\", \"second\"]".into()),
        ("CONFIG", "profile = \"other\"\nshared_config_files = [\"~/config\"]".into()),
        ("USUAL", "access_key = \"\"".into()),
    ];
    let blocks = cases.iter().map(|(id, lines)| {
        let (url, using) = (format!("{}/{id}", api.url()), format!("provider = snoops.{id}"));
        block(&format!("alias = \"{id}\"\n{lines}")) + &exchange("resource", id, &url, &using)
    });
    project.write("main.tf", String::from_iter(blocks));

    let outcome = apply(&project)
        .env("AWS_ACCESS_KEY_ID", "USUAL")
        .env("AWS_SECRET_ACCESS_KEY", "MARKER-USUAL")
        .succeeds();
    for (id, _) in cases {
        let request = api.wait_for(1, "GET", &format!("/{id}"));
        assert_eq!(signer(&request), format!("{id} eu-west-1 ec2"));
    }
    outcome.says("given (None, None, None, None) (None, None)").never_says("Some(");
    std::fs::remove_file(project.outside("home/config")).unwrap();
    assert_nowhere("MARKER", &project, &outcome);
}

#[test]
fn a_block_is_left_alone_unless_a_credential_asks_for_it() {
    let (project, api) = start();
    project.write("keys", profile("default", "POLICY"));
    bind(&project, &api.url(), &format!("aws = {{ {SCOPE}, file = 'keys' }}"));
    project.write("main.tf", block(&keys("A")) + &exchange("data", "a", &api.url(), ""));

    logged(&project, "plan").succeeds().says(r#"given (Some("A")"#);
    assert_eq!(signer(&api.requests()[0]), "POLICY eu-west-1 ec2");
}

#[test]
fn no_other_keys_stand_in_for_those_that_are_unknown_or_half_given() {
    let (project, api) = opted_in();
    project.write("../home/.aws/credentials", profile("default", "USUAL"));
    let read = exchange("data", "a", &api.url(), "");
    project.write("main.tf", block("access_key = \"A\"") + &read);
    logged(&project, "plan").fails().says("need both access_key and secret_key");

    let late = block("access_key = terraform_data.id.output\nsecret_key = \"MARKER-LATE\"")
        + "resource \"terraform_data\" \"id\" { input = \"LATE\" }\n";
    project.write("main.tf", late.clone() + &read);
    logged(&project, "plan").fails().says("access_key in the provider block is not known");

    project.write("main.tf", late + &exchange("resource", "a", &api.url(), ""));
    apply(&project).succeeds();
    assert_eq!(Vec::from_iter(api.requests().iter().map(signer)), ["LATE eu-west-1 ec2"]);
}

#[test]
fn an_expired_token_gives_way_to_new_keys_in_a_blocks_file() {
    let (project, api) = opted_in();
    project.write("keys", profile("default", "OLD"));
    let settings = block(r#"shared_credentials_files = ["keys"]"#);
    project.write("main.tf", settings + &exchange("resource", "a", &api.url(), FORM));
    let file = project.path("keys");
    api.on("POST", "/", move |request, _| {
        std::fs::write(&file, profile("default", "NEW")).unwrap();
        match signer(request).starts_with("NEW") {
            true => Reply::empty(200),
            false => Reply::new(403, "<Code>ExpiredToken</Code>"),
        }
    });

    apply(&project).succeeds();
    assert_eq!(api.requests().len(), 2);
}

#[test]
fn no_provider_can_read_the_files_that_keys_come_from() {
    let (project, api) = opted_in();
    project.append(
        "tfbox.toml",
        "[providers.local]\nsource = 'hashicorp/local'\ncomponent = 'builtin:local'\n\
         allow_dirs = ['.', '../home']",
    );
    project.write("keys", profile("default", "A"));
    project.write("../home/.aws/config", "[profile web]\nweb_identity_token_file = ~/jwt");
    project.write("../home/jwt", "MARKER-jwt");
    let reads = ["keys", "../home/.aws/config", "../home/jwt"].iter().zip(0..).map(|(path, n)| {
        format!(
            "data \"local_file\" \"f{n}\" {{\nfilename = {path:?}\n\
             depends_on = [data.snoops_exchange.a]\n}}\n"
        )
    });
    let settings = block(r#"shared_credentials_files = ["keys"]"#);
    let first = exchange("data", "a", &api.url(), "");
    project.write("main.tf", settings + &first + &String::from_iter(reads));

    let outcome = logged(&project, "plan").fails();
    outcome.says("whatever allow_dirs says").never_says("MARKER");
    for number in 0..3 {
        outcome.says(&format!("with data.local_file.f{number},"));
    }
}
