//! One policy serves many root modules, and each loads only the providers that it uses.

use std::fs;

use tfbox_tests::{Api, HttpBackend, Project, on_both_engines};

use crate::{APPLY, object};

on_both_engines!(
    an_unused_table_is_never_loaded_or_built,
    a_provider_that_only_state_has_is_loaded,
    so_is_one_that_only_a_test_or_a_shown_file_has
);

const BROKEN: &str = "
[providers.file]
source = 'acme/file'
component = 'gone.wasm'
[providers.pulled]
source = 'acme/pulled'
component = 'oci://127.0.0.1:1/acme/pulled:1'
[providers.ported]
source = 'acme/ported'
component = 'git+file:///gone'";

fn an_unused_table_is_never_loaded_or_built(project: Project) {
    let api = Api::start();
    project.use_restapi(&api, "");
    project.append("tfbox.toml", BROKEN);
    project.write("main.tf", object("a"));
    let lock =
        format!("version = 2\n[components]\n[ports.'git+file:///gone']\ncommit = '{:040}'\n", 1);
    project.write("tfbox.lock", &lock);

    for command in [
        "init",
        "validate",
        "providers schema -json",
        "plan -out=saved",
        "show saved",
        "apply saved",
    ] {
        project
            .tfbox(command)
            .succeeds()
            .never_says("gone")
            .never_says("tfbox: file")
            .never_says("pulled");
    }
    assert_eq!((api.writes().len(), project.read("tfbox.lock")), (1, lock));

    project.tfbox("mirror ../packages").succeeds().says("left out acme/ported");

    project.edit("versions.tf", "restapi =", "file = { source = \"acme/file\" }\nrestapi =");
    project.tfbox("plan").fails().refused().says("gone.wasm");
}

fn a_provider_that_only_state_has_is_loaded(project: Project) {
    for (is_remote, has_another, is_saved) in
        [(false, false, false), (true, true, false), (true, false, true)]
    {
        let (project, api, backend) = (project.sibling(), Api::start(), HttpBackend::start());
        project.sandbox("Mastercard/restapi", "builtin:restapi");
        let local = "[providers.local]\nsource = 'hashicorp/local'\ncomponent = 'builtin:local'\n\
                     allow_dirs = [{ path = 'out', write = true }]";
        project.append("tfbox.toml", &format!("allow_hosts = [{:?}]\n{local}{BROKEN}", api.url()));
        if !has_another {
            fs::remove_file(project.path("versions.tf")).unwrap();
        }
        if is_remote {
            backend.serve(&project);
        }
        project.write(
            "main.tf",
            "resource \"local_file\" \"a\" {\nfilename = \"out\"\ncontent = \"\"\n}",
        );
        project.init();
        project.apply();

        project.write("main.tf", "");
        project.init();
        project.tfbox("show").succeeds().says("local_file");
        if is_saved {
            project.tfbox("plan -out=saved").succeeds();
        }
        project
            .tfbox(if is_saved { "apply saved" } else { APPLY })
            .succeeds()
            .says("tfbox: local:");
        assert!(!project.path("out").exists() && !project.path(".terraform/providers").exists());
    }
}

fn so_is_one_that_only_a_test_or_a_shown_file_has(project: Project) {
    let file = "resource \"local_file\" \"a\" {\nfilename = \"out\"\ncontent = \"\"\n}";
    project.write("main.tf", file);
    project.init();
    project.apply();
    fs::rename(project.path("terraform.tfstate"), project.path("old.state")).unwrap();
    project.write("main.tf", "");
    project.tfbox("show old.state").succeeds().says("local_file");

    project.write("tests/setup/main.tf", file);
    project.write("tests/a.tftest.hcl", "run \"a\" {\nmodule { source = \"./tests/setup\" }\n}");
    project.init();
    project.tfbox("validate").succeeds();
    assert!(!project.path(".terraform/providers").exists());
}
