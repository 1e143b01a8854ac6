//! Forwards calls from the engine that started this process to a provider in another process.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use hyper::body::Incoming;
use hyper::client::conn::http2::{self as client, SendRequest};
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::UnixStream;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::Service as _;

use crate::Handshake;
use crate::server::{self, WINDOW};
use crate::wire::controller::Empty;
use crate::wire::controller::grpc_controller_server::{GrpcController, GrpcControllerServer};

/// How long to wait for the engine to disconnect, which it does once its `Shutdown` call returns.
const HANGS_UP_WITHIN: Duration = Duration::from_millis(500);

#[derive(Clone)]
struct Relay {
    /// A single connection, so that the session stays the same however often the engine reconnects.
    provider: Shared<BoxFuture<'static, Result<SendRequest<Incoming>, String>>>,
    shutdown: Arc<Notify>,
}

/// Answers the engine until it asks the plugin to exit.
///
/// `provider` connects to a socket that [`serve`](crate::serve) listens on, and is first polled
/// when a call needs it. If it fails, every call fails with its message, which the engine shows.
pub async fn relay(
    handshake: Handshake,
    provider: impl Future<Output = Result<UnixStream, String>> + Send + 'static,
) {
    let provider = async { connect(provider.await?).await.map_err(|cause| lost(&cause)) };
    let relay = Relay { provider: provider.boxed().shared(), shutdown: Arc::default() };
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            stream = server::accept(&handshake.listener) => {
                connections.spawn(relay.clone().answer(handshake.tls.clone(), stream));
            }
            Some(_) = connections.join_next() => {}
            () = relay.shutdown.notified() => break,
        }
    }
    let _ = tokio::time::timeout(HANGS_UP_WITHIN, connections.join_all()).await;
}

async fn connect(stream: UnixStream) -> hyper::Result<SendRequest<Incoming>> {
    let (sender, connection) = client::Builder::new(TokioExecutor::new())
        .initial_stream_window_size(WINDOW)
        .initial_connection_window_size(WINDOW)
        .handshake(TokioIo::new(stream))
        .await?;
    tokio::spawn(connection);
    Ok(sender)
}

fn lost(cause: &hyper::Error) -> String {
    format!("tfbox: lost the process that runs the provider: {cause}")
}

impl Relay {
    async fn answer(self, tls: TlsAcceptor, stream: UnixStream) {
        let stream = match tls.accept(stream).await {
            Ok(stream) => stream,
            Err(cause) => {
                return tracing::warn!("refused a client that is not the engine: {cause}");
            }
        };
        let service = service_fn(move |request| self.clone().route(request));
        if let Err(cause) = server::http2().serve_connection(TokioIo::new(stream), service).await {
            tracing::trace!("a connection from the engine ended: {cause}");
        }
    }

    async fn route(self, request: Request<Incoming>) -> Result<Response<Body>, Infallible> {
        if !request.uri().path().starts_with("/tfplugin6.") {
            // This answers "unimplemented" for the stdio and broker services, which the engine allows.
            return GrpcControllerServer::new(self).call(request).await;
        }
        let answer = async {
            self.provider.await?.send_request(request).await.map_err(|cause| lost(&cause))
        };
        Ok(match answer.await {
            Ok(response) => response.map(Body::new),
            Err(message) => Status::failed_precondition(message).into_http(),
        })
    }
}

#[tonic::async_trait]
impl GrpcController for Relay {
    async fn shutdown(&self, _: tonic::Request<Empty>) -> Result<tonic::Response<Empty>, Status> {
        self.shutdown.notify_one();
        Ok(tonic::Response::new(Empty {}))
    }
}
