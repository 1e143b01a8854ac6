//! The TLS settings that a provider has made for one of its requests.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName};
use rustls::sign::CertifiedKey;
use sha2::{Digest, Sha256};

use super::Error;
use super::verifier::Trust;

/// The host holds the settings of each open request. All of a browser's roots take a fifth of this.
const MAX_BYTES: usize = 1 << 20;

/// Certificates are in DER, and the key is in PKCS #8.
pub(crate) struct OwnTls {
    roots: Vec<Vec<u8>>,
    has_system_roots: bool,
    server_name: String,
    chain: Vec<Vec<u8>>,
    key: Vec<u8>,
    /// Equal settings have equal digests.
    pub(super) digest: [u8; 32],
}

impl OwnTls {
    /// Returns `None` if the settings are too large.
    pub(crate) fn new(
        (roots, has_system_roots): (Vec<Vec<u8>>, bool),
        server_name: String,
        (chain, key): (Vec<Vec<u8>>, Vec<u8>),
    ) -> Option<Self> {
        let mut hash = Sha256::new().chain_update([has_system_roots.into()]);
        hash.update(roots.len().to_le_bytes());
        let mut bytes = 0;
        for part in
            roots.iter().chain(&chain).map(Vec::as_slice).chain([&key, server_name.as_bytes()])
        {
            bytes += size_of::<Vec<u8>>() + part.len();
            (bytes <= MAX_BYTES).then_some(())?;
            hash.update(part.len().to_le_bytes());
            hash.update(part);
        }
        Some(Self {
            roots,
            has_system_roots,
            server_name,
            chain,
            key,
            digest: hash.finalize().into(),
        })
    }

    /// Returns whether the settings would trust another server than the host's do.
    pub(crate) fn chooses_the_server(&self) -> bool {
        !self.roots.is_empty() || !self.server_name.is_empty()
    }

    pub(super) fn trust(&self, crypto: &Arc<CryptoProvider>) -> Trust {
        Trust::new(certificates(&self.roots), self.has_system_roots, crypto)
    }

    pub(super) fn server_name(&self) -> Result<Option<ServerName<'static>>, Error> {
        let name = (!self.server_name.is_empty()).then(|| self.server_name.clone().try_into());
        name.transpose()
            .map_err(|_| Error::Invalid("the server name in its TLS settings is not valid"))
    }

    pub(super) fn identity(
        &self,
        crypto: &CryptoProvider,
    ) -> Result<Option<Arc<CertifiedKey>>, Error> {
        if self.chain.is_empty() {
            return Ok(None);
        }
        let key =
            crypto.key_provider.load_private_key(PrivatePkcs8KeyDer::from(self.key.clone()).into());
        let key = key.map_err(|_| {
            Error::Invalid(
                "the key of its client certificate is too short, or of a kind that tfbox lacks",
            )
        })?;
        // The pair is not compared here, since that would refuse the version 1 certificates that
        // `openssl x509 -req` makes.
        Ok(Some(Arc::new(CertifiedKey::new(certificates(&self.chain), key))))
    }
}

fn certificates(all: &[Vec<u8>]) -> Vec<CertificateDer<'static>> {
    all.iter().cloned().map(CertificateDer::from).collect()
}
