use std::fmt::Display;
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    AlertDescription, CertificateError, ClientConfig, DigitallySignedStruct, InvalidMessage,
    RootCertStore, SignatureScheme,
};
use tokio_rustls::TlsConnector;
use tokio_util::io::InspectReader;

use super::connect::Stream;
use super::{Chain, Error};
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
pub(super) struct Client(TlsConnector);

impl Client {
    pub(super) fn new(files: &Tls) -> Result<Self, crate::Error> {
        let crypto = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let trusted =
            files.ca_file.as_deref().map(|path| certificates("ca_file", path)).transpose()?;
        let verifier = Verifier {
            trusted: trusted.unwrap_or_default(),
            crypto: crypto.clone(),
            chains: OnceLock::new(),
        };
        let builder = ClientConfig::builder_with_provider(crypto.clone())
            .with_safe_default_protocol_versions()
            .map_err(|cause| crate::Error::host("set up TLS", cause))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match (&files.cert_file, &files.key_file) {
            (None, None) => builder.with_no_client_auth(),
            (Some(chain), Some(key_file)) => {
                let key = PrivateKeyDer::from_pem_slice(read("key_file", key_file)?.as_bytes());
                let key = key.map_err(|cause| unusable("key_file", key_file, cause))?;
                let identity =
                    CertifiedKey::from_der(certificates("cert_file", chain)?, key, &crypto);
                let identity = identity.map_err(|cause| unusable("key_file", key_file, cause))?;
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
            }
            (Some(path), None) => {
                return Err(unusable("cert_file", path, "it needs tls.key_file beside it"));
            }
            (None, Some(path)) => {
                return Err(unusable("key_file", path, "it needs tls.cert_file beside it"));
            }
        };
        config.alpn_protocols = vec![b"http/1.1".into()];
        Ok(Self(Arc::new(config).into()))
    }

    /// Starts TLS on `stream`, if `origin` calls for it.
    pub(super) async fn secure(
        &self,
        origin: &Origin,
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
        let received = Arc::new(AtomicUsize::new(0));
        let counter = received.clone();
        let stream =
            InspectReader::new(stream, move |bytes| _ = counter.fetch_add(bytes.len(), Relaxed));
        let secured = self.0.connect(name, stream).await.map_err(|error| {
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

/// Trusts a certificate that chains to the system's roots or to `trusted`, or is itself in
/// `trusted`. WebPKI alone rejects a self-signed certificate marked as a CA, as OpenSSL's are.
#[derive(Debug)]
struct Verifier {
    trusted: Vec<CertificateDer<'static>>,
    crypto: Arc<CryptoProvider>,
    /// Built at the first handshake, since reading the system's roots takes milliseconds.
    chains: OnceLock<Option<Arc<WebPkiServerVerifier>>>,
}

impl Verifier {
    /// Returns `None` if there are no root certificates.
    fn chains(&self) -> Option<&WebPkiServerVerifier> {
        let build = || {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            roots.add_parsable_certificates(self.trusted.iter().cloned());
            WebPkiServerVerifier::builder_with_provider(roots.into(), self.crypto.clone())
                .build()
                .ok()
        };
        self.chains.get_or_init(build).as_deref()
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.trusted.contains(certificate) {
            rustls::client::verify_server_name(&certificate.try_into()?, name)?;
            return Ok(ServerCertVerified::assertion());
        }
        self.chains().ok_or(CertificateError::UnknownIssuer)?.verify_server_cert(
            certificate,
            intermediates,
            name,
            ocsp,
            now,
        )
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(
            message,
            certificate,
            signed,
            &self.crypto.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(
            message,
            certificate,
            signed,
            &self.crypto.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.crypto.signature_verification_algorithms.supported_schemes()
    }
}
