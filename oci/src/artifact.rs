//! The CNCF's layout for WebAssembly in a registry: a config, and the component as the one layer.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::json;
use tfbox_runtime::{Provider, text};
use wit_parser::decoding::{DecodedWasm, decode};

use crate::registry::MANIFEST;
use crate::report::Meter;
use crate::{Digest, MAX_COMPONENT_BYTES, Registry};

const CONFIG: &str = "application/vnd.wasm.config.v0+json";
const LAYER: &str = "application/wasm";

/// Some tools require a creation time. A fixed time keeps the digest reproducible.
const CREATED: &str = "1970-01-01T00:00:00Z";

pub struct Artifact {
    wasm: Arc<[u8]>,
    config: Arc<[u8]>,
    manifest: Vec<u8>,
}

/// What a push did to its tag.
pub enum Pushed {
    New,
    Unchanged,
    MovedFrom(Digest),
}

#[derive(Deserialize)]
struct Manifest {
    layers: Vec<Layer>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layer {
    media_type: String,
    digest: String,
    size: u64,
}

impl Artifact {
    /// Builds the artifact for `wasm`. `provider` must have been loaded from the same bytes.
    pub fn of(wasm: Arc<[u8]>, provider: &Provider) -> Result<Self> {
        let DecodedWasm::Component(resolve, world) = decode(&wasm)? else {
            bail!("it is a WIT package, not a provider");
        };
        let exports: Vec<_> =
            resolve.worlds[world].exports.keys().map(|key| resolve.name_world_key(key)).collect();
        let (layer, about) = (Digest::of(&wasm), provider.manifest());
        let config = serde_json::to_vec(&json!({
            "architecture": "wasm",
            "component": { "exports": exports, "imports": provider.imports() },
            "created": CREATED,
            "layerDigests": [layer],
            "os": "wasip2",
        }))?;
        // `oras pull` saves the layer under this file name.
        let mut file = about.name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        file += ".wasm";
        let manifest = serde_json::to_vec(&json!({
            "annotations": { "org.opencontainers.image.version": about.version },
            "config": { "digest": Digest::of(&config), "mediaType": CONFIG, "size": config.len() },
            "layers": [{
                "annotations": { "org.opencontainers.image.title": file },
                "digest": layer,
                "mediaType": LAYER,
                "size": wasm.len(),
            }],
            "mediaType": MANIFEST,
            "schemaVersion": 2,
        }))?;
        Ok(Self { wasm, config: config.into(), manifest })
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.manifest)
    }

    pub async fn push(&self, registry: &mut Registry, tag: &str) -> Result<Pushed> {
        let earlier = registry.tagged(tag).await?;
        let meter = registry.start_transfer(self.wasm.len() as u64);
        registry.put_blob(&self.wasm, &meter).await?;
        registry.put_blob(&self.config, &Meter::default()).await?;
        if earlier.as_ref() == Some(&self.manifest) {
            return Ok(Pushed::Unchanged);
        }
        // The manifest is pushed last, so that the tag never points to an incomplete artifact.
        registry.put_manifest(tag, &self.manifest).await?;
        Ok(earlier.map_or(Pushed::New, |it| Pushed::MovedFrom(Digest::of(&it))))
    }
}

/// Returns the digest and size of a manifest's component. The config is unused, so isn't checked.
pub fn component(manifest: &[u8]) -> Result<(Digest, u64)> {
    const FOREIGN: &str = "it is not a WebAssembly artifact";
    let manifest: Manifest = serde_json::from_slice(manifest)
        .map_err(|_| anyhow!("{FOREIGN}: its manifest is an index of images, or is malformed"))?;
    let [layer] = &manifest.layers[..] else {
        bail!("{FOREIGN}: it has {} layers, not one", manifest.layers.len());
    };
    ensure!(
        layer.media_type == LAYER,
        "{FOREIGN}: its layer is {}, not {LAYER}",
        text::line(&layer.media_type, 100)
    );
    let digest =
        layer.digest.clone().try_into().map_err(|problem| anyhow!("{FOREIGN}: {problem}"))?;
    ensure!(
        layer.size <= MAX_COMPONENT_BYTES,
        "it is larger than 1 GiB, the most that a component may be"
    );
    Ok((digest, layer.size))
}
