//! `tfbox allow` proposes the narrowest grants for a run's denials, and `--yes` accepts no risk.

use insta::assert_snapshot;
use tfbox_tests::{Api, Project, Reply};

use super::shown;
use crate::port::{LEGACY, trial};
use crate::{APPLY, object, project, start_with_object};

/// Plans with a data source for each action and target, each of which must be denied.
fn denied(trials: &[(&str, &str)]) -> (Project, Api) {
    let project = project();
    let blocks =
        trials.iter().enumerate().map(|(number, it)| trial(&format!("t{number}"), it.0, it.1));
    let api = LEGACY.start(&project, "", "");
    project.write("main.tf", String::from_iter(blocks).replace("API", &api.url()));
    project.tfbox("plan -parallelism=1").fails().says("run `tfbox allow`");
    (project, api)
}

#[test]
fn one_round_mends_a_run_and_keeps_the_files_comments() {
    let (project, api) = (project(), Api::start());
    project.use_restapi(&api, "");
    let policy = "# Ours.\n[providers.restapi]   # why\nsource = 'Mastercard/restapi'\n\
                  component = 'builtin:restapi'\nallow_hosts = [\n    'https://old.test', # keep\n]\n\n\
                  [providers.local]\nsource = 'hashicorp/local'\ncomponent = 'builtin:local'\n# The end.\n";
    project.write("tfbox.toml", format!("\u{feff}{}", policy.replace('\n', "\r\n")));
    let files = "resource \"local_file\" \"a\" {\ncount = 4\nfilename = \"out/${count.index}\"\ncontent = \"\"\n}";
    project.write("out/old", "");
    project.write("main.tf", object("a") + &object("b") + files);
    project.init();
    let apply = project.tfbox(APPLY).arg("-parallelism=1").fails();
    assert_eq!(apply.count(&format!("{:?}]", api.url())), 1, "{apply}");

    let before = project.read("tfbox.toml");
    project.tfbox("allow").fails().says("nothing was changed");
    project.tfbox("allow").input("no\n").fails();
    assert_eq!(project.read("tfbox.toml"), before);

    let allow = project.tfbox("allow --yes").succeeds();
    assert_snapshot!(shown(&allow, &project, &api));
    let after = project.read("tfbox.toml");
    assert!(
        after.starts_with("\u{feff}# Ours.\r\n") && !after.replace("\r\n", "").contains('\n'),
        "{after:?}"
    );
    project.tfbox("allow --yes").succeeds().says("now allows all");
    assert_eq!(project.read("tfbox.toml"), after);
    project.apply();
    project.tfbox("allow").succeeds().says("had no denial");
}

#[test]
fn yes_alone_accepts_no_risk() {
    let (project, api) = denied(&[
        ("get", "http://169.254.0.7/"),
        ("post", "API/search"),
        ("ping", "tcp db.test:5432"),
        ("read", "/etc/passwd"),
        ("read", ".env"),
        ("write", "made-in-a-plan"),
        ("run", "sh -c true"),
        ("read", "terraform.tfstate"),
    ]);
    let before = project.read("tfbox.toml");
    let allow = project.tfbox("allow --yes").fails();
    assert_snapshot!(shown(&allow, &project, &api));
    // Nor does an answer from a pipe.
    project.tfbox("allow").input(&"yes\n".repeat(20)).fails();
    assert_eq!(project.read("tfbox.toml"), before);

    project.tfbox("allow --yes --accept plan-write").fails();
    let after = project.read("tfbox.toml");
    assert!(
        ["/search", "db.test", "made-in-a-plan"].iter().all(|it| after.contains(it)),
        "{after}"
    );
    assert!(
        !["169.254", "passwd", ".env", "\"sh\""].iter().any(|it| after.contains(it)),
        "{after}"
    );
}

#[test]
fn a_terminal_is_asked_about_each_risk() {
    let (project, api) = denied(&[("post", "API/search")]);
    api.on("POST", "/search", |_, _| Reply::empty(200));
    project
        .tfbox("allow")
        .spawn_on_terminal()
        .answer_each("[yes/no]", "no\n")
        .exited(1)
        .says("left out");
    project.tfbox("allow").spawn_on_terminal().answer_each("[yes/no]", "yes\n").exited(0);
    project.tfbox("plan").succeeds();
}

