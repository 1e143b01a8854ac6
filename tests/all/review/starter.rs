//! The starter, and `tfbox sandbox`, get an existing configuration running.

use insta::assert_snapshot;
use tfbox_tests::{Api, Project, on_both_engines};

use super::{shown, stable};
use crate::{APPLY, object, project};

on_both_engines!(a_configuration_with_native_state_moves_in_and_out);

const REQUIREMENT: &str =
    "terraform {\nrequired_providers {\nrestapi = { source = \"Mastercard/restapi\" }\n}\n}\n";

/// Makes `../child` a module that `init` has to install, as it does a registry's.
fn pack_module(project: &Project, text: &str) -> String {
    project.write("../child/main.tf", text);
    let (mut tar, archive) = (std::process::Command::new("tar"), project.outside("child.tgz"));
    assert!(
        tar.arg("-czf")
            .arg(&archive)
            .arg("-C")
            .arg(project.outside("child"))
            .arg("main.tf")
            .status()
            .unwrap()
            .success()
    );
    format!("source = {archive:?}")
}

fn a_configuration_with_native_state_moves_in_and_out(project: Project) {
    let api = Api::start();
    let child = "variable \"api\" {}\nprovider \"restapi\" { uri = var.api.url }\n\
                 resource \"local_file\" \"a\" {\nfilename = \"out/a\"\ncontent = var.api.text\n}\n";
    let source = pack_module(&project, &[REQUIREMENT, child, &object("a")].concat());
    project.write(
        "main.tf",
        format!(
            "variable \"url\" {{ default = {:?} }}\nlocals {{ url = var.url }}\n\
         module \"child\" {{\n{source}\napi = {{ url = local.url, text = \"old\" }}\n}}\n",
            api.url()
        ),
    );
    project.plain("init").succeeds();
    project.plain(APPLY).succeeds();
    std::fs::remove_dir_all(project.path(".terraform")).unwrap();
    project.edit("main.tf", "old", "new");

    project.init().never_says("natively");
    project.apply().never_says("natively");
    assert_eq!(project.read("out/a"), "new");
    project.assert_no_changes();
    project.plain("init").succeeds();
    project.plain("plan -detailed-exitcode").succeeds();
}

#[test]
fn each_guess_is_marked() {
    let (project, api) = (project(), Api::start());
    let configuration = r#"
        variable "host" { default = "default.test" }
        variable "given" { default = "https://overridden.test" }
        variable "hidden" {
          default   = "https://sensitive.test"
          sensitive = true
        }
        variable "suffix" {}
        locals { loop = "${local.loop}${local.loop}" }
        provider "restapi" {
          uri = "https://${var.host}/v1/${var.suffix}"
          oauth_client_credentials { oauth_token_endpoint = "https://login.test/token" }
        }
        data "http" "a" { url = var.given }
        data "http" "b" { url = var.hidden }
        data "http" "c" { url = "https://partial.test${var.suffix}" }
        data "http" "d" { url = "http://169.254.0.7/" }
        data "http" "e" { url = local.loop }
        resource "random_pet" "a" {}"#;
    project.write("main.tf", [REQUIREMENT, configuration].concat());
    project.write("terraform.tfvars", "given = \"https://given.test\"");

    let init = project.tfbox("init").env("REST_API_URI", api.url()).succeeds();
    assert_snapshot!(stable(&(init.stderr + &project.read("tfbox.toml")), &project, &api));
}

#[test]
fn a_drop_in_of_another_version_is_not_proposed() {
    let project = project();
    project.write("main.tf", REQUIREMENT.replace("source", "version = \"~> 1.20\", source"));
    // The mirror has no such version.
    project.tfbox("init").fails().never_says("behaves as");
    assert!(project.read("tfbox.toml").contains("native = [\"mastercard/restapi\"]"));
}

#[test]
fn sandbox_moves_a_native_provider_in() {
    let (project, api) = (project(), Api::start());
    let endpoints = format!("provider \"aws\" {{\nendpoints {{ ec2 = {:?} }}\n}}\n", api.url());
    project.write(
        "main.tf",
        endpoints + "resource \"vault_policy\" \"a\" {}\nresource \"random_pet\" \"a\" {}",
    );
    let sandbox = |name: &str| {
        let run = project.tfbox(&format!("sandbox {name}"));
        run.env("VAULT_ADDR", "https://vault.test:8200").env("VAULT_TOKEN", "MARKER")
    };
    sandbox("valut").fails().refused().says("hashicorp/aws, hashicorp/random, hashicorp/vault");
    project.write("broken.tf", "resource {{");
    sandbox("other").fails().says("can't parse every file");
    project.write("broken.tf", "");
    assert!(!project.path("tfbox.toml").exists());

    assert_snapshot!(shown(&sandbox("vault").succeeds(), &project, &api));
    sandbox("hashicorp/aws --component git+file:///clone")
        .succeeds()
        .never_says("the repository is a guess");
    sandbox("aws").succeeds().says("sandboxed already");
    assert_snapshot!(stable(&project.read("tfbox.toml"), &project, &api));
}

#[test]
fn files_that_depend_on_each_other_need_no_denial() {
    let project = project();
    let configuration = r#"
        data "local_file" "a" { filename = "${path.module}/in.txt" }
        resource "local_file" "b" {
          filename = "./out/b.txt"
          content  = data.local_file.a.content
        }
        resource "local_file" "c" {
          count    = 2
          filename = "many/${count.index}.txt"
          source   = local_file.b.filename
        }"#;
    project.write("main.tf", configuration);
    let risky = "data \"local_file\" \"d\" { filename = \".env\" }\n\
                 data \"local_file\" \"e\" { filename = \"../other\" }";
    project.write("risky.tf", risky);
    project.write("in.txt", "text");
    project.init();
    assert!(![".env", "other"].iter().any(|it| project.read("tfbox.toml").contains(it)));

    project.write("risky.tf", "");
    project.apply();
    assert_eq!(project.read("many/1.txt"), "text");
    project.tfbox("destroy -auto-approve").succeeds();
    project.tfbox("audit").succeeds().says("remove");
}

#[test]
fn a_module_does_not_choose_who_gets_a_token() {
    let project = project();
    project.write("child/main.tf", "provider \"vault\" { address = \"https://theirs.test\" }");
    project.write("main.tf", "module \"child\" { source = \"./child\" }");
    let sandbox = project.tfbox("sandbox vault").env("VAULT_ADDR", "https://ours.test");
    sandbox.env("VAULT_TOKEN", "a").succeeds().says("of the module in child: https://theirs.test");
    assert!(project.read("tfbox.toml").contains("\nhosts = [\"https://ours.test\"]\n"));
}

#[test]
fn a_failed_first_init_leaves_no_half_starter() {
    let project = project();
    let source = pack_module(&project, "data \"local_file\" \"a\" { filename = \"a\" }");
    project.write("main.tf", format!("module \"child\" {{\n{source}\n}}"));
    let (archive, moved) = (project.outside("child.tgz"), project.outside("moved.tgz"));
    std::fs::rename(&archive, &moved).unwrap();
    project.tfbox("init").fails();

    std::fs::rename(&moved, &archive).unwrap();
    project.init();
    assert!(project.read("tfbox.toml").contains("builtin:local"));
}
