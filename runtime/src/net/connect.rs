//! Opens HTTP/1.1 connections, directly or through the host's proxy.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, header};
use http_body_util::Full;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_socks::tcp::Socks5Stream;
use tokio_util::task::AbortOnDropHandle;

use super::addresses::{self, System};
use super::proxies::{Proxies, Proxy};
use super::tls::Client;
use super::{Chain, Destination, Error};
use crate::policy::{HostGrant, Origin, Policy, Tls};
use crate::status::StatusTracker;

/// The connect timeout, unless the guest asks for a shorter one.
const LONGEST_CONNECT: Duration = Duration::from_secs(30);

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(super) struct Connector {
    tls: Client,
    proxies: Proxies,
    grants: Vec<HostGrant>,
    max_header_bytes: usize,
}

/// An open connection. Dropping it closes the socket, even with a request in flight.
pub(crate) struct Connection {
    pub(crate) sender: SendRequest<Full<Bytes>>,
    pub(crate) route: Route,
    pub(crate) chain: Chain,
    driver: AbortOnDropHandle<hyper::Result<()>>,
}

pub(crate) enum Route {
    /// To the origin, or through a tunnel to it.
    Direct,
    /// To a proxy that reads each request and passes it on.
    Forwarded { authorization: Option<HeaderValue> },
}

impl Connection {
    /// Returns the error that closed the connection, if no request received it. A TLS 1.3 server's
    /// rejection of the client certificate can arrive this way. The connection is unusable
    /// afterwards.
    pub(crate) async fn closed_by(&mut self) -> Option<hyper::Error> {
        const AT_ONCE: Duration = Duration::from_secs(1);
        tokio::time::timeout(AT_ONCE, &mut self.driver).await.ok()?.ok()?.err()
    }
}

impl Connector {
    pub(super) fn new(policy: &Policy, tls: &Tls) -> Result<Self, crate::Error> {
        Ok(Self {
            tls: Client::new(tls)?,
            proxies: Proxies::from_environment(),
            grants: policy.allow_hosts.clone(),
            max_header_bytes: policy.limits.headers.clamp(8192, u32::MAX.into()) as usize,
        })
    }

    pub(super) fn proxy(&self, to: Destination<'_>) -> Result<Option<&Proxy>, Error> {
        let proxy = self.proxies.for_origin(to.origin).filter(|_| !to.skips_proxy);
        proxy.map(Result::as_ref).transpose().map_err(|problem| Error::Proxy(problem.clone()))
    }

    pub(super) async fn connect(
        &self,
        status: &StatusTracker,
        to: Destination<'_>,
    ) -> Result<Connection, Error> {
        let origin = to.origin;
        let proxy = self.proxy(to)?;
        let peer = match proxy {
            Some(proxy) => format!("{origin} through the proxy {proxy}"),
            None => format!("{origin} with no proxy"),
        };
        let _waiting = status.wait_to_connect(&peer);
        let timeout = to.timeout.unwrap_or(LONGEST_CONNECT).min(LONGEST_CONNECT);
        let failure = match tokio::time::timeout(timeout, self.open(to, proxy)).await {
            Ok(Ok(connection)) => return Ok(connection),
            Ok(Err(failure)) => failure,
            Err(_) => Error::Connect { peer: String::new(), cause: io::ErrorKind::TimedOut.into() },
        };
        Err(match failure {
            Error::Connect { cause, .. } => Error::Connect { peer, cause },
            Error::Broken(cause) => Error::Connect { peer, cause: io::Error::other(cause) },
            Error::Resolve { name, cause } if proxy.is_none() => {
                Error::Resolve { name: format!("{name} with no proxy"), cause }
            }
            other => other,
        })
    }

    async fn open(&self, to: Destination<'_>, proxy: Option<&Proxy>) -> Result<Connection, Error> {
        let origin = to.origin;
        let grants = (!to.is_for_the_host).then_some(&self.grants[..]);
        let (stream, route): (Box<dyn Stream>, _) = match proxy {
            None => (Box::new(addresses::open(&System, origin, grants).await?), Route::Direct),
            Some(proxy) => {
                let stream = Box::new(addresses::open(&System, &proxy.at, None).await?);
                let (stream, _) = self.tls.secure(&proxy.at, None, stream).await?;
                let authorization = proxy.authorization.clone();
                match origin.https {
                    _ if proxy.is_socks => (socks(stream, origin, proxy).await?, Route::Direct),
                    true => (tunnel(stream, origin, authorization).await?, Route::Direct),
                    false => (stream, Route::Forwarded { authorization }),
                }
            }
        };
        let own = to.own_tls.map(|own| (own, to.has_credential));
        let (stream, chain) = self.tls.secure(origin, own, stream).await?;
        let (sender, driver) = http1::Builder::new()
            .title_case_headers(true)
            .max_headers(1000)
            .max_buf_size(self.max_header_bytes)
            .handshake(TokioIo::new(stream))
            .await
            .map_err(|error| Error::on_connection(origin, &error))?;
        let mut connection = Connection {
            sender,
            route,
            chain,
            driver: AbortOnDropHandle::new(tokio::spawn(driver)),
        };
        if let Err(error) = connection.sender.ready().await {
            return Err(Error::on_connection(
                origin,
                &connection.closed_by().await.unwrap_or(error),
            ));
        }
        Ok(connection)
    }
}

/// Asks a SOCKS proxy for a connection. As in Go, the proxy resolves the name under either scheme.
async fn socks(
    stream: Box<dyn Stream>,
    origin: &Origin,
    proxy: &Proxy,
) -> Result<Box<dyn Stream>, Error> {
    let target = format!("{}:{}", origin.host, origin.port);
    let connected = match proxy.login.as_ref().filter(|(_, password)| !password.is_empty()) {
        Some((name, password)) => {
            Socks5Stream::connect_with_password_and_socket(stream, target, name, password).await
        }
        None => Socks5Stream::connect_with_socket(stream, target).await,
    };
    Ok(Box::new(connected.map_err(|cause| Error::Broken(format!("the proxy refused: {cause}")))?))
}

/// Asks a proxy for a tunnel. The proxy resolves the name.
async fn tunnel(
    proxy: Box<dyn Stream>,
    origin: &Origin,
    authorization: Option<HeaderValue>,
) -> Result<Box<dyn Stream>, Error> {
    let broken = |error: hyper::Error| Error::on_connection(origin, &error);
    let (mut sender, driver) = http1::handshake(TokioIo::new(proxy)).await.map_err(broken)?;
    let _driver = AbortOnDropHandle::new(tokio::spawn(driver.with_upgrades()));
    let authority = format!("{}:{}", origin.host, origin.port);
    let mut request = http::Request::connect(&authority).header(header::HOST, &authority);
    if let Some(authorization) = authorization {
        request = request.header(header::PROXY_AUTHORIZATION, authorization);
    }
    let request = request
        .body(Full::<Bytes>::default())
        .map_err(|_| Error::Invalid("its host is not valid"))?;
    let response = sender.send_request(request).await.map_err(broken)?;
    if !response.status().is_success() {
        return Err(Error::Broken(format!("the proxy answered {}", response.status())));
    }
    Ok(Box::new(TokioIo::new(hyper::upgrade::on(response).await.map_err(broken)?)))
}
