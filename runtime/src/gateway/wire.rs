//! Writes a request to a connection, and reads its reply.

use std::sync::Arc;
use std::time::Duration;

use http::{Method, header};
use http_body_util::Full;

use super::failure::Limit;
use super::{Budget, Failure, Reply, Request};
use crate::net::{self, Connection, Route};

pub(super) async fn receive(
    connection: &mut Connection,
    message: http::Request<Full<bytes::Bytes>>,
    budget: &Arc<Budget>,
    request: &Request,
) -> Result<Reply, Failure> {
    let broken = |error: hyper::Error| match error.is_parse_too_large() {
        true => Failure::Limit(Limit::ReplyHead),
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

/// Waits for the whole reply for at most `limit`, which is the policy's `timeouts.request`.
pub(super) async fn within_request_timeout(
    limit: Option<Duration>,
    reply: impl Future<Output = Result<Reply, Failure>>,
) -> Result<Reply, Failure> {
    let Some(limit) = limit else { return reply.await };
    tokio::time::timeout(limit, reply).await.unwrap_or(Err(Failure::Slow(limit)))
}

pub(super) async fn within<T>(
    limit: Option<Duration>,
    work: impl Future<Output = T>,
) -> Result<T, Failure> {
    let Some(limit) = limit else { return Ok(work.await) };
    tokio::time::timeout(limit, work).await.map_err(|_| Failure::Timeout(limit))
}
