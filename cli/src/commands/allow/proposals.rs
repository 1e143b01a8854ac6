//! Turns a run's denials into the entries that would allow them, each with its risks.

use std::collections::BTreeSet;

use tfbox_runtime::permissions::{Permission, Risk, RiskKind};
use tfbox_runtime::policy::{Grant, Policy};
use tfbox_runtime::text;
use toml_edit::Value;

use super::merge;
use crate::host::last_run::Event;
use crate::project::component::Component;
use crate::project::config::{Config, Sandboxed};
use crate::project::edit::{bare, spell};
use crate::project::well_known;
use crate::ui::hint;

/// A provider can cause any number of denials, and nobody reviews more than this.
const MAX_PROPOSALS: usize = 100;
const MAX_MERGED: usize = 2000;

const KEYS: [&str; 7] = [
    "allow_hosts",
    "allow_env",
    "allow_dirs",
    "reads",
    "plan_writes",
    "reveal_secrets",
    "allow_programs",
];

pub struct Proposal {
    pub provider: String,
    pub key: String,
    pub entry: Value,
    pub permission: Permission,
    /// The first denial that it answers.
    pub asked: String,
}

#[derive(Default)]
pub struct Proposals {
    pub all: Vec<Proposal>,
    /// The provider, the denial, and why nothing is proposed for it.
    pub impossible: Vec<(String, String, String)>,
}

/// An entry that a provider has asked for.
pub struct Wish {
    pub key: String,
    pub entry: Value,
    pub asked: String,
}

pub fn of(config: &Config, denials: &[Event]) -> Proposals {
    let mut proposals = Proposals::default();
    for table in &config.providers {
        let own = denials.iter().filter(|it| it.provider == table.name);
        proposals.add(table, own, config.is_named());
    }
    proposals
}

