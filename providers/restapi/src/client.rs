//! Sends requests with the settings from the provider block.

mod cookies;
mod oauth;
mod rate_limit;

use std::cell::Cell;
use std::time::Duration;

use tfbox_sdk::host::{self, Level, shared};
use tfbox_sdk::http::{self, Request, Response, Retries};
use tfbox_sdk::{Diagnostic, Result};

pub use self::oauth::OAuth;
pub use self::rate_limit::RateLimit;
use crate::env;
use crate::settings::{Auth, Settings};

const USER_AGENT: &str = concat!("tfbox-restapi/", env!("CARGO_PKG_VERSION"));

/// Connection-level headers, which the host controls. Go's client overrides them too.
const CONNECTION_HEADERS: [&str; 4] = ["connection", "host", "keep-alive", "transfer-encoding"];

/// The maximum number of characters that an error quotes from a response body.
const QUOTED_BODY: usize = 2000;

/// How long a [`Purpose::Check`] may take.
const CHECK_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Client {
    pub settings: Settings,
}

/// One request to the API.
pub struct Call<'a> {
    pub method: &'a str,
    /// The path that is appended to the provider's `uri`.
    pub path: String,
    /// The request body, or empty for none.
    pub body: String,
    pub purpose: Purpose,
    pub debug: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Write,
    /// A read, which is safe to retry whatever its method.
    Read,
    /// An extra read that the native provider doesn't make, so it must not delay the operation.
    Check,
}

pub struct Reply {
    pub status: u16,
    /// The response body, without the XSSI prefix.
    body: String,
    /// The method and path of the request.
    request: String,
    /// Whether the response came after a redirect.
    pub was_redirected: bool,
}

impl Client {
    pub fn send(&self, call: Call) -> Result<Reply> {
        let summary =
            format!("{} {}", call.method, call.path.split('?').next().unwrap_or_default());
        let (purpose, debug) = (call.purpose, call.debug || self.settings.debug);
        let request = self.request(call)?;
        let (request, retries) = match purpose {
            Purpose::Write => (request, self.settings.retries),
            Purpose::Read => (request.read_only(), self.settings.retries),
            Purpose::Check => (request.read_only().timeout(CHECK_TIMEOUT), Retries::default()),
        };
        let redirect = Cell::new(None);
        let send = |request: &Request| {
            retries.send(request, purpose != Purpose::Write, &summary, |request| {
                self.settings.rate_limit.iter().try_for_each(RateLimit::wait)?;
                Ok(self.attempt(request, &summary, debug, &redirect))
            })
        };
        let response = match &self.settings.auth {
            Auth::None => send(&request),
            Auth::Basic { username, password } => send(&request.basic_auth(username, password)),
            Auth::Bearer(token) => send(&bearer(request, token)),
            Auth::OAuth(oauth) => oauth.send(request, &self.settings, send),
        }?;
        let mut body = response.text();
        if body.starts_with(&self.settings.xssi_prefix) {
            body.drain(..self.settings.xssi_prefix.len());
        }
        // A landing page returns 200 for any request, so a 200 doesn't confirm the write.
        if let (Purpose::Write, Some(status @ (301 | 307 | 308))) = (purpose, redirect.get())
            && response.status == 200
            && is_web_page(&body)
        {
            return Err(Diagnostic::error(format!("{summary} was redirected to a web page"))
                .detail(format!(
                    "The server answered {status}. Set `uri` and `path` to the API's address."
                )));
        }
        let was_redirected = redirect.get().is_some();
        Ok(Reply { status: response.status, body, request: summary, was_redirected })
    }

