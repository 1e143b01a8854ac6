use serde_json::json;
use tfbox_tests::{Api, Registry, guests};

use super::{User, echo, echo_digest, published, reference};

#[test]
fn oras_reads_a_cncf_wasm_artifact() {
    let (registry, user, digest) = published();
    let name = format!("{}/team/echo:1", registry.host());

    user.oras("resolve").arg(&name).succeeds().says(&digest);
    let manifest = user.oras("manifest fetch").arg(&name).succeeds().json();
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");
    let config = user.oras("manifest fetch-config").arg(&name).succeeds().json();
    assert_eq!([&config["architecture"], &config["os"]], ["wasm", "wasip2"]);
    assert_eq!(config["layerDigests"], json!([echo_digest()]));
    assert!(config["component"]["exports"].to_string().contains("tfbox:provider/provider@1.0.0"));
    user.oras("pull").arg(&name).succeeds();
    assert!(std::fs::read(user.path("echo.wasm")).unwrap() == echo());
}

#[test]
fn what_oras_pushed_is_used_only_if_it_is_a_component() {
    let registry = Registry::start();
    let (user, name) = (User::of(registry.host()), format!("{}/team/echo:1", registry.host()));
    let push = |layer| user.oras("push").arg(&name).arg(layer).succeeds();

    user.write("x", "native code");
    push("x:application/octet-stream");
    user.run("init").fails().refused().says("not a WebAssembly artifact");
    push("x:application/wasm");
    user.run("init").fails().refused().says("not a WebAssembly component");
    assert!(!user.path("tfbox.lock").exists());

    user.write("x", echo());
    push("x:application/wasm");
    user.run("inspect").arg(reference(registry.host())).succeeds().says("echo_value");
}

#[test]
fn one_file_has_one_digest_and_moving_a_tag_is_remarked_on() {
    let (registry, user, digest) = published();
    let publish = |file| user.run("publish").arg(file).arg(reference(registry.host())).succeeds();

    publish(guests::ECHO).says("already published").says(&digest);
    publish(guests::ASKS).says(&format!("moved the tag from {digest}"));
}

#[test]
fn a_bad_file_or_reference_sends_nothing() {
    let api = Api::start();
    let host = api.address().to_string();
    let user = User::of(&host);

    user.run("publish versions.tf").arg(reference(&host)).fails().says("not a WebAssembly");
    let publish = |to: String| user.run("publish").arg(guests::ECHO).arg(to).finish().failed();
    publish(format!("oci://{host}/x")).says("no tag or digest");
    publish(format!("oci://{host}/x@{}", echo_digest())).says("give a tag");
    assert!(api.connections().is_empty());
}
