//! The HTTP client for a store and for the services that issue its credentials.

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode, Uri};
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use serde_json::Value;
use tfbox_runtime::text;

use super::Settings;

const LONGEST_SILENCE: Duration = Duration::from_secs(15);
const LONGEST_REQUEST: Duration = Duration::from_secs(120);

/// The timeout for a metadata service. It is short because nothing answers outside a cloud.
const LONGEST_NEARBY: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Client {
    pub settings: Settings,
    /// The path of a file of extra root certificates to trust.
    pub ca_bundle: Option<String>,
    /// Headers that object_store can't add itself, for each upload and for each download.
    pub put_headers: HeaderMap,
    pub get_headers: HeaderMap,
    /// Built lazily, since loading the system's roots is slow and most runs need only one client.
    proxied: Arc<OnceLock<reqwest::Client>>,
    direct: Arc<OnceLock<reqwest::Client>>,
}

/// An error response that a retry would not change.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Refusal(String);

impl Client {
    pub fn new(settings: &Settings) -> Self {
        Self {
            settings: settings.clone(),
            ca_bundle: None,
            put_headers: HeaderMap::new(),
            get_headers: HeaderMap::new(),
            proxied: Arc::default(),
            direct: Arc::default(),
        }
    }

    /// Picks the client for `uri`. As in the engine, loopback and cloud metadata bypass the proxy.
    fn to(&self, uri: &Uri, is_nearby: bool) -> Result<&reqwest::Client> {
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let is_loopback = host.parse().is_ok_and(|it: std::net::IpAddr| it.is_loopback());
        let is_direct = is_nearby || is_loopback || host == "localhost";
        let slot = if is_direct { &self.direct } else { &self.proxied };
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        let mut client = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(LONGEST_SILENCE)
            .read_timeout(LONGEST_SILENCE)
            .timeout(LONGEST_REQUEST)
            .tls_danger_accept_invalid_certs(self.settings.is_on("insecure"));
        if let Some(path) = &self.ca_bundle {
            let roots = reqwest::Certificate::from_pem_bundle(self.settings.read(path)?.as_bytes());
            client = client.tls_certs_merge(roots.with_context(|| path.clone())?);
        }
        if is_direct {
            client = client.no_proxy();
        } else if let Some(proxy) = self.settings.text("https_proxy http_proxy") {
            let exempt = self.settings.text("no_proxy NO_PROXY");
            let exempt = exempt.and_then(|it| reqwest::NoProxy::from_string(&it));
            let proxy = reqwest::Proxy::all(proxy).ok().context("the backend's proxy is no URL")?;
            client = client.proxy(proxy.no_proxy(exempt));
        }
        let client = client.build()?;
        Ok(slot.get_or_init(|| client))
    }

    /// Sends a request, and retries transient failures. Credential requests are safe to repeat.
    pub async fn send(
        &self,
        request: http::Request<Bytes>,
        is_nearby: bool,
    ) -> Result<http::Response<Bytes>> {
        let mut pauses = [100, 400, 1_600].map(Duration::from_millis).into_iter();
        loop {
            let outcome = self.send_once(request.clone(), is_nearby).await;
            if !outcome.as_ref().map_or(!is_nearby, |it| may_pass(it.status(), it.body())) {
                return outcome;
            }
            let Some(pause) = pauses.next() else {
                self.settings.note_failure();
                return outcome;
            };
            tokio::time::sleep(pause).await;
        }
    }

    async fn send_once(
        &self,
        request: http::Request<Bytes>,
        is_nearby: bool,
    ) -> Result<http::Response<Bytes>> {
        let (client, host) = (self.to(request.uri(), is_nearby)?, host_of(request.uri()));
        let exchange = async {
            let mut request = reqwest::Request::try_from(request)?;
            *request.timeout_mut() = is_nearby.then_some(LONGEST_NEARBY);
            let mut reply = client.execute(request).await?;
            let mut whole = http::Response::new(Bytes::new());
            (*whole.status_mut(), *whole.headers_mut()) =
                (reply.status(), std::mem::take(reply.headers_mut()));
            *whole.body_mut() = reply.bytes().await?;
            Ok::<_, reqwest::Error>(whole)
        };
        exchange.await.map_err(|error| anyhow!("{host}: {}", root_cause(&error.without_url())))
    }

