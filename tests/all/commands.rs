//! The engine's commands, options and prompts work through tfbox as they do without it.

use std::fs;

use serde_json::Value;
use tfbox_tests::{Api, Project, on_both_engines};

use crate::{object, start_with_object};

on_both_engines!(
    aliases_keep_their_own_configuration,
    a_module_uses_the_sandboxed_provider,
    chdir_finds_the_settings_of_its_folder,
    a_saved_plan_is_shown_and_applied,
    apply_asks_on_the_terminal_and_obeys_the_answer,
    an_answer_can_be_piped_in,
    json_output_is_the_engines_alone,
    a_native_provider_runs_beside_a_sandboxed_one,
    init_installs_nothing_for_a_sandboxed_provider,
    commands_that_read_schemas_or_state_work,
    the_test_command_runs_sandboxed,
    a_run_leaves_no_temporary_files,
    a_connection_always_has_an_open_call_so_that_the_engine_never_drops_it,
);

fn aliases_keep_their_own_configuration(project: Project) {
    let (east, west) = (Api::start(), Api::start());
    project.sandbox("Mastercard/restapi", "builtin:restapi");
    project.append("tfbox.toml", &format!("allow_hosts = {:?}", [east.url(), west.url()]));
    for (alias, api) in [("east", &east), ("west", &west)] {
        let url = api.url();
        let configuration = format!(
            r#"provider "restapi" {{
              alias   = "{alias}"
              uri     = "{url}"
              headers = {{ X-Side = "{alias}" }}
            }}
            resource "restapi_object" "{alias}" {{
              provider = restapi.{alias}
              count    = 6
              path     = "/objects"
              data     = jsonencode({{ id = "{alias}${{count.index}}" }})
            }}"#
        );
        project.write(&format!("{alias}.tf"), configuration);
    }
    project.init();

    project.apply();
    project.assert_no_changes();
    for (alias, api) in [("east", &east), ("west", &west)] {
        assert_eq!(api.objects("/objects").len(), 6);
        assert!(api.object(&format!("/objects/{alias}5")).is_some());
        assert!(api.requests().iter().all(|request| request.header("x-side") == Some(alias)));
    }
}

