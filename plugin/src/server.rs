use std::convert::Infallible;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tfbox_runtime::Provider;
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;
use tonic::body::Body;
use tonic::codegen::Service as _;

use crate::service::Service;
use crate::wire::proto::provider_server::ProviderServer;

/// The HTTP/2 flow-control window, large enough that a value of many megabytes doesn't stall.
pub(crate) const WINDOW: u32 = 16 << 20;

/// Answers the engine's connections on `listener`, until the future is dropped.
///
/// The engine opens a connection for each provider configuration, so each connection gets its own
/// session. The engine's `StopProvider` call cancels the provider's whole run. There is no TLS, so
/// the socket must be accessible only to the current user.
pub async fn serve(provider: Provider, listener: UnixListener) -> Infallible {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            stream = accept(&listener) => drop(connections.spawn(answer(provider.clone(), stream))),
            Some(_) = connections.join_next() => {}
        }
    }
}

pub(crate) async fn accept(listener: &UnixListener) -> UnixStream {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => return stream,
            Err(cause) => {
                // Errors such as running out of file descriptors are temporary, so retry.
                tracing::warn!("could not accept a connection from the engine: {cause}");
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        }
    }
}

pub(crate) fn http2() -> http2::Builder<TokioExecutor> {
    let mut builder = http2::Builder::new(TokioExecutor::new());
    builder
        .initial_stream_window_size(WINDOW)
        .initial_connection_window_size(WINDOW)
        .max_concurrent_streams(None);
    builder
}

async fn answer(provider: Provider, stream: UnixStream) {
    // gRPC's size limit is off, because the policy's `limits.value` already limits values, and its
    // error names the setting.
    let server = ProviderServer::new(Service::new(&provider)).max_decoding_message_size(usize::MAX);
    let served = http2().serve_connection(
        TokioIo::new(stream),
        service_fn(move |request| route(server.clone(), request)),
    );
    if let Err(cause) = served.await {
        tracing::trace!("a connection from the engine ended: {cause}");
    }
}

async fn route(
    mut server: ProviderServer<Service>,
    request: Request<Incoming>,
) -> Result<Response<Body>, Infallible> {
    if request.uri().path() == "/plugin.GRPCStdio/StreamStdio" {
        // Keep this stream open, as a native provider does. The engine drops a connection that has
        // had no open call for 30 minutes, and the next connection would be unconfigured.
        return std::future::pending().await;
    }
    server.call(request).await
}
