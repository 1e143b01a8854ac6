//! Opens a bucket with the `gcs` backend's settings.

use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use bytes::Bytes;
use http::HeaderMap;
use object_store::gcp::{GcpCredential, GoogleCloudStorage, GoogleCloudStorageBuilder};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::client::{Client, form, member};
use super::renewed::{Expiring, Renewed, expiry};
use super::{Settings, retries};

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

/// Returns the bucket and the object name of a workspace's state.
pub fn state(settings: &Settings, workspace: &str) -> Option<(String, String)> {
    let prefix = settings.text("prefix").unwrap_or_default();
    Some((settings.text("bucket")?, format!("{prefix}/{workspace}.tfstate")))
}

pub async fn open(bucket: &str, settings: &Settings) -> Result<GoogleCloudStorage> {
    let universe = settings.text("universe_domain GOOGLE_BACKEND_UNIVERSE_DOMAIN");
    ensure!(
        universe.is_none_or(|it| it == "googleapis.com"),
        "tfbox knows no other universe_domain"
    );
    let login = Client::new(settings);
    let mut client = login.clone();
    (client.put_headers, client.get_headers) = encryption(settings)?;
    let mut store = GoogleCloudStorageBuilder::new()
        .with_bucket_name(bucket)
        .with_http_connector(client)
        .with_retry(retries())
        // Private endpoints may have no batch API.
        .with_disable_bulk_delete(true);
    let endpoint = settings.text(
        "storage_custom_endpoint GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT GOOGLE_STORAGE_CUSTOM_ENDPOINT",
    );
    if let Some(endpoint) = endpoint {
        // The setting is the JSON API's URL, but object_store uses the XML API on the same host.
        let url = url::Url::parse(&endpoint).context("storage_custom_endpoint is no URL")?;
        store = store.with_base_url(&url.origin().ascii_serialization());
    }
    let token = Renewed::start(move || {
        let login = login.clone();
        async move { token(&login).await.map(|(bearer, ends)| (GcpCredential { bearer }, ends)) }
    });
    Ok(store.with_credentials(token.await?).build()?)
}

/// Returns the encryption headers for an upload and for a download.
fn encryption(settings: &Settings) -> Result<(HeaderMap, HeaderMap)> {
    let mut get = HeaderMap::new();
    if let Some(key) = settings.contents("encryption_key GOOGLE_ENCRYPTION_KEY") {
        let digest =
            Sha256::digest(BASE64.decode(&key).ok().context("encryption_key is not base64")?);
        get.insert("x-goog-encryption-algorithm", "AES256".parse()?);
        get.insert("x-goog-encryption-key", key.parse()?);
        get.insert("x-goog-encryption-key-sha256", BASE64.encode(digest).parse()?);
    }
    let mut put = get.clone();
    if let Some(name) = settings.text("kms_encryption_key GOOGLE_KMS_ENCRYPTION_KEY") {
        put.insert("x-goog-encryption-kms-key-name", name.parse()?);
    }
    Ok((put, get))
}

async fn token(client: &Client) -> Result<Expiring<String>> {
    let settings = &client.settings;
    let own = match settings.text("access_token GOOGLE_OAUTH_ACCESS_TOKEN") {
        Some(token) => (token, None),
        None => from_credentials(client, &credentials(settings)?).await?,
    };
    let Some(account) = settings.text(
        "impersonate_service_account GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT GOOGLE_IMPERSONATE_SERVICE_ACCOUNT",
    ) else {
        return Ok(own);
    };
    let name = |account: &String| format!("projects/-/serviceAccounts/{account}");
    let url =
        format!("https://iamcredentials.googleapis.com/v1/{}:generateAccessToken", name(&account));
    let delegates =
        settings.list("impersonate_service_account_delegates").iter().map(name).collect();
    impersonate(client, &own.0, &url, &delegates).await
}