    /// Reads `test_path`, unless another instance has already done so.
    pub fn test_once(&self) -> Result<()> {
        const KEY: &str = "test_path";
        let Some(path) = self.settings.test_path.clone() else { return Ok(()) };
        host::lock(KEY)?;
        if shared::get(KEY).is_none() {
            let method = &self.settings.read_method;
            self.send(Call {
                method,
                path,
                body: String::new(),
                purpose: Purpose::Read,
                debug: false,
            })
            .and_then(Reply::success)
            .map_err(|why| env::error_at(KEY, "The test request failed").detail(why))?;
            shared::update(KEY, |_| b"passed".to_vec())?;
        }
        Ok(())
    }

    fn request(&self, call: Call) -> Result<Request> {
        let uri = &self.settings.uri;
        let ends_with_host = uri.split_once("://").is_some_and(|(_, rest)| !rest.contains('/'));
        if ends_with_host && !call.path.is_empty() && !call.path.starts_with(['/', '?']) {
            return Err(Diagnostic::error("A path must start with a slash")
                .detail(format!("{:?} would become part of the host's name.", call.path)));
        }
        let mut request = new_request(call.method, format!("{uri}{}", call.path), &self.settings);
        if !call.body.is_empty() {
            request = request.header("content-type", "application/json").body(call.body);
        }
        for (name, value) in &self.settings.headers {
            if !CONNECTION_HEADERS.iter().any(|other| other.eq_ignore_ascii_case(name)) {
                request = request.header(name, value.trim());
            }
        }
        Ok(request)
    }

    /// Makes one attempt at the request, and stores the status of the last redirect in `redirect`.
    fn attempt(
        &self,
        request: &Request,
        what: &str,
        debug: bool,
        redirect: &Cell<Option<u16>>,
    ) -> Result<Response, http::Error> {
        if debug {
            log_message(
                &format!("request: {what}"),
                &request.headers,
                &String::from_utf8_lossy(&request.body),
            );
        }
        let exchange =
            if self.settings.use_cookies { cookies::exchange } else { Request::send_once };
        let response = request.send_with(|hop| {
            let response = exchange(hop)?;
            if (300..400).contains(&response.status) {
                redirect.set(Some(response.status));
            }
            Ok(response)
        })?;
        if debug {
            let title = format!("reply to {what}: {}", response.status);
            log_message(&title, &response.headers, &response.text());
        }
        Ok(response)
    }
}

impl Reply {
    /// Returns the body of a 2xx response. An empty body is treated as an empty object.
    pub fn success(self) -> Result<String> {
        if (200..300).contains(&self.status) {
            return Ok(if self.body.is_empty() { "{}".into() } else { self.body });
        }
        let summary = format!("Unexpected response code {} for {}", self.status, self.request);
        let quote: String = shown(&self.body).chars().take(QUOTED_BODY).collect();
        Err(Diagnostic::error(summary).detail(quote))
    }
}

fn new_request(method: &str, url: String, settings: &Settings) -> Request {
    let request = Request::new(method, url).header("user-agent", USER_AGENT);
    match settings.timeout {
        // The native provider's default is 60 seconds. It is an idle timeout here, because a total
        // timeout would cut short the host's own waits.
        None => request.silence_limit(Duration::from_secs(60)),
        Some(Duration::ZERO) => request,
        Some(timeout) => request.timeout(timeout),
    }
}

fn is_web_page(body: &str) -> bool {
    let start: String = body.trim_start().chars().take(16).collect();
    ["<!doctype html", "<html"].iter().any(|tag| start.to_ascii_lowercase().starts_with(tag))
}

fn bearer(request: Request, token: &str) -> Request {
    request.header("authorization", format!("Bearer {}", token.trim()))
}

/// Any header may hold a secret, so only their names are logged.
fn log_message(title: &str, headers: &[(String, String)], body: &str) {
    let names: Vec<&str> = headers.iter().map(|(name, _)| name.as_str()).collect();
    let message = format!("{title}; headers: {}; body: {}", names.join(", "), shown(body));
    host::log(Level::Info, &message);
}

fn shown(body: &str) -> &str {
    if env::data_is_sensitive() { "(hidden by API_DATA_IS_SENSITIVE)" } else { body }
}
