//! The files and output that `tfbox mirror` produces.

use tfbox_tests::{Api, Project, on_both_engines};

use crate::TFBOX;

on_both_engines!(one_hash_locks_a_version_that_fits_on_every_platform);

fn one_hash_locks_a_version_that_fits_on_every_platform(project: Project) {
    project.use_restapi(&Api::start(), "");
    project.edit("versions.tf", "source =", "version = \"> 1.20, != 2.0.0\", source =");
    project.write("older/main.tf", project.read("versions.tf").replace("!= 2.0.0", "< 4"));
    project.write("main.tf", r#"module "older" { source = "./older" }"#);
    let mirrored = project.use_mirror(TFBOX);
    project.write("main.tf", "");
    project.plain("init").succeeds().says("v3.0.0");

    let platforms = "-platform=darwin_arm64 -platform=linux_amd64 -platform=linux_arm64";
    project.plain(&format!("providers lock -fs-mirror=../sandboxed {platforms}")).succeeds();
    let lock = project.read(".terraform.lock.hcl");
    let hashes: Vec<_> = lock.split('"').filter(|word| word.starts_with("h1:")).collect();
    assert_eq!(hashes.len(), 1, "{lock}");
    mirrored.says(hashes[0]);
    project.use_mirror(TFBOX).says("version 3.0.0").never_says("pins the native");
}

#[test]
fn a_native_provider_that_could_still_run_is_named() {
    let project = crate::project();
    project.tfbox("mirror out").fails().refused().says("found no tfbox.toml");
    project.use_restapi(&Api::start(), "");
    project.plain("init").succeeds();
    project.tfbox("mirror ../mirror").fails().refused().says("is not tfbox's");
    project.use_mirror(TFBOX).says("pins the native mastercard/restapi");
}
