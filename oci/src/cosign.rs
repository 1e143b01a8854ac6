//! Finds and verifies what `cosign sign --key` writes, in both of its formats.

use anyhow::{Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::key::Key;
use super::{Digest, Registry};
use crate::report::Meter;

const BUNDLE: &str = "application/vnd.dev.sigstore.bundle";
const SIMPLE_SIGNING: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const IN_TOTO: &str = "application/vnd.in-toto+json";

/// The predicate type of a signature. An attestation has the same form, but may report that the
/// subject is bad.
const SIGNED: &str = "https://sigstore.dev/cosign/sign/v1";

/// The maximum number of attachments, of layers per attachment, and of signatures per layer.
const MAX_ENTRIES: usize = 64;
/// The maximum size of a signature's layer, in bytes.
const LARGEST_LAYER: u64 = 1 << 20;

/// Everything needed to verify a signature again offline. The strings are in base64.
#[derive(Serialize, Deserialize)]
pub struct Signature {
    format: Format,
    payload: String,
    signature: String,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Format {
    /// An in-toto statement in a DSSE envelope, attached as a referrer. The default of cosign 3.
    Bundle,
    /// A payload stored under the tag `sha256-….sig`.
    SimpleSigning,
}

impl Signature {
    pub fn vouches_for(&self, manifest: &Digest, key: &Key) -> bool {
        let decoded = [&self.payload, &self.signature].map(|text| BASE64_STANDARD.decode(text));
        let [Ok(payload), Ok(signature)] = decoded else { return false };
        let claim = json(&payload);
        match self.format {
            Format::Bundle => {
                let head = format!("DSSEv1 {} {IN_TOTO} {} ", IN_TOTO.len(), payload.len());
                key.has_signed(&[head.as_bytes(), &payload].concat(), &signature)
                    && claim["predicateType"] == SIGNED
                    && entries(&claim["subject"]).any(|it| it["digest"]["sha256"] == manifest.hex())
            }
            Format::SimpleSigning => {
                let claim = &claim["critical"];
                key.has_signed(&payload, &signature)
                    && claim["type"] == "cosign container image signature"
                    && claim["image"]["docker-manifest-digest"] == manifest.to_string()
            }
        }
    }
}

/// Finds a signature of `manifest` by `key`.
pub async fn find(registry: &mut Registry, manifest: &Digest, key: &Key) -> Result<Signature> {
    let index = json(&registry.referrers(manifest).await?.unwrap_or_default());
    // A tag-based index lists a bundle under its config's type, so don't filter by type.
    let mut attached =
        entries(&index["manifests"]).filter_map(digest).collect::<Vec<_>>().into_iter();
    let mut holder = registry.tagged(&format!("sha256-{}.sig", manifest.hex())).await?;
    // A failure to fetch one attachment must not hide a valid signature in a later one.
    let (mut others, mut failure) = (0, None);
    loop {
        for layer in entries(&json(&holder.unwrap_or_default())["layers"]) {
            let found = signatures_in(registry, layer).await.map_err(|cause| failure = Some(cause));
            for signature in found.unwrap_or_default() {
                if signature.vouches_for(manifest, key) {
                    return Ok(signature);
                }
                others += 1;
            }
        }
        let Some(next) = attached.next() else { break };
        // The index may list deleted manifests. Only the signature is trusted, not its manifest.
        let found = registry.tagged(&next.to_string()).await.map_err(|cause| failure = Some(cause));
        holder = found.unwrap_or_default();
    }
    failure.map_or(Ok(()), Err)?;
    match others {
        0 => bail!("the registry has no signature for {manifest}"),
        _ => bail!("no signature was made by that key for {manifest} ({others} found)"),
    }
}

async fn signatures_in(registry: &mut Registry, layer: &Value) -> Result<Vec<Signature>> {
    let format = match layer["mediaType"].as_str() {
        Some(SIMPLE_SIGNING) => Format::SimpleSigning,
        Some(kind) if kind.starts_with(BUNDLE) => Format::Bundle,
        _ => return Ok(Vec::new()),
    };
    let size = layer["size"].as_u64().filter(|size| *size <= LARGEST_LAYER);
    let Some((digest, size)) = digest(layer).zip(size) else { return Ok(Vec::new()) };
    let blob = registry.blob(&digest, size, &Meter::default()).await?;
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    Ok(match format {
        Format::SimpleSigning => {
            let signature = text(&layer["annotations"]["dev.cosignproject.cosign/signature"]);
            vec![Signature { format, payload: BASE64_STANDARD.encode(blob), signature }]
        }
        Format::Bundle => {
            let envelope = &json(&blob)["dsseEnvelope"];
            let payload = text(&envelope["payload"]);
            entries(&envelope["signatures"])
                .map(|it| Signature {
                    format,
                    payload: payload.clone(),
                    signature: text(&it["sig"]),
                })
                .collect()
        }
    })
}

/// Parses JSON. Invalid JSON becomes null, which holds no signature.
fn json(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes).unwrap_or_default()
}

/// Returns the last entries of a list, newest first, since new signatures are appended.
fn entries(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten().rev().take(MAX_ENTRIES)
}

fn digest(descriptor: &Value) -> Option<Digest> {
    descriptor["digest"].as_str()?.to_owned().try_into().ok()
}
