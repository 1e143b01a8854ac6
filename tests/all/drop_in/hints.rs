//! The commands that tfbox's refusals suggest work as they are printed.

use std::fs;

use tfbox_tests::{Api, Engine, Outcome, Project, Registry, Run, guests};

use crate::{TFBOX, object, project};

/// Prepares the first tfbox command that the output has in backquotes, split as a shell would.
fn suggested(project: &Project, outcome: &Outcome) -> Run {
    let mut quoted = outcome.stderr.split('`').skip(1).step_by(2);
    let command = quoted.find(|it| it.contains("tfbox ")).expect("it suggests a command");
    let words = shlex::split(command).unwrap();
    let (settings, command) = words.split_at(words.iter().position(|it| it == "tfbox").unwrap());
    let settings = settings.iter().map(|it| it.split_once('=').unwrap());
    let run = settings.fold(project.tfbox(""), |run, (name, value)| run.env(name, value));
    command[1..].iter().fold(run, Run::arg)
}

/// Sandboxes a published guest that has not been pinned or pulled yet.
fn use_published(project: &Project, registry: &Registry) {
    let reference = format!("oci://{}/team/test:1", registry.host());
    project.tfbox("publish").arg(guests::SPINS).arg(&reference).succeeds();
    project.sandbox("acme/test", &reference);
}

#[test]
fn a_suggested_init_keeps_the_policy_the_engine_and_the_data_folder() {
    let (project, registry) = (project(), Registry::start());
    project.put_on_path(Engine::Tofu);
    use_published(&project, &registry);
    project.write("main.tf", "terraform {\nbackend \"local\" {}\n}\n");
    project.write("../my policies/a.toml", project.read("tfbox.toml"));
    fs::remove_file(project.path("tfbox.toml")).unwrap();
    let plan = || {
        let run = project.tfbox("plan").env("TFBOX_CONFIG", "../my policies/a.toml");
        run.env("TFBOX_ENGINE", "tofu").env("TF_DATA_DIR", "my data")
    };

    suggested(&project, plan().fails().says("doesn't pin it")).succeeds().says("OpenTofu");
    plan().succeeds();

    project.write("../my policies/tfbox.lock", "<<<<<<< HEAD");
    let refusal = plan().fails();
    fs::remove_file(project.outside("my policies/tfbox.lock")).unwrap();
    suggested(&project, refusal.says("pin afresh")).succeeds();
    plan().succeeds();
    assert!(!project.path("tfbox.toml").exists());
}

#[test]
fn a_command_suggested_under_a_mirror_names_the_engine_and_the_root_module() {
    let (project, registry) = (Project::new(TFBOX, Engine::Tofu), Registry::start());
    project.sandbox("acme/test", guests::SPINS);
    project.use_mirror(TFBOX);
    project.put_on_path(Engine::Terraform);
    use_published(&project, &registry);
    project.write("my root/main.tf", project.read("versions.tf") + "provider \"test\" {}\n");
    let plain = |command: &str| project.plain("").arg("-chdir=my root").arg(command);
    plain("init").succeeds();

    suggested(&project, plain("plan").fails().says("doesn't pin it")).succeeds().says("OpenTofu");
    plain("plan").succeeds();
}

#[test]
fn a_command_suggested_under_terragrunt_works_from_the_units_folder() {
    let (project, registry) = (project(), Registry::start());
    use_published(&project, &registry);
    let plan = || project.tfbox("plan").within(".terragrunt-cache/a/b");
    let backend = "terraform {\nbackend \"local\" {}\n}\n";
    project.write(".terragrunt-cache/a/b/main.tf", project.read("versions.tf") + backend);

    suggested(&project, plan().fails().says("doesn't pin it")).succeeds();
    plan().succeeds();
}

#[test]
fn a_suggested_init_keeps_the_chdir() {
    let project = project();
    project.use_restapi(&Api::start(), "");
    let files = [project.read("versions.tf"), project.read("provider.tf"), object("a")];
    project.write("it's here/main.tf", files.concat() + "terraform {\nbackend \"local\" {}\n}\n");
    for file in ["tfbox.toml", "versions.tf", "provider.tf"] {
        fs::remove_file(project.path(file)).unwrap();
    }
    let plan = || project.tfbox("").arg("-chdir=it's here").arg("plan");

    suggested(&project, plan().fails().says("found no tfbox.toml")).succeeds();
    plan().succeeds();

    project.write("it's here/.terraform/terraform.tfstate", "{damaged");
    let refusal = plan().fails();
    fs::remove_file(project.path("it's here/.terraform/terraform.tfstate")).unwrap();
    suggested(&project, refusal.says("is damaged: delete it")).succeeds();
    plan().succeeds();
}

#[test]
fn a_new_provider_is_where_the_next_step_goes() {
    let project = project();
    project.write("my work/keep", "");
    project
        .tfbox("")
        .arg("-chdir=my work")
        .arg("new")
        .arg("notes")
        .succeeds()
        .says("cd 'my work/notes'");
}
