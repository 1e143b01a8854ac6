//! Sends requests to a registry, with authentication, timeouts, size limits and retries.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use docker_credential::DockerCredential;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue, LOCATION, WWW_AUTHENTICATE};
use reqwest::{Client, Method, RequestBuilder, StatusCode, redirect};
use serde_json::Value;
use tfbox_runtime::policy::is_loopback;
use tfbox_runtime::text;
use url::Url;

use crate::challenge::{self, Challenge};
use crate::pace::Pace;
use crate::report::Meter;
use crate::{Access, Reference, Reporter, login};

/// The size limit for every response except a component. Registries accept no larger manifest.
pub const SMALL: u64 = 4 << 20;
const REDIRECTS: usize = 5;
const PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(800)];

pub struct Transport {
    client: Client,
    reporter: &'static dyn Reporter,
    pace: Pace,
    host: String,
    /// The repository's URL, with a trailing slash.
    base: Url,
    scope: String,
    authorization: Option<HeaderValue>,
}

pub struct Reply {
    status: StatusCode,
    /// The final URL, after any redirects.
    url: Url,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// An error response from the registry.
#[derive(Debug)]
pub struct Refusal {
    text: String,
    pub is_passing: bool,
}

impl Transport {
    pub async fn connect(
        reference: &Reference,
        access: Access,
        reporter: &'static dyn Reporter,
    ) -> Result<Self> {
        let Reference { host, repository, .. } = reference;
        let server = if host == "docker.io" { "registry-1.docker.io" } else { host };
        let base = Url::parse(&format!("https://{server}/v2/{repository}/"))?;
        let is_local = is_loopback(&base);
        // Follow redirects manually: reqwest would send the credential to another host that
        // redirects to itself.
        let redirects = redirect::Policy::none();
        let agent = concat!("tfbox/", env!("CARGO_PKG_VERSION"));
        let client = Client::builder().user_agent(agent).redirect(redirects).referer(false);
        // A proxy would reach its own loopback address, and would see a password in plain HTTP.
        let client = if is_local { client.no_proxy() } else { client };
        let actions = match access {
            Access::Pull => "pull",
            Access::Push => "pull,push",
        };
        let mut transport = Self {
            client: client.build()?,
            reporter,
            pace: Pace::from_environment()?,
            host: host.clone(),
            base,
            scope: format!("repository:{repository}:{actions}"),
            authorization: None,
        };
        if is_local {
            // Probe for plain HTTP. A TLS server closes the connection, or answers 400.
            let plain = Url::parse(&format!("http://{server}/v2/{repository}/"))?;
            let probe = transport.client.get(plain.join("/v2/")?);
            match transport.exchange(probe, SMALL, &Meter::default()).await {
                Ok(reply) if reply.status != StatusCode::BAD_REQUEST => transport.base = plain,
                Err(error) if !is_broken(&error) => return Err(error),
                _ => {}
            }
        }
        Ok(transport)
    }

    pub fn url(&self, path: &str) -> Result<Url> {
        Ok(self.base.join(path)?)
    }

    /// Sends a request, calling `fill` to complete each attempt. Only a GET is retried on failure.
    pub async fn send(
        &mut self,
        method: Method,
        mut url: Url,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
        limit: u64,
        meter: &Meter,
    ) -> Result<Reply> {
        self.require_safe(&url)?;
        let mut pauses = PAUSES.into_iter();
        let (mut has_logged_in, mut hops) = (false, 0);
        loop {
            let mut request = fill(self.client.request(method.clone(), url.clone()));
            if let Some(authorization) = self.authorization.clone().filter(|_| self.owns(&url)) {
                request = request.header(AUTHORIZATION, authorization);
            }
            let result = self.exchange(request, limit, meter).await;
            let may_pass = match &result {
                Ok(reply) if reply.status == StatusCode::UNAUTHORIZED && self.owns(&reply.url) => {
                    if has_logged_in {
                        return Err(self.not_logged_in(reply));
                    }
                    self.authorization = Some(self.log_in(reply).await?);
                    has_logged_in = true;
                    continue;
                }
                Ok(reply) if matches!(reply.status.as_u16(), 301..=303 | 307 | 308) => {
                    hops += 1;
                    ensure!(hops <= REDIRECTS, "too many redirects");
                    let to =
                        reply.headers.get(LOCATION).and_then(|to| url.join(to.to_str().ok()?).ok());
                    url = to.context("the registry redirects to nowhere")?;
                    self.require_safe(&url)?;
                    continue;
                }
                Ok(reply) => is_passing(reply.status),
                Err(error) => is_broken(error),
            };
            match pauses.next().filter(|_| may_pass && method == Method::GET) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return result,
            }
        }
    }

