//! Serves the sandboxed providers to the engine, on sockets in a folder private to the user.

use std::convert::Infallible;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;
use tfbox_engine::{Engine, reattach};
use tokio::net::UnixListener;
use tokio::task::JoinSet;

use super::Loaded;

/// A socket's whole path must fit in about 100 bytes.
const LONGEST_TEMP_DIR: usize = 55;

pub struct Sockets {
    folder: TempDir,
    reattach: String,
    /// Each provider's source, and its socket.
    pub served: Vec<(String, PathBuf)>,
    _servers: JoinSet<Infallible>,
}

impl Sockets {
    /// A sandboxed provider that isn't among `providers` gets a socket that nothing listens on, so
    /// the engine can never run it natively.
    pub fn serve(providers: &[Loaded], engine: &Engine) -> Result<Self> {
        let folder = private_folder()?;
        std::fs::create_dir(native_folder(folder.path()))?;

        let socket = |number: usize| socket(folder.path(), number);
        let mut servers = JoinSet::new();
        let mut served = Vec::new();
        for (number, source) in engine.sandboxed.iter().enumerate() {
            let Some((_, provider)) = providers.iter().find(|it| it.0.source == *source) else {
                continue;
            };
            servers
                .spawn(tfbox_plugin::serve(provider.clone(), UnixListener::bind(socket(number))?));
            served.push((source.to_string(), socket(number)));
        }
        Ok(Self { reattach: reattach::value(engine, socket)?, folder, served, _servers: servers })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn introduce_to(&self, engine: &mut tokio::process::Command) {
        engine.env(reattach::VARIABLE, &self.reattach);
        engine.env("PLUGIN_UNIX_SOCKET_DIR", native_folder(self.folder()));
    }
}

/// Creates a temporary folder for sockets, which only the user can access.
pub fn private_folder() -> Result<TempDir> {
    let parent = Some(std::env::temp_dir())
        .filter(|path| path.is_absolute() && path.as_os_str().len() <= LONGEST_TEMP_DIR);
    let parent = parent.unwrap_or_else(|| "/tmp".into());
    let private = std::fs::Permissions::from_mode(0o700);
    let folder = tempfile::Builder::new().prefix("tfbox").permissions(private).tempdir_in(&parent);
    folder.with_context(|| format!("can't make a folder for sockets in {}", parent.display()))
}

fn socket(folder: &Path, number: usize) -> PathBuf {
    folder.join(format!("{number}.sock"))
}

/// Returns the folder in which native providers are told to create their sockets.
pub fn native_folder(folder: &Path) -> PathBuf {
    folder.join("n")
}
