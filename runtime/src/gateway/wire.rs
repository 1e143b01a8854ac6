//! One try of one request, and what the host then knows of its fate.

use std::sync::Arc;
use std::time::Duration;

use http::{Method, StatusCode, header};
use http_body_util::Full;

use super::connect::{Connection, Route};
use super::{Budget, Failure, Reply, Request, check_latch};
use crate::operation::{Fate, Operation};

/// The most writes in one operation, each of which the host remembers.
const MOST_WRITES: usize = 100_000;

pub(super) async fn exchange(
    operation: &Operation,
    budget: &Arc<Budget>,
    request: &Request,
) -> Result<Reply, Failure> {
    let gateway = &operation.scope.gateway;
    if let Some(mut connection) = gateway.pool.take(&request.origin, !request.is_repeatable())
        && connection.sender.ready().await.is_ok()
    {
        match send_on(connection, operation, budget, request).await {
            // The server closed the idle connection just as it was taken.
            Err(Failure::Broken(_)) if request.is_repeatable() => {}
            result => return result,
        }
    }
    check_latch(operation)?;
    let connection = gateway.connector.connect(operation, request).await?;
    send_on(connection, operation, budget, request).await
}

async fn send_on(
    mut connection: Connection,
    operation: &Operation,
    budget: &Arc<Budget>,
    request: &Request,
) -> Result<Reply, Failure> {
    let message = message(request, &connection.route)?;
    let mut write = Departure::new(operation, request)?;
    let _waiting = operation.wait(format!("waiting for {}", request.summary));
    let broken = |error: hyper::Error| match error.is_parse_too_large() {
        true => Failure::Limit { what: "the head of a reply", setting: "limits.headers" },
        false => Failure::on_connection(&request.origin, &error),
    };
    let exchange = async {
        let head =
            within(request.options.first_byte_timeout, connection.sender.try_send_request(message))
                .await?;
        let (head, body) = match head {
            Ok(response) => response.into_parts(),
            Err(mut error) => {
                let never_left = error.take_message().is_some();
                let failure = broken(error.into_error());
                if never_left || failure.is_refused_handshake() {
                    write.fate = Fate::Refused;
                }
                return Err(failure);
            }
        };
        let body = budget.collect(body, request.options.between_bytes_timeout, broken).await?;
        Ok(Reply::from_parts(head, body))
    };
    let reply = within(operation.scope.policy.timeouts.request, exchange).await??;
    let status = reply.status();
    write.fate = fate(status);
    operation
        .trail
        .lock()
        .answered(status.to_string(), status.is_client_error() || status.is_server_error());
    operation.scope.gateway.pool.put(&request.origin, connection);
    Ok(reply)
}

fn message(request: &Request, route: &Route) -> Result<http::Request<Full<bytes::Bytes>>, Failure> {
    let mut message = http::Request::builder()
        .method(&request.method)
        .header(header::HOST, request.origin.authority());
    message = match route {
        Route::Direct => message.uri(request.target.clone()),
        Route::Forwarded { .. } => message.uri(format!("{}{}", request.origin, request.target)),
    };
    if let Route::Forwarded { authorization: Some(authorization) } = route {
        message = message.header(header::PROXY_AUTHORIZATION, authorization);
    }
    // Some servers answer 411 to an empty body with no length.
    if !request.body.is_empty()
        || [Method::POST, Method::PUT, Method::PATCH].contains(&request.method)
    {
        message = message.header(header::CONTENT_LENGTH, request.body.len());
    }
    for (name, value) in &request.headers {
        message = message.header(name, value);
    }
    message
        .body(Full::new(request.body.clone()))
        .map_err(|_| Failure::Invalid("it is not valid HTTP"))
}

/// What a reply's status says of a write.
fn fate(status: StatusCode) -> Fate {
    match status.as_u16() {
        // 302 and 303 point to the result of a write; the other redirects ask for it elsewhere.
        200..=299 | 302 | 303 => Fate::Accepted,
        404 | 410 => Fate::Missed,
        300..=499 | 501 | 503 | 505 | 511 => Fate::Refused,
        // The server failed part of the way, or a proxy gave up on it.
        _ => Fate::InDoubt,
    }
}

/// A request's leaving. If it is a write, it is in doubt from here on unless `fate` is set.
struct Departure<'a> {
    operation: &'a Operation,
    place: Option<usize>,
    fate: Fate,
}

impl<'a> Departure<'a> {
    /// Checks the latch under the trail's lock: a cancel either stops the write or sees it.
    fn new(operation: &'a Operation, request: &Request) -> Result<Self, Failure> {
        let mut trail = operation.trail.lock();
        check_latch(operation)?;
        if trail.writes.len() == MOST_WRITES {
            return Err(Failure::Invalid("one operation may send at most 100,000 writes"));
        }
        let place =
            (request.is_write() && trail.applying).then(|| trail.write_leaves(&request.summary));
        Ok(Self { operation, place, fate: Fate::InDoubt })
    }
}

impl Drop for Departure<'_> {
    fn drop(&mut self) {
        if let Some(place) = self.place {
            self.operation.trail.lock().writes[place].fate = self.fate;
        }
    }
}

pub(super) async fn within<T>(
    limit: Option<Duration>,
    work: impl Future<Output = T>,
) -> Result<T, Failure> {
    let Some(limit) = limit else { return Ok(work.await) };
    tokio::time::timeout(limit, work).await.map_err(|_| Failure::Timeout(limit))
}
