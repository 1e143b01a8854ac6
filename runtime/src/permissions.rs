//! Says in plain words what a policy allows, and what each grant puts at risk.

mod credentials;
mod files;
mod hosts;

use serde::Serialize;

use crate::policy::{Matcher, Policy, RequestRule, looks_secret};

/// One entry of a policy that lets the provider do something.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Permission {
    /// The key that has the entry, such as `allow_hosts`.
    pub key: &'static str,
    /// What the entry names: a host, a path, a variable, a command or a type.
    pub subject: String,
    /// What the provider may do, as the end of a sentence that starts with "It may".
    pub meaning: String,
    /// Why a reviewer should look twice.
    pub risks: Vec<Risk>,
}

/// A way in which a grant reaches further than an ordinary one.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Risk {
    /// What is at risk.
    pub kind: RiskKind,
    /// A whole sentence.
    pub why: String,
}

/// What a grant puts at risk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RiskKind {
    /// The provider could get a secret, or use one.
    Secret,
    /// The provider could change something during a plan.
    PlanWrite,
    /// The provider could have a program run outside the sandbox.
    Program,
    /// The provider could reach a cloud's metadata service.
    Metadata,
    /// The grant covers much more than one server or folder.
    Wide,
}

impl std::fmt::Display for RiskKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Risk {
    /// A risk of this `kind`.
    pub fn new(kind: RiskKind, why: impl Into<String>) -> Self {
        Self { kind, why: why.into() }
    }
}

impl Permission {
    fn new(key: &'static str, subject: impl Into<String>, meaning: String) -> Self {
        Self { key, subject: subject.into(), meaning, risks: Vec::new() }
    }

    fn risking(self, kind: RiskKind, why: impl Into<String>) -> Self {
        self.risking_if(true, kind, why)
    }

    fn risking_if(mut self, is_so: bool, kind: RiskKind, why: impl Into<String>) -> Self {
        self.risks.extend(is_so.then(|| Risk::new(kind, why)));
        self
    }
}

impl Policy {
    /// Returns all that this policy allows. The risks depend on today's files and variables.
    pub fn permissions(&self) -> Vec<Permission> {
        self.permissions_of(self)
    }

    /// Returns what the entries of `added` would allow, if they were added to this policy.
    pub fn permissions_of(&self, added: &Self) -> Vec<Permission> {
        let mut all = Vec::from_iter(added.allow_hosts.iter().map(|it| hosts::describe(self, it)));
        all.extend(added.credentials.iter().map(credentials::describe));
        all.extend(added.tls.cert_file.iter().map(|file| {
            let meaning = format!("identify itself with the certificate in {}", file.display());
            Permission::new("tls", file.display().to_string(), meaning)
        }));
        all.extend(added.allow_dirs.iter().map(|it| files::describe(self, it)));
        let granted = added.allow_env.iter().map(|name| {
            variable("allow_env", name, &std::env::var(name).unwrap_or_default(), "your variable")
        });
        all.extend(granted);
        let given = added.env.iter();
        all.extend(
            given.map(|(name, value)| variable("env", name, value, "the policy's value for")),
        );
        all.extend(added.allow_programs.iter().map(|grant| {
            let line = grant.line();
            Permission::new("allow_programs", &line, format!("run `{line}`")).risking(
                RiskKind::Program,
                "The program runs outside the sandbox, with your variables and files, even in a plan.",
            )
        }));
        all.extend(added.reads.iter().map(|rule| {
            in_a_plan("reads", rule, "as a read")
                .risking(RiskKind::PlanWrite, "If such a request changes anything, so does a plan.")
        }));
        all.extend(added.plan_writes.iter().map(|rule| {
            in_a_plan("plan_writes", rule, "a write")
                .risking(RiskKind::PlanWrite, "A plan then changes something on the server.")
        }));
        all.extend(added.reveal_secrets.iter().map(|name| {
            let meaning = format!("see the credentials that servers issue, for {name}");
            Permission::new("reveal_secrets", name, meaning)
                .risking(RiskKind::Secret, "The provider and the state get a real credential.")
        }));
        all
    }
}

fn variable(key: &'static str, name: &str, value: &str, noun: &str) -> Permission {
    Permission::new(key, name, format!("read {noun} {name}")).risking_if(
        looks_secret(name, value),
        RiskKind::Secret,
        "It looks like a secret, which the provider could send to any of its hosts.",
    )
}

fn in_a_plan(key: &'static str, RequestRule(rule): &RequestRule, role: &str) -> Permission {
    let Matcher { host, method, path, exact, header, form, query, json, graphql } = rule;
    let method = method.as_ref().map_or("any method", |it| it.as_str());
    let host = host.as_ref().map(|it| it.pattern()).unwrap_or_default();
    let subject = format!("{method} {host}{path}{}", if *exact { "" } else { "/**" });
    let fields = [header, form, query, json].into_iter().flatten();
    let mut conditions = Vec::from_iter(fields.map(|(name, value)| format!("{name} is {value:?}")));
    conditions.extend(graphql.then(|| "it is a GraphQL query".into()));
    let only = if conditions.is_empty() { "" } else { ", if " };
    let meaning = format!("send {subject} in a plan, {role}{only}{}", conditions.join(" and "));
    let is_open = conditions.is_empty() && path.to_string().trim_matches(['/', '*']).is_empty();
    Permission::new(key, subject, meaning).risking_if(
        is_open && !exact,
        RiskKind::Wide,
        "The rule covers every path.",
    )
}

#[cfg(test)]
mod tests;
