//! Points the engine to providers that are already running, so that it doesn't look for them.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use tokio::process::Command;

use crate::{Engine, variable};

pub const VARIABLE: &str = "TF_REATTACH_PROVIDERS";

/// Returns the providers that the user has already attached, such as under a debugger.
pub fn inherited() -> Result<Map<String, Value>> {
    variable(VARIABLE).map_or(Ok(Map::new()), |json| {
        serde_json::from_slice(json.as_encoded_bytes()).context(VARIABLE)
    })
}

/// Attaches placeholders for a command that starts no provider. Without them, even such a command
/// fails if it can't find a provider that the lock file lists.
pub fn none(engine: &Engine, command: &mut Command) -> Result<()> {
    command.env(VARIABLE, value(engine, |_| "/dev/null".into())?);
    Ok(())
}

/// Returns the value of [`VARIABLE`] that points the engine to each sandboxed provider's socket.
/// `socket` gets the provider's index in [`Engine::sandboxed`].
pub fn value(engine: &Engine, socket: impl Fn(usize) -> PathBuf) -> Result<String> {
    let mut reattach = inherited()?;
    for (number, source) in engine.sandboxed.iter().enumerate() {
        let server = json!({
            "Protocol": "grpc",
            "ProtocolVersion": tfbox_plugin::PROTOCOL_VERSION,
            "Pid": std::process::id(),
            // Tells the engine not to kill the process. The engine crashes without this.
            "Test": true,
            "Addr": { "Network": "unix", "String": socket(number).to_string_lossy() },
        });
        reattach.retain(|other, _| !other.parse().is_ok_and(|other| source.meets(&other)));
        reattach.extend(source.spellings().into_iter().map(|source| (source, server.clone())));
    }
    Ok(Value::Object(reattach).to_string())
}
