//! TLS is the host's. Each attribute about it is an error that says what to write instead.

use tfbox_sdk::{Diagnostic, Partial, Result};

use crate::config::Config;
use crate::env;

const CA: &str = "ca_file = \"ca.pem\"";
const KEY_PAIR: &str = "cert_file = \"client.pem\"\nkey_file = \"client-key.pem\"";

/// An attribute, and the lines that replace it.
const REPLACEMENTS: [(&str, &str); 6] = [
    ("cert_file", KEY_PAIR),
    ("cert_string", KEY_PAIR),
    ("key_file", KEY_PAIR),
    ("key_string", KEY_PAIR),
    ("root_ca_file", CA),
    ("root_ca_string", CA),
];

/// Reports each such attribute that is known to be set.
pub fn refuse_attributes(config: &Partial) -> Result<()> {
    if config.get("insecure")? == Some(Some(true)) {
        insecure("`insecure`").report();
    }
    for (attribute, lines) in REPLACEMENTS {
        if config.get::<Option<String>>(attribute)?.flatten().is_some_and(|set| !set.is_empty()) {
            certificate(attribute, &format!("`{attribute}`"), lines).report();
        }
    }
    Ok(())
}

/// Catches what validation can't see: the variables, and values that were unknown then.
pub fn refuse_settings(config: &Config) -> Result<()> {
    let source = |attribute: &str, is_set: bool| match is_set {
        true => format!("`{attribute}`"),
        false => env::variable(attribute).to_owned(),
    };
    if env::flag("insecure", config.insecure)? {
        return Err(insecure(&source("insecure", config.insecure.is_some())));
    }
    let Config {
        cert_file, cert_string, key_file, key_string, root_ca_file, root_ca_string, ..
    } = config;
    let values = [cert_file, cert_string, key_file, key_string, root_ca_file, root_ca_string];
    for ((attribute, lines), set) in REPLACEMENTS.into_iter().zip(values) {
        if env::text(attribute, set.clone()).is_some() {
            return Err(certificate(attribute, &source(attribute, set.is_some()), lines));
        }
    }
    Ok(())
}

fn insecure(source: &str) -> Diagnostic {
    let advice = "tfbox always verifies the server. Save its certificate, or its CA's, as a PEM \
        file, and name that in tfbox.toml:";
    refusal("insecure", source, advice, CA)
}

fn certificate(attribute: &str, source: &str, lines: &str) -> Diagnostic {
    let advice = "tfbox makes the TLS connections, so that keys stay out of the provider. Name \
        the PEM files in tfbox.toml:";
    refusal(attribute, source, advice, lines)
}

fn refusal(attribute: &str, source: &str, advice: &str, lines: &str) -> Diagnostic {
    // The engine wraps any line that isn't indented.
    let table = format!("  [providers.restapi.tls]\n  {}", lines.replace('\n', "\n  "));
    Diagnostic::error(format!("{source} can't be used in the sandbox"))
        .detail(format!("Remove {source}. {advice}"))
        .detail(table)
        .at(attribute)
}
