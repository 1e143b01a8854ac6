//! Writes a first table for a provider, with guesses at the hosts and the login that it needs.

use std::collections::BTreeMap;
use std::path::Path;

use hcl::Value;
use tfbox_engine::modules::{Guess, Mention};
use tfbox_engine::{Address, Invocation, Requirements, variable, variables};
use tfbox_runtime::policy::{HostGrant, Policy, looks_secret};
use tfbox_runtime::text;
use url::Url;

use super::files;
use crate::project::component::Component;
use crate::project::edit::bare;
use crate::project::well_known::{self, Login};

const HOSTS: &str =
    "# The only hosts that it can reach. After a denial, `tfbox allow` proposes more.\n";

const DIRS: &str = "# The only folders and files that it can reach. After a denial, `tfbox allow` proposes more.\n";

/// A setting that names a server has one of these words in its name.
const SERVER_WORDS: [&str; 8] =
    ["addr", "address", "endpoint", "endpoints", "host", "server", "uri", "url"];

/// `name` is the table's name, and `folder` is the policy's.
pub fn write(
    (name, folder): (&str, &Path),
    (source, spelling): (&Address, &str),
    component: &Component,
    (requirements, invocation): (&Requirements, &Invocation),
) -> String {
    let known = well_known::provider(source);
    let is_aws = known.is_some_and(|it| it.login == Some(Login::Aws));
    let variables = variables(source);
    let (mut hosts, of_modules) = configured_hosts(source, component, requirements, invocation);
    let of_aws = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let of_aws = of_aws.filter(|it| is_aws && it.starts_with("AWS_ENDPOINT_URL"));
    for name in variables.iter().cloned().chain(of_aws) {
        let url = variable(&name).and_then(|it| origin(&it.to_string_lossy(), true));
        hosts.extend(url.map(|url| (url, format!("your variable {name}"))));
    }
    // AWS goes on using its usual hosts when it is given others.
    if let Some(known) = known.filter(|_| is_aws || hosts.is_empty()) {
        let usual = known.hosts.split_whitespace();
        hosts.extend(usual.map(|host| (host.into(), "the provider's usual address".into())));
    }

    // A module could otherwise choose who gets the user's secret.
    let for_login = Vec::from_iter(hosts.keys().filter(|it| !is_risky(it)).cloned());
    let hosts = BTreeMap::from_iter(of_modules.into_iter().chain(hosts));

    let name = bare(name);
    let mut table = format!(
        "\n[providers.{name}]\nsource = {}\ncomponent = {}\n",
        text::quoted(spelling),
        text::quoted(&component.to_string())
    );
    let only_uses_files = matches!(component, Component::Bundled(it) if it.uses_files);
    if only_uses_files {
        table += DIRS;
        table += &files::guess(source, folder, requirements, invocation);
    } else {
        let mut granted = Vec::new();
        table += HOSTS;
        for (host, from) in &hosts {
            let from = text::line(from, 200);
            table += &match is_risky(host) {
                true => format!(
                    "# Left out, since it may hand out a machine's credentials: {host}, from {from}\n"
                ),
                false => format!("# A guess, from {from}: {host}\n"),
            };
            granted.extend((!is_risky(host)).then_some(host));
        }
        table += &format!("allow_hosts = {granted:?}\n");
    }
    table += "# The only environment variables that it sees.";
    table += &match variables.is_empty() {
        true => "\nallow_env = []\n".into(),
        false => format!(
            " These are a guess, from those that you have set.\nallow_env = {variables:?}\n"
        ),
    };
    let is_in_use =
        |login: &Login| !matches!(login, Login::Token(name, _) if variable(name).is_none());
    if let Some(login) =
        known.and_then(|it| it.login).filter(|it| is_in_use(it) && !for_login.is_empty())
    {
        table += &format!(
            "\n# A guess at how it logs in. tfbox adds the secret to its requests, so it never sees that.\n\
             [[providers.{name}.credentials]]\nhosts = {for_login:?}\n{}\n",
            login.keys()
        );
    }
    table
}

