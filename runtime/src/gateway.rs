//! A provider's only way to the network. Every request passes the same steps, in order.
//!
//! The gateway follows no redirect: a guest that does makes a new request, which is judged anew.

mod allow;
mod authorize;
mod budget;
mod classify;
mod content;
mod failure;
mod family;
mod host_request;
mod idempotency;
mod in_flight;
mod issued;
mod request;
mod retry;
mod screen;
mod suggest;
mod wire;
mod witness;

use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Full};
use wasmtime_wasi_http::{RequestOptions, WasiBody};

pub(crate) use budget::Budget;
pub(crate) use family::TokenUrls;

use crate::contract::bindings::tfbox::provider::host::Outlook;
use crate::credentials::aws::BlockKeys;
use crate::credentials::{self, CredentialCache, HeldCredentials};
use crate::net::Network;
use crate::operation::Operation;
use crate::policy::credentials::Kind;
use crate::policy::{Policy, RequestRule, Tls};
use crate::{Error, text};
use authorize::Authorized;
use failure::Failure;
use request::Request;

/// A server's whole answer.
pub(crate) type Reply = http::Response<bytes::Bytes>;

/// The connections and credentials of one configuration of a provider.
pub(crate) struct Gateway {
    network: Arc<Network>,
    pub(crate) credentials: Arc<[CredentialCache]>,
    held: Arc<HeldCredentials>,
    /// Those that the policy and the provider's variables name, and then its `provider` block.
    token_urls: Vec<Arc<TokenUrls>>,
    pub(crate) block_keys: Option<BlockKeys>,
}

impl Gateway {
    pub(crate) fn new(policy: &Policy) -> Result<Self, Error> {
        let mut token_urls = TokenUrls::default();
        policy.guest_variables().iter().for_each(|(name, value)| token_urls.add(name, value));
        for credential in &policy.credentials {
            if let Kind::OAuth2(client) = &credential.kind {
                token_urls.add("token_url", &client.token_url.to_string());
            }
        }
        let ca_file = policy.tls.ca_file.clone().or_else(|| credentials::aws::ca_bundle(policy));
        Ok(Self {
            network: Network::new(&Tls { ca_file, ..policy.tls.clone() })?.into(),
            credentials: policy.credentials.iter().flat_map(CredentialCache::all_for).collect(),
            held: Arc::default(),
            token_urls: vec![token_urls.into()],
            block_keys: None,
        })
    }

    /// Returns the gateway for one `provider` block, which shares this one's connections and credentials.
    pub(crate) fn for_block(&self, block_keys: Option<BlockKeys>, token_urls: TokenUrls) -> Self {
        Self {
            network: self.network.clone(),
            credentials: self.credentials.clone(),
            held: self.held.clone(),
            token_urls: [&self.token_urls[..], &[token_urls.into()]].concat(),
            block_keys,
        }
    }
}

pub(crate) async fn send(
    gateway: &Gateway,
    operation: &Operation,
    budget: &Arc<Budget>,
    request: http::Request<WasiBody>,
    options: RequestOptions,
) -> wasmtime_wasi_http::Result<http::Response<WasiBody>> {
    let reply = tokio::select! {
        biased;
        () = operation.ended.cancelled() => Err(Failure::Cancelled),
        reply = pass(gateway, operation, budget, request, options) => reply,
    };
    match reply {
        Ok(reply) => Ok(reply.map(|body| Full::new(body).map_err(Into::into).boxed_unsync())),
        Err(failure) => {
            let last_straw = failure.last_straw(operation);
            let code = failure.report(operation);
            if let Some(error) = last_straw {
                operation.stop_at(error).await;
            }
            Err(code)
        }
    }
}

async fn pass(
    gateway: &Gateway,
    operation: &Operation,
    budget: &Arc<Budget>,
    request: http::Request<WasiBody>,
    options: RequestOptions,
) -> Result<Reply, Failure> {
    check_latch(operation)?;
    let _open = budget.open_request()?;
    let (head, body) = request.into_parts();
    let mut request = Request::new(head, options)?;
    request.hide_secrets(operation);
    operation.ledger.lock().requested(&request.summary);
    request.body = budget
        .collect(body, None, |_| Failure::Invalid("its body was not finished"))
        .await
        .map_err(Failure::before_sending)?;
    authorize::describe(gateway, &mut request);
    request.classify(&operation.context.policy);
    allow::check(operation, &request)
        .and_then(|()| classify::check_read_only(operation, &request))
        .inspect_err(|_| operation.ledger.lock().denied(&request.method, request.is_write()))?;
    screen::check_no_stars(operation, &request)?;
    issued::set_apart(operation, &mut request);
    if request.is_write() {
        unless_stopping(operation, take_locks(operation, &request)).await??;
        idempotency::prepare(operation, &mut request);
        if let Some(reply) = idempotency::earlier_reply(operation, &request)? {
            return Ok(reply);
        }
    }

    let (mut tries, mut pause) = (retry::Tries::default(), Duration::ZERO);
    let mut has_renewed = false;
    loop {
        let turn = retry::wait_turn(operation, &request, std::mem::take(&mut pause));
        unless_stopping(operation, turn).await?;
        check_latch(operation)?;
        let authorized =
            unless_stopping(operation, Authorized::new(gateway, operation, &request)).await??;
        issued::check(operation, &request, &authorized)?;
        let exchange = wire::exchange(operation, &gateway.network, budget, &request, &authorized);
        let outcome = match request.is_write() {
            true => exchange.await,
            false => unless_stopping(operation, exchange).await?,
        };
        if matches!(outcome, Err(Failure::Postponed)) {
            continue;
        }
        if let Some(reply) = outcome.as_ref().ok().filter(|_| !has_renewed)
            && authorized.renew(operation, reply).await
        {
            has_renewed = true;
            continue;
        }
        if let Some(reply) =
            outcome.as_ref().ok().filter(|it| wire::is_blocked(operation, &request, it))
        {
            let words = text::flowed(&content::text(reply), 4000);
            let reason = format!("{} answered {} {words}", request.summary, reply.status());
            unless_stopping(operation, operation.still_in_use(&reason, Outlook::Unknown)).await?;
            operation.ledger.lock().requested(&request.summary);
            continue;
        }
        let Some(next) = tries.pause_after(&outcome, operation, &request) else { return outcome };
        check_latch(operation)?;
        outcome.err().iter().for_each(|failure| failure.record(operation));
        operation.ledger.lock().requested(&request.summary);
        pause = next;
    }
}

async fn take_locks(operation: &Operation, request: &Request) -> Result<(), Failure> {
    for RequestRule(rule) in
        operation.context.rules().locks.iter().filter(|rule| request.matches(&rule.0))
    {
        // Some APIs ignore case in paths, and a lock that is too wide is only slower.
        let matched = rule.path.matched(request.target.path()).unwrap_or_default().to_lowercase();
        let taken = operation.lock(&format!("{}{matched}", request.origin)).await;
        taken.map_err(|_| Failure::Invalid("it could not have its lock"))?;
    }
    Ok(())
}

/// A guest that is winding down must not be kept waiting.
async fn unless_stopping<T>(
    operation: &Operation,
    wait: impl Future<Output = T>,
) -> Result<T, Failure> {
    operation.stopping.run_until_cancelled(wait).await.ok_or(Failure::Cancelled)
}

fn check_latch(operation: &Operation) -> Result<(), Failure> {
    if operation.is_stopped() {
        return Err(Failure::Cancelled);
    }
    Ok(())
}
