//! The requests that get an access token.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use serde_json::Value;
use url::Url;
use url::form_urlencoded::Serializer;

use super::certificate::Certificate;
use super::{Input, Login, Method};
use crate::credentials::source::read_bytes;
use crate::mask::Secrets;
use crate::text;

const INSTANCE_METADATA: &str = "http://169.254.169.254/metadata/identity/oauth2/token";
const JWT_BEARER: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

/// Sends a request. The flag marks one for a service on this machine, which must bypass any proxy
/// and have a short timeout.
pub type Sender<'a> = dyn Fn(http::Request<Bytes>, bool) -> BoxFuture<'a, Result<http::Response<Bytes>, String>>
    + Sync
    + 'a;

impl Login {
    /// Gets an access token for `resource` from `tenant`, and returns it with its lifetime in
    /// seconds. `authority` is the origin of the login service.
    pub async fn token(
        &self,
        send: &Sender<'_>,
        authority: &str,
        tenant: &str,
        resource: &str,
    ) -> Result<(String, u64), String> {
        let url = format!("{}/{tenant}/oauth2/v2.0/token", authority.trim_end_matches('/'));
        let client = self.client.as_deref().unwrap_or_default();
        let (field, proof) = match &self.method {
            Method::Secret(secret) => ("client_secret", secret.read()?),
            Method::Oidc(token) => ("client_assertion", token.read()?),
            Method::Certificate { bundle, password } => {
                let certificate = Certificate::open(&bundle_bytes(bundle)?, password)?;
                ("client_assertion", certificate.assertion(client, &url)?)
            }
            Method::Job { url, bearer, connection } => {
                ("client_assertion", job_token(send, url, bearer, connection.as_deref()).await?)
            }
            Method::ManagedIdentity { url, version } => {
                let version = version.as_deref().unwrap_or("2018-02-01");
                let query =
                    [("api-version", version), ("resource", resource), ("client_id", client)];
                let url = with_query(url.as_deref().unwrap_or(INSTANCE_METADATA), &query)?;
                let request = http::Request::get(url).header("metadata", "true");
                return access_token(ask(send, request.body(Bytes::new()), true, "").await?);
            }
            Method::Cli => return Err("the Azure CLI has the login".into()),
            Method::Impossible(problem) => return Err(problem.clone()),
        };
        let scope = format!("{resource}/.default");
        let fields = [
            ("grant_type", "client_credentials"),
            ("client_id", client),
            ("scope", &scope),
            (field, &proof),
        ];
        let kind = (field == "client_assertion").then_some(("client_assertion_type", JWT_BEARER));
        let form = Serializer::new(String::new()).extend_pairs(fields).extend_pairs(kind).finish();
        let request =
            http::Request::post(url).header("content-type", "application/x-www-form-urlencoded");
        access_token(ask(send, request.body(form.into()), false, &proof).await?)
    }

    /// Whether logging in at `authority` would send a secret outside the cloud of the settings.
    pub(crate) fn would_leak_at(&self, authority: &str) -> bool {
        !matches!(self.method, Method::ManagedIdentity { .. } | Method::Impossible(_))
            && !self.authorities.contains(&authority)
    }
}

fn bundle_bytes(bundle: &Input) -> Result<Vec<u8>, String> {
    match bundle {
        Input::Text(text) => BASE64_STANDARD
            .decode(String::from_iter(text.split_whitespace()))
            .map_err(|_| "the client certificate is not in base64".into()),
        Input::File(path) => {
            read_bytes(path).map_err(|problem| format!("the file {} {problem}", path.display()))
        }
    }
}

/// Returns the OIDC token that a CI system issues for this job.
async fn job_token(
    send: &Sender<'_>,
    url: &str,
    bearer: &str,
    connection: Option<&str>,
) -> Result<String, String> {
    let (method, query, name): (_, &[_], _) = match connection {
        Some(id) => ("POST", &[("api-version", "7.1"), ("serviceConnectionId", id)], "oidcToken"),
        None => ("GET", &[("audience", "api://AzureADTokenExchange")], "value"),
    };
    let request = http::Request::builder()
        .method(method)
        .uri(with_query(url, query)?)
        .header("authorization", format!("Bearer {bearer}"))
        .header("content-type", "application/json")
        .header("content-length", 0);
    let answer = ask(send, request.body(Bytes::new()), false, bearer).await?;
    answer[name].as_str().map(Into::into).ok_or("the CI system gave no OIDC token".into())
}

/// Adds the fields that have a value, and that `url` doesn't have already.
fn with_query(url: &str, fields: &[(&str, &str)]) -> Result<String, String> {
    let given = Url::parse(url).map_err(|cause| format!("a login's URL is not valid: {cause}"))?;
    let is_new = |name: &str| given.query_pairs().all(|(other, _)| other != name);
    let mut url = given.clone();
    url.query_pairs_mut().extend_pairs(fields.iter().filter(|it| !it.1.is_empty() && is_new(it.0)));
    Ok(url.into())
}

/// Returns the JSON of a successful reply. An error never quotes the `secret` that was sent.
async fn ask(
    send: &Sender<'_>,
    request: http::Result<http::Request<Bytes>>,
    is_nearby: bool,
    secret: &str,
) -> Result<Value, String> {
    let request =
        request.map_err(|cause| format!("the login's settings are not valid: {cause}"))?;
    let host = request.uri().host().unwrap_or_default().to_owned();
    let reply = send(request, is_nearby).await?;
    let answer: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
    if reply.status().is_success() {
        return Ok(answer);
    }
    let said = Secrets::of(secret).hide_in(&crate::credentials::oauth::refusal(&answer));
    Err(format!("{host} answered {}{}", reply.status(), text::line(&said, 500)))
}

fn access_token(answer: Value) -> Result<(String, u64), String> {
    let token = answer["access_token"].as_str().filter(|it| !it.is_empty());
    let lifetime = crate::credentials::oauth::lifetime(&answer).map_or(300, |it| it.as_secs());
    Ok((token.ok_or("the login gave no access_token")?.into(), lifetime))
}