fn a_module_uses_the_sandboxed_provider(project: Project) {
    let api = Api::start();
    project.use_restapi(&api, "");
    project.write("main.tf", r#"module "child" { source = "./child" }"#);
    project.write("child/versions.tf", project.read("versions.tf"));
    project.write("child/main.tf", object("a"));
    project.init();

    project.apply().never_says("natively");
    assert_eq!(api.writes(), ["POST /objects"]);
    assert_eq!(project.state()["resources"][0]["module"], "module.child");
}

fn chdir_finds_the_settings_of_its_folder(project: Project) {
    let api = Api::start();
    project.use_restapi(&api, "");
    project.write("live/main.tf", object("a"));
    for name in ["versions.tf", "provider.tf", "tfbox.toml"] {
        fs::rename(project.path(name), project.path("live").join(name)).unwrap();
    }
    project.write("tfbox.toml", "this is not the file to read");

    project.tfbox("-chdir=live init").succeeds();
    project.tfbox("-chdir=live apply -auto-approve").succeeds();
    assert_eq!(api.writes(), ["POST /objects"]);
    assert!(project.path("live/terraform.tfstate").exists());
}

fn a_saved_plan_is_shown_and_applied(project: Project) {
    let api = start_with_object(&project);
    project.tfbox("plan").arg("-out=my plan").succeeds();

    let plan = project.tfbox("show -json").arg("my plan").succeeds().json();
    let change = &plan["resource_changes"][0]["change"];
    assert_eq!(change["actions"][0], "create");
    assert_eq!(change["after"]["path"], "/objects");
    assert!(api.writes().is_empty());

    project.tfbox("apply").arg("my plan").succeeds();
    assert_eq!(api.writes(), ["POST /objects"]);
}

fn apply_asks_on_the_terminal_and_obeys_the_answer(project: Project) {
    let api = start_with_object(&project);
    for (answer, code, writes) in [("no\n", 1, 0), ("yes\n", 0, 1)] {
        let mut apply = project.tfbox("apply").spawn_on_terminal();
        apply.wait_for_output("Enter a value:");
        apply.type_in(answer);
        apply.wait().exited(code);
        assert_eq!(api.writes().len(), writes);
    }
}

fn an_answer_can_be_piped_in(project: Project) {
    let api = start_with_object(&project);
    project.tfbox("apply").input("yes\n").succeeds();
    assert_eq!(api.writes(), ["POST /objects"]);
}

fn json_output_is_the_engines_alone(project: Project) {
    let api = Api::start();
    project.use_restapi(&api, "");
    // Using a native provider makes tfbox print a message of its own.
    project.write("main.tf", object("a") + r#"resource "random_pet" "b" {}"#);
    project.prepend("tfbox.toml", r#"native = ["hashicorp/random"]"#);
    project.init();

    for (command, code) in [("plan -json -detailed-exitcode", 2), ("apply -json -auto-approve", 0)]
    {
        let outcome = project.tfbox(command).finish().exited(code);
        let events: Result<Vec<Value>, _> =
            outcome.stdout.lines().map(serde_json::from_str).collect();
        let events = events.unwrap_or_else(|error| panic!("{error}: {outcome}"));
        assert!(events.iter().any(|event| event["changes"]["add"] == 2), "{outcome}");
        assert!(outcome.stderr.starts_with("tfbox: "), "{outcome}");
    }
}

fn a_native_provider_runs_beside_a_sandboxed_one(project: Project) {
    let api = Api::start();
    project.use_restapi(&api, "");
    project.write("main.tf", object("a") + r#"resource "random_pet" "b" {}"#);
    project.prepend("tfbox.toml", r#"native = ["hashicorp/random"]"#);
    project.edit("main.tf", r#""red""#, "random_pet.b.id");
    project.init();

    let apply = project.apply();
    let notice = apply.stderr.lines().find(|line| line.contains("natively"));
    assert!(notice.is_some_and(|line| line.contains("hashicorp/random")), "{apply}");
    assert_eq!(api.objects("/objects")[0]["colour"], project.attributes("random_pet.b")["id"]);
    project.assert_no_changes();
}

fn init_installs_nothing_for_a_sandboxed_provider(project: Project) {
    let api = start_with_object(&project);
    assert!(!project.path(".terraform/providers").exists());
    assert!(api.connections().is_empty());
}

fn commands_that_read_schemas_or_state_work(project: Project) {
    let _api = start_with_object(&project);
    project.append("main.tf", r#"output "id" { value = restapi_object.a.id }"#);
    project.tfbox("validate").succeeds();
    project.apply();

    assert_eq!(project.tfbox("output -raw id").succeeds().stdout, "a");
    assert_eq!(project.tfbox("state list").succeeds().stdout, "restapi_object.a\n");
    project.tfbox("state show restapi_object.a").succeeds().says("/objects");
    project.tfbox("console").input("restapi_object.a.path").succeeds().says("/objects");

    let schemas = project.tfbox("providers schema -json").succeeds().json();
    let address = format!("{}/mastercard/restapi", project.engine().registry());
    let resource = &schemas["provider_schemas"][address]["resource_schemas"]["restapi_object"];
    assert_eq!(resource["block"]["attributes"]["path"]["required"], true);
}

fn the_test_command_runs_sandboxed(project: Project) {
    let api = start_with_object(&project);
    project.write(
        "main.tftest.hcl",
        r#"run "creates" {
          assert {
            condition     = restapi_object.a.id == "a"
            error_message = "The id is wrong."
          }
        }"#,
    );

    project.tfbox("test").succeeds().says("1 passed");
    assert_eq!(api.writes(), ["POST /objects", "DELETE /objects/a"]);
}

fn a_run_leaves_no_temporary_files(project: Project) {
    let _api = start_with_object(&project);
    project.apply();

    let left: Vec<_> = fs::read_dir(project.outside("tmp")).unwrap().collect();
    assert!(left.is_empty(), "{left:?}");
}

fn a_connection_always_has_an_open_call_so_that_the_engine_never_drops_it(project: Project) {
    let _api = start_with_object(&project);

    let plan = project.tfbox("plan").env("TF_LOG", "trace").succeeds();
    plan.says("stdio: waiting for stdio data").never_says("stopping recv loop");
}
