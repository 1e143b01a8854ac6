//! Classifies requests by the documented conventions of API families, where HTTP alone can't.
//!
//! The guest controls the request, and a server ignores a header or a field that it doesn't know.
//! So a family identifies a read only by its host or its whole path, which another API would answer
//! with 404. Any sign of a write or of an issued secret is enough to count as one.

mod aws;
mod azure;
mod google;
mod graphql;
mod kubernetes;
mod logins;
mod oauth;
mod vault;

pub(super) use graphql::is_query as is_graphql_query;
pub(crate) use oauth::TokenUrls;

use super::{Reply, Request};

/// The first family that recognises a request decides.
const FAMILIES: [&dyn Family; 8] = [
    &graphql::GraphQl,
    &aws::Aws,
    &vault::Vault,
    &oauth::OAuth,
    &logins::Logins,
    &kubernetes::Kubernetes,
    &azure::Azure,
    &google::Google,
];

/// What a request does on the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Read,
    /// The request exchanges a secret for a token, and changes nothing else.
    Login,
    Write,
    /// A write that no rule can reclassify as a read, and that is never safe to repeat.
    Mutation,
}

/// The kind of credential that a reply issues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Issue {
    /// Tokens in the members whose paths have these suffixes. See [`crate::members::Member::path`].
    Tokens(&'static [&'static str]),
    /// A login's tokens, under any of their usual names, in headers and in cookies.
    Session,
    AwsKeys,
    /// A secret for some other client, so no placeholder could stand in for it.
    ForOthers,
}

trait Family {
    /// Returns `None` to let the other families decide, and failing that the HTTP method.
    fn effect(&self, request: &Request) -> Option<Effect>;

    fn issues(&self, _request: &Request) -> Option<Issue> {
        None
    }

    /// Whether the request is a write that gets a short-lived token for the client's own session.
    fn makes_session_token(&self, _request: &Request) -> bool {
        false
    }

    /// Whether the reply describes the caller's own token, as its `id`.
    fn describes_token(&self, _request: &Request) -> bool {
        false
    }

    /// Whether a PUT's URL names the object, so that sending it twice creates only one.
    fn names_its_object(&self, _request: &Request) -> bool {
        false
    }

    /// Whether the write succeeds only by creating something new.
    fn always_makes_new(&self, _request: &Request) -> bool {
        false
    }

    /// Whether a reply other than 404 says that what was asked for doesn't exist.
    fn says_absent(&self, _request: &Request, _reply: &Reply) -> bool {
        false
    }

    /// Whether the request was rate-limited and had no effect. `None` lets the status code decide.
    fn is_throttled(&self, _request: &Request, _reply: &Reply) -> Option<bool> {
        None
    }

    /// Whether another operation on the object or its parent kept the write from having any effect,
    /// and sending the same bytes later is safe.
    fn is_busy(&self, _request: &Request, _reply: &Reply) -> bool {
        false
    }

    /// The token with which the server tells a repeat of this write from a new one.
    fn client_token(&self, _request: &Request) -> Option<String> {
        None
    }

    /// Whether the request is to an API whose refusals [`Self::says_in_use`] knows.
    fn knows_in_use(&self, _request: &Request) -> bool {
        false
    }

    /// Whether the reply says that an object can't be deleted because another one uses it.
    fn says_in_use(&self, _request: &Request, _reply: &Reply) -> bool {
        false
    }
}

pub(super) fn effect(request: &Request) -> Option<Effect> {
    FAMILIES.iter().find_map(|family| family.effect(request))
}

/// Returns a path pattern that also covers the writes that usually come with this one.
pub(super) fn wider_path(request: &Request) -> Option<&'static str> {
    azure::is_registration(request).then_some("/subscriptions/*/providers/*/register")
}

pub(super) fn issues(request: &Request) -> Option<Issue> {
    FAMILIES.iter().find_map(|family| family.issues(request))
}

pub(super) fn makes_session_token(request: &Request) -> bool {
    FAMILIES.iter().any(|family| family.makes_session_token(request))
}

pub(super) fn describes_token(request: &Request) -> bool {
    FAMILIES.iter().any(|family| family.describes_token(request))
}

/// Whether the request is a PUT whose URL names its object. Other PUTs may add to a collection, as
/// in Consul, Vault and some AWS services.
pub(super) fn is_put_to_a_name(request: &Request) -> bool {
    request.methods().iter().all(|method| method == http::Method::PUT)
        && FAMILIES.iter().any(|family| family.names_its_object(request))
}

pub(super) fn always_makes_new(request: &Request) -> bool {
    FAMILIES.iter().any(|family| family.always_makes_new(request))
}

pub(super) fn says_absent(request: &Request, reply: &Reply) -> bool {
    FAMILIES.iter().any(|family| family.says_absent(request, reply))
}

pub(super) fn is_throttled(request: &Request, reply: &Reply) -> bool {
    let known = FAMILIES.iter().find_map(|family| family.is_throttled(request, reply));
    known.unwrap_or(reply.status() == http::StatusCode::TOO_MANY_REQUESTS)
}

pub(super) fn is_busy(request: &Request, reply: &Reply) -> bool {
    FAMILIES.iter().any(|family| family.is_busy(request, reply))
}

pub(super) fn client_token(request: &Request) -> Option<String> {
    FAMILIES.iter().find_map(|family| family.client_token(request))
}

pub(super) fn knows_in_use(request: &Request) -> bool {
    FAMILIES.iter().any(|family| family.knows_in_use(request))
}

pub(super) fn says_in_use(request: &Request, reply: &Reply) -> bool {
    FAMILIES.iter().any(|it| it.knows_in_use(request) && it.says_in_use(request, reply))
}

/// Whether a path segment is an API version, such as `v1`, `v2.0`, `v1beta1` or `2024-01`.
fn is_version(segment: &str) -> bool {
    let is_number = |text: &str| text.starts_with(|it: char| it.is_ascii_digit());
    match segment.strip_prefix('v') {
        Some(rest) => {
            is_number(rest) && rest.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'.')
        }
        None => {
            segment.contains(['-', '.']) && segment.bytes().all(|it| b"0123456789-.".contains(&it))
        }
    }
}

#[cfg(test)]
mod tests;
