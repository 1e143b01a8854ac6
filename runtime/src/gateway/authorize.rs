//! Adds the policy's credentials to a request, and keeps them out of its reply.
//!
//! They go only into the message on the wire, so whatever records a [`Request`] can't see them.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::SystemTime;

use http::{HeaderMap, HeaderValue, StatusCode, header};

use super::{Budget, Failure, Reply, Request, content};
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
            // An echo can be found only in a reply that the host can read.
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
        let mut known =
            Vec::from_iter(operation.scope.gateway.credentials.iter().flat_map(Keeper::recent));
        // A slow reply may come after many renewals.
        let forgotten =
            |(_, sent): &&(_, Arc<Issued>)| !known.iter().any(|it| Arc::ptr_eq(it, sent));
        known.extend(Vec::from_iter(self.0.iter().filter(forgotten).map(|(_, sent)| sent.clone())));
        if known.is_empty() {
            return Ok(reply);
        }
        match decompressed(&reply, operation.scope.policy.limits.body) {
            Some(Cow::Owned(body))
                if known.iter().any(|it| it.secrets.starred(&body).is_some()) =>
            {
                reply.headers_mut().remove(header::CONTENT_ENCODING);
                reply.headers_mut().insert(header::CONTENT_LENGTH, body.len().into());
                budget.replace(reply.body_mut(), body)?;
            }
            None if !self.0.is_empty() => return Err(Failure::Compressed),
            _ => {}
        }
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

/// `None` if the host can't undo every coding of the body.
fn decompressed(reply: &Reply, limit: u64) -> Option<Cow<'_, [u8]>> {
    let codings = |name| {
        let values = reply.headers().get_all(name).iter();
        values.map(|it| String::from_utf8_lossy(it.as_bytes())).collect::<Vec<_>>().join(",")
    };
    let transfer = codings(header::TRANSFER_ENCODING);
    if !transfer.is_empty() && !transfer.eq_ignore_ascii_case("chunked") && !reply.body().is_empty()
    {
        return None;
    }
    let limit = limit.try_into().unwrap_or(usize::MAX);
    tfbox_content::decompress(&codings(header::CONTENT_ENCODING), reply.body(), limit).ok()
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
            let code = content::header(reply, header::HeaderName::from_static("x-amzn-errortype"));
            let texts = [code.into(), content::text(reply)];
            texts.iter().any(|text| AWS_EXPIRED.iter().any(|code| text.contains(code)))
        }
        _ => false,
    }
}
