//! Encrypts the data in a create's entry, if the run has sensitive values or an encrypted state.
//!
//! The key comes from the create's own configuration and plan, which are stored nowhere. Only a later
//! run of the same create needs the entry's contents, and that run has both again.

use std::sync::Arc;

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use aws_lc_rs::agreement::{PrivateKey, UnparsedPublicKey, X25519, agree};
use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::entry::{Reply, Snapshot};
use super::key::Key;
use crate::mask::Sensitive;

pub(super) struct Seal {
    secret: [u8; 32],
    pub(super) sensitive: Arc<Sensitive>,
}

impl Seal {
    pub(super) fn new(
        key: &Key,
        [config, planned]: [&[u8]; 2],
        sensitive: &Arc<Sensitive>,
    ) -> Self {
        // An entry's fingerprint hashes the same inputs, so the prefix keeps this key distinct.
        Self { secret: key.digest(&[b"seal", b"", config, planned]), sensitive: sensitive.clone() }
    }

    pub(super) fn reply(&self, reply: Reply) -> Option<Reply> {
        if !self.sensitive.is_in_use() {
            return Some(reply);
        }
        Some(Reply {
            sealed: Some(close(&self.secret, &reply)?),
            headers: Vec::new(),
            body: String::new(),
            ..reply
        })
    }

    /// Encrypts a snapshot. Non-sensitive attributes stay readable, to match the entry with state.
    pub(super) fn snapshot(&self, snapshot: Snapshot) -> Option<Snapshot> {
        if !self.sensitive.is_in_use() {
            return Some(snapshot);
        }
        let mut attributes: Map<String, Value> = serde_json::from_str(&snapshot.state).ok()?;
        attributes.retain(|_, value| {
            let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
            // A string may hold a nested document, in which a short secret would not be detected.
            !text.contains(['{', '[']) && self.sensitive.storable_id(&text) == text
        });
        let (sealed, state) =
            (Some(close(&self.secret, &snapshot)?), Value::Object(attributes).to_string());
        Some(Snapshot { sealed, state, private: String::new(), identity: None, ..snapshot })
    }

    pub(super) fn open_reply(&self, reply: &Reply) -> Option<Reply> {
        reply
            .sealed
            .as_ref()
            .map_or_else(|| Some(reply.clone()), |sealed| open(&self.secret, sealed))
    }

    pub(super) fn open_snapshot(&self, snapshot: &Snapshot) -> Option<Snapshot> {
        snapshot
            .sealed
            .as_ref()
            .map_or_else(|| Some(snapshot.clone()), |sealed| open(&self.secret, sealed))
    }

    /// Returns a public key, so that `tfbox recover`, which has no plan, can encrypt the user's id.
    pub(super) fn recipient(&self) -> Option<String> {
        let own = self.private_key().filter(|_| self.sensitive.is_in_use())?;
        Some(BASE64.encode(own.compute_public_key().ok()?))
    }

    pub(super) fn open_id(&self, sealed: &str) -> Option<String> {
        let (sender, sealed) = sealed.split_once(' ')?;
        open(&shared_secret(&self.private_key()?, sender)?, sealed)
    }

    fn private_key(&self) -> Option<PrivateKey> {
        PrivateKey::from_private_key(&X25519, &Sha256::digest(self.secret)).ok()
    }
}

pub(super) fn seal_id(id: &str, recipient: &str) -> Option<String> {
    let own = PrivateKey::generate(&X25519).ok()?;
    let sealed = close(&shared_secret(&own, recipient)?, &id)?;
    Some(format!("{} {sealed}", BASE64.encode(own.compute_public_key().ok()?)))
}

fn shared_secret(own: &PrivateKey, other: &str) -> Option<[u8; 32]> {
    let other = UnparsedPublicKey::new(&X25519, BASE64.decode(other).ok()?);
    agree(own, other, (), |secret| Ok(Sha256::digest(secret).into())).ok()
}

fn close(secret: &[u8; 32], value: &impl Serialize) -> Option<String> {
    let (key, mut bytes) =
        (RandomizedNonceKey::new(&AES_256_GCM, secret).ok()?, serde_json::to_vec(value).ok()?);
    let nonce = key.seal_in_place_append_tag(Aad::empty(), &mut bytes).ok()?;
    Some(BASE64.encode([&nonce.as_ref()[..], &bytes].concat()))
}

fn open<T: DeserializeOwned>(secret: &[u8; 32], sealed: &str) -> Option<T> {
    let (key, mut bytes) =
        (RandomizedNonceKey::new(&AES_256_GCM, secret).ok()?, BASE64.decode(sealed).ok()?);
    let (nonce, rest) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
    let nonce = Nonce::assume_unique_for_key(*nonce);
    serde_json::from_slice(key.open_in_place(nonce, Aad::empty(), rest).ok()?).ok()
}
