//! A blocking HTTP client. The host checks and sends every request, and handles TLS and proxies.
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
mod response;
mod retries;
mod target;
mod tls;
mod transport;

use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

pub use self::error::{Error, ErrorKind};
pub use self::response::Response;
pub use self::retries::Retries;
use self::target::Target;
pub use self::tls::TlsSetting;
use crate::host;
use crate::testing::world::{self, IS_SIMULATED};

const MAX_REDIRECTS: usize = 10;

/// Percent-encodes text for use as one path segment, or as a name or value in a query.
pub fn escape(text: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// An HTTP request.
#[derive(Clone)]
#[non_exhaustive]
pub struct Request {
    /// The method, such as `GET`.
    pub method: String,
    /// An absolute URL. Illegal characters, such as spaces, are percent-encoded when it is sent. A
    /// user name and password in the URL are sent as basic authentication.
    pub url: String,
    /// Header names and values. `Content-Length` is added automatically, and only the host may set
    /// `Host` and `Connection`.
    pub headers: Vec<(String, String)>,
    /// The request body, which is empty if there is none.
    pub body: Vec<u8>,
    /// The deadline on the monotonic clock, which is set when the request is first sent.
    deadline: Option<Duration>,
    timeout: Option<Duration>,
    silence: Option<Duration>,
    is_read_only: bool,
    keeps_compressed: bool,
}

impl Request {
    /// Creates a request with no headers, body or timeout.
    pub fn new(method: impl Into<String>, url: impl Into<String>) -> Self {
        Self {
            method: method.into(),
            url: url.into(),
            headers: Vec::new(),
            body: Vec::new(),
            deadline: None,
            timeout: None,
            silence: None,
            is_read_only: false,
            keeps_compressed: false,
        }
    }

    /// Sets a header, replacing any with the same name.
    #[must_use]
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        remove_headers(&mut self.headers, &[name]);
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

    /// Sets a timeout for the whole exchange: connecting, redirects, reading the response, and the
    /// time that the host waits for a lock or after throttling.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Sets an idle timeout: how long the server may send nothing. The host's waits don't count.
    #[must_use]
    pub fn silence_limit(mut self, limit: Duration) -> Self {
        self.silence = Some(limit);
        self
    }

    /// Marks the request as a read, whatever its method, so that a 301 turns it into a GET as in
    /// other clients. The host still classifies the request by its own rules.
    #[must_use]
    pub fn read_only(mut self) -> Self {
        self.is_read_only = true;
        self
    }

    /// Turns off decompression of the response body, for a provider that needs the raw bytes.
    #[must_use]
    pub fn keep_compressed(mut self) -> Self {
        self.keeps_compressed = true;
        self
    }

    /// Sends the request, and follows up to ten redirects.
    ///
    /// A 307 or 308 repeats the request at the new URL. A 301 also repeats a write, but fails
    /// unless the new URL keeps the path's last segment and the query. After a 302 or 303 the
    /// server may have applied the write, so the next request is a GET with no body.
    /// `Authorization` and `Cookie` are dropped on a redirect to another host or port, or from
    /// HTTPS to HTTP.
    pub fn send(&self) -> Result<Response, Error> {
        self.send_with(Self::send_once)
    }

    /// Follows redirects as [`send`](Self::send) does, but calls `exchange` to send each request,
    /// so that the caller can track cookies or sign each request.
    pub fn send_with(
        &self,
        mut exchange: impl FnMut(&Self) -> Result<Response, Error>,
    ) -> Result<Response, Error> {
        let mut request = self.clone();
        request.deadline = self.deadline();
        // Only a 301, 307 or 308 says that the server did not act on the request.
        let mut acted_on = false;
        for _ in 0..=MAX_REDIRECTS {
            let response = exchange(&request).map_err(|error| error.arrived_if(acted_on))?;
            acted_on |= !matches!(response.status, 301 | 307 | 308);
            if !redirect::follow(&mut request, &response).map_err(|e| e.arrived_if(acted_on))? {
                return Ok(response);
            }
        }
        let reason = format!("there were more than {MAX_REDIRECTS} redirects");
        Err(Error::new(ErrorKind::Redirect, self, reason).arrived_if(acted_on))
    }

    /// Sends the request without following redirects.
    pub fn send_once(&self) -> Result<Response, Error> {
        let target = Target::of(self)?;
        let response = match IS_SIMULATED {
            true => world::exchange(self, &target.path_and_query()),
            false => transport::exchange(self, &target, self.deadline()),
        }?;
        if self.keeps_compressed { Ok(response) } else { response.into_readable(self) }
    }

    fn is_write(&self) -> bool {
        !self.is_read_only && !matches!(&*self.method, "GET" | "HEAD" | "OPTIONS")
    }

    fn deadline(&self) -> Option<Duration> {
        self.deadline.or_else(|| Some(self.timeout?.saturating_add(host::monotonic())))
    }
}

fn remove_headers(headers: &mut Vec<(String, String)>, names: &[&str]) {
    headers.retain(|(name, _)| !names.iter().any(|one| one.eq_ignore_ascii_case(name)));
}

pub(crate) fn find_header<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    let found = headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name));
    found.map(|(_, value)| value.as_str())
}