    /// Returns the response body, or fails if the status is not a success.
    pub async fn fetch(&self, request: http::Request<Bytes>, is_nearby: bool) -> Result<Bytes> {
        let host = host_of(request.uri());
        let reply = self.send(request, is_nearby).await?;
        ensure!(reply.status().is_success(), answered(&host, reply.status(), reply.body()));
        Ok(reply.into_body())
    }

    pub async fn json(&self, request: http::Request<Bytes>, is_nearby: bool) -> Result<Value> {
        let host = host_of(request.uri());
        let reply = serde_json::from_slice(&self.fetch(request, is_nearby).await?);
        reply.ok().with_context(|| format!("{host} did not answer in JSON"))
    }
}

pub fn form<'a>(
    url: &str,
    fields: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Result<http::Request<Bytes>> {
    let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    let request = http::Request::post(url);
    Ok(request.header("content-type", "application/x-www-form-urlencoded").body(body.into())?)
}

/// Returns a required string member of a JSON object.
pub fn member<'a>(object: &'a Value, name: &str) -> Result<&'a str> {
    object[name].as_str().with_context(|| format!("the credentials have no {name}"))
}

fn may_pass(status: StatusCode, body: &[u8]) -> bool {
    let says = |word: &str| memchr::memmem::find(body, word.as_bytes()).is_some();
    match status.as_u16() {
        400 => ["RequestTimeout", "Throttl", "IDPCommunicationError"].into_iter().any(says),
        code => matches!(code, 408 | 409 | 429 | 500 | 502..),
    }
}

fn host_of(uri: &Uri) -> String {
    uri.host().unwrap_or_default().into()
}

/// Describes an error response. Only its code is quoted, since the rest may echo a credential.
fn answered(host: &str, status: StatusCode, body: &[u8]) -> String {
    let body = String::from_utf8_lossy(body);
    let json: Value = serde_json::from_str(&body).unwrap_or_default();
    let in_xml = body.split_once("<Code>").and_then(|(_, rest)| rest.split('<').next());
    let in_json = [&json["error"], &json["error"]["status"], &json["error"]["code"]];
    let code = in_xml.or(in_json.into_iter().find_map(Value::as_str));
    let code = code.map(|it| format!(" ({})", text::line(it, 80))).unwrap_or_default();
    format!("{host} answered {status}{code}")
}

fn causes<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error), |error| error.source())
}

/// Returns the innermost cause, since outer errors quote the URL, which may contain a signature.
fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}

pub fn explain(error: object_store::Error) -> io::Error {
    let message = root_cause(&error);
    // S3 reports a bulk delete's errors per object, inside a successful response.
    let is_refusal =
        causes(&error).any(|it| it.is::<Refusal>()) || message.contains("AccessDenied");
    let kind = match error {
        object_store::Error::NotFound { .. } => io::ErrorKind::NotFound,
        _ if is_refusal => io::ErrorKind::PermissionDenied,
        _ => io::ErrorKind::Other,
    };
    io::Error::new(kind, message)
}

#[async_trait::async_trait]
impl HttpService for Client {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let (uri, is_upload) = (request.uri().clone(), request.method() == Method::PUT);
        if is_upload || request.method() == Method::GET && uri.query().is_none() {
            let more = if is_upload { &self.put_headers } else { &self.get_headers };
            request.headers_mut().extend(more.clone());
        }
        let refuse = |message| HttpError::new(HttpErrorKind::Unknown, Refusal(message));
        let is_nearby = request.headers().contains_key("metadata-flavor");
        let client = self.to(&uri, is_nearby).map_err(|cause| refuse(format!("{cause:#}")))?;
        let reply = HttpService::call(client, request).await?;
        if reply.status().is_success() {
            return Ok(reply);
        }
        let (head, body) = reply.into_parts();
        let body = body.bytes().await?;
        let message = answered(&host_of(&uri), head.status, &body);
        match head.status {
            StatusCode::NOT_FOUND => Ok(HttpResponse::from_parts(head, message.into())),
            // object_store retries this kind of error.
            status if may_pass(status, &body) => {
                Err(HttpError::new(HttpErrorKind::Request, io::Error::other(message)))
            }
            _ => Err(refuse(message)),
        }
    }
}

impl HttpConnector for Client {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Client")
    }
}
