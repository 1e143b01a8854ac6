//! Decides whether to trust a server's certificate.

use std::sync::{Arc, LazyLock, OnceLock};

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{
    CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme};

/// Returns the roots that the machine trusts. They are read at first use, which takes milliseconds.
pub(crate) fn system_roots() -> &'static [CertificateDer<'static>] {
    static ROOTS: LazyLock<Vec<CertificateDer<'static>>> =
        LazyLock::new(|| rustls_native_certs::load_native_certs().certs);
    &ROOTS
}

/// Trusts a certificate that chains to `named` or to the system's roots, or is itself in `named`.
/// WebPKI alone rejects a self-signed certificate marked as a CA, as OpenSSL's are.
#[derive(Debug)]
pub(super) struct Trust {
    named: Vec<CertificateDer<'static>>,
    has_system_roots: bool,
    crypto: Arc<CryptoProvider>,
    /// Built at the first handshake. It is `None` if there are no root certificates.
    chains: OnceLock<Option<Arc<WebPkiServerVerifier>>>,
}

impl Trust {
    pub(super) fn new(
        named: Vec<CertificateDer<'static>>,
        has_system_roots: bool,
        crypto: &Arc<CryptoProvider>,
    ) -> Self {
        Self { named, has_system_roots, crypto: crypto.clone(), chains: OnceLock::new() }
    }

    fn chains(&self) -> Option<&WebPkiServerVerifier> {
        let build = || {
            let mut roots = RootCertStore::empty();
            if self.has_system_roots {
                roots.add_parsable_certificates(system_roots().iter().cloned());
            }
            roots.add_parsable_certificates(self.named.iter().cloned());
            WebPkiServerVerifier::builder_with_provider(roots.into(), self.crypto.clone())
                .build()
                .ok()
        };
        self.chains.get_or_init(build).as_deref()
    }
}

#[derive(Debug)]
pub(super) enum Verifier {
    Host(Arc<Trust>),
    /// A server that `tls.ca_file` vouches for is trusted. Otherwise the provider's roots decide, except which server gets a credential of the host's.
    Own {
        host: Arc<Trust>,
        own: Trust,
        url_name: ServerName<'static>,
        has_credential: bool,
    },
}

impl Verifier {
    fn algorithms(&self) -> &WebPkiSupportedAlgorithms {
        let (Self::Host(host) | Self::Own { host, .. }) = self;
        &host.crypto.signature_verification_algorithms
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
        let verify = |trust: &Trust, name| {
            if trust.named.contains(certificate) {
                rustls::client::verify_server_name(&certificate.try_into()?, name)?;
                return Ok(ServerCertVerified::assertion());
            }
            let chains = trust.chains().ok_or(CertificateError::UnknownIssuer)?;
            chains.verify_server_cert(certificate, intermediates, name, ocsp, now)
        };
        match self {
            Self::Host(host) => verify(host, name),
            Self::Own { host, own, url_name, has_credential } => {
                let by_ca_file = Trust::new(host.named.clone(), false, &host.crypto);
                verify(&by_ca_file, url_name).or_else(|_| {
                    has_credential.then(|| verify(host, url_name)).transpose()?;
                    verify(own, name)
                })
            }
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signed, self.algorithms())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signed, self.algorithms())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms().supported_schemes()
    }
}
