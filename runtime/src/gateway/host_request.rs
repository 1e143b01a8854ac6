//! The requests that the host makes for itself, to get a token.
//!
//! The policy or the user's variables name their URL, so they need no grant. They change nothing,
//! so they aren't journalled. They share the TLS settings, the latch, the deadline and the audit log.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;

use super::{Budget, Failure, Reply, Request, check_latch, retry, wire};
use crate::audit::Event;
use crate::credentials::Transport;
use crate::net::Network;
use crate::operation::Operation;
use crate::policy::Limits;

const LARGEST_REPLY: u64 = 1 << 20;

/// Off a cloud, nothing answers at its metadata address, and the user is waiting for the error.
const LONGEST_NEARBY: Duration = Duration::from_secs(2);

impl Transport for Network {
    fn send<'a>(
        &'a self,
        operation: &'a Operation,
        request: http::Request<Bytes>,
        is_nearby: bool,
    ) -> BoxFuture<'a, Result<Reply, String>> {
        Box::pin(async move {
            // A proxy would see the keys of the machine's own service, or answer with another's.
            let is_direct = is_nearby && request.uri().scheme_str() != Some("https");
            let reply = send(operation, self, request, is_direct);
            let reply = wire::within(is_nearby.then_some(LONGEST_NEARBY), reply).await;
            reply.flatten().map_err(|failure| {
                let problem = failure.to_string();
                if is_nearby {
                    failure.record(operation)
                } else {
                    drop(failure.report(operation))
                }
                problem
            })
        })
    }
}

async fn send(
    operation: &Operation,
    network: &Network,
    request: http::Request<Bytes>,
    is_direct: bool,
) -> Result<Reply, Failure> {
    let (head, body) = request.into_parts();
    let request = Request {
        body,
        is_host_request: true,
        is_direct,
        ..Request::new(head, Default::default())?
    };
    let budget = Budget::new(&Limits { body: LARGEST_REPLY, ..Limits::default() });
    let (mut tries, mut pause) = (retry::Tries::default(), Duration::ZERO);
    loop {
        retry::wait_turn(operation, &request, pause).await;
        let outcome = exchange(operation, network, &budget, &request).await;
        match tries.pause_after(&outcome, operation, &request) {
            Some(next) => pause = next,
            None => return outcome,
        }
    }
}

/// The connection is never pooled, since it may lead where no guest's may.
async fn exchange(
    operation: &Operation,
    network: &Network,
    budget: &Arc<Budget>,
    request: &Request,
) -> Result<Reply, Failure> {
    check_latch(operation)?;
    let mut connection = network.connect(operation, request.destination()).await?;
    let message = wire::message(request, &connection.route)?;
    check_latch(operation)?;
    let summary = &request.summary;
    operation.audit(Event::Request {
        request: summary,
        host: request.origin.to_string(),
        write: false,
    });
    let _waiting = operation.wait(format!("waiting for a token from {summary}"));
    let reply = wire::receive(&mut connection, message, budget, request);
    let reply = wire::in_time(operation, reply).await;
    let result = reply.as_ref().map_or_else(Failure::to_string, |it| it.status().to_string());
    operation.audit(Event::Result { request: summary, result: &crate::text::line(&result, 400) });
    let Some(secrets) = network.proxy_secrets(request.destination()) else {
        return reply;
    };
    // An error quotes a refusal.
    reply.map(|reply| match reply.status().is_success() {
        true => reply,
        false => reply.map(|body| secrets.hide_in(&String::from_utf8_lossy(&body)).into()),
    })
}
