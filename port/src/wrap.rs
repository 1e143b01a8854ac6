//! Wraps Go's output, a core module for WASI preview 1, as a component.

use std::path::Path;

use anyhow::Result;
use include_dir::{Dir, include_dir};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};
use wit_parser::Resolve;

pub static CONTRACT: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../wit");
const WORLD: &str = include_str!("../../guest-sdk/go/port.wit");

/// `scratch` is a temporary folder, which this function may create.
pub fn as_component(mut core: Vec<u8>, scratch: &Path) -> Result<Vec<u8>> {
    CONTRACT.extract(scratch)?;
    let mut resolve = Resolve::default();
    resolve.push_dir(scratch)?;
    resolve.push_dir(scratch.join("process"))?;
    let package = resolve.push_str("port.wit", WORLD)?;
    let world = resolve.select_world(&[package], None)?;
    embed_component_metadata(&mut core, &resolve, world, StringEncoding::UTF8)?;
    ComponentEncoder::default()
        .module(&core)?
        .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?
        .encode()
}
