//! Adds the policy's credentials to a request, and keeps them out of its reply.
//!
//! They go only into the message on the wire, so whatever records a [`Request`] can't see them.

use std::sync::Arc;
use std::time::SystemTime;

use http::{HeaderMap, HeaderValue, StatusCode, header};

use super::{Budget, Failure, Reply, Request};
use crate::credentials::{self, Issued, Keeper, Proof};
use crate::operation::Operation;
use crate::policy::credentials::Kind;

/// How AWS says that keys have expired, with a 400 or a 403. The second is EC2's.
const AWS_EXPIRED: [&str; 2] = ["ExpiredToken", "RequestExpired"];

/// The credentials for one try of one request.
pub(super) struct Authority<'a>(Vec<(&'a Keeper, Arc<Issued>)>);

/// Whether the request goes to AWS, or to what the policy takes for it.
pub(super) fn is_aws(operation: &Operation, request: &Request) -> bool {
    let is_signed = |keeper: &&Keeper| matches!(keeper.rule.kind, Kind::Aws(_));
    request.origin.is_aws()
        || !request.origin.is_an_aws_customers() && bound(operation, request).iter().any(is_signed)
}

/// The credentials that are bound to the request: for each header, the first.
fn bound<'a>(operation: &'a Operation, request: &Request) -> Vec<&'a Keeper> {
    let mut bound: Vec<&Keeper> = Vec::new();
    for keeper in &operation.scope.gateway.credentials {
        let of_block = operation.shared.block_keys.get().and_then(|keys| keys.in_place_of(keeper));
        let keeper = of_block.unwrap_or(keeper);
        let covers = |method| {
            let mut hosts = keeper.rule.hosts.iter();
            hosts.any(|host| host.covers(&request.origin, method, request.target.path()))
        };
        if request.methods().iter().all(covers)
            && bound.iter().all(|earlier| earlier.rule.header() != keeper.rule.header())
        {
            bound.push(keeper);
        }
    }
    bound
}

impl<'a> Authority<'a> {
    pub(super) async fn get(operation: &'a Operation, request: &Request) -> Result<Self, Failure> {
        let keepers = bound(operation, request);
        let is_trace = |method: &http::Method| {
            ["TRACE", "TRACK"].iter().any(|name| method.as_str().eq_ignore_ascii_case(name))
        };
        // Also with none bound, since a proxy's password is the host's too.
        if request.methods().iter().any(is_trace) {
            return Err(Failure::Invalid("TRACE would bring a credential back to the provider"));
        }
        let mut all = Vec::new();
        for keeper in keepers {
            all.push((keeper, issued(operation, request, keeper, None).await?));
        }
        Ok(Self(all))
    }

    pub(super) fn add_to(&self, headers: &mut HeaderMap, request: &Request) -> Result<(), Failure> {
        if !self.0.is_empty() {
            // An echo can't be found in a compressed reply.
            headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        let mut signer = None;
        for (keeper, issued) in &self.0 {
            match (&issued.proof, &keeper.rule.kind) {
                (Proof::Header(value), _) => {
                    drop(headers.insert(keeper.rule.header(), value.clone()))
                }
                (Proof::Aws(keys), Kind::Aws(aws)) => signer = Some((aws, keys)),
                (Proof::Aws(_), _) => {}
            }
        }
        // Last, since the signature covers the other headers.
        signer.map_or(Ok(()), |signer| {
            let line = (&request.method, &request.origin, request.target.as_str());
            credentials::sign(signer, line, headers, &request.body, SystemTime::now())
                .map_err(|problem| unavailable(request, &problem))
        })
    }

    /// Masks the provider's credentials in a reply from any host, since one may tell another.
    pub(super) fn screen(
        &self,
        operation: &Operation,
        budget: &Arc<Budget>,
        mut reply: Reply,
    ) -> Result<Reply, Failure> {
        let is_coded = |name, plain: &str| {
            let mut codings = reply.headers().get_all(name).iter();
            codings
                .any(|it| !it.is_empty() && !it.as_bytes().eq_ignore_ascii_case(plain.as_bytes()))
        };
        if !self.0.is_empty()
            && !reply.body().is_empty()
            && (is_coded(header::CONTENT_ENCODING, "identity")
                || is_coded(header::TRANSFER_ENCODING, "chunked"))
        {
            return Err(Failure::Compressed);
        }
        let mut known =
            Vec::from_iter(operation.scope.gateway.credentials.iter().flat_map(Keeper::recent));
        // A slow reply may come after many renewals.
        let forgotten =
            |(_, sent): &&(_, Arc<Issued>)| !known.iter().any(|it| Arc::ptr_eq(it, sent));
        known.extend(Vec::from_iter(self.0.iter().filter(forgotten).map(|(_, sent)| sent.clone())));
        for Issued { secrets, .. } in known.iter().map(Arc::as_ref) {
            let names =
                reply.headers().keys().filter(|name| secrets.starred(name.as_ref()).is_some());
            for name in Vec::from_iter(names.cloned()) {
                reply.headers_mut().remove(name);
            }
            for value in reply.headers_mut().values_mut() {
                if let Some(starred) = secrets.starred(value.as_bytes()) {
                    *value = starred.try_into().unwrap_or(HeaderValue::from_static("***"));
                }
            }
            if let Some(starred) = secrets.starred(reply.body()) {
                budget.replace(reply.body_mut(), starred)?;
            }
        }
        Ok(reply)
    }

    /// Renews what the reply rejects, and says whether that gave anything new to try.
    pub(super) async fn renew(
        &self,
        operation: &Operation,
        request: &Request,
        reply: &Reply,
    ) -> bool {
        let mut is_new = false;
        for (keeper, sent) in self.0.iter().filter(|(_, sent)| rejects(reply, sent)) {
            match issued(operation, request, keeper, Some(sent)).await {
                Ok(renewed) => is_new |= renewed.proof != sent.proof,
                Err(failure) => drop(failure.report(operation)),
            }
        }
        is_new
    }
}

async fn issued(
    operation: &Operation,
    request: &Request,
    keeper: &Keeper,
    rejected: Option<&Arc<Issued>>,
) -> Result<Arc<Issued>, Failure> {
    tokio::select! {
        biased;
        () = operation.scope.run.cancelled() => Err(Failure::Cancelled),
        issued = keeper.get(operation, rejected) => {
            issued.map_err(|problem| unavailable(request, &problem))
        }
    }
}

fn unavailable(request: &Request, problem: &str) -> Failure {
    Failure::Credential {
        origin: request.origin.to_string(),
        problem: crate::text::line(problem, 1000),
    }
}

/// Each of these replies also says that nothing happened.
fn rejects(reply: &Reply, sent: &Issued) -> bool {
    match reply.status() {
        StatusCode::UNAUTHORIZED => true,
        StatusCode::BAD_REQUEST | StatusCode::FORBIDDEN if matches!(sent.proof, Proof::Aws(_)) => {
            let code = reply.headers().get("x-amzn-errortype").map(HeaderValue::as_bytes);
            code.into_iter().chain([&reply.body()[..]]).any(|text| {
                AWS_EXPIRED.iter().any(|code| memchr::memmem::find(text, code.as_bytes()).is_some())
            })
        }
        _ => false,
    }
}
