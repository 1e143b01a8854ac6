use std::io::ErrorKind;
use std::time::Duration;

use wasmtime_wasi_http::Error as Code;

use crate::net::Error as Net;
use crate::operation::{Advice, Remedy};
use crate::policy::Grant;
use crate::{Error, text};

/// Why a request got no reply.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("not sent, since the run was cancelled")]
    Cancelled,
    /// No grant covers the request. `line` is the `allow_hosts` setting that would allow it.
    #[error("denied by the policy")]
    Ungranted { asked: String, line: String, entry: String },
    #[error("denied by the policy")]
    Denied { asked: String, remedy: Remedy },
    #[error("not sent, since {0}")]
    Invalid(&'static str),
    /// The request could repeat a write. For an earlier run's write, the text says how to settle
    /// it.
    #[error("not sent, since it could make a duplicate")]
    Unsafe(Option<String>),
    #[error("not sent: {0}")]
    Host(Error),
    #[error("no credential for {origin}: {problem}")]
    Credential { origin: String, problem: String },
    #[error("the reply was withheld, since {0}")]
    Withheld(&'static str),
    /// The reply to this request may echo a credential, or may contain the same word by chance.
    #[error("the reply was withheld, since it may hold a credential")]
    Ambiguous(String),
    #[error("held back, as the server asked")]
    Postponed,
    #[error("{0}")]
    Limit(Limit),
    #[error("no reply within {}", text::duration(*.0))]
    Timeout(Duration),
    #[error("no whole reply within {} (timeouts.request)", text::duration(*.0))]
    Slow(Duration),
    #[error("the connection closed before the request left: {0}")]
    Unsent(String),
    #[error("{0}")]
    Net(Net),
}

/// The limit that a request or its reply exceeded.
#[derive(Debug, thiserror::Error)]
pub(super) enum Limit {
    #[error("the number of open requests passed limits.requests")]
    OpenRequests,
    #[error("the body of a request passed limits.body")]
    RequestBody,
    #[error("the head of a reply passed limits.headers")]
    ReplyHead,
    #[error("an HTTP body passed limits.body")]
    Body,
}

/// What the user needs to know about a failure, which WASI's error codes can't carry.
pub(super) enum Explanation {
    /// The policy denied the request.
    Denial {
        asked: String,
        remedy: Remedy,
    },
    /// The host blocked the request or its reply for another reason.
    Refusal(String),
    Note(String),
}

impl From<Net> for Failure {
    fn from(error: Net) -> Self {
        match error {
            Net::Ungranted { asked, line, entry } => Self::Ungranted { asked, line, entry },
            Net::Invalid(why) => Self::Invalid(why),
            other => Self::Net(other),
        }
    }
}

impl Failure {
    /// Attributes an exceeded body limit to the request's body rather than the reply's.
    pub(super) fn before_sending(self) -> Self {
        match self {
            Self::Limit(Limit::Body) => Self::Limit(Limit::RequestBody),
            other => other,
        }
    }

    /// Whether the host, rather than the network, caused the failure.
    fn is_the_hosts_doing(&self) -> bool {
        matches!(
            self,
            Self::Invalid(_)
                | Self::Host(_)
                | Self::Credential { .. }
                | Self::Withheld(_)
                | Self::Ambiguous(_)
                | Self::Net(Net::Proxy(_))
                | Self::Net(Net::Hello { .. })
                | Self::Limit(_)
                | Self::Net(Net::Tls { .. })
                | Self::Slow(_)
        )
    }

    pub(super) fn explain(&self, advice: Advice) -> Option<Explanation> {
        Some(match self {
            Self::Ungranted { asked, line, entry } => {
                let remedy = advice.to_grant(line, Grant::new("allow_hosts", entry));
                Explanation::Denial { asked: asked.clone(), remedy }
            }
            Self::Denied { asked, remedy } => {
                Explanation::Denial { asked: asked.clone(), remedy: remedy.clone() }
            }
            _ if self.is_the_hosts_doing() => Explanation::Refusal(self.note(advice)?),
            _ => Explanation::Note(self.note(advice)?),
        })
    }

    fn note(&self, advice: Advice) -> Option<String> {
        let (name, table) = (advice.provider, advice.table());
        let result = text::line(&self.to_string(), 400);
        Some(match self {
            Self::Unsafe(why) => why.clone()?,
            Self::Host(error) => format!("a request was not sent. {error}"),
            Self::Credential { origin, problem } => format!(
                "could not get the credential for {origin} in [[providers.{name}.credentials]]:\n  \
                 {problem}"
            ),
            Self::Withheld(_) | Self::Net(Net::Hello { .. }) => format!("{result}."),
            Self::Ambiguous(request) => format!(
                "a reply was withheld, since it has the text of a credential in it:\n  {request}\n\
                 That credential is made of ordinary words, so tfbox can't tell whether the server \
                 echoed it or this is data. Nothing was altered. A random credential avoids this.\n{}",
                advice.to_reveal().text
            ),
            Self::Invalid(_) | Self::Net(Net::Proxy(_)) => format!("a request was {result}."),
            Self::Net(Net::Resolve { .. })
            | Self::Net(Net::Connect { .. })
            | Self::Unsent(_)
            | Self::Slow(_) => {
                format!("the network failed:\n  {result}")
            }
            Self::Limit(_) => {
                format!("{result}. If the work is really that large, raise it in {table}.")
            }
            Self::Net(error) if error.is_untrusted() => format!(
                "{result}.\nTo trust a private CA, or this one certificate, write in {table}:\n  \
                 tls.ca_file = \"ca.pem\""
            ),
            Self::Net(error) if error.is_refused_handshake() => format!(
                "{result}.\nIf the server wants a client certificate, write in {table}:\n  \
                 tls.cert_file = \"client.pem\"\n  tls.key_file = \"client-key.pem\""
            ),
            Self::Net(Net::Tls { .. }) => format!("{result}."),
            _ => return None,
        })
    }

    /// Converts to a WASI error code, from which a guest infers whether a write may have arrived.
    pub(super) fn into_code(self) -> Code {
        match self {
            Self::Cancelled
            | Self::Denied { .. }
            | Self::Ungranted { .. }
            | Self::Net(Net::Proxy(_))
            | Self::Invalid(_)
            | Self::Unsafe(_)
            | Self::Credential { .. }
            | Self::Net(Net::Ungranted { .. } | Net::Invalid(_))
            | Self::Host(_) => Code::HttpRequestDenied,
            Self::Limit(Limit::RequestBody) => Code::HttpRequestDenied,
            Self::Withheld(_) | Self::Ambiguous(_) => Code::InternalError(Some(self.to_string())),
            Self::Limit(_) | Self::Net(Net::Tls { .. }) if !self.was_never_sent() => {
                Code::InternalError(Some(self.to_string()))
            }
            Self::Limit(_) => Code::ConnectionLimitReached,
            Self::Net(Net::Resolve { cause, .. }) => {
                Code::DnsError { rcode: Some(cause.to_string()), info_code: None }
            }
            Self::Net(Net::Connect { cause, .. })
                if cause.kind() == ErrorKind::ConnectionRefused =>
            {
                Code::ConnectionRefused
            }
            Self::Net(Net::Connect { cause, .. }) if cause.kind() == ErrorKind::TimedOut => {
                Code::ConnectionTimeout
            }
            Self::Net(Net::Connect { .. }) | Self::Unsent(_) | Self::Postponed => {
                Code::DestinationUnavailable
            }
            // Guests report this code as an unknown certificate authority.
            Self::Net(error) if error.is_untrusted() => Code::TlsCertificateError,
            // WASI's other TLS codes don't tell the guest that the request was never sent.
            Self::Net(Net::Tls { .. }) | Self::Net(Net::Hello { .. }) => Code::ConfigurationError,
            Self::Timeout(_) | Self::Slow(_) => Code::HttpResponseTimeout,
            Self::Net(Net::Broken(_)) => Code::ConnectionTerminated,
        }
    }

    /// Whether it is certain that the server never got the request.
    pub(super) fn was_never_sent(&self) -> bool {
        match self {
            Self::Timeout(_) | Self::Slow(_) | Self::Withheld(_) | Self::Ambiguous(_) => false,
            Self::Limit(limit) => matches!(limit, Limit::OpenRequests | Limit::RequestBody),
            Self::Net(error) => error.was_never_sent(),
            _ => true,
        }
    }
}
