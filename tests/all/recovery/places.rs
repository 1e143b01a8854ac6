//! Where a local journal is found, when it is trusted, and when its values must not be readable.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD as BASE64, Engine as _};
use serde_json::json;
use tfbox_tests::{Api, Engine, HttpBackend, Project, Reply, on_both_engines};

use super::{ADDRESS, APPLY, assert_agree, configure, crash, crash_after, start};
use crate::credentials::contents;

on_both_engines!(
    the_journal_follows_a_renamed_folder_and_not_a_copy,
    in_ci_a_journal_that_would_be_thrown_away_is_refused,
    a_volume_that_fs_group_opened_works,
);

fn the_journal_follows_a_renamed_folder_and_not_a_copy(project: Project) {
    let api = Api::start();
    configure(&project, &api, 12, "count.index");
    if project.engine() == Engine::Tofu {
        project
            .write("backend.tf", "terraform {\nbackend \"local\" { path = \"new/a.tfstate\" }\n}");
    }
    project.init();
    crash_after(&project, &api, 10);
    let run =
        |folder: &str, command: &str| project.shell(&format!("cd ../{folder} && tfbox {command}"));

    project.shell("/bin/cp -R . ../copy").succeeds();
    run("copy", "plan").succeeds().never_says("not in state");
    project
        .shell("cd .. && /bin/mv work moved && /bin/mkdir work && /bin/rm -rf moved/.terraform")
        .succeeds();
    run("moved", "init").succeeds();
    run("moved", "recover").succeeds().says("not in state");
    fs::rename(project.outside("moved"), project.outside("again")).unwrap();
    run("again", APPLY).succeeds().says("took over 10 objects");
    assert_eq!(api.objects("/objects").len(), 12);
    assert!(!contents(&project.outside("again")).contains("format_version"));
}

fn in_ci_a_journal_that_would_be_thrown_away_is_refused(project: Project) {
    let (project, api, backend) = (project.in_ci(), Api::start(), HttpBackend::start());
    configure(&project, &api, 3, "count.index");
    backend.serve(&project);
    project.init();
    project.tfbox("plan -out=saved").succeeds();
    for command in [APPLY, "apply saved", "destroy -auto-approve"] {
        project.tfbox(command).fails().says("CI is set").says("journal = \"s3://BUCKET/PREFIX\"");
    }
    assert!(api.requests().is_empty());

    let project = project.not_in_ci();
    crash_after(&project, &api, 2);
    backend.unlock();
    let project = project.in_ci();
    project.prepend("tfbox.toml", "journal = \"../volume\"");
    project.apply().says("took over 2 objects");
    assert_agree(&backend.instances(), &api, 3);
    assert!(project.outside("volume").exists());
}

/// Widens permissions recursively, as the kubelet does on a volume.
fn open_to(path: &Path, bits: u32) {
    let metadata = fs::metadata(path).unwrap();
    let more = if metadata.is_dir() { bits | 0o2110 } else { bits };
    fs::set_permissions(path, fs::Permissions::from_mode(metadata.mode() | more)).unwrap();
    fs::read_dir(path).into_iter().flatten().for_each(|it| open_to(&it.unwrap().path(), bits));
}

fn a_volume_that_fs_group_opened_works(project: Project) {
    let api = Api::start();
    configure(&project, &api, 3, "count.index");
    project.init();
    crash_after(&project, &api, 2);
    let journal = project.outside("journal");
    open_to(&journal, 0o060);
    project.apply().says("took over 2 objects");
    assert_agree(&project.instances(ADDRESS), &api, 3);

    open_to(&journal, 0o066);
    project.tfbox("destroy -auto-approve").fails().says("another user");
    assert_eq!(api.objects("/objects").len(), 3);
}

#[test]
fn a_compile_cache_that_fs_group_opened_is_still_used() {
    let project = crate::project();
    let cache = project.outside("cache");
    let inspect = || {
        let run = project.tfbox("inspect builtin:local").env("TFBOX_CACHE_DIR", &cache);
        run.env("TF_LOG", "debug").succeeds()
    };
    inspect().says("compiling, since");
    open_to(&cache, 0o060);
    inspect().never_says("compiling, since").never_says("not using the compile cache");
    open_to(&cache, 0o066);
    inspect().says("not using the compile cache");
}

#[test]
fn a_log_that_anyone_could_write_is_not_trusted_in_a_folder_that_the_group_could() {
    let (project, api) = start(2, "count.index");
    crash_after(&project, &api, 1);
    open_to(&project.outside("journal"), 0o060);
    open_to(&super::journal_files(&project)[0], 0o006);
    project.tfbox(APPLY).fails().says("another user");
}

#[test]
fn beside_an_encrypted_state_no_value_is_stored_in_the_clear() {
    const SETTINGS: &str = "key_provider \"pbkdf2\" \"a\" { passphrase = \"sixteen letters or more\" }
        method \"aes_gcm\" \"a\" { keys = key_provider.pbkdf2.a }\nstate { method = method.aes_gcm.a }";
    for is_in_a_variable in [false, true] {
        let (mut project, api) = (Project::new(crate::TFBOX, Engine::Tofu), Api::start());
        configure(&project, &api, 3, "count.index");
        project.edit("provider.tf", "write_returns_object = true", "create_returns_object = true");
        match is_in_a_variable {
            true => project = project.with_variable("TF_ENCRYPTION", SETTINGS),
            false => project
                .write("encryption.tf", format!("terraform {{\nencryption {{\n{SETTINGS}\n}}\n}}")),
        }
        project.init();
        api.on("POST", "/", move |request, store| {
            let n = request.json().unwrap()["n"].clone();
            let object =
                json!({ "id": format!("MARKERid{n}"), "n": n, "password": "MARKERsecret" });
            if store.list("/objects").len() >= 2 {
                return Reply::empty(429).header("retry-after", "600");
            }
            store.insert(&format!("/objects/MARKERid{n}"), object.clone());
            Reply::json(201, &object).header("location", "/MARKERheader")
        });
        let assert_unreadable = || {
            let stored = ["journal", "home", "tmp", "work"]
                .map(|it| contents(&project.outside(it)))
                .concat();
            let is_base64 = |it: char| it.is_ascii_alphanumeric() || "+/=".contains(it);
            let decoded =
                Vec::from_iter(stored.split(|it| !is_base64(it)).flat_map(|it| BASE64.decode(it)));
            assert!(stored.contains(&format!("POST {}/objects", api.url())), "{stored}");
            assert!(!stored.contains("MARKER"), "{stored}");
            assert!(!String::from_utf8_lossy(&decoded.concat()).contains("MARKER"));
        };
        crash(&project, &api, |apply| apply.wait_for_output("as the server asked"));
        assert_unreadable();

        api.on("POST", "/", |request, store| {
            let n = request.json().unwrap()["n"].clone();
            store.insert("/objects/MARKERlast", json!({ "id": "MARKERlast", "n": n }));
            Reply::disconnect()
        });
        project.tfbox(APPLY).fails().says("took over 2 objects");
        let doubt = super::listed(&project, "in_doubt").remove(0);
        project
            .tfbox(&format!("recover {} --id MARKERlast", doubt["entry"].as_str().unwrap()))
            .succeeds();
        assert_unreadable();

        project.apply().says("took over 1 object");
        project.assert_no_changes();
        assert_eq!(api.objects("/objects").len(), 3);
        assert_unreadable();
    }
}
