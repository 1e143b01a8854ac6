//! Hands the sandboxed providers to the engine, on sockets in a folder that only the user can enter.

use std::convert::Infallible;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use tempfile::TempDir;
use tokio::net::UnixListener;
use tokio::task::JoinSet;

use super::Loaded;
use crate::folders::variable;

const REATTACH: &str = "TF_REATTACH_PROVIDERS";

/// A socket's whole path must fit in about 100 bytes.
const LONGEST_TEMP_DIR: usize = 55;

pub struct Sockets {
    folder: TempDir,
    reattach: Map<String, Value>,
    _servers: JoinSet<Infallible>,
}

/// The providers that the user has attached some other way, such as under a debugger.
pub fn inherited() -> Result<Map<String, Value>> {
    variable(REATTACH).map_or(Ok(Map::new()), |json| {
        serde_json::from_slice(json.as_encoded_bytes()).context(REATTACH)
    })
}

impl Sockets {
    pub fn serve(providers: &[Loaded]) -> Result<Self> {
        let parent = Some(std::env::temp_dir())
            .filter(|path| path.is_absolute() && path.as_os_str().len() <= LONGEST_TEMP_DIR);
        let parent = parent.unwrap_or_else(|| "/tmp".into());
        let private = std::fs::Permissions::from_mode(0o700);
        let folder =
            tempfile::Builder::new().prefix("tfbox").permissions(private).tempdir_in(&parent);
        let folder = folder
            .with_context(|| format!("can't make a folder for sockets in {}", parent.display()))?;
        std::fs::create_dir(native_folder(folder.path()))?;

        let (mut reattach, mut servers) = (inherited()?, JoinSet::new());
        for (number, (entry, provider)) in providers.iter().enumerate() {
            let path = folder.path().join(format!("{number}.sock"));
            servers.spawn(tfbox_plugin::serve(provider.clone(), UnixListener::bind(&path)?));
            let server = json!({
                "Protocol": "grpc",
                "ProtocolVersion": tfbox_plugin::PROTOCOL_VERSION,
                "Pid": std::process::id(),
                // Tells the engine that the process isn't its to end. It crashes without this.
                "Test": true,
                "Addr": { "Network": "unix", "String": path.to_string_lossy() },
            });
            reattach.retain(|source, _| {
                !source.parse().is_ok_and(|source| entry.source.meets(&source))
            });
            reattach.extend(
                entry.source.spellings().into_iter().map(|source| (source, server.clone())),
            );
        }
        Ok(Self { folder, reattach, _servers: servers })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn introduce_to(&self, engine: &mut tokio::process::Command) {
        engine.env(REATTACH, Value::Object(self.reattach.clone()).to_string());
        engine.env("PLUGIN_UNIX_SOCKET_DIR", native_folder(self.folder()));
    }
}

/// Where native providers are told to put their sockets.
pub fn native_folder(folder: &Path) -> PathBuf {
    folder.join("n")
}
