use std::fmt;

use wasip2::http::types::ErrorCode;

use super::{Request, Target};

/// Why a request got no complete reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request's method, URL or headers are invalid.
    Invalid,
    /// The sandbox denied the request, and tells the user how to allow it. Don't retry.
    Denied,
    /// The connection to the server could not be established.
    Connect,
    /// The TLS handshake failed.
    Tls,
    /// The request timed out.
    TimedOut,
    /// A redirect could not be followed.
    Redirect,
    /// The connection broke, or the response was malformed.
    Interrupted,
}

/// A request that got no complete reply. Its message omits the URL's query and password.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    may_have_arrived: bool,
    message: String,
}

impl Error {
    /// Returns the kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Whether the server may have acted on the request. If so, sending a write again may
    /// repeat its effect.
    pub fn may_have_arrived(&self) -> bool {
        self.may_have_arrived
    }

    pub(crate) fn new(kind: ErrorKind, request: &Request, reason: impl fmt::Display) -> Self {
        let place = Target::parse(&request.url).map_or("request".into(), |url| url.to_string());
        Self {
            kind,
            may_have_arrived: matches!(kind, ErrorKind::TimedOut | ErrorKind::Interrupted),
            message: format!("{} {place} failed: {reason}", request.method),
        }
    }

    pub(super) fn arrived_if(mut self, arrived: bool) -> Self {
        self.may_have_arrived |= arrived;
        self
    }

    pub(super) fn from_code(request: &Request, code: ErrorCode) -> Self {
        use ErrorCode as Code;
        use ErrorKind::*;
        let (kind, reason) = match &code {
            Code::HttpRequestDenied | Code::DestinationIpProhibited => {
                (Denied, "the sandbox did not send it")
            }
            Code::DnsTimeout | Code::DnsError(_) | Code::DestinationNotFound => {
                (Connect, "the host's name did not resolve")
            }
            Code::ConnectionRefused => (Connect, "the connection was refused"),
            Code::ConnectionTimeout => (Connect, "connecting timed out"),
            Code::DestinationUnavailable
            | Code::DestinationIpUnroutable
            | Code::ConnectionLimitReached => (Connect, "the host could not be reached"),
            Code::TlsCertificateError => (Tls, "the server's certificate is not trusted"),
            Code::TlsProtocolError | Code::TlsAlertReceived(_) => (Tls, "TLS failed"),
            Code::ConfigurationError => (Tls, "the TLS handshake failed"),
            Code::HttpRequestMethodInvalid => (Invalid, "the method is not valid"),
            Code::HttpRequestUriInvalid | Code::HttpRequestUriTooLong => {
                (Invalid, "the URL is not valid")
            }
            Code::ConnectionReadTimeout
            | Code::ConnectionWriteTimeout
            | Code::HttpResponseTimeout => (TimedOut, "it timed out"),
            Code::ConnectionTerminated | Code::HttpResponseIncomplete => {
                (Interrupted, "the connection closed before the reply was complete")
            }
            Code::InternalError(Some(reason)) => (Interrupted, reason.as_str()),
            other => return Self::new(Interrupted, request, format!("{other:?}")),
        };
        // TLS can also fail after the handshake, and these two codes don't say when it did.
        let late = matches!(code, Code::TlsProtocolError | Code::TlsAlertReceived(_));
        Self::new(kind, request, reason).arrived_if(late)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
