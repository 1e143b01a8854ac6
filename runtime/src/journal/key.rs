//! Hashes requests and plans, so that the journal needn't hold them.

use hmac::{Hmac, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

/// An HMAC key. A local log stores an empty key in place of the folder's key, so that a copy of the
/// log alone can't be used to test guesses at a secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Key(#[serde(with = "hex")] pub(super) Vec<u8>);

impl Key {
    pub(super) fn random() -> Self {
        Self([(); 2].map(|()| uuid::Uuid::new_v4().into_bytes()).concat())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn hash(&self, parts: &[&[u8]]) -> String {
        hex::encode(self.digest(parts))
    }

    pub(super) fn digest(&self, parts: &[&[u8]]) -> [u8; 32] {
        let mut hash = Hmac::<Sha256>::new_from_slice(&self.0).expect("HMAC takes any length");
        for part in parts {
            hash.update(&(part.len() as u64).to_le_bytes());
            hash.update(part);
        }
        hash.finalize().into_bytes().into()
    }
}
