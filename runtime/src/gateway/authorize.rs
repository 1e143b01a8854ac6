//! Injects credentials into a request, in place of a placeholder or an empty header.
//!
//! Credentials go only into the copy that is sent, so code that records a [`Request`] never sees
//! them.

mod binding;
mod fill;
mod rejection;
mod slots;

use std::sync::Arc;
use std::time::SystemTime;

use aws_credential_types::Credentials;
use bytes::Bytes;
use http::{HeaderValue, header};
use http_body_util::Full;

use super::family::Issue;
use super::{Failure, Gateway, Request, wire};
use crate::credentials::{CredentialCache, Held, Issued, Signing, Transport};
use crate::mask::Secrets;
use crate::net::Route;
use crate::operation::Stop;
use crate::policy::credentials::Aws;
use binding::bound;
pub(super) use binding::describe;

/// One attempt at a request, with its credentials injected.
pub(super) struct Authorized<'a> {
    pub(super) gateway: &'a Gateway,
    transport: &'a dyn Transport,
    stop: &'a Stop,
    request: Request,
    /// The policy's credentials that the request carries.
    pub(super) named: Vec<(&'a CredentialCache, Arc<Issued>)>,
    /// The credentials it carries that a server issued in exchange for the host's.
    pub(super) held: Vec<Arc<Held>>,
    pub(super) as_sent: Secrets,
    signer: Option<(Aws, Credentials)>,
}

impl<'a> Authorized<'a> {
    pub(super) async fn new(
        gateway: &'a Gateway,
        transport: &'a dyn Transport,
        stop: &'a Stop,
        request: &Request,
    ) -> Result<Self, Failure> {
        let is_trace = |method: &http::Method| {
            ["TRACE", "TRACK"].iter().any(|name| method.as_str().eq_ignore_ascii_case(name))
        };
        // This applies even with no credential bound, since TRACE could echo a proxy's password.
        if request.methods().iter().any(is_trace) {
            return Err(Failure::Invalid("TRACE would bring a credential back to the provider"));
        }
        let bound = bound(gateway, request);
        let mut this = Self {
            gateway,
            transport,
            stop,
            request: request.clone(),
            named: Vec::new(),
            held: Vec::new(),
            as_sent: Secrets::default(),
            signer: None,
        };
        this.put_held(&bound)?;
        let mut names = Vec::from_iter(bound.iter().map(|cache| cache.rule.header()));
        names.sort_by_key(|name| name.as_str());
        names.dedup();
        for name in names {
            let candidates =
                Vec::from_iter(bound.iter().copied().filter(|it| it.rule.header() == name));
            this.fill_header(request, name, &candidates).await?;
        }
        this.fill_login(&bound).await?;
        if this.is_the_hosts() {
            // The host can find an echoed credential only in a reply that it can decode.
            this.request
                .headers
                .insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        if matches!(this.issue(), Some(Issue::Tokens(_))) {
            // Kubernetes would also answer in YAML or protobuf.
            this.request
                .headers
                .insert(header::ACCEPT, HeaderValue::from_static("application/json"));
        }
        Ok(this)
    }

    /// Whether the request carries any credential that the host manages.
    pub(super) fn is_the_hosts(&self) -> bool {
        !self.named.is_empty() || !self.held.is_empty()
    }

    /// Returns the kind of credential that the reply would issue in exchange for the host's.
    pub(super) fn issue(&self) -> Option<Issue> {
        self.request.issue.filter(|_| self.is_the_hosts())
    }

    /// Builds the HTTP message. Signing comes last, since the signature covers the rest of the
    /// request and includes the time.
    pub(super) fn message(&self, route: &Route) -> Result<http::Request<Full<Bytes>>, Failure> {
        let Some((aws, keys)) = &self.signer else { return wire::message(&self.request, route) };
        let signed = Signing::of(self.request.parts()).sign(
            (aws, keys),
            &self.request.body,
            SystemTime::now(),
        );
        let (target, headers, body) =
            signed.map_err(|problem| unavailable(&self.request, &problem))?;
        wire::message(&Request { target, headers, body, ..self.request.clone() }, route)
    }

    /// Returns the credential's current value, or a new one if a server has `rejected` that value.
    async fn fetch(
        &self,
        cache: &CredentialCache,
        rejected: Option<&Arc<Issued>>,
    ) -> Result<Arc<Issued>, Failure> {
        tokio::select! {
            biased;
            () = self.stop.cancelled() => Err(Failure::Cancelled),
            issued = cache.get(self.transport, rejected) => {
                issued.map_err(|problem| unavailable(&self.request, &problem))
            }
        }
    }
}

fn unavailable(request: &Request, problem: &str) -> Failure {
    Failure::Credential {
        origin: request.origin.to_string(),
        problem: crate::text::line(problem, 1000),
    }
}
