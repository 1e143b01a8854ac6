//! Turns a request and its reply into the records that the ledger keeps.

use http::{Method, StatusCode, header};
use percent_encoding::percent_decode;

use super::classify::Class;
use super::{Reply, Request, content, family};
use crate::journal::WriteOutcome;
use crate::ledger::{Exchange, MAX_TEXT, Redirect, Role};
use crate::mask::Masker;
use crate::policy::Origin;
use crate::text;

/// Builds the evidence for one request and its reply. `outcome` matters only for a write.
pub(super) fn exchange(request: &Request, reply: &Reply, outcome: WriteOutcome) -> Exchange {
    let status = reply.status();
    let role = match status {
        _ if matches!(request.class, Class::ReadByRule | Class::TokenWrite) => Role::ReadByRule,
        _ if !request.is_write() => Role::Read,
        _ if outcome == WriteOutcome::Accepted => Role::Write,
        StatusCode::CONFLICT | StatusCode::PRECONDITION_FAILED => Role::Conflict,
        _ => Role::Failed,
    };
    let location = content::header(reply, header::LOCATION);
    let is_conditional = request.header_values("if-none-match") == ["*"];
    let methods = request.methods();
    let is_upsert = methods.contains(&Method::PUT) || methods.contains(&Method::PATCH);
    Exchange {
        role,
        summary: request.summary.clone(),
        status: status.as_u16(),
        path: searchable([request.target.path().trim_end_matches('/').as_bytes()]),
        sent: sent(request),
        received: match role {
            Role::Read | Role::Conflict | Role::Failed => String::new(),
            _ => searchable([location.as_bytes(), content::text(reply).as_bytes()]),
        },
        // Some servers, such as Azure's for blobs, answer 201 to a PUT that overwrites.
        makes_new: status == StatusCode::CREATED && !is_upsert
            || request.is_write() && (is_conditional || family::always_makes_new(request)),
        says_absent: family::says_absent(request, reply),
        is_upsert,
        is_put_to_a_name: family::is_put_to_a_name(request),
        is_delete: methods.contains(&Method::DELETE),
    }
}

fn sent(request: &Request) -> String {
    searchable([request.target.as_str().as_bytes(), &request.body])
}

fn searchable<const N: usize>(parts: [&[u8]; N]) -> String {
    let decoded = |part: &[u8]| {
        percent_decode(&part[..part.len().min(MAX_TEXT)]).decode_utf8_lossy().to_lowercase()
    };
    parts.map(decoded).join(" ")
}

/// Returns `None` unless the request is a write and the reply redirects it.
pub(super) fn redirect(request: &Request, reply: &Reply, masker: Masker) -> Option<Redirect> {
    let is_redirect = reply.status().is_redirection() && reply.status() != StatusCode::NOT_MODIFIED;
    if !request.is_write() || !is_redirect {
        return None;
    }
    let to = || {
        let location =
            Some(content::header(reply, header::LOCATION)).filter(|it| !it.is_empty())?;
        let own = url::Url::parse(&format!("{}{}", request.origin, request.target)).ok()?;
        let url = own.join(location).ok()?;
        Some((Origin::of(&url.as_str().parse().ok()?).ok()?, url.path().to_owned()))
    };
    let to = to();
    let shown = |(origin, path): &(Origin, String)| {
        text::line(&format!("{origin}{}", masker.mask_request(path, 300)), 300)
    };
    Some(Redirect {
        summary: request.summary.clone(),
        status: reply.status().as_u16(),
        location: to.as_ref().map_or("no valid address".into(), shown),
        method: request.method.clone(),
        sent: sent(request),
        from: (request.origin.clone(), request.target.path().into()),
        to,
    })
}
