//! Logs in to Azure for a guest. The guest gets each audience's token as a placeholder with the real
//! claims, and the secret, key or assertion stays in the host.

use http::{Method, StatusCode, header};
use serde_json::{Value, json};

use super::pipeline::Pipeline;
use super::{Failure, Gateway, Reply, Request};
use crate::credentials::{Real, Transport, azure};
use crate::placeholder::AZURE_SECRET;
use crate::policy::HostGrant;
use crate::policy::credentials::Azure;

/// An `azure` credential, with the login that one `provider` block's settings lead to.
#[derive(Clone)]
pub(super) struct AzureLogin {
    pub(super) login: azure::Login,
    pub(super) keys: Azure,
    pub(super) hosts: Vec<HostGrant>,
}

/// What a guest's token request asks for.
pub(super) struct TokenRequest {
    tenant: String,
    resource: String,
}

impl TokenRequest {
    /// Returns `None` unless the request logs in with the placeholder for the client secret.
    pub(super) fn of(gateway: &Gateway, request: &Request) -> Option<Self> {
        gateway.azure.as_ref().filter(|_| request.method == Method::POST)?;
        let [tenant, "oauth2", .., "token"] = request.route()?[..] else { return None };
        (request.fields("client_secret") == [AZURE_SECRET]).then_some(())?;
        let scopes = request.fields("scope").join(" ");
        let resource = scopes.split(' ').find_map(|it| it.strip_suffix("/.default"));
        let resource = resource.map(Into::into).or_else(|| request.fields("resource").pop())?;
        let is_name = tenant.bytes().all(|it| it.is_ascii_alphanumeric() || b"-._".contains(&it));
        is_name.then(|| Self { tenant: tenant.into(), resource })
    }
}

impl Pipeline<'_> {
    /// Answers a guest's token request, which is itself never sent.
    pub(super) async fn log_in_to_azure(&self, request: &Request, asked: TokenRequest) -> Reply {
        let origin = request.origin.to_string();
        let (status, body) = match self.azure_token(&origin, asked).await {
            Ok(body) => (StatusCode::OK, body),
            Err(problem) => {
                // A guest would retry a failed request for minutes, but gives up on a refusal.
                let body = json!({ "error": "invalid_client", "error_description": problem });
                self.report(Failure::Credential { origin, problem });
                (StatusCode::UNAUTHORIZED, body)
            }
        };
        let mut reply = Reply::new(body.to_string().into());
        *reply.status_mut() = status;
        let json = header::HeaderValue::from_static("application/json");
        reply.headers_mut().insert(header::CONTENT_TYPE, json);
        reply
    }

    async fn azure_token(&self, origin: &str, asked: TokenRequest) -> Result<Value, String> {
        let AzureLogin { login, keys, .. } = self.gateway.azure.as_ref().ok_or("it has none")?;
        let is_named = keys.authority.as_ref().is_some_and(|it| it.to_string() == origin);
        if !is_named && login.would_leak_at(origin) {
            return Err(format!(
                "the provider logs in at a server that isn't Microsoft's for its `environment`. If that \
                 server may have the secret, write azure = {{ authority = {origin:?} }}"
            ));
        }
        let send = |request, is_nearby| Transport::send(self, request, is_nearby);
        let (token, lifetime) = login.token(&send, origin, &asked.tenant, &asked.resource).await?;
        let token = self.gateway.hold_azure_token(&token);
        Ok(json!({ "token_type": "Bearer", "access_token": token, "expires_in": lifetime }))
    }
}

impl Gateway {
    /// Whether the `azure` credential lets the guest run this command.
    pub(crate) fn is_azure_login(&self, words: &[String]) -> bool {
        self.azure.as_ref().is_some_and(|it| it.login.uses_cli()) && azure::is_login_command(words)
    }

    /// Returns the output of such a command, as the guest may see it.
    pub(crate) fn screen_azure_login(&self, output: &[u8]) -> Vec<u8> {
        azure::withhold_token(output, |token| self.hold_azure_token(token))
    }

    fn hold_azure_token(&self, token: &str) -> String {
        let hosts = self.azure.as_ref().map_or(&[][..], |it| &it.hosts);
        self.held.hold(Real::Token(token.into()), hosts).placeholder.clone()
    }
}