/// Returns the contents of the credentials file, or null to use the machine's service account.
fn credentials(settings: &Settings) -> Result<Value> {
    let usual = || match settings.text("GOOGLE_APPLICATION_CREDENTIALS") {
        Some(path) => Some(settings.read(&path)),
        None => settings.read("~/.config/gcloud/application_default_credentials.json").ok().map(Ok),
    };
    let given = settings.contents("credentials GOOGLE_BACKEND_CREDENTIALS GOOGLE_CREDENTIALS");
    let Some(text) = given.map(Ok).or_else(usual).transpose()? else { return Ok(Value::Null) };
    serde_json::from_str(&text).ok().context("the credentials are neither a file nor JSON")
}

async fn from_credentials(client: &Client, file: &Value) -> Result<Expiring<String>> {
    let source = file.get("source_credentials").unwrap_or(file);
    let own = match source["type"].as_str() {
        None | Some("service_account") => {
            let mut store = GoogleCloudStorageBuilder::new().with_bucket_name("any");
            if !source.is_null() {
                store = store.with_service_account_key(source.to_string());
            }
            let store = store.with_http_connector(client.clone()).with_retry(retries()).build()?;
            (store.credentials().get_credential().await?.bearer.clone(), Some(SystemTime::now()))
        }
        Some("authorized_user") => {
            let mut fields = vec![("grant_type", "refresh_token")];
            for name in ["client_id", "client_secret", "refresh_token"] {
                fields.push((name, member(source, name)?));
            }
            let url = source["token_uri"].as_str().unwrap_or("https://oauth2.googleapis.com/token");
            granted(client, form(url, fields)?).await?
        }
        Some("external_account") => federate(client, source).await?,
        Some(other) => bail!("tfbox can't use credentials of the type {other}"),
    };
    match file["service_account_impersonation_url"].as_str() {
        Some(url) => impersonate(client, &own.0, url, &file["delegates"]).await,
        None => Ok(own),
    }
}

/// Exchanges a CI system's token for a Google token, by workload identity federation.
async fn federate(client: &Client, file: &Value) -> Result<Expiring<String>> {
    let source = &file["credential_source"];
    let mut subject = match (source["file"].as_str(), source["url"].as_str()) {
        (Some(path), _) => client.settings.read(path)?,
        (_, Some(url)) if source["environment_id"].is_null() => {
            let headers = source["headers"].as_object().into_iter().flatten();
            let request = headers.fold(http::Request::get(url), |request, (name, value)| {
                request.header(name, value.as_str().unwrap_or_default())
            });
            String::from_utf8_lossy(&client.fetch(request.body(Bytes::new())?, false).await?).into()
        }
        _ => bail!("tfbox can get a federated token only from a file or a URL"),
    };
    if let Some(name) = source["format"]["subject_token_field_name"].as_str() {
        subject = member(&serde_json::from_str(&subject).unwrap_or_default(), name)?.into();
    }
    let fields = [
        ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
        ("requested_token_type", "urn:ietf:params:oauth:token-type:access_token"),
        ("scope", SCOPE),
        ("audience", member(file, "audience")?),
        ("subject_token_type", member(file, "subject_token_type")?),
        ("subject_token", subject.trim()),
    ];
    granted(client, form(member(file, "token_url")?, fields)?).await
}

async fn granted(client: &Client, request: http::Request<Bytes>) -> Result<Expiring<String>> {
    let reply = client.json(request, false).await?;
    Ok((member(&reply, "access_token")?.into(), expiry(&reply)))
}

async fn impersonate(
    client: &Client,
    token: &str,
    url: &str,
    delegates: &Value,
) -> Result<Expiring<String>> {
    let request = http::Request::post(url)
        .header("authorization", format!("Bearer {token}"))
        .header("content-type", "application/json")
        .body(json!({ "scope": [SCOPE], "delegates": delegates }).to_string().into())?;
    let reply = client.json(request, false).await.context("can't impersonate the account")?;
    let expires = humantime::parse_rfc3339_weak(member(&reply, "expireTime")?)?;
    Ok((member(&reply, "accessToken")?.into(), Some(expires)))
}
