//! HashiCorp Vault and OpenBao. A secrets engine accepts a write at any path below its mount, so
//! reads are recognised only under `auth`, `identity` and `sys`, where no engine can be mounted.

use http::Method;

use super::{Effect, Family, Issue};
use crate::gateway::Request;

pub(super) struct Vault;

impl Family for Vault {
    fn effect(&self, request: &Request) -> Option<Effect> {
        if request.method == "LIST" && request.is_vault() && request.route()?.first() == Some(&"v1")
        {
            return Some(Effect::Read);
        }
        if ![Method::POST, Method::PUT].contains(&request.method) {
            return None;
        }
        match request.route()?.strip_prefix(&["v1"])? {
            ["auth", "token", "lookup" | "lookup-self" | "lookup-accessor"]
            | ["auth", _, "role", _, "secret-id" | "secret-id-accessor", "lookup"]
            | ["identity", "lookup", "entity" | "group"]
            | ["sys", "capabilities" | "capabilities-self" | "capabilities-accessor"]
            | ["sys", "leases" | "wrapping", "lookup"] => Some(Effect::Read),
            ["auth", "token", ..] => Some(Effect::Write),
            ["auth", _, "login"] | ["auth", _, "login", _] => Some(Effect::Login),
            // With a token, `auth/userpass/users/login` would make a user.
            ["auth", _, .., "login"] | ["auth", _, .., "login", _] => {
                is_anonymous(request).then_some(Effect::Login)
            }
            _ => None,
        }
    }

    fn issues(&self, request: &Request) -> Option<Issue> {
        let route = request.loose_route();
        let has = |word: &str| route.iter().any(|it| it == word);
        let is_about_tokens = has("auth") && (has("token") || has("login")) || has("rewrap");
        let may_return_one = match request.method.is_safe() {
            true => request.headers.contains_key("x-vault-wrap-ttl"),
            false => !route.iter().any(|it| it.starts_with("revoke")),
        };
        // A wrapping token can be exchanged for what it wraps, with no credential.
        let paths: &[&str] = if is_about_tokens {
            &["auth.clienttoken", "wrapinfo.token"]
        } else {
            &["auth.clienttoken"]
        };
        (route.first()? == "v1" && may_return_one && (is_about_tokens || has("unwrap")))
            .then_some(Issue::Tokens(paths))
    }

    fn makes_session_token(&self, request: &Request) -> bool {
        request.route().as_deref() == Some(&["v1", "auth", "token", "create"])
    }

    fn describes_token(&self, request: &Request) -> bool {
        matches!(
            request.route().as_deref(),
            Some(["v1", .., "auth", "token", "lookup" | "lookup-self"])
        )
    }

    /// Only policies and roles qualify. Most of Vault's other PUTs issue something new.
    fn names_its_object(&self, request: &Request) -> bool {
        request.headers.contains_key("x-vault-request")
            && matches!(
                request.route().as_deref(),
                Some(["v1", "sys", "policies", _, _] | ["v1", "auth", _, "role", _])
            )
    }
}

fn is_anonymous(request: &Request) -> bool {
    let has = |name: &str| request.headers.get(name).is_some_and(|value| !value.is_empty());
    request.is_vault()
        && request.credential_headers.is_empty()
        && !has("x-vault-token")
        && !has("authorization")
}

impl Request {
    /// Whether the request is meant for Vault. If so, no other family may trust its path, since
    /// Vault could store a secret at that path.
    pub(super) fn is_vault(&self) -> bool {
        ["x-vault-token", "x-vault-request"].iter().any(|name| self.headers.contains_key(*name))
            || self.credential_headers.iter().any(|name| name == "x-vault-token")
    }
}
