//! Handles a reply that rejects a request's credentials.

use http::{HeaderName, StatusCode};

use super::Authorized;
use crate::credentials::{Issued, Proof};
use crate::gateway::{Failure, Reply, Request, content};
use crate::placeholder::Placeholder;

/// The error codes that AWS sends for expired keys, with a 400 or a 403. The second is EC2's.
const AWS_EXPIRED: [&str; 2] = ["ExpiredToken", "RequestExpired"];

impl Authorized<'_> {
    /// Returns a note if the server may have rejected the request because a placeholder was sent.
    pub(in crate::gateway) fn explain_rejection(
        &self,
        reply: &Reply,
        provider: &str,
    ) -> Option<String> {
        let Request { headers, target, body, summary, .. } = &self.request;
        if !matches!(reply.status().as_u16(), 400 | 401 | 403)
            || self.signer.is_some()
            || self.gateway.credentials.is_empty() && self.gateway.azure.is_none()
        {
            return None;
        }
        let headers =
            headers.iter().map(|(name, value)| (format!("the header {name}"), value.as_bytes()));
        let mut places = headers
            .chain([("its URL".into(), target.as_str().as_bytes()), ("its body".into(), body)]);
        let (place, _) = places.find(|(_, text)| Placeholder::find(text).is_some())?;
        Some(format!(
            "a request left with a placeholder in {place}, and not the credential:\n  {summary}\n\
             A credential goes only to its `hosts`, and only into its own header or a login. Check \
             [[providers.{provider}.credentials]]."
        ))
    }

    /// Renews the credentials that the reply rejects, and returns whether any is different now.
    pub(in crate::gateway) async fn renew(&self, reply: &Reply, report: impl Fn(Failure)) -> bool {
        let mut is_new = false;
        for (cache, sent) in self.named.iter().filter(|(_, sent)| rejects(reply, sent)) {
            match self.fetch(cache, Some(sent)).await {
                Ok(renewed) => is_new |= !renewed.is_same_as(sent),
                Err(failure) => report(failure),
            }
        }
        is_new
    }
}

/// Whether the reply rejects the credential. Such a reply also means that nothing was changed.
fn rejects(reply: &Reply, sent: &Issued) -> bool {
    match reply.status() {
        StatusCode::UNAUTHORIZED => true,
        StatusCode::BAD_REQUEST | StatusCode::FORBIDDEN if matches!(sent.proof, Proof::Aws(_)) => {
            let code = content::header(reply, HeaderName::from_static("x-amzn-errortype"));
            let texts = [code.into(), content::text(reply)];
            texts.iter().any(|text| AWS_EXPIRED.iter().any(|code| text.contains(code)))
        }
        _ => false,
    }
}
