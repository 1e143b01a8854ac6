use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use tfbox_tests::{Api, Registry, Reply, guests};

use super::{User, echo, echo_digest, published, reference};

fn configure_docker(user: &User, settings: &Value) {
    fs::create_dir_all(user.outside("home/.docker")).unwrap();
    fs::write(user.outside("home/.docker/config.json"), settings.to_string()).unwrap();
}

#[test]
fn a_password_comes_from_dockers_file() {
    let registry = Registry::start_with_password();
    let (host, user) = (registry.host(), User::of(registry.host()));
    let login = format!("docker login {host}");
    user.run("publish").arg(guests::ECHO).arg(reference(host)).fails().refused().says(&login);
    let wrong = json!({ "username": Registry::USER, "password": "not-it" });
    configure_docker(&user, &json!({ "auths": { host: wrong } }));
    user.run("init").fails().refused().says(&login).never_says("not-it");

    fs::remove_dir_all(user.outside("home/.docker")).unwrap();
    user.oras(&format!("login -u {} -p {} {host}", Registry::USER, Registry::PASSWORD)).succeeds();
    let digest = user.publish(guests::ECHO, &reference(host));
    user.run("init").succeeds().says(&digest).never_says(Registry::PASSWORD);
}

#[test]
fn a_password_comes_from_a_helper() {
    let registry = Registry::start_with_password();
    let (host, user) = (registry.host(), User::of(registry.host()));
    configure_docker(&user, &json!({ "credHelpers": { host: "vault" } }));
    let install = |script: String| {
        let helper = user.outside("bin/docker-credential-vault");
        fs::write(&helper, format!("#!/bin/sh\nread -r server\n{script}\n")).unwrap();
        fs::set_permissions(helper, fs::Permissions::from_mode(0o755)).unwrap();
    };

    install("echo half-a-secret; echo 'the vault is locked' >&2; exit 1".into());
    user.run("init").fails().refused().says("the vault is locked").never_says("half-a-secret");

    let answer = json!({ "Username": Registry::USER, "Secret": Registry::PASSWORD });
    install(format!("[ \"$1 $server\" = 'get {host}' ] && echo '{answer}'"));
    let digest = user.publish(guests::ECHO, &reference(host));
    user.run("init").succeeds().says(&digest);
}

#[test]
fn a_token_is_fetched_and_does_not_follow_a_redirect() {
    let (registry, author, digest) = published();
    let (front, elsewhere) = (Api::start(), Api::start());
    let host = front.address().to_string();
    let manifest = author.oras("manifest fetch").arg(format!("{}/team/echo:1", registry.host()));
    let manifest = manifest.succeeds().stdout;
    let challenge = format!(r#"Bearer realm="{}/token",service="front""#, elsewhere.url());
    let blob = format!("{}/hop", elsewhere.url());
    front.on("GET", "/v2/", move |request, _| match request.header("authorization") {
        Some("Bearer t0ken") if request.path.ends_with(&echo_digest()) => {
            Reply::empty(307).header("location", &blob)
        }
        Some("Bearer t0ken") => Reply::new(200, manifest.trim_end().to_owned()),
        _ => Reply::empty(401).header("www-authenticate", &challenge),
    });
    elsewhere.on("*", "/token", |_, _| Reply::json(200, &json!({ "access_token": "t0ken" })));
    elsewhere.on("GET", "/hop", |_, _| Reply::empty(302).header("location", "/blob"));
    elsewhere.on("GET", "/blob", |_, _| Reply::new(200, echo()));
    let user = User::of(&host);

    user.run("init").succeeds().says(&digest);
    let requests = elsewhere.take_requests();
    assert_eq!(
        requests[0].query.as_deref(),
        Some("service=front&scope=repository%3Ateam%2Fecho%3Apull")
    );
    for (request, path) in requests[1..3].iter().zip(["/hop", "/blob"]) {
        assert_eq!((request.path.as_str(), request.header("authorization")), (path, None));
    }

    configure_docker(&user, &json!({ "auths": { host: { "identitytoken": "refresh" } } }));
    user.run("init -upgrade").succeeds();
    assert!(elsewhere.requests()[0].body.ends_with(b"&refresh_token=refresh"));
}
