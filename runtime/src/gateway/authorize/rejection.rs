//! What to do about a reply that turns a request's credentials away.

use http::{HeaderName, StatusCode};

use super::{Authorized, issued};
use crate::credentials::{Issued, Proof};
use crate::gateway::{Reply, Request, content};
use crate::operation::Operation;
use crate::placeholder::Placeholder;

/// How AWS says that keys have expired, with a 400 or a 403. The second is EC2's.
const AWS_EXPIRED: [&str; 2] = ["ExpiredToken", "RequestExpired"];

impl Authorized<'_> {
    /// Says why a server may have turned the request away.
    pub(in crate::gateway) fn explain(&self, operation: &Operation, reply: &Reply) {
        let Request { headers, target, body, summary, .. } = &self.request;
        if !matches!(reply.status().as_u16(), 400 | 401 | 403)
            || self.signer.is_some()
            || operation.context.policy.credentials.is_empty()
        {
            return;
        }
        let headers =
            headers.iter().map(|(name, value)| (format!("the header {name}"), value.as_bytes()));
        let mut places = headers
            .chain([("its URL".into(), target.as_str().as_bytes()), ("its body".into(), body)]);
        if let Some((place, _)) = places.find(|(_, text)| Placeholder::find(text).is_some()) {
            operation.ledger.lock().note(format!(
                "a request left with a placeholder in {place}, and not the credential:\n  {summary}\n\
                 A credential goes only to its `hosts`, and only into its own header or a login. Check \
                 [[providers.{}.credentials]].",
                operation.context.name
            ));
        }
    }

    /// Renews what the reply rejects, and says whether that gave anything new to try.
    pub(in crate::gateway) async fn renew(&self, operation: &Operation, reply: &Reply) -> bool {
        let mut is_new = false;
        for (cache, sent) in self.named.iter().filter(|(_, sent)| rejects(reply, sent)) {
            match issued(operation, &self.gateway.network, &self.request, cache, Some(sent)).await {
                Ok(renewed) => is_new |= !renewed.is_same_as(sent),
                Err(failure) => drop(failure.report(operation)),
            }
        }
        is_new
    }
}

/// Each of these replies also says that nothing happened.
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
