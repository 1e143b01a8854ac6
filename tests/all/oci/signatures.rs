use std::fs;

use tfbox_tests::{Registry, guests};

use super::{User, published, reference};

const OLD_FORMAT: &str = "--new-bundle-format=false";
const OFFLINE: &str = "--yes --use-signing-config=false --tlog-upload=false";

fn sign(user: &User, registry: &Registry, digest: &str, key: &str, format: &str) {
    user.cosign(&format!("generate-key-pair --output-key-prefix {key}"));
    let name = format!("{}/team/echo@{digest}", registry.host());
    user.cosign(&format!("sign --key {key}.key {OFFLINE} {format} {name}"));
}

#[test]
fn a_bundle_verifies_for_its_key_and_digest_alone() {
    verifies_for_its_key_and_digest_alone("", "");
}

#[test]
fn a_sig_tag_verifies_for_its_key_and_digest_alone() {
    verifies_for_its_key_and_digest_alone(OLD_FORMAT, ".sig");
}

fn verifies_for_its_key_and_digest_alone(format: &str, ending: &str) {
    let (registry, user, digest) = published();
    sign(&user, &registry, &digest, "ours", format);
    user.cosign("generate-key-pair --output-key-prefix theirs");

    user.append("tfbox.toml", "cosign_key = 'theirs.pub'");
    user.run("init").fails().refused().says("theirs.pub").says("no signature was made by that key");
    user.assert_nothing_was_kept();
    user.edit("tfbox.toml", "theirs.pub", "ours.pub");
    user.run("init").succeeds().says("signature verifies");
    let lock = user.read("tfbox.lock");

    let other = user.publish(guests::ASKS, &reference(registry.host()));
    user.run("init -upgrade").fails().refused().says("has no signature");
    let tag = |digest: &str| digest.replace(':', "-") + ending;
    let signed = format!("{}/team/echo:{}", registry.host(), tag(&digest));
    user.oras("tag").arg(signed).arg(tag(&other)).succeeds();
    user.run("init -upgrade").fails().refused().says("no signature was made by that key");
    assert_eq!(user.read("tfbox.lock"), lock);

    drop(registry);
    user.run("validate").succeeds();
}

#[test]
fn a_key_that_is_added_or_changed_after_the_pin_holds_offline() {
    let (registry, user, digest) = published();
    user.run("init").succeeds();
    sign(&user, &registry, &digest, "ours", "");
    user.cosign("generate-key-pair --output-key-prefix theirs");

    user.append("tfbox.toml", "cosign_key = 'ours.pub'");
    user.run("validate").fails().refused().says("no signature by").says("tfbox init");
    user.run("init").succeeds();
    drop(registry);
    user.run("validate").succeeds();

    let ours = user.read("ours.pub");
    user.write("ours.pub", user.read("theirs.pub"));
    user.run("validate").fails().refused().says("no signature by");
    user.run("init").fails().refused().says("must be signed");

    user.write("ours.pub", ours);
    for entry in fs::read_dir(user.outside("cache/oci/signatures")).unwrap() {
        let path = entry.unwrap().path();
        let damaged =
            fs::read_to_string(&path).unwrap().replace("\"signature\":\"M", "\"signature\":\"N");
        fs::write(path, damaged).unwrap();
    }
    user.run("validate").fails().refused().says("no signature by");
}

#[test]
fn an_attestation_by_the_key_is_no_signature() {
    let (registry, user, digest) = published();
    user.cosign("generate-key-pair");
    user.write("finding.json", "{}");
    let name = format!("{}/team/echo@{digest}", registry.host());
    user.cosign(&format!("attest --key cosign.key {OFFLINE} --predicate finding.json {name}"));

    user.append("tfbox.toml", "cosign_key = 'cosign.pub'");
    user.run("init").fails().refused().says("no signature was made by that key").says("1 found");
}

#[test]
fn a_key_that_cannot_be_checked_is_an_error() {
    let (registry, user, _) = published();
    user.append("tfbox.toml", "cosign_key = 'key.pub'");
    user.run("init").fails().refused().says("can't read the cosign_key");
    user.write("key.pub", "-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----\n");
    user.run("init").fails().refused().says("not an ECDSA or RSA public key");
    user.edit("tfbox.toml", &reference(registry.host()), guests::ECHO);
    user.run("init").fails().refused().says("only an oci:// component");
}
