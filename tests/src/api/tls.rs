//! A private certificate authority.

use std::sync::Arc;

use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType,
    ExtendedKeyUsagePurpose, IsCa,
};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};

/// A certificate authority that nothing trusts until it is told to.
pub struct Authority(CertifiedIssuer<'static, rcgen::KeyPair>);

/// A certificate and its private key, as PEM.
pub struct KeyPair {
    /// The certificate.
    pub certificate: String,
    /// The key, in PKCS #8.
    pub key: String,
}

impl Authority {
    /// Makes an authority with a fresh key.
    pub fn generate() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let name = &mut params.distinguished_name;
        name.push(DnType::CommonName, "tfbox test authority");
        let key = rcgen::KeyPair::generate().unwrap();
        Self(CertifiedIssuer::self_signed(params, key).unwrap())
    }

    /// The authority's own certificate, as PEM.
    pub fn certificate(&self) -> String {
        self.0.pem()
    }

    /// Issues a client certificate.
    pub fn client(&self) -> KeyPair {
        let (certificate, key) = self.issue(ExtendedKeyUsagePurpose::ClientAuth);
        KeyPair { certificate: certificate.pem(), key: key.serialize_pem() }
    }

    pub(super) fn acceptor(&self, verify_clients: bool) -> TlsAcceptor {
        let crypto = Arc::new(aws_lc_rs::default_provider());
        let clients = if verify_clients {
            let mut roots = RootCertStore::empty();
            roots.add(self.0.der().clone()).unwrap();
            WebPkiClientVerifier::builder_with_provider(roots.into(), Arc::clone(&crypto))
                .build()
                .unwrap()
        } else {
            WebPkiClientVerifier::no_client_auth()
        };
        let (certificate, key) = self.issue(ExtendedKeyUsagePurpose::ServerAuth);
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        let config = ServerConfig::builder_with_provider(crypto)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(clients)
            .with_single_cert(vec![certificate.into()], key)
            .unwrap();
        Arc::new(config).into()
    }

    fn issue(&self, purpose: ExtendedKeyUsagePurpose) -> (Certificate, rcgen::KeyPair) {
        // A test's proxy routes every host name to the test's own server, so cover those names too.
        let azure =
            ["*.blob.core.windows.net", "login.microsoftonline.com", "management.azure.com"];
        let names = ["127.0.0.1", "localhost", "registry.test"].into_iter().chain(azure);
        let names = Vec::from_iter(names.map(str::to_owned));
        let mut params = CertificateParams::new(names).unwrap();
        params.extended_key_usages = vec![purpose];
        let key = rcgen::KeyPair::generate().unwrap();
        (params.signed_by(&key, &self.0).unwrap(), key)
    }
}
