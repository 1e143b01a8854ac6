//! Rules about an API: which replies mean what, which writes collide, and which are really reads.

use std::collections::BTreeMap;

use http::Method;
use serde::Deserialize;
use tfbox_value::manifest;

use super::hosts::parse_method;
use super::{HostGrant, ParseError, PathPattern};

/// Matches a reply, by its `status` or a substring of its `body`, and optionally its request.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Keys")]
pub struct ReplyRule {
    pub(crate) request: Matcher,
    pub(crate) status: Option<u16>,
    pub(crate) body: Option<String>,
}

/// Matches a request, by its `host`, `method`, `path`, `header` values, or `query`, `form` or `json` fields.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Keys")]
pub struct RequestRule(pub(crate) Matcher);

/// The conditions on a request. Every field that is set must match.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Matcher {
    pub(crate) host: Option<HostGrant>,
    pub(crate) method: Option<Method>,
    pub(crate) path: PathPattern,
    /// Nothing may follow `path`.
    pub(crate) exact: bool,
    pub(crate) header: BTreeMap<String, String>,
    pub(crate) form: BTreeMap<String, String>,
    pub(crate) query: BTreeMap<String, String>,
    pub(crate) json: BTreeMap<String, String>,
    /// The request must be a GraphQL query.
    pub(crate) graphql: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    host: Option<String>,
    method: Option<String>,
    path: Option<String>,
    exact: bool,
    header: BTreeMap<String, String>,
    form: BTreeMap<String, String>,
    query: BTreeMap<String, String>,
    json: BTreeMap<String, String>,
    graphql: bool,
    status: Option<u16>,
    body: Option<String>,
}

/// Matches a header or field value exactly, or by prefix if `pattern` ends in `*`.
pub(crate) fn value_matches(pattern: &str, value: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == value, |start| value.starts_with(start))
}

impl Keys {
    fn matcher(self) -> Result<Matcher, ParseError> {
        if self.exact && self.path.is_none() {
            return Err(ParseError("`exact` is about a `path`, and the rule has none".into()));
        }
        Ok(Matcher {
            host: self.host.as_deref().map(str::parse).transpose()?,
            method: self.method.as_deref().map(parse_method).transpose()?,
            path: self.path.unwrap_or_default().parse()?,
            header: self
                .header
                .into_iter()
                .map(|(name, value)| (name.to_ascii_lowercase(), value))
                .collect(),
            exact: self.exact,
            form: self.form,
            query: self.query,
            json: self.json,
            graphql: self.graphql,
        })
    }
}

impl TryFrom<Keys> for ReplyRule {
    type Error = ParseError;

    fn try_from(mut keys: Keys) -> Result<Self, ParseError> {
        let (status, body) = (keys.status, keys.body.take().filter(|body| !body.is_empty()));
        if status.is_none() && body.is_none() {
            return Err(ParseError("the rule needs a `status` or a `body`".into()));
        }
        if status.is_some_and(|status| !(200..600).contains(&status)) {
            return Err(ParseError("`status` must be from 200 to 599".into()));
        }
        Ok(Self { status, body, request: keys.matcher()? })
    }
}

impl TryFrom<Keys> for RequestRule {
    type Error = ParseError;

    fn try_from(keys: Keys) -> Result<Self, ParseError> {
        if keys.status.is_some() || keys.body.is_some() {
            return Err(ParseError(
                "this rule matches requests, so it can't have a `status` or a `body`".into(),
            ));
        }
        let has_path = keys.path.is_some();
        match keys.matcher()? {
            everything if everything == Matcher::default() && !has_path => Err(ParseError(
                "the rule needs a `host`, `method`, `path`, `header`, `query`, `form` or `json`"
                    .into(),
            )),
            matcher => Ok(Self(matcher)),
        }
    }
}

/// The kinds of rule that a provider's manifest may add to. `reads` is excluded, since it widens
/// what a plan may send.
#[derive(Default)]
pub(crate) struct Rules {
    pub(crate) retry: Vec<ReplyRule>,
    pub(crate) blocked: Vec<ReplyRule>,
    pub(crate) locks: Vec<RequestRule>,
}

impl Rules {
    pub(crate) fn new(policy: &super::Policy, own: &manifest::Rules) -> Result<Self, ParseError> {
        fn join<R: Clone + TryFrom<Keys, Error = ParseError>>(
            given: &[R],
            own: &[manifest::Rule],
        ) -> Result<Vec<R>, ParseError> {
            let own = own.iter().cloned().map(|rule| {
                let manifest::Rule { host, method, path, header, form, status, body, .. } = rule;
                Keys { host, method, path, header, form, status, body, ..Keys::default() }
                    .try_into()
            });
            given.iter().cloned().map(Ok).chain(own).collect()
        }
        Ok(Self {
            retry: join(&policy.retry, &own.retry)?,
            blocked: join(&policy.blocked, &own.blocked)?,
            locks: join(&policy.locks, &own.locks)?,
        })
    }
}
