//! The `provider` block.

use serde_json::Value;
use tfbox_sdk::http::Request;
use tfbox_sdk::{Diagnostic, Model, Partial, Result, host};

use crate::client::Client;

pub const PUBLIC: &str = "https://management.azure.com";
pub const VARIABLES: [&str; 3] = [SUBSCRIPTION, ENVIRONMENT, METADATA_HOST];

const SUBSCRIPTION: &str = "ARM_SUBSCRIPTION_ID";
const ENVIRONMENT: &str = "ARM_ENVIRONMENT";
const METADATA_HOST: &str = "ARM_METADATA_HOSTNAME";

/// A subset of the azurerm provider. Its token comes from a credential in `tfbox.toml`, so the
/// native provider's arguments for signing in are errors.
#[derive(Model)]
pub struct Config {
    /// The subscription to create objects in. Defaults to `ARM_SUBSCRIPTION_ID`.
    subscription_id: Option<String>,
    /// `public`, `usgovernment` or `china`. Defaults to `ARM_ENVIRONMENT`, then `public`.
    environment: Option<String>,
    /// A host whose metadata names the cloud's Resource Manager. Defaults to `ARM_METADATA_HOSTNAME`.
    metadata_host: Option<String>,
    /// Resource Manager's URL, in place of `environment` and `metadata_host`.
    endpoint: Option<String>,
    /// Only `none`: this provider registers nothing.
    resource_provider_registrations: Option<String>,
    #[tf(block)]
    features: Vec<Features>,

    // These are in the schema only so that their error can say what to write instead.
    ado_pipeline_service_connection_id: Option<String>,
    auxiliary_tenant_ids: Option<Vec<String>>,
    #[tf(sensitive)]
    client_certificate: Option<String>,
    #[tf(sensitive)]
    client_certificate_password: Option<String>,
    client_certificate_path: Option<String>,
    client_id: Option<String>,
    client_id_file_path: Option<String>,
    #[tf(sensitive)]
    client_secret: Option<String>,
    client_secret_file_path: Option<String>,
    msi_api_version: Option<String>,
    msi_endpoint: Option<String>,
    #[tf(sensitive)]
    oidc_request_token: Option<String>,
    oidc_request_url: Option<String>,
    #[tf(sensitive)]
    oidc_token: Option<String>,
    oidc_token_file_path: Option<String>,
    tenant_id: Option<String>,
    use_aks_workload_identity: Option<bool>,
    use_cli: Option<bool>,
    use_msi: Option<bool>,
    use_oidc: Option<bool>,
}

/// How some resources behave.
#[derive(Model)]
struct Features {
    #[tf(block)]
    resource_group: Vec<GroupFeatures>,
}

/// How resource groups behave.
#[derive(Model)]
struct GroupFeatures {
    /// Whether to refuse to delete a group that still holds resources. Defaults to true.
    prevent_deletion_if_contains_resources: Option<bool>,
}

pub fn validate(config: &Partial) -> Result<()> {
    let features = config.get::<Vec<Features>>("features")?.unwrap_or_default();
    if features.len() > 1 || features.iter().any(|it| it.resource_group.len() > 1) {
        let summary = "`features` and its `resource_group` may each be given once";
        return Err(Diagnostic::error(summary).at("features"));
    }
    let name = "resource_provider_registrations";
    if config.get::<Option<String>>(name)?.flatten().is_some_and(|set| set != "none") {
        return Err(Diagnostic::error(format!("`{name}` can only be \"none\""))
            .detail(crate::refusal::HOW_TO_REGISTER)
            .at(name));
    }
    Ok(())
}

impl Config {
    pub fn into_client(self) -> Result<Client> {
        let subscription = setting(self.subscription_id, SUBSCRIPTION).ok_or_else(|| {
            Diagnostic::error("`subscription_id` is required").detail(format!(
                "Set it in the provider block, or set {SUBSCRIPTION} and add \
                 allow_env = [\"{SUBSCRIPTION}\"] to tfbox.toml."
            ))
        })?;
        crate::id::check_name(&subscription).map_err(|error| error.at("subscription_id"))?;
        let endpoint = match (self.endpoint, setting(self.metadata_host, METADATA_HOST)) {
            (Some(endpoint), _) => endpoint,
            (None, Some(name)) => discover(&name)?,
            (None, None) => known_cloud(setting(self.environment, ENVIRONMENT))?.into(),
        };
        let mut groups = self.features.iter().flat_map(|features| &features.resource_group);
        Ok(Client {
            endpoint: endpoint.trim_end_matches('/').into(),
            subscription,
            protects_groups: groups
                .all(|it| it.prevent_deletion_if_contains_resources != Some(false)),
        })
    }
}

fn setting(argument: Option<String>, variable: &str) -> Option<String> {
    let is_set = |text: &String| !text.is_empty();
    argument.filter(is_set).or_else(|| host::env(variable)).filter(is_set)
}

fn known_cloud(environment: Option<String>) -> Result<&'static str> {
    match environment.map(|name| name.to_lowercase()).as_deref() {
        None | Some("public" | "global") => Ok(PUBLIC),
        Some("usgovernment") => Ok("https://management.usgovcloudapi.net"),
        Some("china") => Ok("https://management.chinacloudapi.cn"),
        Some(other) => Err(Diagnostic::error(format!("Unknown environment {other:?}"))
            .detail("Use public, usgovernment or china, or set metadata_host or endpoint.")
            .at("environment")),
    }
}

/// Looks up Resource Manager's URL. Every instance is configured separately, so the result is
/// cached for the others.
fn discover(metadata_host: &str) -> Result<String> {
    if let Some(known) = host::shared::get("endpoint") {
        return Ok(String::from_utf8(known)?);
    }
    let url = format!("https://{metadata_host}/metadata/endpoints?api-version=2022-09-01");
    let reply = Request::new("GET", &url).send()?.success()?;
    let cloud: Value = serde_json::from_str(&reply.text()).unwrap_or_default();
    let endpoint = cloud["resourceManager"].as_str().ok_or_else(|| {
        Diagnostic::error(format!("{url} names no `resourceManager`")).at("metadata_host")
    })?;
    host::shared::update("endpoint", |_| endpoint.into())?;
    Ok(endpoint.into())
}