#[test]
fn a_secret_variable_becomes_a_credential_and_a_url_brings_its_host() {
    let (project, api) = (project(), Api::start());
    project.sandbox("Mastercard/restapi", "builtin:restapi");
    project.write("main.tf", object("a"));
    project.init();
    let variables = [
        ("REST_API_URI", &*api.url()),
        ("REST_API_USERNAME", "me"),
        ("REST_API_PASSWORD", "MARKER"),
    ];
    let apply =
        || variables.iter().fold(project.tfbox(APPLY), |run, (name, value)| run.env(name, value));
    apply().fails().says("`tfbox allow`");

    let allow = project.tfbox("allow --yes --accept secret").succeeds();
    assert_snapshot!(shown(&allow, &project, &api));
    apply().succeeds();
    assert_eq!(api.requests()[0].header("authorization"), Some("Basic bWU6TUFSS0VS"));
}

#[test]
fn a_ports_secret_variable_is_not_granted_by_yes() {
    let project = project();
    LEGACY.start(&project, "", &trial("a", "variable", "ACME_REGION ACME_TOKEN ACME_OTHER"));
    let plan = project.tfbox("plan").env("ACME_REGION", "north").env("ACME_TOKEN", "a");
    plan.env("ACME_OTHER", "MARKER0123456789abcdef").fails().says("looks like a secret");

    project.tfbox("allow --yes").fails().says("bearer_env = \"ACME_OTHER\"").never_says("MARKER");
    assert!(project.read("tfbox.toml").ends_with("allow_env = [\"ACME_REGION\"]\n"));
}

#[test]
fn a_providers_text_stays_text() {
    let project = project();
    let name = "a\"]\nnative = ['x']\n#\u{1b}[2K\u{202e}\u{9b}\u{200b}é\\";
    let escaped = String::from_iter(name.chars().map(|it| format!("\\u{:04x}", it as u32)));
    LEGACY.start(&project, "", &trial("a", "read", "NAME").replace("NAME", &escaped));
    project.write(name, "");
    project.tfbox("plan").fails();

    for command in ["audit", "audit --json", "allow --yes", "grants", "grants --json"] {
        let run = project.tfbox(command).succeeds();
        for text in [&run.stdout, &run.stderr, &project.read("tfbox.toml")] {
            assert!(
                !text.contains(['\u{1b}', '\u{202e}', '\u{9b}']) && !text.contains("\nnative"),
                "{text}"
            );
        }
    }
    project.tfbox("plan").succeeds();
}

#[test]
fn a_sensitive_value_is_never_proposed() {
    let (project, api) = (project(), Api::start());
    project.use_restapi(&api, "");
    project.write(
        "provider.tf",
        "variable \"uri\" { sensitive = true }\nprovider \"restapi\" { uri = var.uri }",
    );
    project.write("main.tf", object("a"));
    project.init();
    for uri in ["https://marker.test", "https://Marker.test/api/v1"] {
        project.tfbox(APPLY).env("TF_VAR_uri", uri).fails();
        project.tfbox("allow --yes").succeeds().says("no grant to propose").never_says("marker");
        project.tfbox("audit").succeeds().never_says("marker");
    }
    assert!(!project.read("tfbox.toml").contains("marker"));
}

#[test]
fn nor_is_a_sensitive_path_or_the_runs_own_var_file() {
    let project = project();
    project.sandbox("hashicorp/local", "builtin:local");
    project.write(
        "main.tf",
        "variable \"name\" { sensitive = true }\ndata \"local_file\" \"a\" { filename = var.name }\n\
         data \"local_file\" \"b\" { filename = \"prod.json\" }",
    );
    project.write("prod.json", r#"{ "name": "./marker.txt" }"#);
    project.write("marker.txt", "");
    project.init();
    let before = project.read("tfbox.toml");
    project.tfbox("plan -var-file=prod.json").fails();

    let allow = project.tfbox("allow --yes").fails();
    allow.says("prod.json may hold a secret").never_says("marker");
    project.tfbox("audit").succeeds().never_says("marker");
    assert_eq!(project.read("tfbox.toml"), before);
}

#[test]
fn a_policy_that_tfbox_config_names_is_left_to_its_owners() {
    let project = project();
    let api = start_with_object(&project);
    let (own, theirs) = (project.read("tfbox.toml"), project.outside("platform/policy.toml"));
    let narrow = own.replace(&api.url(), "https://other.test");
    project.write("../platform/policy.toml", &narrow);
    let run = |arguments| project.tfbox(arguments).env("TFBOX_CONFIG", &theirs);
    run(APPLY).fails();

    assert_snapshot!(shown(&run("allow --yes").succeeds(), &project, &api));
    assert_eq!(
        [project.read("../platform/policy.toml"), project.read("tfbox.toml")],
        [narrow, own]
    );
    run(APPLY).fails();
    assert!(api.requests().is_empty());
}
