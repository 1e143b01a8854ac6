//! Opens a container with the `azurerm` backend's settings.

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use object_store::azure::{AzureCredential, MicrosoftAzure, MicrosoftAzureBuilder, split_sas};
use serde_json::Value;

use super::azure_login::{self, Login};
use super::client::{Client, member};
use super::renewed::Renewed;
use super::{Settings, retries};

struct Cloud {
    login: String,
    management: String,
    storage_domain: String,
}

/// Returns the container and the blob name of a workspace's state.
pub fn state(settings: &Settings, workspace: &str) -> Option<(String, String)> {
    let key = match (workspace, settings.text("key")?) {
        ("default", key) => key,
        (_, key) => format!("{key}env:{workspace}"),
    };
    Some((settings.text("container_name")?, key))
}

pub async fn open(container: &str, settings: &Settings) -> Result<MicrosoftAzure> {
    let account = settings.text("storage_account_name AZURE_STORAGE_ACCOUNT");
    let account = account.context("AZURE_STORAGE_ACCOUNT is not set")?;
    let client = Client::new(settings);
    let cloud = Cloud::of(&client).await?;
    let mut store = MicrosoftAzureBuilder::new()
        .with_account(&account)
        .with_container_name(container)
        .with_endpoint(format!("https://{account}.blob.{}", cloud.storage_domain))
        .with_http_connector(client.clone())
        .with_retry(retries());
    if let Some(key) = settings.text("customer_provided_key ARM_CUSTOMER_PROVIDED_KEY") {
        store = store.with_encryption_key(key);
    }
    let login = Login { client, authority: cloud.login.clone() };
    let has_group = settings.text("resource_group_name").is_some();
    if has_group && settings.is_on("lookup_blob_endpoint ARM_USE_DNS_ZONE_ENDPOINT") {
        let found = ask_about(&account, None, &login, &cloud).await;
        let found = found.context("can't look up the account's endpoint")?;
        store =
            store.with_endpoint(member(&found["properties"]["primaryEndpoints"], "blob")?.into());
    }
    store = if let Some(key) = settings.text("access_key ARM_ACCESS_KEY") {
        store.with_access_key(key)
    } else if let Some(token) = settings.text("sas_token ARM_SAS_TOKEN") {
        store.with_sas_authorization(split_sas(&token)?)
    } else if has_group && !settings.is_on("use_azuread_auth ARM_USE_AZUREAD") {
        // By default, the backend logs in only to look up the account's access key.
        let found = ask_about(&account, Some("listKeys"), &login, &cloud).await;
        store.with_access_key(member(
            &found.context("can't look up the account's key")?["keys"][0],
            "value",
        )?)
    } else {
        let token = Renewed::start(move || {
            let login = login.clone();
            async move {
                let (token, expires) = login.token("https://storage.azure.com/").await?;
                Ok((AzureCredential::BearerToken(token), expires))
            }
        });
        store.with_credentials(token.await?)
    };
    Ok(store.build()?)
}

/// Reads the account from the Resource Manager, or calls one of its actions.
async fn ask_about(
    account: &str,
    action: Option<&str>,
    login: &Login,
    cloud: &Cloud,
) -> Result<Value> {
    let (settings, management) = (&login.client.settings, cloud.management.trim_end_matches('/'));
    let subscription = match settings.text("subscription_id ARM_SUBSCRIPTION_ID") {
        Some(id) => id,
        None => member(&azure_login::cli(settings, &["account", "show"]).await?, "id")?.into(),
    };
    let group = settings.text("resource_group_name").unwrap_or_default();
    let mut url = url::Url::parse(management)?;
    let path = format!(
        "subscriptions/{subscription}/resourceGroups/{group}/providers/Microsoft.Storage/storageAccounts/{account}"
    );
    url.set_path(&action.map_or(path.clone(), |action| format!("{path}/{action}")));
    url.set_query(Some("api-version=2023-01-01"));
    let (token, _) = login.token(&format!("{management}/")).await?;
    let request = http::Request::builder()
        .method(if action.is_some() { "POST" } else { "GET" })
        .uri(url.as_str())
        .header("authorization", format!("Bearer {token}"))
        .header("content-length", 0);
    login.client.json(request.body(Bytes::new())?, false).await
}

impl Cloud {
    async fn of(client: &Client) -> Result<Self> {
        if let Some(host) =
            client.settings.text("metadata_host ARM_METADATA_HOSTNAME ARM_METADATA_HOST")
        {
            let url = format!("https://{host}/metadata/endpoints?api-version=2022-09-01");
            let cloud = client.json(http::Request::get(url).body(Bytes::new())?, false).await?;
            return Ok(Self {
                login: member(&cloud["authentication"], "loginEndpoint")?.into(),
                management: member(&cloud, "resourceManager")?.into(),
                storage_domain: member(&cloud["suffixes"], "storage")?.into(),
            });
        }
        let name = client.settings.text("environment ARM_ENVIRONMENT").map(|it| it.to_lowercase());
        let (login, management, storage) = match name.as_deref().unwrap_or("public") {
            "public" | "global" => ("microsoftonline.com", "azure.com", "windows.net"),
            "usgovernment" => ("microsoftonline.us", "usgovcloudapi.net", "usgovcloudapi.net"),
            "china" => ("chinacloudapi.cn", "chinacloudapi.cn", "chinacloudapi.cn"),
            other => bail!("tfbox doesn't know the environment {other}"),
        };
        Ok(Self {
            login: format!("https://login.{login}"),
            management: format!("https://management.{management}"),
            storage_domain: format!("core.{storage}"),
        })
    }
}
