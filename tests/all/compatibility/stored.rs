//! Files written by the first release can still be read in full. That release wrote `journal-1/`
//! and `tfbox-1.lock`, so never edit or regenerate them.

use std::fs;
use std::os::unix::fs::DirBuilderExt;

use serde_json::json;
use sha2::{Digest, Sha256};
use tfbox_tests::{Api, Authority, Proxy, Registry, Reply, guests};

use super::KEPT;
use crate::{APPLY, project};

/// The apply of `main.tf` was killed with one create finished, one at its checkpoint, one answered
/// and one in doubt. A proxy stands in for its API, since the journal's hashes cover the URL.
#[test]
fn the_first_releases_journal_is_taken_over_and_settled() {
    let (project, api) = (project(), Api::start());
    let proxy = Proxy::start(&api);
    let hosts = "allow_hosts = ['http://api.test']";
    let tables =
        [("restapi", "Mastercard", "builtin:restapi"), ("test", "acme", guests::NEVER_CHECKPOINTS)];
    let tables = tables.map(|(name, owner, component)| {
        format!(
            "[providers.{name}]\nsource = '{owner}/{name}'\ncomponent = {component:?}\n{hosts}\n"
        )
    });
    project.write("tfbox.toml", tables.concat());
    fs::copy(format!("{KEPT}/journal-1/main.tf"), project.path("main.tf")).unwrap();
    let state = project.path("").canonicalize().unwrap().join("terraform.tfstate");
    let name = hex::encode(&Sha256::digest(format!("local {}", state.display()))[..16]);
    let folder = project.outside("journal").join(name);
    fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder).unwrap();
    for file in ["key", "000001.log"] {
        fs::copy(format!("{KEPT}/journal-1/{file}"), folder.join(file)).unwrap();
    }
    for id in ["finished", "checkpointed", "doubted"] {
        api.insert(&format!("/objects/{id}"), json!({ "id": id, "colour": "red" }));
    }
    api.insert("/things/1", json!({ "id": "1", "value": "new" }));
    api.on("GET", "/ready", |_, _| Reply::empty(200));
    let run = |arguments: &str| project.tfbox(arguments).env("HTTP_PROXY", proxy.url());

    let listed = run("recover --json").succeeds().json();
    let count = |heading: &str| listed[heading].as_array().unwrap().len();
    assert_eq!((count("recoverable"), count("in_doubt")), (3, 1), "{listed}");
    run(APPLY).fails().says("took over 3 objects").says("b0d8ef03190e");
    run("recover b0d8ef03190e --id doubted").succeeds();
    run(APPLY).succeeds().says("took over 1 object");

    assert!(api.writes().is_empty(), "{:?}", api.writes());
    let instances = project.instances("restapi_object.a");
    assert_eq!(instances.len(), 3);
    assert!(instances.iter().all(|it| it["attributes"]["id"] == it["index_key"]), "{instances:?}");
    assert_eq!(project.attributes("test_thing.answered")["id"], "1");
    run("plan -detailed-exitcode").succeeds();
    let listed = run("recover --json").succeeds().json();
    assert_eq!((&listed["recoverable"], &listed["in_doubt"]), (&json!([]), &json!([])));
}

/// The lock file pins `full-1.0.0.wasm`, and an earlier build of the guest that asks for grants.
#[test]
fn the_first_releases_lock_file_keeps_its_pins_and_what_they_asked_for() {
    let (project, registry, authority) = (project(), Registry::start(), Authority::generate());
    let front = Api::start_tls(&authority);
    registry.serve_on(&front);
    let proxy = Proxy::start(&front);
    project.write("roots.pem", authority.certificate());
    let run = |arguments: &str| {
        let run = project.tfbox(arguments).env("HTTPS_PROXY", proxy.url());
        run.env("SSL_CERT_FILE", project.path("roots.pem"))
    };
    let publish = |file: &str, name: &str| {
        let outcome =
            run("publish").arg(file).arg(format!("oci://{}/team/{name}", registry.host()));
        outcome.succeeds().stdout.trim().split_once('@').unwrap().1.to_owned()
    };
    let first = format!("{KEPT}/full-1.0.0.wasm");
    publish(&first, "test:1");
    publish(guests::SPINS, "test:1");
    let lock = fs::read_to_string(format!("{KEPT}/tfbox-1.lock")).unwrap();
    project.write("tfbox.lock", &lock);
    project.sandbox("acme/test", "oci://registry.test/team/test:1");
    project.write("main.tf", r#"resource "test_vault" "a" { name = "only the first has these" }"#);

    run("init -lockfile=readonly").succeeds().says("has moved");
    run(APPLY).succeeds().says("1 added");

    publish(&first, "test:1");
    let rebuilt = publish(guests::ASKS, "echo:1");
    let echo = "source = 'acme/echo'\ncomponent = 'oci://registry.test/team/echo:1'";
    project.append("tfbox.toml", &format!("[providers.echo]\n{echo}"));
    project.edit("versions.tf", "test =", "echo = { source = \"acme/echo\" }\ntest =");
    run("init -upgrade").succeeds().says("allow_env REGION").never_says("newly");
    let pinned = lock.split('"').find(|word| word.starts_with("sha256:")).unwrap();
    assert_eq!(project.read("tfbox.lock"), lock.replace(pinned, &rebuilt));
}
