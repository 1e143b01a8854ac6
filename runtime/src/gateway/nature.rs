//! Whether a request is a read or a write, and whether it may be sent now.

use http::Method;

use super::{Failure, Request};
use crate::operation::Operation;
use crate::policy::{Matcher, RequestRule, value_matches};
use crate::text;

/// Headers that make many servers take a request for one of another method.
const OVERRIDE_HEADERS: [&str; 3] =
    ["x-http-method-override", "x-http-method", "x-method-override"];

/// How the names of AWS's actions that only read start.
const AWS_READS: [&str; 9] =
    ["BatchGet", "Describe", "Get", "Head", "List", "Lookup", "Query", "Scan", "Search"];

impl Request {
    /// Its method, and any other that it asks to be taken for. One that isn't valid counts as POST.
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
        rule.host
            .as_ref()
            .is_none_or(|host| host.covers(&self.origin, &self.method, self.target.path()))
            && rule.method.as_ref().is_none_or(|method| *method == self.method)
            && rule.path.matched(self.target.path()).is_some()
            && rule
                .header
                .iter()
                .all(|(name, pattern)| all_match(self.header_values(name), pattern))
            && rule.form.iter().all(|(name, pattern)| all_match(self.fields(name), pattern))
    }

    /// Its actions, if it goes to AWS or is signed as if it did.
    pub(super) fn actions_if_aws(&self) -> Vec<String> {
        let is_signed =
            || self.header_values("authorization").iter().any(|value| value.starts_with("AWS4-"));
        if self.is_aws || is_signed() { self.aws_actions() } else { Vec::new() }
    }

    pub(super) fn aws_actions(&self) -> Vec<String> {
        let targets = self.header_values("x-amz-target").into_iter();
        let targets =
            targets.map(|target| target.rsplit('.').next().unwrap_or_default().to_owned());
        targets.chain(self.fields("Action")).collect()
    }
}

pub(super) fn is_write(request: &Request, reads: &[RequestRule]) -> bool {
    let methods = request.methods();
    let is_overridden_to_write =
        methods.iter().any(|method| *method != request.method && !method.is_safe());
    let is_read_by = |RequestRule(rule): &RequestRule| {
        request.matches(rule) && rule.path.confines(request.target.path())
    };
    if is_overridden_to_write {
        return true;
    }
    if reads.iter().any(is_read_by) {
        return false;
    }
    let actions = request.actions_if_aws();
    let only_reads =
        actions.iter().all(|action| AWS_READS.iter().any(|start| action.starts_with(start)));
    // Only the APIs at a service's root name their action; a REST path would ignore the field.
    let is_action_call = request.is_aws
        && !actions.is_empty()
        && request.method == Method::POST
        && request.target.path() == "/";
    !(only_reads && (request.method.is_safe() || is_action_call))
}

pub(super) fn check_read_only(operation: &Operation, request: &Request) -> Result<(), Failure> {
    if !request.is_write || operation.is_applying() {
        return Ok(());
    }
    let asked = format!("{}, a write, while {}", request.summary, operation.label);
    let path = text::line(&request.path_pattern(operation), 200);
    let mut rule = format!(
        "[[providers.{}.reads]]   # only if it changes nothing\n  method = {:?}\n  path = {path:?}",
        operation.scope.name,
        request.method.as_str()
    );
    if let Some(action) = request.fields("Action").pop() {
        let action = text::line(&operation.masked(&action, 100), 100);
        rule += &format!("\n  form = {{ Action = {action:?} }}");
    }
    Err(Failure::denied(asked, rule))
}
