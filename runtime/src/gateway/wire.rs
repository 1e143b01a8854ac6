//! One try of one request, and what the host then knows of its outcome.

use std::sync::Arc;
use std::time::Duration;

use http::{Method, StatusCode, header};
use http_body_util::Full;

use super::authorize::Authorized;
use super::in_flight::InFlightWrite;
use super::screen::screen;
use super::{Budget, Failure, Reply, Request, retry, witness};
use crate::audit::Event;
use crate::net::{self, Connection, Network, Route};
use crate::operation::{Operation, Verb, WriteOutcome};
use crate::text;

pub(super) async fn exchange(
    operation: &Operation,
    network: &Network,
    budget: &Arc<Budget>,
    request: &Request,
    authorized: &Authorized<'_>,
) -> Result<Reply, Failure> {
    let mut connection = match network.reuse(&request.origin, !request.is_repeatable).await {
        Some(idle) => idle,
        None => network.connect(operation, request.destination()).await?,
    };
    if operation.context.run.cool_downs().left(&request.origin).is_some() {
        // Another operation was throttled while this one connected.
        network.keep(&request.origin, connection);
        return Err(Failure::Postponed);
    }
    let message = authorized.message(&connection.route)?;
    let mut in_flight = InFlightWrite::new(operation, request).await?;
    let _waiting = operation.wait(format!("waiting for {}", request.summary));
    let reply = receive(&mut connection, message, budget, request);
    let reply = in_time(operation, reply).await;
    let reply = reply.and_then(|reply| screen(operation, budget, request, authorized, reply));

    let result = reply.as_ref().map_or_else(
        |failure| text::line(&failure.to_string(), 400),
        |reply| reply.status().to_string(),
    );
    operation.audit(Event::Result { request: &request.summary, result: &result });
    match &reply {
        Ok(reply) => {
            let outcome = outcome(operation, request, reply);
            authorized.explain(operation, reply);
            witness::note(operation, request, reply, outcome);
            in_flight.settle(outcome, Some(reply));
            operation.ledger.lock().answered(result, reply.status().as_u16() >= 400);
            operation.ledger.lock().met(&request.origin, &connection.chain);
            network.keep(&request.origin, connection);
        }
        Err(failure) if failure.never_left() => in_flight.settle(WriteOutcome::Refused, None),
        Err(_) => {}
    }
    reply
}

pub(super) async fn receive(
    connection: &mut Connection,
    message: http::Request<Full<bytes::Bytes>>,
    budget: &Arc<Budget>,
    request: &Request,
) -> Result<Reply, Failure> {
    let broken = |error: hyper::Error| match error.is_parse_too_large() {
        true => Failure::Limit { what: "the head of a reply", setting: "limits.headers" },
        false => net::Error::on_connection(&request.origin, &error).into(),
    };
    let response =
        within(request.options.first_byte_timeout, connection.sender.try_send_request(message))
            .await?;
    let (head, body) = match response {
        Ok(response) => response.into_parts(),
        Err(mut error) => {
            let (unsent, mut error) = (error.take_message(), error.into_error());
            if error.is_canceled() || error.is_closed() {
                error = connection.closed_by().await.unwrap_or(error);
            }
            return Err(match (unsent, broken(error)) {
                (Some(_), Failure::Net(net::Error::Broken(cause))) => Failure::Unsent(cause),
                (_, failure) => failure,
            });
        }
    };
    Ok(Reply::from_parts(
        head,
        budget.collect(body, request.options.between_bytes_timeout, broken).await?,
    ))
}

pub(super) fn message(
    request: &Request,
    route: &Route,
) -> Result<http::Request<Full<bytes::Bytes>>, Failure> {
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

/// Whether a rule says that the reply to a delete means "something still uses it".
pub(super) fn is_blocked(operation: &Operation, request: &Request, reply: &Reply) -> bool {
    operation.label.verb == Verb::Delete
        && request.is_write()
        && operation.context.rules().blocked.iter().any(|rule| retry::matches(rule, request, reply))
}

/// What a reply says of a write.
fn outcome(operation: &Operation, request: &Request, reply: &Reply) -> WriteOutcome {
    if !request.is_write() || retry::asks_again(operation, request, reply) {
        return WriteOutcome::Refused;
    }
    if is_blocked(operation, request, reply) {
        return WriteOutcome::Refused;
    }
    match reply.status() {
        StatusCode::NOT_FOUND | StatusCode::GONE => WriteOutcome::Missed,
        // The other redirects ask for the write to be sent elsewhere.
        StatusCode::FOUND | StatusCode::SEE_OTHER => WriteOutcome::Redirected,
        status if status.is_success() => WriteOutcome::Accepted,
        status if matches!(status.as_u16(), 300..=499 | 501 | 505 | 511) => WriteOutcome::Refused,
        // The server failed part of the way, or a proxy passed the write on and then lost it.
        _ => WriteOutcome::InDoubt,
    }
}

/// Under `timeouts.request`.
pub(super) async fn in_time(
    operation: &Operation,
    reply: impl Future<Output = Result<Reply, Failure>>,
) -> Result<Reply, Failure> {
    let Some(limit) = operation.context.policy.timeouts.request else { return reply.await };
    tokio::time::timeout(limit, reply).await.unwrap_or(Err(Failure::Slow(limit)))
}

pub(super) async fn within<T>(
    limit: Option<Duration>,
    work: impl Future<Output = T>,
) -> Result<T, Failure> {
    let Some(limit) = limit else { return Ok(work.await) };
    tokio::time::timeout(limit, work).await.map_err(|_| Failure::Timeout(limit))
}
