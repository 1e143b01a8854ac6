//! Plain engines and Terragrunt, and the plugin that an engine starts from a mirror.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use rustix::process::{Pid, Signal, kill_process};
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use crate::{KeyPair, Outcome, Project, Run, Running, TIMEOUT};

const TERRAGRUNT: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../.tools/terragrunt/bin/terragrunt");
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

impl Project {
    /// Runs `tfbox mirror`, uses the configuration that it prints, and puts `tfbox` on PATH. The
    /// folder of native providers stands in for the registry.
    #[track_caller]
    pub fn use_mirror(&self, tfbox: &str) -> Outcome {
        let outcome = self.tfbox("mirror ../sandboxed").succeeds();
        outcome.says("direct {");
        let registry = format!("filesystem_mirror {{\npath = {:?}", self.outside("mirror"));
        fs::write(self.outside("cli.tfrc"), outcome.stdout.replace("direct {", &registry)).unwrap();
        // Every tfbox process inherits this copy of the engine's standard input.
        let program = self.outside("bin/tfbox");
        fs::write(&program, format!("#!/bin/sh\nexec {tfbox:?} \"$@\" 9<&0\n")).unwrap();
        fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
        outcome
    }

    /// Starts a plain engine, with a socket that closes once it and every tfbox process have
    /// exited.
    pub fn spawn_with_plugins(&self, engine: Run) -> (Running, UnixStream) {
        let (ours, theirs) = UnixStream::pair().unwrap();
        ours.set_read_timeout(Some(TIMEOUT)).unwrap();
        (engine.stdin(OwnedFd::from(theirs)).spawn(), ours)
    }

    /// Signals the host process that runs the providers for the plain engine's only active run.
    pub fn signal_mirror_host(&self, signal: Signal) {
        let run = fs::read_dir(self.outside("journal/runs")).unwrap().next().unwrap().unwrap();
        let id = fs::read_to_string(run.path().join("host")).unwrap();
        kill_process(Pid::from_raw(id.trim().parse().unwrap()).unwrap(), signal).unwrap();
    }

    /// Prepares a run of Terragrunt, with `tfbox` as its binary.
    pub fn terragrunt(&self, tfbox: &str, arguments: &str) -> Run {
        assert!(Path::new(TERRAGRUNT).exists(), "terragrunt is not installed: run scripts/setup");
        let run = self.command(Path::new(TERRAGRUNT), arguments);
        run.env("TG_TF_PATH", tfbox).env("TG_NON_INTERACTIVE", "true")
    }
}

/// A mirror's plugin, with the test acting as the engine. The process is killed on drop.
pub struct Plugin {
    child: Child,
    handshake: Vec<String>,
}

impl Plugin {
    /// Starts the plugin for an engine that has this PEM certificate.
    pub fn start(project: &Project, tfbox: &str, certificate: &str) -> Self {
        let mut child = Command::new(tfbox)
            .args(["mirror-plugin", "acme/test"])
            .env_clear()
            .env("TMPDIR", project.outside("tmp"))
            .env("TFBOX_JOURNAL_DIR", project.outside("journal"))
            .env("TF_PLUGIN_MAGIC_COOKIE", COOKIE)
            .env("PLUGIN_PROTOCOL_VERSIONS", "5,6")
            .env("PLUGIN_CLIENT_CERT", certificate)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { child, handshake: line.split('|').map(Into::into).collect() }
    }

    /// Whether the plugin starts to speak HTTP/2 to a client with these credentials.
    pub fn answers(&self, client: Option<&KeyPair>) -> bool {
        let mut roots = RootCertStore::empty();
        roots.add(BASE64_STANDARD_NO_PAD.decode(&self.handshake[5]).unwrap().into()).unwrap();
        let config = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
        let config =
            config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
        let config = match client {
            Some(KeyPair { certificate, key }) => {
                let certificate = CertificateDer::from_pem_slice(certificate.as_bytes()).unwrap();
                let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap();
                config.with_client_auth_cert(vec![certificate], key).unwrap()
            }
            None => config.with_no_client_auth(),
        };
        let tls = ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap();
        let socket = UnixStream::connect(&self.handshake[3]).unwrap();
        socket.set_read_timeout(Some(TIMEOUT)).unwrap();
        StreamOwned::new(tls, socket).read_exact(&mut [0]).is_ok()
    }
}

impl Drop for Plugin {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
