//! The JSON input of `tfbox call`.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::value::RawValue;
use tfbox_runtime::text;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    pub config: Option<Box<RawValue>>,
    pub state: Option<Box<RawValue>>,
    pub id: Option<String>,
    #[serde(default)]
    pub arguments: Vec<Box<RawValue>>,
}

pub fn read(argument: &str, folder: &Path) -> Result<String> {
    let path = match argument.strip_prefix('@') {
        Some(file) => folder.join(file),
        None if argument == "-" => "/dev/stdin".into(),
        None => return Ok(argument.into()),
    };
    text::read(&path).with_context(|| format!("can't read {}", path.display()))
}
