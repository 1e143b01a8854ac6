//! Replaces the credentials that a server issues in exchange for the host's with placeholders.

use std::collections::HashMap;

use aws_credential_types::Credentials;
use http::{HeaderMap, HeaderValue, header};
use tfbox_value::Type;

use super::authorize::Authorized;
use super::classify::Class;
use super::family::{self, Issue};
use super::{Failure, Request};
use crate::credentials::Real;
use crate::members::{self, Member};
use crate::operation::Advice;
use crate::placeholder::made_up;
use crate::policy::HostGrant;

/// The names under which logins return their tokens, as [`Member::name`] spells them.
const TOKEN_NAMES: &str = "accesstoken apikey apitoken authtoken bearertoken clienttoken idtoken jwt \
    mastertoken refreshtoken secretid session sessionid sessionkey sessiontoken ticket token";

const TOKEN_HEADERS: [&str; 5] =
    ["authorization", "token", "x-auth-token", "x-session-token", "x-subject-token"];

/// A shorter cookie is assumed to be a setting, such as a language.
const MIN_COOKIE: usize = 12;

/// Reclassifies a write that only gets a token for the provider's own use. `written` is the type of
/// the resource that is being created or updated, if any.
pub(super) fn classify_token_write(request: &mut Request, written: Option<&Type>) {
    if request.is_write()
        && family::makes_session_token(request)
        && !is_wanted_in_state(request, written)
    {
        (request.class, request.is_repeatable) = (Class::TokenWrite, false);
    }
}

/// Refuses a request before it is sent, if it would `issue` a secret that no placeholder can stand
/// in for.
pub(super) fn check(
    request: &Request,
    issue: Option<Issue>,
    written: Option<&Type>,
    advice: Advice,
) -> Result<(), Failure> {
    let is_useless = match issue {
        Some(Issue::ForOthers) => true,
        Some(_) => request.is_write() && is_wanted_in_state(request, written),
        None => false,
    };
    if !is_useless {
        return Ok(());
    }
    let asked = format!("{}, which returns a credential, while {}", request.summary, advice.label);
    Err(Failure::Denied { asked, remedy: advice.to_reveal() })
}

/// Returns whether the resource has an attribute with the same name as the token.
fn is_wanted_in_state(request: &Request, written: Option<&Type>) -> bool {
    let (Some(Issue::Tokens([path, ..])), Some(Type::Object(object))) = (request.issue, written)
    else {
        return false;
    };
    let name = path.rsplit('.').next().unwrap_or_default();
    object.keys().any(|attribute| attribute.replace('_', "") == name)
}

/// Replaces the credentials that the reply issues with placeholders, and returns the new body if
/// the old one had any.
pub(super) fn withhold(
    request: &Request,
    sent: &Authorized<'_>,
    headers: &mut HeaderMap,
    body: &[u8],
) -> Result<Option<Vec<u8>>, Failure> {
    let Some(issue) = sent.issue() else { return Ok(None) };
    // An issued credential may be sent to its issuer, and wherever the credentials that obtained it
    // may be sent.
    let of_named = sent.named.iter().flat_map(|(cache, _)| &cache.reach);
    let mut hosts: Vec<HostGrant> = request.origin.to_string().parse().into_iter().collect();
    for host in of_named.chain(sent.held.iter().flat_map(|held| &held.hosts)) {
        if !hosts.contains(host) {
            hosts.push(host.clone());
        }
    }
    let hold = |real| sent.gateway.held.hold(real, &hosts).placeholder.clone();
    let hold_token = |token: &str| hold(Real::Token(token.into()));

    let all = members::of(body).unwrap_or_default();
    let tokens = |is_token: &dyn Fn(&Member) -> bool| {
        let found = all.iter().filter(|it| !it.value.is_empty() && is_token(it));
        Vec::from_iter(found.map(|it| (it, hold_token(&it.value))))
    };
    let changes = match issue {
        Issue::ForOthers => Vec::new(),
        Issue::AwsKeys => aws_keys(&all, hold),
        Issue::Tokens(paths) => tokens(&|it| paths.contains(&it.path.as_str())),
        Issue::Session => {
            withhold_from_headers(headers, hold_token);
            if let Some(token) = bare_token(body) {
                return Ok(Some(
                    String::from_utf8_lossy(body).replace(token, &hold_token(token)).into(),
                ));
            }
            tokens(&|it| TOKEN_NAMES.split(' ').any(|name| name == it.name()))
        }
    };
    let has_keys = || {
        [b"ecretAccessKey", &b"SecretKey"[..]]
            .iter()
            .any(|it| memchr::memmem::find(body, it).is_some())
    };
    // The keys may be in CBOR, or in a document that is too large to parse.
    if issue == Issue::AwsKeys && changes.is_empty() && has_keys() {
        return Err(Failure::Withheld(
            "it has AWS keys in a form that tfbox can't take them out of",
        ));
    }
    Ok((!changes.is_empty()).then(|| members::replaced(body, &changes)))
}

/// Some logins answer with the token and nothing else.
fn bare_token(body: &[u8]) -> Option<&str> {
    let text = str::from_utf8(body).ok()?.trim().trim_matches('"');
    let is_token = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~+/".contains(&byte);
    (text.len() >= 16 && text.trim_end_matches('=').bytes().all(is_token)).then_some(text)
}

fn aws_keys(all: &[Member], hold: impl Fn(Real) -> String) -> Vec<(&Member, String)> {
    let mut changes = Vec::new();
    let mut objects: HashMap<usize, Vec<&Member>> = HashMap::new();
    all.iter().for_each(|member| objects.entry(member.parent).or_default().push(member));
    for object in objects.values() {
        let find = |names: &[&str]| object.iter().copied().find(|it| names.contains(&it.name()));
        let Some((id, secret)) =
            find(&["accesskeyid", "accesskey"]).zip(find(&["secretaccesskey", "secretkey"]))
        else {
            continue;
        };
        let token = find(&["sessiontoken"]);
        let keys = Credentials::new(
            &id.value,
            &secret.value,
            token.map(|it| it.value.clone()),
            None,
            "tfbox",
        );
        changes.extend([(id, hold(Real::Aws(keys))), (secret, made_up(40))]);
        changes.extend(token.map(|token| (token, made_up(64))));
    }
    changes
}

fn withhold_from_headers(headers: &mut HeaderMap, hold: impl Fn(&str) -> String) {
    for (name, value) in headers.iter_mut() {
        let text = value.to_str().unwrap_or_default();
        let token = match name {
            _ if name == header::SET_COOKIE => {
                let cookie = text.split(';').next().and_then(|it| it.split_once('='));
                cookie
                    .map(|(_, value)| value.trim().trim_matches('"'))
                    .filter(|it| it.len() >= MIN_COOKIE)
            }
            _ if TOKEN_HEADERS.contains(&name.as_str()) => text.split_whitespace().last(),
            _ => None,
        };
        if let Some(new) = token.map(|token| text.replacen(token, &hold(token), 1)) {
            *value = new.try_into().unwrap_or(HeaderValue::from_static("***"));
        }
    }
}
