//! Gets Microsoft Entra tokens, by the first method that the `azurerm` backend's settings allow.

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use serde_json::Value;

use super::Settings;
use super::client::{Client, form, member};
use super::renewed::{Expiring, expiry};

const CLIENT_CERTIFICATE: &str =
    "client_certificate client_certificate_path ARM_CLIENT_CERTIFICATE ARM_CLIENT_CERTIFICATE_PATH";

#[derive(Clone)]
pub struct Login {
    pub client: Client,
    pub authority: String,
}

impl Login {
    /// Gets an access token for `resource`, which must end in a slash.
    pub async fn token(&self, resource: &str) -> Result<Expiring<String>> {
        let settings = &self.client.settings;
        let secret = settings.text_or_file(
            "client_secret ARM_CLIENT_SECRET",
            "client_secret_file_path ARM_CLIENT_SECRET_FILE_PATH",
        )?;
        let is_federated = settings.is_on("use_oidc ARM_USE_OIDC")
            || settings.is_on("use_aks_workload_identity ARM_USE_AKS_WORKLOAD_IDENTITY");
        let reply = if let Some(secret) = secret {
            self.as_application(resource, &[("client_secret", &secret)]).await?
        } else if is_federated {
            let kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
            let assertion = self.assertion().await?;
            let proof = [("client_assertion_type", kind), ("client_assertion", &assertion)];
            self.as_application(resource, &proof).await?
        } else if settings.is_on("use_msi ARM_USE_MSI") {
            self.as_machine(resource).await?
        } else {
            ensure!(
                settings.text(CLIENT_CERTIFICATE).is_none(),
                "tfbox can't log in with a certificate"
            );
            ensure!(settings.flag("use_cli ARM_USE_CLI") != Some(false), "no way to log in is set");
            let mut words = vec!["account", "get-access-token", "--resource", resource];
            let tenant = settings.text("tenant_id ARM_TENANT_ID");
            words.extend(tenant.iter().flat_map(|tenant| ["--tenant", tenant]));
            let reply = cli(settings, &words).await?;
            return Ok((member(&reply, "accessToken")?.into(), expiry(&reply)));
        };
        Ok((member(&reply, "access_token")?.into(), expiry(&reply)))
    }

    fn client_id(&self) -> Result<Option<String>> {
        self.client.settings.text_or_file(
            "client_id ARM_CLIENT_ID AZURE_CLIENT_ID",
            "client_id_file_path ARM_CLIENT_ID_FILE_PATH",
        )
    }

    async fn as_application(&self, resource: &str, proof: &[(&str, &str)]) -> Result<Value> {
        let tenant = self.client.settings.text("tenant_id ARM_TENANT_ID AZURE_TENANT_ID");
        let tenant = tenant.context("ARM_TENANT_ID is not set")?;
        let id = self.client_id()?.context("ARM_CLIENT_ID is not set")?;
        let url = format!("{}/{tenant}/oauth2/v2.0/token", self.authority.trim_end_matches('/'));
        let scope = format!("{resource}.default");
        let fields = [("grant_type", "client_credentials"), ("client_id", &id), ("scope", &scope)];
        self.client.json(form(&url, fields.iter().chain(proof).copied())?, false).await
    }

    /// Returns the OIDC token that a cluster or a CI system issues for this job.
    async fn assertion(&self) -> Result<String> {
        let settings = &self.client.settings;
        let files = "oidc_token_file_path ARM_OIDC_TOKEN_FILE_PATH AZURE_FEDERATED_TOKEN_FILE";
        if let Some(token) = settings.text_or_file("oidc_token ARM_OIDC_TOKEN", files)? {
            return Ok(token);
        }
        let url = "oidc_request_url ARM_OIDC_REQUEST_URL ACTIONS_ID_TOKEN_REQUEST_URL SYSTEM_OIDCREQUESTURI";
        let bearer = "oidc_request_token ARM_OIDC_REQUEST_TOKEN ACTIONS_ID_TOKEN_REQUEST_TOKEN SYSTEM_ACCESSTOKEN";
        let (url, bearer) =
            settings.text(url).zip(settings.text(bearer)).context("there is no OIDC token")?;
        let connection = settings.text(
            "ado_pipeline_service_connection_id ado_service_connection_id ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID \
             ARM_OIDC_AZURE_SERVICE_CONNECTION_ID AZURESUBSCRIPTION_SERVICE_CONNECTION_ID",
        );
        let (method, query, name) = match &connection {
            Some(id) => {
                ("POST", vec![("api-version", "7.1"), ("serviceConnectionId", id)], "oidcToken")
            }
            None => ("GET", vec![("audience", "api://AzureADTokenExchange")], "value"),
        };
        let request = http::Request::builder()
            .method(method)
            .uri(url::Url::parse_with_params(&url, query)?.as_str())
            .header("authorization", format!("Bearer {bearer}"))
            .header("content-type", "application/json")
            .header("content-length", 0);
        Ok(member(&self.client.json(request.body(Bytes::new())?, false).await?, name)?.into())
    }

    async fn as_machine(&self, resource: &str) -> Result<Value> {
        let url = self.client.settings.text("msi_endpoint ARM_MSI_ENDPOINT");
        let url = url.as_deref().unwrap_or("http://169.254.169.254/metadata/identity/oauth2/token");
        let id = self.client_id()?;
        let query = [("api-version", "2018-02-01"), ("resource", resource)].into_iter();
        let url = url::Url::parse_with_params(
            url,
            query.chain(id.as_deref().map(|id| ("client_id", id))),
        )?;
        let request = http::Request::get(url.as_str()).header("metadata", "true");
        self.client.json(request.body(Bytes::new())?, true).await
    }
}

pub async fn cli(settings: &Settings, words: &[&str]) -> Result<Value> {
    let output = settings.run("az", &[words, &["--output", "json"]].concat()).await;
    serde_json::from_str(&output.context("the command az")?).ok().context("az printed no JSON")
}
