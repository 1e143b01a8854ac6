//! The handshake between the engine and a plugin that it has started, before they connect.

use std::path::Path;
use std::{env, io};

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use tokio::net::UnixListener;
use tokio_rustls::TlsAcceptor;

use crate::{PROTOCOL_VERSION, tls};

const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

/// A socket that only the engine that started this process can use.
pub struct Handshake {
    pub(crate) listener: UnixListener,
    pub(crate) tls: TlsAcceptor,
    line: String,
}

impl Handshake {
    /// Reads the engine's side of the handshake from the environment, and listens on `socket`.
    pub fn new(socket: &Path) -> io::Result<Self> {
        let given = |name| env::var(name).unwrap_or_default();
        if given("TF_PLUGIN_MAGIC_COOKIE") != COOKIE {
            return Err(io::Error::other("this is a plugin, for terraform or tofu to start"));
        }
        if !given("PLUGIN_PROTOCOL_VERSIONS")
            .split(',')
            .any(|it| it.parse() == Ok(PROTOCOL_VERSION))
        {
            return Err(io::Error::other("the engine is too old: it lacks plugin protocol 6"));
        }
        let engine = given("PLUGIN_CLIENT_CERT");
        if engine.is_empty() {
            return Err(io::Error::other(
                "the engine gave no certificate: unset TF_DISABLE_PLUGIN_TLS",
            ));
        }
        let (tls, certificate) = tls::acceptor(&engine).map_err(|cause| {
            io::Error::other(format!("can't set up TLS with the engine's certificate: {cause}"))
        })?;
        let certificate = BASE64_STANDARD_NO_PAD.encode(certificate);
        let line = format!("1|{PROTOCOL_VERSION}|unix|{}|grpc|{certificate}", socket.display());
        Ok(Self { listener: UnixListener::bind(socket)?, tls, line })
    }

    /// Returns the plugin's side of the handshake, which must be its first line of standard output.
    pub fn line(&self) -> &str {
        &self.line
    }
}
