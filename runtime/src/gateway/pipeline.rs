//! The steps that every request passes, in order. Each step is handed only what it uses.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use wasmtime_wasi_http::{Error as Code, RequestOptions, WasiBody};

use super::authorize::{self, Authorized};
use super::azure_login::TokenRequest;
use super::classify::Class;
use super::failure::Explanation;
use super::{Budget, Failure, Gateway, Reply, Request};
use super::{allow, content, family, idempotency, issued, outcome, read_only, retry, screen};
use crate::audit::Event;
use crate::contract::bindings::tfbox::provider::host::Outlook;
use crate::journal::WriteOutcome;
use crate::net::OwnTls;
use crate::operation::{Operation, Verb};
use crate::policy::RequestRule;
use crate::text;

/// Common HTTP clients try five times before they give up, and may then carry on without the write.
const MAX_DENIALS_OF_A_WRITE: u32 = 6;

/// A probe for a metadata server gives up well before this. AWS's SDK would go on for most of an hour.
const MAX_DENIALS_OF_A_READ: u32 = 8;

/// Takes one guest request through the steps, on behalf of an operation.
pub(super) struct Pipeline<'a> {
    pub(super) gateway: &'a Gateway,
    pub(super) operation: &'a Operation,
    pub(super) budget: &'a Arc<Budget>,
}

