//! Points the engine to providers that are running already, so that it doesn't look for them.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use tokio::process::Command;

use crate::{Engine, variable};

pub const VARIABLE: &str = "TF_REATTACH_PROVIDERS";

/// The providers that the user has attached some other way, such as under a debugger.
pub fn inherited() -> Result<Map<String, Value>> {
    variable(VARIABLE).map_or(Ok(Map::new()), |json| {
        serde_json::from_slice(json.as_encoded_bytes()).context(VARIABLE)
    })
}

/// For a command that starts no provider. Even that fails if it can't find one in the lock file.
pub fn none(engine: &Engine, command: &mut Command) -> Result<()> {
    command.env(VARIABLE, value(engine, |_| "/dev/null".into())?);
    Ok(())
}

/// Points the engine to a socket for each sandboxed provider, by its place in `tfbox.toml`.
pub fn value(engine: &Engine, socket: impl Fn(usize) -> PathBuf) -> Result<String> {
    let mut reattach = inherited()?;
    for (number, source) in engine.sandboxed.iter().enumerate() {
        let server = json!({
            "Protocol": "grpc",
            "ProtocolVersion": tfbox_plugin::PROTOCOL_VERSION,
            "Pid": std::process::id(),
            // Tells the engine that the process isn't its to end. It crashes without this.
            "Test": true,
            "Addr": { "Network": "unix", "String": socket(number).to_string_lossy() },
        });
        reattach.retain(|other, _| !other.parse().is_ok_and(|other| source.meets(&other)));
        reattach.extend(source.spellings().into_iter().map(|source| (source, server.clone())));
    }
    Ok(Value::Object(reattach).to_string())
}
