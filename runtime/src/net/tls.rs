use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{AlertDescription, ClientConfig, InvalidMessage};
use tokio_rustls::TlsConnector;
use tokio_util::io::InspectReader;

use super::connect::Stream;
use super::verifier::{Trust, Verifier};
use super::{Chain, Error, OwnTls};
use crate::policy::{Origin, Tls};
use crate::{ErrorKind, text};

const NOT_TLS: &str = "the server doesn't speak TLS on that port. It may expect http://";
const NO_VERSION: &str =
    "the server offers no TLS version that tfbox supports, which are 1.2 and 1.3";
const NO_CIPHER: &str = "the server accepts none of the cipher suites that tfbox offers, which use ECDHE \
    with AES-GCM or ChaCha20 and never CBC. A server that doesn't know the name may also answer so";

/// The length of a TLS record that holds one alert.
const ALERT_LENGTH: usize = 7;

/// One provider's TLS client.
pub(super) struct Client {
    crypto: Arc<CryptoProvider>,
    trust: Arc<Trust>,
    identity: Option<Arc<CertifiedKey>>,
    /// For the requests that have no settings of their own.
    usual: TlsConnector,
}

impl Client {
    pub(super) fn new(files: &Tls) -> Result<Self, crate::Error> {
        let crypto = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let trusted =
            files.ca_file.as_deref().map(|path| certificates("ca_file", path)).transpose()?;
        let trust = Arc::new(Trust::new(trusted.unwrap_or_default(), true, &crypto));
        let identity = match (&files.cert_file, &files.key_file) {
            (None, None) => None,
            (Some(chain), Some(key_file)) => {
                let key = PrivateKeyDer::from_pem_slice(read("key_file", key_file)?.as_bytes());
                let key = key.map_err(|cause| unusable("key_file", key_file, cause))?;
                let identity =
                    CertifiedKey::from_der(certificates("cert_file", chain)?, key, &crypto);
                Some(Arc::new(identity.map_err(|cause| unusable("key_file", key_file, cause))?))
            }
            (Some(path), None) => {
                return Err(unusable("cert_file", path, "it needs tls.key_file beside it"));
            }
            (None, Some(path)) => {
                return Err(unusable("key_file", path, "it needs tls.cert_file beside it"));
            }
        };
        let usual = connector(&crypto, Verifier::Host(trust.clone()), identity.clone());
        let usual = usual.map_err(|cause| crate::Error::host("set up TLS", cause))?;
        Ok(Self { crypto, trust, identity, usual })
    }

    /// Returns the connector for a provider's own settings, and the name to send.
    fn with_own(
        &self,
        own: &OwnTls,
        has_credential: bool,
        url_name: ServerName<'static>,
    ) -> Result<(TlsConnector, ServerName<'static>), Error> {
        let identity = own.identity(&self.crypto)?;
        // The policy's client certificate is one of the host's credentials too.
        let has_credential = has_credential || identity.is_none() && self.identity.is_some();
        // A shared front end routes by the name that is sent, so that can't be the provider's either.
        let name = own.server_name()?.filter(|_| !has_credential).unwrap_or(url_name.clone());
        let (host, own) = (self.trust.clone(), own.trust(&self.crypto));
        let verifier = Verifier::Own { host, own, url_name, has_credential };
        let connector = connector(&self.crypto, verifier, identity.or(self.identity.clone()));
        Ok((connector.map_err(|_| Error::Invalid("its TLS settings can't be used"))?, name))
    }

    /// Starts TLS on `stream`, if `origin` calls for it. `own` has the provider's settings, and
    /// whether the request carries one of the host's credentials.
    pub(super) async fn secure(
        &self,
        origin: &Origin,
        own: Option<(&OwnTls, bool)>,
        stream: Box<dyn Stream>,
    ) -> Result<(Box<dyn Stream>, Chain), Error> {
        if !origin.https {
            return Ok((stream, Chain::default()));
        }
        let name = match origin.address() {
            Some(address) => ServerName::from(address),
            None => origin
                .host
                .to_string()
                .try_into()
                .map_err(|_| Error::Invalid("its host is not valid"))?,
        };
        let (connector, name) = match own {
            Some((own, has_credential)) => self.with_own(own, has_credential, name)?,
            None => (self.usual.clone(), name),
        };
        let received = Arc::new(AtomicUsize::new(0));
        let counter = received.clone();
        let stream =
            InspectReader::new(stream, move |bytes| _ = counter.fetch_add(bytes.len(), Relaxed));
        let secured = connector.connect(name, stream).await.map_err(|error| {
            let refusal = |cause| Error::Hello { peer: origin.to_string(), cause };
            match Error::on_connection(origin, &error) {
                Error::Tls {
                    cause: rustls::Error::InvalidMessage(InvalidMessage::InvalidContentType),
                    ..
                } => refusal(NOT_TLS),
                Error::Tls {
                    cause:
                        rustls::Error::PeerIncompatible(_)
                        | rustls::Error::AlertReceived(AlertDescription::ProtocolVersion),
                    ..
                } => refusal(NO_VERSION),
                // Later in a handshake, `HandshakeFailure` is about the client's certificate.
                Error::Tls {
                    cause:
                        rustls::Error::AlertReceived(
                            AlertDescription::HandshakeFailure
                            | AlertDescription::InsufficientSecurity,
                        ),
                    ..
                } if received.load(Relaxed) <= ALERT_LENGTH => refusal(NO_CIPHER),
                Error::Broken(cause) => {
                    Error::Broken(format!("the TLS handshake was cut off: {cause}"))
                }
                other => other,
            }
        })?;
        let shown = secured.get_ref().1.peer_certificates().unwrap_or_default();
        let chain = shown.iter().map(|certificate| certificate.to_vec()).collect();
        Ok((Box::new(secured), chain))
    }
}

fn connector(
    crypto: &Arc<CryptoProvider>,
    verifier: impl ServerCertVerifier + 'static,
    identity: Option<Arc<CertifiedKey>>,
) -> Result<TlsConnector, rustls::Error> {
    let builder = ClientConfig::builder_with_provider(crypto.clone())
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let mut config = match identity {
        Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
        None => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![b"http/1.1".into()];
    Ok(Arc::new(config).into())
}

pub(super) fn is_about_client_certificate(error: &rustls::Error) -> bool {
    use AlertDescription::{
        BadCertificate, CertificateExpired, CertificateRequired, CertificateUnknown,
        HandshakeFailure, UnknownCA,
    };
    matches!(
        error,
        rustls::Error::AlertReceived(
            BadCertificate
                | CertificateExpired
                | CertificateRequired
                | CertificateUnknown
                | HandshakeFailure
                | UnknownCA
        )
    )
}

fn read(key: &str, path: &Path) -> Result<String, crate::Error> {
    text::read(path).map_err(|cause| unusable(key, path, cause))
}

fn certificates(key: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, crate::Error> {
    let all =
        CertificateDer::pem_slice_iter(read(key, path)?.as_bytes()).collect::<Result<Vec<_>, _>>();
    match all.map_err(|cause| unusable(key, path, cause))? {
        all if all.is_empty() => Err(unusable(key, path, "it holds no PEM certificate")),
        all => Ok(all),
    }
}

fn unusable(key: &str, path: &Path, cause: impl Display) -> crate::Error {
    crate::Error::new(
        ErrorKind::Policy,
        format!("tls.{key} can't be used"),
        format!("{}: {cause}", path.display()),
    )
}
