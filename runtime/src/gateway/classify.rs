//! Classifies a request as a read or a write.

use http::Method;

use super::Request;
use super::family::{self, Effect, Issue};
use crate::members;
use crate::policy::{Matcher, Policy, RequestRule, value_matches};

/// Headers that override the request's method on many servers.
const OVERRIDE_HEADERS: [&str; 3] =
    ["x-http-method-override", "x-http-method", "x-method-override"];

/// Words that commonly appear in the last segment of a login's path.
const LOGIN_WORDS: [&str; 7] = ["auth", "login", "logon", "session", "sign_in", "signin", "token"];

/// How the gateway treats a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Class {
    #[default]
    Read,
    /// A login, or a request that a `reads` rule matches. It is sent like a read, but a create
    /// might have made its object with it.
    ReadByRule,
    /// A write that only gets the provider a token for its own use. It is not part of the current
    /// change, so the journal leaves it out.
    TokenWrite,
    Write,
}

impl Request {
    /// Sets the request's class, and the kind of credential that its reply would issue.
    pub(super) fn classify(&mut self, policy: &Policy) {
        let is_overridden = self.methods().iter().any(|it| *it != self.method && !it.is_safe());
        let effect = family::effect(self);
        self.effect =
            if is_overridden { effect.filter(|it| *it == Effect::Mutation) } else { effect };
        let is_by_rule = self.is_covered_by(&policy.reads);
        self.class = match self.effect {
            _ if is_overridden => Class::Write,
            Some(Effect::Read) => Class::Read,
            None if self.method.is_safe() => Class::Read,
            Some(Effect::Mutation) => Class::Write,
            Some(Effect::Login) => Class::ReadByRule,
            _ if is_by_rule => Class::ReadByRule,
            _ => Class::Write,
        };
        self.is_plan_write =
            self.is_write() && !is_overridden && self.is_covered_by(&policy.plan_writes);
        let last = self.loose_route().pop().unwrap_or_default();
        let is_named_so = || LOGIN_WORDS.iter().any(|word| last.contains(word));
        self.is_ruled = !self.method.is_safe() && (is_by_rule || self.is_plan_write);
        self.issue = family::issues(self);
        self.is_login = self.effect == Some(Effect::Login)
            || self.is_ruled
                && (self.issue == Some(Issue::Session) || self.effect.is_none() && is_named_so());
        self.issue = if self.is_login { Some(Issue::Session) } else { self.issue };
    }

    /// Whether the request is a write that the journal and the ledger must record.
    pub(super) fn is_write(&self) -> bool {
        self.class == Class::Write
    }

    /// Returns the method and any method overrides. An invalid override counts as POST.
    pub(super) fn methods(&self) -> Vec<Method> {
        let in_headers = OVERRIDE_HEADERS.into_iter().flat_map(|name| self.header_values(name));
        let overrides = in_headers.chain(self.fields("_method"));
        let overrides =
            overrides.map(|name| name.trim().to_ascii_uppercase().parse().unwrap_or(Method::POST));
        [self.method.clone()].into_iter().chain(overrides).collect()
    }

    /// Every copy of a header or field must match, since servers differ in which they take.
    pub(super) fn matches(&self, rule: &Matcher) -> bool {
        let all_match = |values: Vec<String>, pattern: &str| {
            !values.is_empty() && values.iter().all(|value| value_matches(pattern, value))
        };
        let path = self.target.path();
        rule.host.as_ref().is_none_or(|host| host.covers(&self.origin, &self.method, path))
            && rule.method.as_ref().is_none_or(|method| *method == self.method)
            && if rule.exact {
                rule.path.matches_whole(path)
            } else {
                rule.path.matched(path).is_some()
            }
            && rule
                .header
                .iter()
                .all(|(name, pattern)| all_match(self.header_values(name), pattern))
            && rule.form.iter().all(|(name, pattern)| all_match(self.fields(name), pattern))
            && rule.query.iter().all(|(name, pattern)| all_match(self.query_values(name), pattern))
            && rule.json.iter().all(|(name, pattern)| all_match(self.json_fields(name), pattern))
            && (!rule.graphql || family::is_graphql_query(self))
    }

    /// Returns the values of a JSON body's member, or none if any call in a batch lacks it.
    pub(super) fn json_fields(&self, name: &str) -> Vec<String> {
        let objects =
            str::from_utf8(&self.body).ok().and_then(members::objects).unwrap_or_default();
        if objects.iter().any(|object| object.values(name).next().is_none()) {
            return Vec::new();
        }
        let values = objects.iter().flat_map(|object| object.values(name));
        values
            .map(|it| serde_json::from_str(it.get()).unwrap_or_else(|_| it.get().into()))
            .collect()
    }

    fn is_covered_by(&self, rules: &[RequestRule]) -> bool {
        rules
            .iter()
            .any(|RequestRule(rule)| self.matches(rule) && rule.path.confines(self.target.path()))
    }
}

#[cfg(test)]
mod tests;
