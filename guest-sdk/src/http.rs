//! A blocking HTTP client. The host checks and sends every request, and does TLS and proxies.
//!
//! ```no_run
//! use tfbox_sdk::http::{Request, escape};
//!
//! let url = format!("https://api.example.com/notes/{}", escape("to do"));
//! let note = Request::new("GET", url).header("accept", "text/plain").send()?.success()?.text();
//! # Ok::<(), tfbox_sdk::Diagnostic>(())
//! ```

mod error;
mod redirect;
mod retries;
mod target;
mod tls;
mod transport;

use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

pub use self::error::{Error, ErrorKind};
pub use self::retries::Retries;
use self::target::Target;
pub use self::tls::TlsSetting;
use crate::testing::world::{self, IS_SIMULATED};
use crate::{Diagnostic, host};

const MAX_REDIRECTS: usize = 10;

/// How much of a failed request's reply an error quotes, in characters.
const QUOTED_BODY: usize = 2000;

/// Percent-encodes text for use as one path segment, or as a name or value in a query.
pub fn escape(text: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// A request.
#[derive(Clone)]
#[non_exhaustive]
pub struct Request {
    /// Such as `GET`.
    pub method: String,
    /// An absolute URL. What no URL may hold, such as a space, is percent-encoded when it is sent.
    /// A user name and password in it are sent as basic authentication.
    pub url: String,
    /// Names and values. `Content-Length` is added, and `Host` and `Connection` are the host's.
    pub headers: Vec<(String, String)>,
    /// Empty for none.
    pub body: Vec<u8>,
    /// When to give up, by the monotonic clock. It is set when the request is first sent.
    deadline: Option<Duration>,
    timeout: Option<Duration>,
    silence: Option<Duration>,
}

/// A reply, whatever its status.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Response {
    /// Such as 200.
    pub status: u16,
    /// Names in lower case, and values.
    pub headers: Vec<(String, String)>,
    /// The whole body.
    pub body: Vec<u8>,
}

impl Request {
    /// A request with no headers, body or time-out.
    pub fn new(method: impl Into<String>, url: impl Into<String>) -> Self {
        let (headers, body, deadline, timeout, silence) = Default::default();
        Self { method: method.into(), url: url.into(), headers, body, deadline, timeout, silence }
    }

    /// Sets a header, in place of any with the same name.
    #[must_use]
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets `Authorization` for basic authentication.
    #[must_use]
    pub fn basic_auth(self, user: &str, password: &str) -> Self {
        self.header("authorization", target::basic(format!("{user}:{password}").as_bytes()))
    }

    /// Sets the body.
    #[must_use]
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        self
    }

    /// Limits the whole exchange: connecting, redirects, reading the reply, and the host's waits for
    /// a lock or after throttling.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Limits how long the server may send nothing. The host's own waits don't count.
    #[must_use]
    pub fn silence_limit(mut self, limit: Duration) -> Self {
        self.silence = Some(limit);
        self
    }

    /// Sends the request, and follows up to ten redirects.
    ///
    /// A 307 or 308 repeats the request, and a 301, 302 or 303 makes it a GET with no body.
    /// `Authorization` and `Cookie` don't follow to another host or port, or from HTTPS to HTTP.
    pub fn send(&self) -> Result<Response, Error> {
        self.send_with(Self::send_once)
    }

    /// Follows redirects as [`send`](Self::send) does, but lets `exchange` send each request on
    /// the way, so that it can keep cookies or sign each one.
    pub fn send_with(
        &self,
        mut exchange: impl FnMut(&Self) -> Result<Response, Error>,
    ) -> Result<Response, Error> {
        let mut request = self.clone();
        request.deadline = self.deadline();
        // Only a 307 or 308 says that the server did not act on the request.
        let mut acted_on = false;
        for _ in 0..=MAX_REDIRECTS {
            let response = exchange(&request).map_err(|error| error.arrived_if(acted_on))?;
            acted_on |= !matches!(response.status, 307 | 308);
            if !redirect::follow(&mut request, &response).map_err(|e| e.arrived_if(acted_on))? {
                return Ok(response);
            }
        }
        let reason = format!("there were more than {MAX_REDIRECTS} redirects");
        Err(Error::new(ErrorKind::Redirect, self, reason).arrived_if(acted_on))
    }

    /// Sends the request, and returns a redirect as it is.
    pub fn send_once(&self) -> Result<Response, Error> {
        let target = Target::of(self)?;
        if IS_SIMULATED {
            return world::exchange(self, &target.path_and_query());
        }
        transport::exchange(self, &target, self.deadline())
    }

    fn deadline(&self) -> Option<Duration> {
        self.deadline.or_else(|| Some(self.timeout?.saturating_add(host::monotonic())))
    }
}

impl Response {
    /// The first header with this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        find_header(&self.headers, name)
    }

    /// The body as text, with U+FFFD for whatever isn't UTF-8.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// The reply if its status is 2xx, and otherwise an error that quotes it.
    pub fn success(self) -> Result<Self, Diagnostic> {
        if (200..300).contains(&self.status) {
            return Ok(self);
        }
        let quote: String = self.text().chars().take(QUOTED_BODY).collect();
        Err(Diagnostic::error(format!("The server answered {}", self.status)).detail(quote))
    }
}

pub(crate) fn find_header<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    let found = headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name));
    found.map(|(_, value)| value.as_str())
}