/// Returns the variables that are set, hold no secret, and are most likely the provider's settings.
fn variables(source: &Address) -> Vec<String> {
    let prefix = source.type_name.to_uppercase().replace('-', "_");
    let names: Vec<String> = match well_known::provider(source) {
        Some(known) => known.variables.split_whitespace().map(Into::into).collect(),
        None if ["HTTP", "LOCAL"].contains(&&*prefix) => Vec::new(),
        None => ["ADDR", "ADDRESS", "API_URL", "BASE_URL", "ENDPOINT", "HOST", "URL"]
            .map(|end| format!("{prefix}_{end}"))
            .into(),
    };
    let is_plain =
        |name: &String| variable(name).is_some_and(|it| !looks_secret(name, &it.to_string_lossy()));
    names.into_iter().filter(is_plain).collect()
}

/// Returns each origin in the provider's blocks, with where it was found: first those of the root
/// module, and then those of the modules that it calls.
fn configured_hosts(
    source: &Address,
    component: &Component,
    requirements: &Requirements,
    invocation: &Invocation,
) -> (BTreeMap<String, String>, BTreeMap<String, String>) {
    let (given, _) = variables::given(invocation);
    let of_any_block = if let Component::Bundled(it) = component { it.url_attribute } else { None };
    let root = invocation.folder().canonicalize().unwrap_or_default();
    let (mut own, mut of_modules) = (BTreeMap::new(), BTreeMap::new());
    for Mention { block, folder, kind, .. } in requirements.of(source) {
        let mut settings = Vec::new();
        for (name, value) in block.as_object().into_iter().flatten() {
            if *kind == "provider" || of_any_block == Some(name) {
                find_settings(name, value, false, &mut settings);
            }
        }
        for (name, template) in settings {
            for Guess { text, is_whole, through } in
                requirements.values.guess(folder, template, &given)
            {
                let from = through.unwrap_or_else(|| format!("the argument {name}"));
                let module = folder.strip_prefix(&root).unwrap_or(folder).display();
                let (hosts, from) = match *folder == root {
                    true => (&mut own, from),
                    false => (&mut of_modules, format!("{from} of the module in {module}")),
                };
                hosts.extend(origin(&text, is_whole).map(|url| (url, from)));
            }
        }
    }
    (own, of_modules)
}

fn find_settings<'a>(
    name: &'a str,
    value: &'a Value,
    is_within: bool,
    found: &mut Vec<(&'a str, &'a str)>,
) {
    let is_server = is_within || name.split('_').any(|word| SERVER_WORDS.contains(&word));
    match value {
        // tfbox makes the connections, and has its own setting for a proxy.
        _ if name.contains("proxy") => {}
        Value::String(text) if is_server => found.push((name, text)),
        Value::Array(all) => all.iter().for_each(|it| find_settings(name, it, is_server, found)),
        Value::Object(all) => {
            all.iter().for_each(|(name, it)| find_settings(name, it, is_server, found))
        }
        _ => {}
    }
}

/// Returns the origin of a URL. Unless it `is_whole`, its path must have begun.
fn origin(url: &str, is_whole: bool) -> Option<String> {
    let (scheme, rest) = url.trim().split_once("://")?;
    (["http", "https"].contains(&&*scheme.to_lowercase())
        && (is_whole || rest.contains(['/', '?'])))
    .then_some(())?;
    let origin = Url::parse(url.trim()).ok()?.origin().ascii_serialization();
    origin.parse::<HostGrant>().is_ok_and(|it| it.wildcard().is_none()).then_some(origin)
}

/// A module is no more to be trusted than a provider.
fn is_risky(host: &str) -> bool {
    let mut policy = Policy::default();
    policy.allow_hosts.extend(host.parse::<HostGrant>().ok().filter(|it| it.wildcard().is_none()));
    policy.permissions().iter().any(|it| !it.risks.is_empty())
}
