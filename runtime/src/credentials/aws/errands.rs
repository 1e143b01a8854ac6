//! The requests and commands that it takes to get AWS keys, and who carries them out.

use bytes::Bytes;
use futures_util::future::BoxFuture;

use crate::credentials::Transport;
use crate::policy::credentials::Source;

/// How a program reaches the services and commands that give AWS keys. An error is a message.
pub trait Errands: Sync {
    /// Sends a request. One that is `nearby` is for a service of the machine's own, so it must pass
    /// no proxy, and give up soon.
    fn send(
        &self,
        request: http::Request<Bytes>,
        nearby: bool,
    ) -> BoxFuture<'_, Result<http::Response<Bytes>, String>>;

    /// What a profile's `credential_process` prints, when a shell runs it.
    fn run<'a>(&'a self, line: &'a str) -> BoxFuture<'a, Result<String, String>>;
}

#[derive(Clone, Copy)]
pub(crate) enum Runner<'a> {
    /// They share its proxy, TLS settings, deadline, cancel and audit log.
    Operation(&'a dyn Transport),
    Program(&'a dyn Errands),
}

impl Runner<'_> {
    pub(super) async fn send(
        self,
        request: http::Request<Bytes>,
        nearby: bool,
    ) -> Result<http::Response<Bytes>, String> {
        match self {
            Self::Operation(it) => it.send(request, nearby).await,
            Self::Program(it) => it.send(request, nearby).await,
        }
    }

    pub(super) async fn read(self, source: &Source) -> Result<String, String> {
        match (self, source) {
            (Self::Operation(it), _) => source.read(it.status()).await,
            (Self::Program(it), Source::Command(command)) => {
                let output = it.run(command.shell_line.as_ref().unwrap_or(&command.program)).await;
                output.map_err(|problem| format!("{source} {problem}"))
            }
            (Self::Program(_), _) => Err(format!("{source} is for a provider alone")),
        }
    }
}