impl Pipeline<'_> {
    pub(super) async fn run(
        &self,
        request: http::Request<WasiBody>,
        options: RequestOptions,
        own_tls: Option<OwnTls>,
    ) -> Result<Reply, Failure> {
        self.check_not_stopped()?;
        if !self.operation.has_its_variables() {
            return Err(Failure::Invalid("the provider reads a variable that is not granted"));
        }
        let _open = self.budget.open_request()?;
        let mut request = self.read(request, options).await?;
        request.own_tls = own_tls.filter(|_| request.origin.https).map(Arc::new);
        if let Some(asked) = TokenRequest::of(self.gateway, &request) {
            return self.unless_stopping(self.log_in_to_azure(&request, asked)).await;
        }
        self.check_policy(&mut request)?;
        if request.is_write() {
            self.unless_stopping(self.take_locks(&request)).await??;
            if let Some(reply) = self.check_duplicates(&mut request)? {
                return Ok(reply);
            }
        }
        let reply = self.send_with_retries(&request).await?;
        self.look_for_refusal(&request, &reply).await?;
        Ok(self.replay_read(&request, &reply).unwrap_or(reply))
    }

    /// Returns what an interrupted run read, if the create would otherwise find its own object.
    fn replay_read(&self, request: &Request, reply: &Reply) -> Option<Reply> {
        // A provider that can resume a create recognises its own object.
        let is_lookup = self.operation.label.verb == Verb::Create
            && request.class == Class::Read
            && !self.operation.context.capabilities().resume_create;
        let recording = self.operation.recording_for_writes().filter(|_| is_lookup)?;
        let earlier = idempotency::replay_read(request, reply, recording)?;
        self.operation.audit(Event::Replay { request: &request.summary });
        Some(earlier)
    }

    async fn read(
        &self,
        request: http::Request<WasiBody>,
        options: RequestOptions,
    ) -> Result<Request, Failure> {
        let (head, body) = request.into_parts();
        let mut request = Request::new(head, options)?;
        request.mask_summary(self.operation.masker());
        self.record_request(&request);
        let unfinished = |_| Failure::Invalid("its body was not finished");
        let body = self.budget.collect(body, None, unfinished).await;
        request.body = body.map_err(Failure::before_sending)?;
        Ok(request)
    }

    fn check_policy(&self, request: &mut Request) -> Result<(), Failure> {
        let operation = self.operation;
        let (policy, masker) = (&operation.context.policy, operation.masker());
        authorize::describe(self.gateway, request);
        request.classify(policy);
        allow::check(request, &policy.allow_hosts, masker)
            .and_then(|()| {
                read_only::check(request, operation.is_applying(), operation.advice(), masker)
            })
            .inspect_err(|_| operation.ledger.lock().denied(&request.method, request.is_write()))?;
        let mask_lengths = operation.ledger.lock().mask_lengths().to_vec();
        screen::check_no_masks(request, &mask_lengths)?;
        issued::classify_token_write(request, operation.type_being_written());
        Ok(())
    }

    async fn take_locks(&self, request: &Request) -> Result<(), Failure> {
        let rules = self.operation.context.rules().locks.iter();
        for RequestRule(rule) in rules.filter(|rule| request.matches(&rule.0)) {
            // Some APIs ignore case in paths, and a lock that is too wide is only slower.
            let path = rule.path.matched(request.target.path()).unwrap_or_default().to_lowercase();
            let taken = self.operation.lock(&format!("{}{path}", request.origin)).await;
            taken.map_err(|_| Failure::Invalid("it could not have its lock"))?;
        }
        Ok(())
    }

    /// Refuses a write that could make a duplicate. Returns its reply if the journal has one.
    fn check_duplicates(&self, request: &mut Request) -> Result<Option<Reply>, Failure> {
        let (operation, verb) = (self.operation, self.operation.label.verb);
        let header = operation.context.policy.idempotency_header.as_ref();
        idempotency::prepare(request, verb, &operation.idempotency_key(), header);
        idempotency::check_earlier_writes(request, verb, operation.ledger.lock().writes())?;
        let Some(recording) = operation.recording_for_writes() else { return Ok(None) };
        let Some(reply) = idempotency::replay(request, recording)? else { return Ok(None) };
        operation.audit(Event::Replay { request: &request.summary });
        let result = format!("{}, from the journal", reply.status());
        self.record_reply(request, &reply, WriteOutcome::Accepted, result);
        operation.ledger.lock().replayed(&request.summary);
        Ok(Some(reply))
    }

    async fn send_with_retries(&self, request: &Request) -> Result<Reply, Failure> {
        let (operation, context) = (self.operation, &self.operation.context);
        let (mut attempts, mut pause) = (retry::Attempts::default(), Duration::ZERO);
        let mut has_renewed = false;
        loop {
            self.unless_stopping(self.wait_turn(request, std::mem::take(&mut pause))).await?;
            self.check_not_stopped()?;
            let authorized = Authorized::new(self.gateway, self, &operation.stop, request);
            let authorized = self.unless_stopping(authorized).await??;
            if !operation.reveals_secrets() {
                let written = operation.type_being_written();
                issued::check(request, authorized.issue(), written, operation.advice())?;
            }
            // A write that is in flight at a cancel still gets the grace period for its reply.
            let result = match request.is_write() {
                true => self.attempt(request, &authorized).await,
                false => self.unless_stopping(self.attempt(request, &authorized)).await?,
            };
            match &result {
                Err(Failure::Postponed) => continue,
                Ok(reply) if !has_renewed && self.renew(&authorized, reply).await => {
                    has_renewed = true;
                    continue;
                }
                Ok(reply) if outcome::is_in_use(request, reply, self.in_use_rules()) => {
                    self.wait_until_unused(request, reply).await?;
                }
                _ => {
                    let (rules, cool_downs) = (&context.rules().retry, context.run.cool_downs());
                    match attempts.pause_after(&result, request, rules, cool_downs) {
                        Some(next) => pause = next,
                        None => return result,
                    }
                    self.check_not_stopped()?;
                    result.err().iter().for_each(|failure| self.record_failure(failure));
                }
            }
            self.record_request(request);
        }
    }

    /// Waits out `pause` and any cool-down. If that would pass the deadline, the operation ends
    /// now.
    pub(super) async fn wait_turn(&self, request: &Request, pause: Duration) {
        let Operation { context, status, stop, .. } = self.operation;
        let waited = retry::wait_turn(request, pause, context.run.cool_downs(), stop, status).await;
        if let Err(reason) = waited {
            self.operation.give_up(&reason);
            std::future::pending().await
        }
    }

    /// Renews the credentials that the reply rejects, and returns whether any is different now.
    async fn renew(&self, authorized: &Authorized<'_>, reply: &Reply) -> bool {
        authorized.renew(reply, |failure| drop(self.report(failure))).await
    }

    async fn wait_until_unused(&self, request: &Request, reply: &Reply) -> Result<(), Failure> {
        let reason = quote(request, reply);
        self.unless_stopping(self.operation.still_in_use(&reason, Outlook::Unknown)).await
    }

    /// Recognises a cloud's refusal of a delete, for a provider that doesn't report those itself.
    async fn look_for_refusal(&self, request: &Request, reply: &Reply) -> Result<(), Failure> {
        let (operation, context) = (self.operation, &self.operation.context);
        if context.capabilities().reports_in_use || !family::knows_in_use(request) {
            return Ok(());
        }
        context.uses_a_known_cloud.store(true, Relaxed);
        if operation.label.verb == Verb::Delete && family::says_in_use(request, reply) {
            self.unless_stopping(operation.refused_as_in_use(&quote(request, reply))).await?;
        } else if request.is_write() {
            operation.forget_refusal();
        }
        Ok(())
    }

    async fn unless_stopping<T>(&self, wait: impl Future<Output = T>) -> Result<T, Failure> {
        self.operation.stop.unless_stopping(wait).await.ok_or(Failure::Cancelled)
    }

    pub(super) fn check_not_stopped(&self) -> Result<(), Failure> {
        if self.operation.stop.is_stopped() { Err(Failure::Cancelled) } else { Ok(()) }
    }

    /// Reports a guest's failed request, and ends the operation if its retries would only be
    /// refused again.
    pub(super) async fn fail(&self, failure: Failure) -> Code {
        let operation = self.operation;
        let is_looping = || {
            let ledger = operation.ledger.lock();
            ledger.denied_writes() >= MAX_DENIALS_OF_A_WRITE
                || ledger.denied_requests() >= MAX_DENIALS_OF_A_READ
        };
        let fatal = match failure {
            Failure::Unsafe(None) => Some(operation.repeat_refused()),
            Failure::Unsafe(Some(_)) => Some(operation.held_back()),
            Failure::Denied { .. } | Failure::Ungranted { .. } if is_looping() => {
                Some(operation.denied_again_and_again())
            }
            _ => None,
        };
        let code = self.report(failure);
        if let Some(error) = fatal.filter(|_| !operation.is_background()) {
            operation.stop.fail_and_wait(error).await;
        }
        code
    }

    /// Records and explains a failure for the user, and returns what the guest is told.
    pub(super) fn report(&self, failure: Failure) -> Code {
        self.record_failure(&failure);
        match failure.explain(self.operation.advice()) {
            Some(Explanation::Denial { asked, remedy }) => self.operation.deny(&asked, remedy),
            Some(Explanation::Refusal(note)) => self.operation.refuse(note),
            Some(Explanation::Note(note)) => self.operation.status.note(note),
            None => {}
        }
        failure.into_code()
    }
}

fn quote(request: &Request, reply: &Reply) -> String {
    let words = text::flowed(&content::text(reply), 4000);
    format!("{} answered {} {words}", request.summary, reply.status())
}
