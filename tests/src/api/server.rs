//! The sockets behind the fake API.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio_rustls::TlsAcceptor;

use super::{Request, State};

type Shared = Arc<Mutex<State>>;

/// Serves `listener` until the returned runtime is shut down.
pub(super) fn spawn(
    listener: std::net::TcpListener,
    tls: Option<TlsAcceptor>,
    state: Shared,
) -> Runtime {
    listener.set_nonblocking(true).unwrap();
    let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    runtime
        .spawn(async move { accept(TcpListener::from_std(listener).unwrap(), tls, state).await });
    runtime
}

async fn accept(listener: TcpListener, tls: Option<TlsAcceptor>, state: Shared) {
    while let Ok((stream, _)) = listener.accept().await {
        let connection = {
            let connections = &mut state.lock().unwrap().connections;
            connections.push(Instant::now());
            connections.len() - 1
        };
        let (tls, state) = (tls.clone(), Arc::clone(&state));
        // A connection's error is dropped: tests break connections on purpose, from both ends.
        tokio::spawn(async move {
            stream.set_nodelay(true)?;
            match tls {
                Some(tls) => serve(tls.accept(stream).await?, connection, &state).await,
                None => serve(stream, connection, &state).await,
            }
        });
    }
}

async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    connection: usize,
    state: &Shared,
) -> io::Result<()> {
    let service = service_fn(|request| async move {
        let request = receive(request, connection).await?;
        let reply = state.lock().unwrap().answer(request);
        reply.deliver().await
    });
    http1::Builder::new()
        .serve_connection(TokioIo::new(stream), service)
        .await
        .map_err(io::Error::other)
}

async fn receive(request: http::Request<Incoming>, connection: usize) -> io::Result<Request> {
    let at = Instant::now();
    let (head, body) = request.into_parts();
    Ok(Request {
        method: head.method.to_string(),
        path: head.uri.path().to_owned(),
        query: head.uri.query().map(str::to_owned),
        headers: head.headers,
        body: body.collect().await.map_err(io::Error::other)?.to_bytes(),
        at,
        connection,
    })
}
