use std::io;

/// Why a connection could not be opened, or broke.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// The name resolves to an address that is not granted. `line` is the `allow_hosts` setting
    /// that would allow it, and `entry` is what is new in that.
    #[error("denied by the policy")]
    Ungranted { asked: String, line: String, entry: String },
    #[error("not sent, since {0}")]
    Invalid(&'static str),
    #[error("not sent, since {0}")]
    Proxy(String),
    #[error("could not resolve {name}: {cause}")]
    Resolve { name: String, cause: io::Error },
    #[error("could not connect to {peer}: {cause}")]
    Connect { peer: String, cause: io::Error },
    #[error("the TLS handshake with {peer} failed: {cause}")]
    Tls { peer: String, cause: rustls::Error },
    /// The server rejected the ClientHello.
    #[error("the TLS handshake with {peer} failed: {cause}")]
    Hello { peer: String, cause: &'static str },
    #[error("the connection broke: {0}")]
    Broken(String),
}

impl Error {
    /// Classifies an error on a connection that was open.
    pub(crate) fn on_connection(
        peer: &impl ToString,
        error: &(dyn std::error::Error + 'static),
    ) -> Self {
        let causes = std::iter::successors(Some(error), |error| error.source());
        let root = causes.last().unwrap_or(error);
        let inner = root.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
        match inner.and_then(|inner| inner.downcast_ref::<rustls::Error>()) {
            Some(cause) => Self::Tls { peer: peer.to_string(), cause: cause.clone() },
            None => Self::Broken(root.to_string()),
        }
    }

    /// Whether the server rejected the handshake. Under TLS 1.3 that shows only after sending.
    pub(crate) fn is_refused_handshake(&self) -> bool {
        matches!(self, Self::Tls { cause, .. } if super::tls::is_about_client_certificate(cause))
    }

    /// Whether the server's certificate was rejected because its issuer is not trusted.
    pub(crate) fn is_untrusted(&self) -> bool {
        use rustls::CertificateError::{BadSignature, Other, UnknownIssuer};
        matches!(
            self,
            Self::Tls {
                cause: rustls::Error::InvalidCertificate(UnknownIssuer | BadSignature | Other(_)),
                ..
            }
        )
    }

    /// Whether it is certain that the server never got the request.
    pub(crate) fn was_never_sent(&self) -> bool {
        match self {
            Self::Broken(_) => false,
            Self::Tls { cause, .. } => {
                matches!(cause, rustls::Error::InvalidCertificate(_)) || self.is_refused_handshake()
            }
            _ => true,
        }
    }
}
