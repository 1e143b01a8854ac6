//! A journal stored beside the state, in a fake Cloud Storage and in Azurite, an Azure emulator.

use std::time::Duration;

use serde_json::{Value, json};
use tfbox_tests::azurite::{ACCOUNT, Azurite, KEY};
use tfbox_tests::{Api, Bucket, Project, Reply, on_both_engines};

use super::{APPLY, configure, crash_after, throttle_after};

on_both_engines!(a_rerun_finds_the_journal_in_cloud_storage, a_rerun_finds_the_journal_in_azure,);

fn checkout(project: &Project, api: &Api, backend: Value) -> Project {
    let project = project.sibling().in_ci();
    configure(&project, api, 3, "count.index");
    project.write("backend.tf.json", json!({ "terraform": { "backend": backend } }).to_string());
    project
}

fn token(text: &str) -> Reply {
    Reply::json(200, &json!({ "access_token": text, "token_type": "Bearer", "expires_in": 3600 }))
}

/// The first run has a token, and the second is a CI job with workload identity federation.
fn a_rerun_finds_the_journal_in_cloud_storage(project: Project) {
    let (api, bucket, google) = (Api::start(), Bucket::start(Duration::ZERO), Api::start());
    let endpoint = format!("{}/storage/v1/", bucket.api.url());
    let mut settings =
        json!({ "bucket": "states", "prefix": "app", "storage_custom_endpoint": endpoint });
    settings["access_token"] = "given".into();
    let first = checkout(&project, &api, json!({ "gcs": settings }));
    first.init();
    crash_after(&first, &api, 2);
    bucket.remove("app/default.tflock");

    google.on("GET", "/job", |_, _| Reply::json(200, &json!({ "value": "job-token" })));
    google.on("POST", "/sts", |it, _| {
        match String::from_utf8_lossy(&it.body).contains("=job-token") {
            true => token("federated"),
            false => Reply::empty(400),
        }
    });
    google.on("POST", "/v1/projects", |it, _| match it.header("authorization") {
        Some("Bearer federated") => Reply::json(
            200,
            &json!({ "accessToken": "impersonated", "expireTime": "2099-01-01T00:00:00Z" }),
        ),
        _ => Reply::empty(403),
    });
    let url = google.url();
    let credentials = json!({
        "type": "external_account", "audience": "//iam.googleapis.com/pool", "token_url": format!("{url}/sts"),
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "service_account_impersonation_url": format!("{url}/v1/projects/-/serviceAccounts/a@b:generateAccessToken"),
        "credential_source": { "url": format!("{url}/job"), "format": { "type": "json", "subject_token_field_name": "value" } },
    });
    (settings["access_token"], settings["credentials"]) = (Value::Null, "google.json".into());
    let second = checkout(&project, &api, json!({ "gcs": settings }));
    second.write("google.json", credentials.to_string());
    second.init();
    bucket.api.take_requests();

    second.apply().says("took over 2 objects");
    assert_eq!(api.objects("/objects").len(), 3);
    assert_eq!(bucket.names(), ["app/default.tfstate"]);
    assert!(
        bucket
            .api
            .requests()
            .iter()
            .all(|it| it.header("authorization") == Some("Bearer impersonated"))
    );
}

/// The first run has the account's key, and the second logs in to look it up.
fn a_rerun_finds_the_journal_in_azure(project: Project) {
    let (api, azure) = (Api::start(), Azurite::start());
    let mut settings =
        json!({ "storage_account_name": ACCOUNT, "container_name": "states", "key": "app" });
    settings["access_key"] = KEY.into();
    let first = checkout(&project, &api, json!({ "azurerm": settings }));
    azure.tfbox(&first, "init").succeeds();
    throttle_after(&api, 2);
    let (mut apply, engine) =
        first.spawn_with_engine(azure.tfbox(&first, APPLY).arg("-lock=false"));
    apply.wait_for_output("as the server asked");
    engine.kill_with(apply);
    api.behave();

    let login = "https://login.microsoftonline.com/tenant";
    azure.front.on("GET", "/", move |request, _| match &*request.path {
        "/tenant/v2.0/.well-known/openid-configuration" => Reply::json(200, &json!({
            "token_endpoint": format!("{login}/oauth2/v2.0/token"), "issuer": format!("{login}/v2.0"),
            "authorization_endpoint": format!("{login}/oauth2/v2.0/authorize"),
        })),
        _ => Reply::json(200, &json!({ "tenant_discovery_endpoint": format!("{login}/v2.0/.well-known/openid-configuration") })),
    });
    azure.serve_container();
    azure.front.on("GET", "/subscriptions", |_, _| {
        let endpoints = json!({ "blob": format!("https://{ACCOUNT}.blob.core.windows.net/") });
        Reply::json(
            200,
            &json!({ "kind": "StorageV2", "properties": { "primaryEndpoints": endpoints } }),
        )
    });
    azure.front.on("POST", "/tenant/oauth2", |it, _| {
        match String::from_utf8_lossy(&it.body).contains("client_secret=s3") {
            true => token("for-management"),
            false => Reply::empty(401),
        }
    });
    azure.front.on("POST", "/subscriptions/s/resourceGroups/g/", |it, _| {
        match it.header("authorization") {
            Some("Bearer for-management") => {
                Reply::json(200, &json!({ "keys": [{ "value": KEY, "permissions": "Full" }] }))
            }
            _ => Reply::empty(403),
        }
    });
    let login = json!({
        "access_key": null, "resource_group_name": "g", "subscription_id": "s", "tenant_id": "tenant",
        "client_id": "id", "client_secret": "s3", "use_cli": false,
    });
    settings.as_object_mut().unwrap().extend(login.as_object().unwrap().clone());
    let second = checkout(&project, &api, json!({ "azurerm": settings }));
    azure.tfbox(&second, "init").succeeds();

    azure.tfbox(&second, APPLY).succeeds().says("took over 2 objects");
    assert_eq!(api.objects("/objects").len(), 3);
    azure
        .tfbox(&second, "recover")
        .succeeds()
        .never_says("not in state")
        .says("No write is in doubt");
    assert_eq!(azure.tfbox(&second, "workspace list").succeeds().stdout.trim(), "* default");
}
