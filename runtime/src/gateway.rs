//! A provider's only way to the network. [`pipeline`] lists the steps that every request passes.
//!
//! The gateway never follows a redirect. A guest that does sends a new request, which is checked
//! like any other.

mod allow;
mod attempt;
mod authorize;
mod azure_login;
mod budget;
mod classify;
mod content;
mod failure;
mod family;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod host_request;
mod idempotency;
mod in_flight;
mod issued;
mod outcome;
mod pipeline;
mod read_only;
mod request;
mod retry;
mod screen;
#[cfg(test)]
mod testing;
mod wire;
mod witness;

use std::sync::Arc;

use http_body_util::{BodyExt, Full};
use wasmtime_wasi_http::{RequestOptions, WasiBody};

pub(crate) use budget::Budget;
pub(crate) use family::TokenUrls;

use crate::Error;
use crate::credentials::{self, BlockKeys, CredentialCache, HeldCredentials};
use crate::net::{Network, OwnTls};
use crate::operation::Operation;
use crate::policy::credentials::Kind;
use crate::policy::{Policy, Tls};
use azure_login::AzureLogin;
use failure::Failure;
use pipeline::Pipeline;
use request::Request;

/// A server's reply, with its body fully buffered.
pub(crate) type Reply = http::Response<bytes::Bytes>;

/// The connections and credentials of one configuration of a provider.
pub(crate) struct Gateway {
    network: Arc<Network>,
    pub(crate) credentials: Arc<[CredentialCache]>,
    held: Arc<HeldCredentials>,
    /// The OAuth token endpoints named in the policy, the provider's variables and its `provider`
    /// block.
    token_urls: Vec<Arc<TokenUrls>>,
    pub(crate) block_keys: Option<BlockKeys>,
    azure: Option<AzureLogin>,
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
        let azure = credentials::azure::Login::usual(policy).zip(policy.azure());
        Ok(Self {
            azure: azure.map(|(login, (keys, hosts))| AzureLogin {
                login,
                keys: keys.clone(),
                hosts: hosts.into(),
            }),
            network: Network::new(policy, &Tls { ca_file, ..policy.tls.clone() })?.into(),
            credentials: policy.credentials.iter().flat_map(CredentialCache::all_for).collect(),
            held: Arc::default(),
            token_urls: vec![token_urls.into()],
            block_keys: None,
        })
    }

    /// Returns the gateway for one `provider` block, which shares this one's connections and
    /// credentials.
    pub(crate) fn for_block(&self, block_keys: Option<BlockKeys>, token_urls: TokenUrls) -> Self {
        let mut azure = self.azure.clone();
        if let Some((azure, own)) = azure.as_mut().zip(block_keys.as_ref()) {
            azure.login = own.azure.clone().unwrap_or_else(|| azure.login.clone());
        }
        Self {
            azure,
            network: self.network.clone(),
            credentials: self.credentials.clone(),
            held: self.held.clone(),
            token_urls: [&self.token_urls[..], &[token_urls.into()]].concat(),
            block_keys,
        }
    }

    /// Sends a guest's request as part of `operation`.
    pub(crate) async fn send(
        &self,
        operation: &Operation,
        budget: &Arc<Budget>,
        request: http::Request<WasiBody>,
        options: RequestOptions,
        own_tls: Option<OwnTls>,
    ) -> wasmtime_wasi_http::Result<http::Response<WasiBody>> {
        let pipeline = Pipeline { gateway: self, operation, budget };
        let reply = tokio::select! {
            biased;
            () = operation.stop.ended() => Err(Failure::Cancelled),
            reply = pipeline.run(request, options, own_tls) => reply,
        };
        match reply {
            Ok(reply) => Ok(reply.map(|body| Full::new(body).map_err(Into::into).boxed_unsync())),
            Err(failure) => Err(pipeline.fail(failure).await),
        }
    }
}
