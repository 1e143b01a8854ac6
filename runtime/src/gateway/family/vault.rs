//! HashiCorp Vault and OpenBao. A secrets engine takes a write at any path below its mount, so only
//! paths under `auth`, `identity` and `sys`, where nothing can be mounted, are known to be reads.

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
            // The mount has one segment here, since `auth/userpass/users/login` makes a user.
            ["auth", mount, "login"] | ["auth", mount, "login", _]
                if !mount.contains('%') && !["user", "users"].contains(mount) =>
            {
                Some(Effect::Login)
            }
            _ => None,
        }
    }

    fn issues(&self, request: &Request) -> Option<Issue> {
        let route = request.loose_route();
        let has = |word: &str| route.iter().any(|it| it == word);
        // A wrapping token can be exchanged for the token, with no credential.
        let (token, wrapped) =
            (&["auth.clienttoken"][..], &["auth.clienttoken", "wrapinfo.token"][..]);
        match () {
            () if request.method.is_safe() || !has("v1") => None,
            () if has("auth") && (has("token") || has("login")) || has("rewrap") => {
                Some(Issue::Tokens(wrapped))
            }
            () => has("unwrap").then_some(Issue::Tokens(token)),
        }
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

    /// Its policies and roles. Most of its other PUTs issue something new.
    fn names_its_object(&self, request: &Request) -> bool {
        request.headers.contains_key("x-vault-request")
            && matches!(
                request.route().as_deref(),
                Some(["v1", "sys", "policies", _, _] | ["v1", "auth", _, "role", _])
            )
    }
}

impl Request {
    /// No other family's path is believed on such a request, since Vault could store it as a secret.
    pub(super) fn is_vault(&self) -> bool {
        ["x-vault-token", "x-vault-request"].iter().any(|name| self.headers.contains_key(*name))
            || self.credential_headers.iter().any(|name| name == "x-vault-token")
    }
}
