//! One attempt to send a request, and the records that it leaves.

use std::time::Duration;

use super::authorize::Authorized;
use super::classify::Class;
use super::in_flight::InFlightWrite;
use super::pipeline::Pipeline;
use super::screen::Screen;
use super::{Failure, Reply, Request, outcome, wire, witness};
use crate::audit::Event;
use crate::journal::WriteOutcome;
use crate::net::{self, Destination};
use crate::operation::{Operation, Verb};
use crate::policy::ReplyRule;
use crate::status::LastReply;
use crate::text;

impl Pipeline<'_> {
    pub(super) async fn attempt(
        &self,
        request: &Request,
        authorized: &Authorized<'_>,
    ) -> Result<Reply, Failure> {
        let (operation, network) = (self.operation, &self.gateway.network);
        let Operation { context, ledger, status, stop, .. } = operation;

        // Connecting comes first, so that a failure to connect leaves nothing in doubt.
        let to = Destination { has_credential: authorized.is_the_hosts(), ..request.destination() };
        let mut connection = match network.reuse(to, !request.is_repeatable).await {
            Some(idle) => idle,
            None => network
                .connect(status, to)
                .await
                .inspect_err(|error| self.explain_trust(to, error))?,
        };
        if context.run.cool_downs().left(&request.origin).is_some() {
            // Another operation was throttled while this one connected.
            network.keep(to, connection);
            return Err(Failure::Postponed);
        }
        let message = authorized.message(&connection.route)?;

        let recording = operation.recording_for_writes();
        let mut write = InFlightWrite::begin(request, ledger, recording, stop).await?;
        self.audit_request(request, matches!(request.class, Class::Write | Class::TokenWrite));
        context.run.notify_of_request(&request.summary);

        let _waiting = status.wait(format!("waiting for {}", request.summary));
        let reply = wire::receive(&mut connection, message, self.budget, request);
        let reply = wire::within_request_timeout(self.request_timeout(), reply).await;
        let reply = reply.and_then(|reply| self.screen(request, authorized, reply));
        let result = self.audit_result(request, &reply);

        match &reply {
            Ok(reply) => {
                let retry_rules = &context.rules().retry;
                let outcome = outcome::of(request, reply, retry_rules, self.in_use_rules());
                if let Some(note) = authorized.explain_rejection(reply, &context.name) {
                    status.note(note);
                }
                self.record_reply(request, reply, outcome, result);
                write.settle(outcome, Some(reply));
                operation.peers.add(&request.origin, &connection.chain);
                network.keep(to, connection);
            }
            Err(failure) if failure.was_never_sent() => write.settle(WriteOutcome::Refused, None),
            // Dropping an unsettled write leaves it in doubt.
            Err(_) => {}
        }
        reply
    }

    fn explain_trust(&self, to: Destination<'_>, error: &net::Error) {
        let has_credential =
            to.has_credential || self.operation.context.policy.tls.cert_file.is_some();
        let has_chosen = to.own_tls.is_some_and(|own| own.chooses_the_server());
        if has_credential && has_chosen && matches!(error, net::Error::Tls { .. }) {
            self.operation.status.note(
                "the provider's own CA and server name can't choose the server that gets a credential \
                 from tfbox.toml.".into(),
            );
        }
    }

    fn screen(
        &self,
        request: &Request,
        sent: &Authorized<'_>,
        reply: Reply,
    ) -> Result<Reply, Failure> {
        let operation = self.operation;
        let screen = Screen {
            budget: self.budget,
            max_body: operation.context.policy.limits.body,
            reveals_secrets: operation.reveals_secrets(),
            given_values: &operation.given_values(),
            ledger: &operation.ledger,
        };
        screen.apply(request, sent, reply)
    }

    pub(super) fn request_timeout(&self) -> Option<Duration> {
        self.operation.context.policy.timeouts.request
    }

    /// Returns the rules for replies that mean "something still uses it". Only a delete has any.
    pub(super) fn in_use_rules(&self) -> &[ReplyRule] {
        match self.operation.label.verb {
            Verb::Delete => &self.operation.context.rules().blocked,
            _ => &[],
        }
    }

    pub(super) fn audit_request(&self, request: &Request, write: bool) {
        let host = request.origin.to_string();
        let action = request.aws_service.as_ref().and_then(|_| request.aws_actions().pop());
        let action = action.map(|it| text::line(&self.operation.masker().mask(&it, 400), 100));
        self.operation.audit(Event::Request { request: &request.summary, host, write, action });
    }

    /// Returns the text that was logged: the reply's status, or why there was no reply.
    pub(super) fn audit_result(&self, request: &Request, reply: &Result<Reply, Failure>) -> String {
        let result = reply.as_ref().map_or_else(Failure::to_string, |it| it.status().to_string());
        let result = text::line(&result, 400);
        self.operation.audit(Event::Result { request: &request.summary, result: &result });
        result
    }

    pub(super) fn record_request(&self, request: &Request) {
        self.operation.ledger.lock().requested(&request.summary);
        self.operation.status.requested(&request.summary);
    }

    /// Records a reply in the ledger and the status. `outcome` matters only for a write, and
    /// `result` is the text that the status shows.
    pub(super) fn record_reply(
        &self,
        request: &Request,
        reply: &Reply,
        outcome: WriteOutcome,
        result: String,
    ) {
        let operation = self.operation;
        operation.status.answered(result, LastReply::of(reply));
        let is_create = operation.label.verb == Verb::Create && operation.is_applying();
        let exchange = is_create.then(|| witness::exchange(request, reply, outcome));
        let redirect = witness::redirect(request, reply, operation.masker());
        let mut ledger = operation.ledger.lock();
        ledger.answered(Some(reply.status()));
        exchange.into_iter().for_each(|exchange| ledger.add_evidence(exchange));
        if request.is_write() {
            ledger.follow_redirects(&request.method, request.target.path(), redirect);
        }
    }

    pub(super) fn record_failure(&self, failure: &Failure) {
        let Operation { ledger, status, stop, .. } = self.operation;
        match failure {
            // The operation is over, so this is only a request that the guest had abandoned.
            Failure::Cancelled if stop.has_ended() => {}
            Failure::Cancelled => ledger.lock().cut_short(),
            _ => {
                ledger.lock().answered(None);
                status.failed(text::line(&failure.to_string(), 400));
            }
        }
    }
}
