//! The public key that a provider must be signed with.

use std::path::Path;

use anyhow::{Context, Result};
use aws_lc_rs::signature::{
    ECDSA_P256_SHA256_ASN1, ECDSA_P384_SHA256_ASN1, ECDSA_P384_SHA384_ASN1, ECDSA_P521_SHA256_ASN1,
    ECDSA_P521_SHA512_ASN1, ParsedPublicKey, RSA_PKCS1_2048_8192_SHA256, VerificationAlgorithm,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use tfbox_runtime::text;

use super::Digest;

/// Which hash cosign pairs with a larger curve depends on its version.
const ALGORITHMS: [&dyn VerificationAlgorithm; 6] = [
    &ECDSA_P256_SHA256_ASN1,
    &ECDSA_P384_SHA256_ASN1,
    &ECDSA_P384_SHA384_ASN1,
    &ECDSA_P521_SHA256_ASN1,
    &ECDSA_P521_SHA512_ASN1,
    &RSA_PKCS1_2048_8192_SHA256,
];

pub struct Key {
    der: Vec<u8>,
}

impl Key {
    pub fn read(path: &Path) -> Result<Self> {
        let pem = text::read(path)
            .with_context(|| format!("can't read the cosign_key {}", path.display()))?;
        Self::parse(&pem).with_context(|| {
            format!(
                "the cosign_key {} is not an ECDSA or RSA public key in PEM, such as cosign.pub",
                path.display()
            )
        })
    }

    fn parse(pem: &str) -> Option<Self> {
        let (_, rest) = pem.split_once("-----BEGIN PUBLIC KEY-----")?;
        let (body, _) = rest.split_once("-----END PUBLIC KEY-----")?;
        let der = BASE64_STANDARD.decode(body.split_whitespace().collect::<String>()).ok()?;
        let key = Self { der };
        let is_usable = key.verifiers().next().is_some();
        is_usable.then_some(key)
    }

    pub fn id(&self) -> Digest {
        Digest::of(&self.der)
    }

    pub fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        self.verifiers().any(|key| key.verify_sig(message, signature).is_ok())
    }

    fn verifiers(&self) -> impl Iterator<Item = ParsedPublicKey> {
        ALGORITHMS
            .into_iter()
            .filter_map(|algorithm| ParsedPublicKey::new(algorithm, &self.der).ok())
    }
}
