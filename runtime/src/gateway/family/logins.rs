//! The login endpoints of products that follow no common protocol.

use http::Method;

use super::{Effect, Family, Issue, is_version};
use crate::gateway::Request;

pub(super) struct Logins;

impl Family for Logins {
    fn effect(&self, request: &Request) -> Option<Effect> {
        let is_known =
            request.method == Method::POST && !request.is_vault() && is_login(&request.route()?);
        is_known.then_some(Effect::Login)
    }

    fn issues(&self, request: &Request) -> Option<Issue> {
        let route = request.loose_route();
        let route = Vec::from_iter(route.iter().map(String::as_str));
        if !request.method.is_safe() {
            return is_login(&route).then_some(Issue::Session);
        }
        // Registry clients, and some others, fetch their token with a GET.
        let is_fetch = match route.split_last()? {
            (&"token", _) => request.query_names().any(|name| name == "service" || name == "scope"),
            (&"login", before) => {
                before.iter().all(|it| ["api", "auth"].contains(it) || is_version(it))
            }
            _ => false,
        };
        (is_fetch && request.aws_service.is_none() && !request.is_vault()).then_some(Issue::Session)
    }
}

fn is_login(route: &[&str]) -> bool {
    matches!(
        route,
        // Consul and Nomad
        ["v1", "acl", "login"]
        // Datadog
        | ["api", "v2", "delegated-token"]
        // Docker Hub
        | ["v2", "users", "login"]
        // A GitHub App, on github.com and on an Enterprise Server
        | ["app", "installations", _, "access_tokens"]
        | ["api", "v3", "app", "installations", _, "access_tokens"]
        // OpenStack
        | ["v3", "auth", "tokens"]
        | ["identity", "v3", "auth", "tokens"]
        // Proxmox
        | ["api2", "json", "access", "ticket"]
        // Snowflake
        | ["session", "v1", "login-request"]
        | ["session", "token-request" | "authenticator-request"]
        // Tailscale's workload identities
        | ["api", "v2", "oauth", "token-exchange"]
    )
}