impl Proposals {
    fn add<'a>(
        &mut self,
        table: &Sandboxed,
        denials: impl Iterator<Item = &'a Event>,
        may_run_programs: bool,
    ) {
        let (mut wishes, mut secrets, mut seen) = (Vec::new(), Vec::new(), BTreeSet::new());
        for Event { asked, grants, operation, .. } in denials {
            if grants.is_empty() {
                self.give_up(table, asked, "Either tfbox never lets a provider do this, or the grant would show a sensitive value and you must add it by hand. The run's own error says which.");
            }
            for grant in grants.iter().filter(|it| seen.len() < MAX_MERGED && seen.insert(*it)) {
                let Grant { key, entry, secret, .. } = grant;
                match entry.parse::<Value>().ok().filter(|it| KEYS.contains(&&**key) && parse(key, it).is_some()) {
                    None => self.give_up(table, asked, "Its name can't be written as a grant."),
                    Some(_) if key == "allow_programs" && !may_run_programs => self.give_up(
                        table,
                        asked,
                        "Risk (program): it would run outside the sandbox, so only a file that TFBOX_CONFIG names may grant it.",
                    ),
                    Some(entry) => {
                        let entry = with_write_if_managed(table, key, entry, operation);
                        let list = if *secret { &mut secrets } else { &mut wishes };
                        list.push(Wish { key: key.clone(), entry, asked: asked.clone() });
                    }
                }
            }
        }
        let start = self.all.len();
        let is_harmless = |key: &str, entry: &Value| {
            judge(table, key, entry).is_some_and(|it| it.risks.is_empty())
        };
        let is_open = |wish: &Wish| !is_granted(&table.policy, &wish.key, &wish.entry);
        wishes.retain(is_open);
        for wish in merge::merged(wishes, is_harmless).into_iter().filter(is_open) {
            self.propose(table, wish, None);
        }
        let hosts = self.hosts_for_credentials(table, start);
        for wish in secrets.into_iter().filter(is_open) {
            self.propose_for_secret(table, wish, &hosts);
        }
    }

    /// Returns the servers that the policy names, or else those that are being proposed.
    fn hosts_for_credentials(&self, table: &Sandboxed, start: usize) -> Vec<String> {
        let granted = table
            .policy
            .allow_hosts
            .iter()
            .filter(|it| it.is_for_http() && it.wildcard() != Some(""));
        let granted = Vec::from_iter(granted.map(|it| text::quoted(&it.pattern())));
        let proposed = self.all[start..]
            .iter()
            .filter(|it| it.key == "allow_hosts" && it.permission.risks.is_empty());
        if granted.is_empty() {
            proposed.map(|it| text::quoted(&it.permission.subject)).collect()
        } else {
            granted
        }
    }

    fn propose_for_secret(&mut self, table: &Sandboxed, wish: Wish, hosts: &[String]) {
        let name = wish.entry.as_str().unwrap_or_default().to_owned();
        let keys = well_known::credential_for(&name);
        let uses_sockets = table.policy.allow_hosts.iter().any(|it| !it.is_for_http());
        let credential = format!("{{ hosts = [{}], {keys} }}", hosts.join(", ")).parse().ok();
        match credential.filter(|it| parse("credentials", it).is_some()) {
            Some(entry) => {
                let why = format!("Those hosts get {name}, and the provider can do there all that it allows. If it has no need of it, list it in hide_env.");
                self.propose(table, Wish { key: "credentials".into(), entry, ..wish }, Some(why));
            }
            None if uses_sockets => {
                let why = format!("{name} looks like a secret, and tfbox can't add one to a socket, so the provider would see it.");
                self.propose(table, wish, Some(why));
            }
            None => self.give_up(table, &wish.asked, &format!(
                "It looks like a secret, and tfbox doesn't know which server it is for. Add the server to allow_hosts, and run `{}` again.",
                hint::tfbox("allow")
            )),
        }
    }

    /// `secret` says why the grant hands over a secret, if the entry alone doesn't show that.
    fn propose(
        &mut self,
        table: &Sandboxed,
        Wish { key, entry, asked }: Wish,
        secret: Option<String>,
    ) {
        let Some(mut permission) = judge(table, &key, &entry) else { return };
        if let Some(why) = secret {
            permission.risks.retain(|it| it.kind != RiskKind::Secret || key == "credentials");
            permission.risks.insert(0, Risk::new(RiskKind::Secret, why));
        }
        let proposal = Proposal { provider: table.name.clone(), key, entry, permission, asked };
        let of_provider = || self.all.iter().filter(|it| it.provider == table.name);
        if of_provider().count() == MAX_PROPOSALS {
            self.give_up(
                table,
                "more denials",
                "Only the first 100 grants are proposed at a time.",
            );
        } else if of_provider().all(|it| it.line() != proposal.line()) {
            self.all.push(proposal);
        }
    }

    fn give_up(&mut self, table: &Sandboxed, asked: &str, why: &str) {
        let entry = (table.name.clone(), text::line(asked, 400), why.into());
        if self.impossible.len() < MAX_PROPOSALS && !self.impossible.contains(&entry) {
            self.impossible.push(entry);
        }
    }
}

impl Proposal {
    pub fn line(&self) -> String {
        format!("providers.{}.{}: {}", bare(&self.provider), self.key, spell(&self.entry))
    }
}

/// A file that one of our own resources refreshes is one that it changes too.
fn with_write_if_managed(table: &Sandboxed, key: &str, entry: Value, operation: &str) -> Value {
    let manages_it = matches!(table.component, Component::Bundled(it) if it.uses_files)
        && key == "allow_dirs"
        && operation.starts_with("reading local_");
    match manages_it && entry.is_str() {
        true => Value::from_iter([("path", entry), ("write", true.into())]),
        false => entry,
    }
}

/// Returns a policy that has only this entry. A provider can't ask for a wildcard.
fn parse(key: &str, entry: &Value) -> Option<Policy> {
    let policy: Policy = toml::from_str(&format!("{key} = [{}]", spell(entry))).ok()?;
    policy.allow_hosts.iter().all(|it| it.wildcard().is_none()).then_some(policy)
}

fn judge(table: &Sandboxed, key: &str, entry: &Value) -> Option<Permission> {
    table.policy.permissions_of(&parse(key, entry)?).pop()
}

/// The policy may have changed since the run.
fn is_granted(policy: &Policy, key: &str, entry: &Value) -> bool {
    parse(key, entry).is_some_and(|added| policy.settles(&added))
}
