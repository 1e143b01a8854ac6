//! Masks credentials in replies from every server, since one server may pass a secret to another.

use std::borrow::Cow;
use std::sync::Arc;

use http::{HeaderValue, header};
use parking_lot::Mutex;

use super::authorize::Authorized;
use super::{Budget, Failure, Reply, Request, family, issued};
use crate::credentials::CredentialCache;
use crate::ledger::Ledger;
use crate::mask::{Screened, Secrets, Setting};

pub(super) struct Screen<'a> {
    pub(super) budget: &'a Arc<Budget>,
    /// The maximum size of a body after decompression.
    pub(super) max_body: u64,
    /// The policy lets this operation have the secrets that servers issue.
    pub(super) reveals_secrets: bool,
    /// The values that the guest was given. Text that the guest already knows is not a leak.
    pub(super) given_values: &'a [Arc<[u8]>],
    pub(super) ledger: &'a Mutex<Ledger>,
}

impl Screen<'_> {
    pub(super) fn apply(
        &self,
        request: &Request,
        sent: &Authorized<'_>,
        reply: Reply,
    ) -> Result<Reply, Failure> {
        let gateway = sent.gateway;
        // Include the values that were sent, since a slow reply may arrive after many renewals.
        let recent = gateway.credentials.iter().flat_map(CredentialCache::recent);
        let named = distinct(recent.chain(sent.named.iter().map(|(_, issued)| issued.clone())));
        let of_proxy = gateway.network.proxy_secrets(request.destination());
        let has_nothing_to_find =
            || named.iter().all(|it| it.secrets.is_empty()) && gateway.held.latest().is_empty();
        if of_proxy.is_none() && sent.issue().is_none() && has_nothing_to_find() {
            return Ok(reply);
        }

        let (mut head, packed) = reply.into_parts();
        let body = match decompressed(&head.headers, &packed, self.max_body) {
            None if sent.is_the_hosts() || of_proxy.is_some() => {
                return Err(Failure::Withheld(
                    "it is compressed in a way that could hide a credential",
                ));
            }
            body => body.unwrap_or(Cow::Borrowed(&packed)),
        };
        let was_packed = matches!(body, Cow::Owned(_));
        let mut new_body = match head.status.as_u16() {
            ..400 if !self.reveals_secrets => {
                issued::withhold(request, sent, &mut head.headers, &body)?
            }
            _ => None,
        };

        let held = distinct(gateway.held.latest().into_iter().chain(sent.held.iter().cloned()));
        let all = named
            .iter()
            .map(|it| &it.secrets)
            .chain(held.iter().map(|it| &it.secrets))
            .chain(of_proxy)
            .chain([&sent.as_sent]);
        // Mask the longest first: masking a credential that is part of another would hide the
        // longer one from the search.
        let mut all = Vec::from_iter(all);
        all.sort_by_key(|it| std::cmp::Reverse(it.longest()));
        let own = self
            .given_values
            .iter()
            .map(|it| &it[..])
            .chain([request.target.as_str().as_bytes(), &request.body]);
        let own = Vec::from_iter(own.chain(named.iter().map(|it| it.name.as_bytes())));
        let setting = Setting {
            status: head.status.as_u16(),
            header: "",
            describes_token: family::describes_token(request),
            own: &own,
        };
        let masked = |secrets: &Secrets, text: &[u8], header: &str| match secrets
            .screen(text, Setting { header, ..setting })
        {
            Screened::Masked(text) => Ok(Some(text)),
            Screened::Unsure if !self.reveals_secrets => {
                Err(Failure::Ambiguous(request.summary.clone()))
            }
            Screened::Clean | Screened::Unsure => Ok(None),
        };
        for secrets in all {
            let is_secret = |name: &&header::HeaderName| {
                matches!(masked(secrets, name.as_ref(), ""), Ok(Some(_)))
            };
            for name in Vec::from_iter(head.headers.keys().filter(is_secret).cloned()) {
                head.headers.remove(name);
            }
            for (name, value) in &mut head.headers {
                if let Some(text) = masked(secrets, value.as_bytes(), name.as_str())? {
                    *value = text.try_into().unwrap_or(HeaderValue::from_static("***"));
                }
            }
            let text = new_body.as_deref().unwrap_or(&body);
            if let Some(new) = masked(secrets, text, "")? {
                self.ledger.lock().masked_reply(text, &new);
                new_body = Some(new);
            }
        }

        drop(body);
        let mut reply = Reply::from_parts(head, packed);
        if let Some(new) = new_body {
            if was_packed {
                reply.headers_mut().remove(header::CONTENT_ENCODING);
            }
            if reply.headers().contains_key(header::CONTENT_LENGTH) {
                reply.headers_mut().insert(header::CONTENT_LENGTH, new.len().into());
            }
            self.budget.replace(reply.body_mut(), new)?;
        }
        Ok(reply)
    }
}

/// Refuses a write that would store a masked credential: a run of `*` of one of these `lengths`.
pub(super) fn check_no_masks(request: &Request, lengths: &[usize]) -> Result<(), Failure> {
    let mut runs = request.body.split(|byte| *byte != b'*');
    if request.is_write() && !lengths.is_empty() && runs.any(|run| lengths.contains(&run.len())) {
        return Err(Failure::Invalid(
            "it would store the stars that tfbox put in a credential's place in an earlier reply",
        ));
    }
    Ok(())
}

fn distinct<T>(all: impl Iterator<Item = Arc<T>>) -> Vec<Arc<T>> {
    let mut all = Vec::from_iter(all);
    all.sort_by_key(Arc::as_ptr);
    all.dedup_by_key(|it| Arc::as_ptr(it));
    all
}

/// Returns `None` if the host can't decode every encoding of the body.
fn decompressed<'a>(
    headers: &http::HeaderMap,
    body: &'a [u8],
    limit: u64,
) -> Option<Cow<'a, [u8]>> {
    let codings = |name| {
        let values = headers.get_all(name).iter();
        values.map(|it| String::from_utf8_lossy(it.as_bytes())).collect::<Vec<_>>().join(",")
    };
    let transfer = codings(header::TRANSFER_ENCODING);
    if !transfer.is_empty() && !transfer.eq_ignore_ascii_case("chunked") && !body.is_empty() {
        return None;
    }
    let limit = limit.try_into().unwrap_or(usize::MAX);
    tfbox_content::decompress(&codings(header::CONTENT_ENCODING), body, limit).ok()
}
