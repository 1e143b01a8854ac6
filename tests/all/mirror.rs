//! A plain engine runs the sandboxed providers from the mirror that `tfbox mirror` writes.

mod command;
mod ordering;
mod stopping;
mod terragrunt;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use tfbox_tests::{Api, Authority, Plugin, Project, guests, on_both_engines};

use crate::{APPLY, TFBOX, object};

on_both_engines!(
    an_object_lives_its_whole_life_under_a_plain_engine,
    a_host_that_is_not_granted_is_denied,
);

fn install(project: &Project) {
    project.use_mirror(TFBOX);
    project.plain("init").succeeds();
}

fn start(project: &Project) -> Api {
    let api = Api::start();
    project.use_restapi(&api, "");
    project.write("main.tf", object("a"));
    install(project);
    api
}

fn an_object_lives_its_whole_life_under_a_plain_engine(project: Project) {
    let api = start(&project);
    let apply = project.plain(APPLY).env("TFBOX_AUDIT_LOG", "audit").env("TF_LOG", "debug");
    // The engine kills a plugin that doesn't exit when it is asked to.
    apply.succeeds().says("1 added").never_says("failed to exit gracefully");
    assert!(project.read("audit").contains("POST"));

    project.edit("main.tf", "red", "blue");
    project.plain("plan -out=saved").succeeds();
    project.plain("apply saved").succeeds();
    assert_eq!(api.object("/objects/a").unwrap()["colour"], "blue");
    project.assert_no_changes();

    project.plain("-chdir=work destroy -auto-approve").within("..").succeeds();
    assert_eq!(api.writes(), ["POST /objects", "PUT /objects/a", "DELETE /objects/a"]);
}

fn a_host_that_is_not_granted_is_denied(project: Project) {
    let api = start(&project);
    project.edit("tfbox.toml", "allow_hosts", "# allow_hosts");
    project.plain(APPLY).fails().says(&format!("allow_hosts = [{:?}]", api.url()));
    assert!(api.connections().is_empty());
}

#[test]
fn whatever_is_missing_fails_closed_and_the_engine_says_what() {
    let project = crate::project();
    let api = start(&project);
    project.plain(APPLY).env("TFBOX_BIN", "absent").fails().says("absent was not found");
    project.plain(APPLY).env("TF_DISABLE_PLUGIN_TLS", "1").fails().says("gave no certificate");
    project.write("terraform.tfstate", "");
    project.write("terraform.tfstate.backup", "{}");
    project.plain(APPLY).fails().says("is empty, as a crash can leave it");
    fs::remove_file(project.path("tfbox.toml")).unwrap();
    project.plain(APPLY).fails().says("found no tfbox.toml");
    assert!(api.connections().is_empty());
}

#[test]
fn a_provider_that_the_lock_file_keeps_native_stops_the_run() {
    let project = crate::project();
    let api = start(&project);
    project.append("main.tf", r#"resource "random_id" "a" { byte_length = 4 }"#);
    project.plain("init").succeeds();
    let table = format!("source = 'hashicorp/random'\ncomponent = {:?}", guests::SPINS);
    project.append("tfbox.toml", &format!("\n[providers.random]\n{table}"));
    project.plain(APPLY).fails().says("hashicorp/random would run natively");
    assert!(api.connections().is_empty());
}

#[test]
fn a_plugin_answers_only_the_holder_of_the_engines_certificate() {
    let (project, authority) = (crate::project(), Authority::generate());
    let engine = authority.client();
    let plugin = Plugin::start(&project, TFBOX, &engine.certificate);
    assert!(!plugin.answers(None));
    assert!(!plugin.answers(Some(&authority.client())));
    assert!(plugin.answers(Some(&engine)));
}

#[test]
fn neither_the_engines_state_nor_the_launcher_can_be_written() {
    let project = crate::project();
    project.sandbox("hashicorp/local", "builtin:local");
    let grants = r#"[{ path = ".", write = true }, { path = "../sandboxed", write = true }]"#;
    project.append("tfbox.toml", &format!("allow_dirs = {grants}"));
    install(&project);
    let installed = project.path(".terraform/providers/registry.terraform.io/hashicorp/local");
    let version = fs::read_dir(installed).unwrap().next().unwrap().unwrap().path();
    let platform = fs::read_dir(version).unwrap().next().unwrap().unwrap().path();
    let launcher = platform.canonicalize().unwrap().join("terraform-provider-local");
    let files = [("state", "copy".into()), ("launcher", launcher), ("other", "other".into())];
    let files = files.map(|(name, path)| {
        format!("resource \"local_file\" {name:?} {{\nfilename = {path:?}\ncontent = \"x\"\n}}\n")
    });
    project.write("main.tf", files.concat());

    let apply = project.plain("apply -auto-approve -backup=copy").fails();
    assert_eq!(apply.count("the policy denied this"), 2, "{apply}");
    assert_eq!(project.read("other"), "x");
}

#[test]
fn the_sandboxs_log_reaches_the_engines() {
    let project = crate::project();
    project.sandbox("acme/test", guests::SPINS);
    project.write("main.tf", r#"resource "test_thing" "a" { value = "old" }"#);
    install(&project);
    // A cache that others can write to is ignored with a warning.
    let cache = project.outside("cache/compiled");
    fs::create_dir_all(&cache).unwrap();
    fs::set_permissions(cache, fs::Permissions::from_mode(0o777)).unwrap();
    let validate = project.plain("validate").env("TFBOX_CACHE_DIR", project.outside("cache"));
    validate.env("TF_LOG", "warn").succeeds().says("not using the compile cache");
}
