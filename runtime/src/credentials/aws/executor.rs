//! Sends the requests and runs the commands that are needed to get AWS keys.

use bytes::Bytes;
use futures_util::future::BoxFuture;

use crate::credentials::Transport;
use crate::policy::credentials::Source;

/// How a program reaches the services and commands that give AWS keys. An error is a message.
pub trait Executor: Sync {
    /// Sends a request. A `nearby` request is for a local service, such as instance metadata, so it
    /// must bypass any proxy and have a short timeout.
    fn send(
        &self,
        request: http::Request<Bytes>,
        nearby: bool,
    ) -> BoxFuture<'_, Result<http::Response<Bytes>, String>>;

    /// Runs a profile's `credential_process` in a shell, and returns its output.
    fn run<'a>(&'a self, line: &'a str) -> BoxFuture<'a, Result<String, String>>;
}

#[derive(Clone, Copy)]
pub(crate) enum Runner<'a> {
    /// The work uses an operation's proxy, TLS settings, deadline, cancellation and audit log.
    Operation(&'a dyn Transport),
    Program(&'a dyn Executor),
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
