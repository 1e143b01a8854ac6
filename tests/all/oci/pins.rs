use std::fs;

use tfbox_tests::{Project, Registry, guests, on_both_engines};

use super::{User, echo_digest, published, reference};

on_both_engines!(a_pulled_provider_applies_with_the_registry_gone);

fn a_pulled_provider_applies_with_the_registry_gone(project: Project) {
    let registry = Registry::start();
    let (user, reference) = (User::within(project, registry.host()), reference(registry.host()));
    let digest = user.publish(guests::ECHO, &reference);
    user.write("main.tf", r#"resource "echo_value" "a" { text = "pulled" }"#);

    user.run("plan").fails().refused().says("doesn't pin it. Run `tfbox init`");
    user.run("init").succeeds().says("pulling").never_says("asks for");
    let lock = user.read("tfbox.lock");
    let pin = format!("version = 1\n\n[components.{reference:?}]\ndigest = {digest:?}\n");
    assert_eq!(lock.split_once('\n').unwrap().1, pin);

    drop(registry);
    user.run("apply -auto-approve").succeeds();
    assert_eq!(user.attributes("echo_value.a")["copy"], "pulled");
    user.run("init").succeeds().says("could not be checked");
    assert_eq!(user.read("tfbox.lock"), lock);
}

#[test]
fn the_pin_holds_when_a_tag_moves_until_an_upgrade() {
    let (registry, user, first) = published();
    user.run("init").succeeds();
    let lock = user.read("tfbox.lock");
    let second = user.publish(guests::ASKS, &reference(registry.host()));

    user.forget_pulls();
    user.run("init").succeeds().says("has moved").says(&first).says(&second).says("-upgrade");
    assert!(user.cached(&first).exists() && !user.cached(&second).exists());
    user.run("init -upgrade -lockfile=readonly").fails().refused().says("conflicts");
    assert_eq!(user.read("tfbox.lock"), lock);

    user.run("init -upgrade").succeeds().says("newly asks for");
    assert_eq!(user.read("tfbox.lock").matches(&second).count(), 1);
}

#[test]
fn a_read_only_init_pulls_what_is_pinned_and_pins_nothing() {
    let (_registry, user, digest) = published();
    user.run("init -lockfile=readonly").fails().refused().says("forbids a change");
    user.assert_nothing_was_kept();

    user.run("init").succeeds();
    user.forget_pulls();
    user.run("validate").fails().refused().says("the cache doesn't have").says("tfbox init");
    user.run("init -lockfile=readonly").succeeds();
    assert!(user.cached(&digest).exists());
}

#[test]
fn a_damaged_cache_is_refused_and_init_mends_it() {
    let (_registry, user, digest) = published();
    user.run("init").succeeds();

    for entry in [echo_digest(), digest] {
        fs::copy(guests::ASKS, user.cached(&entry)).unwrap();
        user.run("validate").fails().refused().says("doesn't match the digest").says(&entry);
        user.run("init").succeeds();
    }
    user.run("validate").succeeds();
}

#[test]
fn a_digest_in_the_reference_overrules_the_lock_file() {
    let (registry, user, first) = published();
    user.edit("tfbox.toml", "echo:1", &format!("echo@{first}"));
    user.run("init").succeeds();
    let second = user.publish(guests::ASKS, &reference(registry.host()));
    user.run("inspect").arg(reference(registry.host())).succeeds();

    user.edit("tfbox.lock", &format!("= \"{first}"), &format!("= \"{second}"));
    user.run("validate").fails().refused().says("doesn't pin it");
}

#[test]
fn a_lock_file_that_cannot_be_understood_is_left_alone() {
    let registry = Registry::start();
    let user = User::of(registry.host());
    for (text, error) in [
        ("version = 3\nnovel = true", "upgrade tfbox"),
        ("<<<<<<< HEAD", "Restore it"),
        ("version = 1\ncomponents.x.digest = 'sha256:../../x'", "64 hexadecimal digits"),
    ] {
        user.write("tfbox.lock", text);
        user.run("init").fails().refused().says("tfbox.lock").says(error);
        assert_eq!(user.read("tfbox.lock"), text);
    }
}

#[test]
fn concurrent_inits_share_one_cache_and_one_lock_file() {
    let (_registry, user, digest) = published();
    let folders = ["a", "b", "c", "d"];
    for folder in folders {
        user.write(&format!("{folder}/versions.tf"), user.read("versions.tf"));
    }

    for running in folders.map(|folder| user.run("init").within(folder).spawn()) {
        running.wait().exited(0);
    }
    assert_eq!(user.read("tfbox.lock").matches(&digest).count(), 1);
    assert_eq!(fs::read_dir(user.outside("cache/oci/sha256")).unwrap().count(), 2);
    user.run("-chdir=a validate").succeeds();
}

#[test]
fn compiled_code_in_the_project_is_never_used() {
    let project = Project::without_engine(crate::TFBOX);
    let inspect = project.tfbox("inspect").arg(guests::ASKS).env("TFBOX_CACHE_DIR", "cache");
    inspect.succeeds().says("inside the project");
    assert!(!project.path("cache").exists());

    let at_home = project.tfbox("inspect").arg(guests::ASKS).env("HOME", project.path(""));
    at_home.env("TFBOX_CACHE_DIR", "").succeeds().says("inside the project");
}

#[test]
fn damaged_compiled_code_is_rebuilt() {
    let project = Project::without_engine(crate::TFBOX);
    let cache = project.outside("cache");
    let inspect = || project.tfbox("inspect").arg(guests::ASKS).env("TFBOX_CACHE_DIR", &cache);
    inspect().succeeds();
    let entry = fs::read_dir(cache.join("compiled")).unwrap().next().unwrap().unwrap().path();
    let mut damaged = fs::read(&entry).unwrap();
    damaged[5000] ^= 1;
    fs::write(&entry, &damaged).unwrap();

    inspect().succeeds().says("echo 2.0.0");
    assert!(fs::read(&entry).unwrap() != damaged);
}
