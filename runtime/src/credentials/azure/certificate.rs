//! Signs a client assertion (RFC 7523) with the key in a PKCS #12 bundle.

use std::ffi::CString;
use std::ptr::null_mut;
use std::time::SystemTime;

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use aws_lc_sys as lc;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use serde_json::json;

const LIFETIME_SECONDS: u64 = 600;

pub(super) struct Certificate {
    /// The hash by which Entra finds the registered certificate.
    thumbprint: String,
    key: RsaKeyPair,
}

impl Certificate {
    pub(super) fn open(bundle: &[u8], password: &str) -> Result<Self, String> {
        let (certificate, key) = CString::new(password).ok().and_then(|it| unpack(bundle, &it)).ok_or(
            "the client certificate is not a PKCS #12 bundle with a key, or its password is wrong",
        )?;
        Ok(Self {
            thumbprint: BASE64.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, &certificate)),
            key: RsaKeyPair::from_der(&key)
                .map_err(|_| "the client certificate's key is not RSA of 2,048 bits or more")?,
        })
    }

    pub(super) fn assertion(&self, client: &str, token_url: &str) -> Result<String, String> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let head = json!({ "alg": "RS256", "typ": "JWT", "x5t": self.thumbprint });
        let claims = json!({
            "aud": token_url, "iss": client, "sub": client, "jti": uuid::Uuid::new_v4().to_string(),
            "nbf": now, "exp": now + LIFETIME_SECONDS,
        });
        let signed = [head, claims].map(|it| BASE64.encode(it.to_string())).join(".");
        let mut signature = vec![0; self.key.public_modulus_len()];
        self.key
            .sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)
            .map_err(|_| "the client certificate's key can't sign")?;
        Ok(format!("{signed}.{}", BASE64.encode(signature)))
    }
}

/// Returns the bundle's key and the certificate that belongs to it, as certificate and key in DER.
fn unpack(bundle: &[u8], password: &CString) -> Option<(Vec<u8>, Vec<u8>)> {
    let (mut key, mut certificate) = (null_mut(), null_mut());
    // SAFETY: each pointer is checked for null before it is used, and is freed once. The functions
    // that free accept null.
    unsafe {
        let parsed = lc::d2i_PKCS12(null_mut(), &mut bundle.as_ptr(), bundle.len());
        let is_open = !parsed.is_null()
            && lc::PKCS12_parse(parsed, password.as_ptr(), &mut key, &mut certificate, null_mut())
                == 1;
        let both = (is_open && !key.is_null() && !certificate.is_null()).then(|| {
            let certificate = encoded(|out| lc::i2d_X509(certificate, out));
            certificate.zip(encoded(|out| lc::i2d_PrivateKey(key, out)))
        });
        lc::X509_free(certificate);
        lc::EVP_PKEY_free(key);
        lc::PKCS12_free(parsed);
        lc::ERR_clear_error();
        both.flatten()
    }
}

/// Calls an `i2d` function twice: with null for the length, and then with a buffer of that length.
fn encoded(encode: impl Fn(*mut *mut u8) -> i32) -> Option<Vec<u8>> {
    let mut bytes = vec![0; encode(null_mut()).try_into().ok()?];
    (encode(&mut bytes.as_mut_ptr()) > 0).then_some(bytes)
}
