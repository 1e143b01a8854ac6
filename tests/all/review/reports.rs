//! `tfbox grants` says what providers may do, and `tfbox audit` what they did.

use insta::assert_snapshot;
use tfbox_tests::{Api, Project, Reply};

use super::{shown, stable};
use crate::{APPLY, object, project, start_with_object};

const LOCAL: &str = "[providers.local]\nsource = 'hashicorp/local'\ncomponent = 'builtin:local'";

#[test]
fn grants_lists_each_provider_of_the_configuration() {
    let (project, api) = (project(), Api::start());
    project.use_restapi(&api, "");
    project.edit("tfbox.toml", "allow_hosts = [", "allow_hosts = ['https://*.a.test', { host = 'https://b.test/v1', methods = ['GET'] }, 'tcp://db.test:5432', ");
    project.prepend("tfbox.toml", "native = ['hashicorp/random']");
    project.append(
        "tfbox.toml",
        &format!(
            "allow_env = ['REST_API_USERNAME', 'REST_API_PASSWORD']\n\
         reads = [{{ method = 'POST', path = '/search', exact = true }}]\n\
         credentials = [{{ hosts = ['https://b.test'], bearer_env = 'TOKEN' }}]\n\
         {LOCAL}\nallow_dirs = ['.', {{ path = 'out', write = true }}]\n\
         [providers.other]\nsource = 'acme/other'\ncomponent = 'gone.wasm'"
        ),
    );
    project.write(
        "main.tf",
        "resource \"random_pet\" \"a\" {}\ndata \"local_file\" \"a\" { filename = \"a\" }",
    );
    project.init();
    project.append("main.tf", "\ndata \"http\" \"a\" { url = \"https://a.test\" }");

    for command in ["grants", "grants --json"] {
        assert_snapshot!(shown(&project.tfbox(command).succeeds(), &project, &api));
    }
}

#[test]
fn audit_shows_requests_writes_files_denials_and_kills() {
    let (project, api) = (project(), Api::start());
    project.use_restapi(&api, "");
    project.append(
        "tfbox.toml",
        &format!("{LOCAL}\nallow_dirs = ['in', {{ path = 'out', write = true }}]"),
    );
    project.write("in", "text");
    let hung = object("b")
        .replace("/objects", "/hung")
        .replace("  path", "depends_on = [restapi_object.a]\ntimeouts { create = \"2s\" }\npath");
    let file = |name| {
        format!(
            "resource \"local_file\" {name:?} {{\nfilename = {name:?}\ncontent = data.local_file.a.content\n}}\n"
        )
    };
    let files = file("out") + &file("other") + "data \"local_file\" \"a\" { filename = \"in\" }";
    project.write("main.tf", object("a") + &hung + &files);
    api.on("POST", "/hung", |_, _| Reply::hang());
    project.init();
    project.tfbox(APPLY).fails();
    // These are no runs.
    project.tfbox("validate").succeeds();
    project.tfbox("show").succeeds();

    for command in ["audit", "audit --json"] {
        assert_snapshot!(stable(&project.tfbox(command).succeeds().stdout, &project, &api));
    }
}

fn writes(project: &Project, options: &str) -> usize {
    let audit = project.tfbox(&format!("{options} audit --json")).succeeds().json();
    audit["providers"][0]["writes"].as_array().unwrap().len()
}

#[test]
fn each_root_module_and_workspace_has_its_own_last_run() {
    let project = project();
    let _api = start_with_object(&project);
    project.tfbox("audit").fails().refused().says("no record of a run");
    project.apply();
    for file in ["versions.tf", "provider.tf"] {
        project.write(&format!("other/{file}"), project.read(file));
    }
    project.write("other/main.tf", object("b") + &object("c"));
    project.tfbox("-chdir=other init").succeeds();
    project.tfbox("-chdir=other apply -auto-approve").succeeds();
    assert_eq!([writes(&project, ""), writes(&project, "-chdir=other")], [1, 2]);

    project.tfbox("workspace new second").succeeds();
    project.tfbox("audit").fails().says("in the workspace second");
    project.tfbox("plan").succeeds();
    assert_eq!(writes(&project, ""), 0);
    project.tfbox("workspace select default").succeeds();
    assert_eq!(writes(&project, ""), 1);
}

#[test]
fn a_run_that_was_killed_is_shown_as_far_as_it_got() {
    let project = project();
    let api = start_with_object(&project);
    api.on("POST", "/", |_, _| Reply::hang());
    let (apply, engine) = project.spawn_with_engine(project.tfbox(APPLY));
    api.wait_for(1, "POST", "/");
    engine.kill_with(apply);

    project.tfbox("audit").succeeds().says("killed before its end").says("/objects (no reply)");
}

#[test]
fn every_commands_help_has_an_example() {
    let project = Project::without_engine(crate::TFBOX);
    let help = project.tfbox("--help").succeeds().stdout;
    assert_snapshot!(help);
    let commands =
        help.split("Commands:\n").nth(1).unwrap().lines().take_while(|it| !it.is_empty());
    for command in
        commands.filter_map(|line| line.split_whitespace().next()).filter(|it| *it != "help")
    {
        let help = project.tfbox(&format!("{command} --help")).succeeds().stdout;
        assert!(
            help.split("\nExample")
                .nth(1)
                .is_some_and(|it| it.contains(&format!("tfbox {command}"))),
            "{help}"
        );
    }
}
