//! A provider that does nothing: it gives each call the answer that tfbox gave it in an earlier run.
//!
//! The engine then does exactly the work that it does under tfbox, and nothing else runs.

use std::collections::HashMap;
use std::convert::Infallible;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Bytes, Incoming};
use hyper::client::conn::http2::{self as client, SendRequest};
use hyper::server::conn::http2 as server;
use hyper::service::service_fn;
use hyper::{HeaderMap, Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::{Value, json};
use tfbox_tests::{Project, Run};
use tokio::net::{UnixListener, UnixStream};
use tokio::runtime::{Builder, Runtime};

const REATTACH: &str = "TF_REATTACH_PROVIDERS";
const WINDOW: u32 = 16 << 20;
const UNIMPLEMENTED: u32 = 12;

/// Each answer, by its call's method and message.
type Answers = Arc<Mutex<HashMap<(String, Bytes), Bytes>>>;

pub struct Floor {
    reattach: String,
    /// A script that wraps the engine, to put this server between the engine and tfbox.
    wrapper: PathBuf,
    /// Holds tfbox's own `TF_REATTACH_PROVIDERS` while a run is recorded.
    upstream: PathBuf,
    _server: Runtime,
}

impl Floor {
    pub fn start(project: &Project, source: &str) -> Self {
        let folder = project.outside("floor");
        fs::create_dir(&folder).unwrap();
        let (socket, upstream) = (folder.join("socket"), folder.join("upstream"));
        let reattach = json!({ source: {
            "Protocol": "grpc", "ProtocolVersion": 6, "Pid": std::process::id(), "Test": true,
            "Addr": { "Network": "unix", "String": socket },
        }});

        let (wrapper, engine) = (folder.join(project.engine().name()), project.engine().path());
        let script = format!(
            "#!/bin/sh\nprintf %s \"${REATTACH}\" >{upstream:?}\n\
             {REATTACH}='{reattach}' exec {engine:?} \"$@\"\n"
        );
        fs::write(&wrapper, script).unwrap();
        fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();

        let server = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = server.block_on(async { UnixListener::bind(socket).unwrap() });
        server.spawn(accept(listener, upstream.clone()));
        Self { reattach: reattach.to_string(), wrapper, upstream, _server: server }
    }

    /// Runs a tfbox command, and records its answers.
    pub fn record(&self, tfbox: Run) {
        tfbox.env("TFBOX_ENGINE", &self.wrapper).succeeds();
        fs::remove_file(&self.upstream).unwrap();
    }

    /// Makes a plain engine use this provider. A call that was never recorded fails the run.
    pub fn attach(&self, engine: Run) -> Run {
        engine.env(REATTACH, &self.reattach)
    }
}

async fn accept(listener: UnixListener, upstream: PathBuf) {
    let answers = Answers::default();
    while let Ok((stream, _)) = listener.accept().await {
        let (answers, tfbox) = (answers.clone(), connect(&upstream).await);
        let service = service_fn(move |call| answer(call, answers.clone(), tfbox.clone()));
        let mut http = server::Builder::new(TokioExecutor::new());
        http.initial_stream_window_size(WINDOW).initial_connection_window_size(WINDOW);
        tokio::spawn(http.serve_connection(TokioIo::new(stream), service));
    }
}

async fn connect(upstream: &Path) -> Option<SendRequest<Full<Bytes>>> {
    let providers: Value = serde_json::from_slice(&fs::read(upstream).ok()?).ok()?;
    let socket = providers.as_object()?.values().next()?["Addr"]["String"].as_str()?;
    let stream = TokioIo::new(UnixStream::connect(socket).await.ok()?);
    let (sender, connection) = client::handshake(TokioExecutor::new(), stream).await.ok()?;
    tokio::spawn(connection);
    Some(sender)
}

async fn answer(
    call: Request<Incoming>,
    answers: Answers,
    tfbox: Option<SendRequest<Full<Bytes>>>,
) -> hyper::Result<Response<impl Body<Data = Bytes, Error = Infallible>>> {
    let (head, message) = call.into_parts();
    // The engine's other services are streams that never end.
    if !head.uri.path().starts_with("/tfplugin6.") {
        return Ok(grpc(None));
    }
    let key = (head.uri.path().to_owned(), message.collect().await?.to_bytes());
    if let Some(mut tfbox) = tfbox {
        let reply = tfbox.send_request(Request::from_parts(head, key.1.clone().into())).await?;
        let reply = reply.into_body().collect().await?.to_bytes();
        answers.lock().unwrap().insert(key.clone(), reply);
    }
    Ok(grpc(answers.lock().unwrap().get(&key).cloned()))
}

fn grpc(message: Option<Bytes>) -> Response<impl Body<Data = Bytes, Error = Infallible>> {
    let mut trailers = HeaderMap::new();
    trailers.insert("grpc-status", if message.is_some() { 0 } else { UNIMPLEMENTED }.into());
    let body = Full::new(message.unwrap_or_default());
    let body = body.with_trailers(std::future::ready(Some(Ok(trailers))));
    Response::builder().header("content-type", "application/grpc").body(body).unwrap()
}
