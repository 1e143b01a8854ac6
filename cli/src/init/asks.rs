//! Compares the permissions that a manifest asks for with those that `tfbox.toml` grants.

use tfbox_runtime::policy::{HostGrant, Policy, RequestRule};
use tfbox_runtime::text;
use tfbox_runtime::value::manifest::Manifest;

use crate::ui::{hint, say};

/// The provider controls its manifest, and could use a long list to scroll warnings off the screen.
const MAX_SHOWN: usize = 40;

pub struct Ask {
    /// The `tfbox.toml` key and entry that would grant the permission.
    pub what: String,
    answer: &'static str,
}

pub fn of(manifest: &Manifest, policy: &Policy) -> Vec<Ask> {
    let ask = |key: &str, entry: &str, whole: bool, part: bool| Ask {
        what: format!("{key} {}", text::line(entry, 300)),
        answer: match (whole, part) {
            (true, _) => "granted",
            (false, true) => "partly granted",
            (false, false) => "not granted",
        },
    };
    let hosts = manifest.asks.hosts.iter().map(|host| {
        let asked = host.parse::<HostGrant>().ok();
        let any = |test: fn(&HostGrant, &HostGrant) -> bool| {
            asked.iter().any(|asked| policy.allow_hosts.iter().any(|given| test(given, asked)))
        };
        ask(
            "allow_hosts",
            host,
            any(HostGrant::includes),
            any(|given, asked| asked.includes(given)),
        )
    });
    let variables = manifest.asks.env.iter();
    let variables =
        variables.map(|name| ask("allow_env", name, policy.allow_env.contains(name), false));
    let reads = manifest.rules.reads.iter().filter_map(|rule| {
        let table = toml::Value::try_from(rule).ok()?;
        let is_given =
            table.clone().try_into::<RequestRule>().is_ok_and(|rule| policy.reads.contains(&rule));
        Some(ask("reads", &table.to_string(), is_given, false))
    });
    hosts.chain(variables).chain(reads).collect()
}

/// Prints the permissions, and warns about any not in `earlier`, the previous version's list.
pub fn show(name: &str, component: &str, asks: &[Ask], earlier: Option<&[String]>) {
    let (new, old): (Vec<_>, Vec<_>) =
        asks.iter().partition(|ask| earlier.is_some_and(|earlier| !earlier.contains(&ask.what)));
    if !old.is_empty() {
        say::note(format_args!("provider {name} asks for:{}", table(&old, component)));
    }
    if !new.is_empty() {
        say::warning(format_args!(
            "this version of provider {name} newly asks for:{}",
            table(&new, component)
        ));
    }
}

fn table(asks: &[&Ask], component: &str) -> String {
    let mut table = String::new();
    for Ask { what, answer } in asks.iter().take(MAX_SHOWN) {
        table += &format!("\n{answer:<14}  {what}");
    }
    if asks.len() > MAX_SHOWN {
        let (more, component) = (asks.len() - MAX_SHOWN, hint::word(component));
        table += &format!("\nand {more} more, which `tfbox inspect {component}` lists");
    }
    table
}
