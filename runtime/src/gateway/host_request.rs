//! The requests that the host makes for itself, to get a token.
//!
//! The policy or the user's variables name their URL, so they need no grant. They change nothing,
//! so they aren't journalled. The TLS settings, cancellation, the deadline and the audit log apply.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;

use super::pipeline::Pipeline;
use super::{Budget, Failure, Reply, Request, retry, wire};
use crate::credentials::Transport;
use crate::policy::Limits;
use crate::status::StatusTracker;

const MAX_REPLY_BYTES: u64 = 1 << 20;

/// Outside a cloud nothing answers at the metadata address, and the user is waiting for the error.
const NEARBY_TIMEOUT: Duration = Duration::from_secs(2);

impl Transport for Pipeline<'_> {
    fn send(
        &self,
        request: http::Request<Bytes>,
        is_nearby: bool,
    ) -> BoxFuture<'_, Result<Reply, String>> {
        Box::pin(async move {
            // A proxy would see the metadata service's keys, or return another machine's.
            let is_direct = is_nearby && request.uri().scheme_str() != Some("https");
            let reply = self.send_for_host(request, is_direct);
            let reply = wire::within(is_nearby.then_some(NEARBY_TIMEOUT), reply).await;
            reply.flatten().map_err(|failure| {
                let problem = failure.to_string();
                if is_nearby {
                    self.record_failure(&failure)
                } else {
                    drop(self.report(failure))
                }
                problem
            })
        })
    }

    fn status(&self) -> &StatusTracker {
        &self.operation.status
    }
}

impl Pipeline<'_> {
    async fn send_for_host(
        &self,
        request: http::Request<Bytes>,
        is_direct: bool,
    ) -> Result<Reply, Failure> {
        let (head, body) = request.into_parts();
        let request = Request::new(head, Default::default())?;
        let request = Request { body, is_host_request: true, is_direct, ..request };
        let budget = Budget::new(&Limits { body: MAX_REPLY_BYTES, ..Limits::default() });
        let context = &self.operation.context;
        let (rules, cool_downs) = (&context.rules().retry, context.run.cool_downs());
        let (mut attempts, mut pause) = (retry::Attempts::default(), Duration::ZERO);
        loop {
            self.wait_turn(&request, pause).await;
            let result = self.attempt_for_host(&request, &budget).await;
            match attempts.pause_after(&result, &request, rules, cool_downs) {
                Some(next) => pause = next,
                None => return result,
            }
        }
    }

    /// The connection is never pooled, since it may lead to an address that no guest may reach.
    async fn attempt_for_host(
        &self,
        request: &Request,
        budget: &Arc<Budget>,
    ) -> Result<Reply, Failure> {
        let network = &self.gateway.network;
        self.check_not_stopped()?;
        let mut connection = network.connect(self.status(), request.destination()).await?;
        let message = wire::message(request, &connection.route)?;
        self.check_not_stopped()?;
        self.audit_request(request, false);
        let _waiting = self.status().wait(format!("waiting for a token from {}", request.summary));
        let reply = wire::receive(&mut connection, message, budget, request);
        let reply = wire::within_request_timeout(self.request_timeout(), reply).await;
        self.audit_result(request, &reply);
        let Some(secrets) = network.proxy_secrets(request.destination()) else { return reply };
        // Error messages quote a failed reply's body, in which a proxy may echo its password.
        reply.map(|reply| match reply.status().is_success() {
            true => reply,
            false => reply.map(|body| secrets.hide_in(&String::from_utf8_lossy(&body)).into()),
        })
    }
}