    async fn log_in(&self, asked: &Reply) -> Result<HeaderValue> {
        let challenge = asked
            .headers
            .get_all(WWW_AUTHENTICATE)
            .iter()
            .find_map(|header| Challenge::parse(header.to_str().ok()?));
        // A public repository needs no credential, so a broken helper is not yet a failure.
        let login = login::find(&self.host, self.pace).await.unwrap_or_else(|error| {
            self.reporter.no_credential(&self.host, &error);
            None
        });
        match (challenge, login) {
            (Some(Challenge::Basic), Some(DockerCredential::UsernamePassword(user, password))) => {
                challenge::basic(&user, &password)
            }
            (Some(Challenge::Bearer(service)), login) => {
                self.require_safe(&service.realm)?;
                let request = service.request(&self.client, &self.scope, login.as_ref());
                let reply = self.exchange(request, SMALL, &Meter::default()).await?;
                if reply.status.is_client_error() {
                    return Err(self.not_logged_in(&reply));
                }
                challenge::bearer(&reply.accepted()?.body)
            }
            _ => Err(self.not_logged_in(asked)),
        }
    }

    fn not_logged_in(&self, reply: &Reply) -> anyhow::Error {
        anyhow::Error::new(reply.refusal()).context(format!(
            "the password is missing or wrong, or doesn't allow this: run `docker login {0}` or `oras login {0}`",
            self.host
        ))
    }

    async fn exchange(&self, request: RequestBuilder, limit: u64, meter: &Meter) -> Result<Reply> {
        meter.set_position(0);
        // Errors omit the URL, since a registry often redirects to a presigned one.
        let exchange = async {
            let sent = request.send().await.map_err(reqwest::Error::without_url);
            let mut response = sent.with_context(|| format!("can't reach {}", self.host))?;
            let (status, mut body) = (response.status(), Vec::new());
            let limit = if status.is_success() { limit } else { SMALL };
            while let Some(chunk) = response
                .chunk()
                .await
                .map_err(reqwest::Error::without_url)
                .with_context(|| format!("the download was cut after {} bytes", body.len()))?
            {
                if (body.len() + chunk.len()) as u64 > limit {
                    bail!("{} sent more than the {limit} bytes expected", self.host);
                }
                body.extend_from_slice(&chunk);
                meter.set_position(body.len() as u64);
            }
            Ok(Reply {
                status,
                url: response.url().clone(),
                headers: response.headers().clone(),
                body,
            })
        };
        self.pace.keep(&self.host, meter, exchange).await
    }

    /// Returns whether the registry's credential may be sent to `url`.
    fn owns(&self, url: &Url) -> bool {
        url.origin() == self.base.origin()
    }

    fn require_safe(&self, url: &Url) -> Result<()> {
        ensure!(
            is_safe(url, is_loopback(&self.base)),
            "the registry points to {}, which is not HTTPS",
            url.origin().ascii_serialization()
        );
        Ok(())
    }
}

impl Reply {
    pub fn is_missing(&self) -> bool {
        self.status == StatusCode::NOT_FOUND
    }

    pub fn accepted(self) -> Result<Self, Refusal> {
        if self.status.is_success() { Ok(self) } else { Err(self.refusal()) }
    }

    fn refusal(&self) -> Refusal {
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let reason = body["errors"][0]["message"].as_str();
        let reason = reason.map(|reason| format!(" ({})", text::line(reason, 300)));
        let text = format!("the registry answered {}{}", self.status, reason.unwrap_or_default());
        Refusal { text, is_passing: is_passing(self.status) }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl std::error::Error for Refusal {}

fn is_passing(status: StatusCode) -> bool {
    matches!(status.as_u16(), 429 | 500 | 502..=504)
}

/// Returns whether the connection failed, as opposed to stalling or exceeding the size limit.
fn is_broken(error: &anyhow::Error) -> bool {
    error.is::<reqwest::Error>()
}

fn is_safe(url: &Url, registry_is_local: bool) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && registry_is_local && is_loopback(url))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_only_from_loopback_to_loopback() {
        let safe = |url: &str, is_local| is_safe(&url.parse().unwrap(), is_local);
        assert!(safe("http://127.0.0.1:5000", true) && safe("https://r.test", false));
        assert!(!safe("http://127.0.0.1:5000", false) && !safe("http://r.test", true));
        assert!(!safe("http://localhost.r.test", true));
    }
}
