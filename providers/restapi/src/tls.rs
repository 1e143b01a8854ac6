//! The host handles TLS, so each TLS attribute is an error that says what to configure instead.

use tfbox_sdk::http::TlsSetting;
use tfbox_sdk::{Diagnostic, Partial, Result};

use crate::client::Client;
use crate::config::Config;
use crate::env;

const CERTIFICATES: [(&str, TlsSetting); 6] = [
    ("cert_file", TlsSetting::ClientCertificate),
    ("cert_string", TlsSetting::ClientCertificate),
    ("key_file", TlsSetting::ClientCertificate),
    ("key_string", TlsSetting::ClientCertificate),
    ("root_ca_file", TlsSetting::Authority),
    ("root_ca_string", TlsSetting::Authority),
];

/// Reports each TLS attribute that is known to be set.
pub fn refuse_attributes(config: &Partial) -> Result<()> {
    if config.get("insecure")? == Some(Some(true)) {
        refusal("insecure", "`insecure`", TlsSetting::Insecure).report();
    }
    for (attribute, setting) in CERTIFICATES {
        if config.get::<Option<String>>(attribute)?.flatten().is_some_and(|set| !set.is_empty()) {
            refusal(attribute, &format!("`{attribute}`"), setting).report();
        }
    }
    Ok(())
}

/// Rejects what validation can't see: environment variables, and values that were still unknown.
pub fn refuse_settings(config: &Config) -> Result<()> {
    let source = |attribute: &str, is_set: bool| match is_set {
        true => format!("`{attribute}`"),
        false => env::variable(attribute).to_owned(),
    };
    if env::flag("insecure", config.insecure)? {
        let source = source("insecure", config.insecure.is_some());
        return Err(refusal("insecure", &source, TlsSetting::Insecure));
    }
    let Config {
        cert_file, cert_string, key_file, key_string, root_ca_file, root_ca_string, ..
    } = config;
    let values = [cert_file, cert_string, key_file, key_string, root_ca_file, root_ca_string];
    for ((attribute, setting), set) in CERTIFICATES.into_iter().zip(values) {
        if env::text(attribute, set.clone()).is_some() {
            return Err(refusal(attribute, &source(attribute, set.is_some()), setting));
        }
    }
    Ok(())
}

fn refusal(attribute: &str, source: &str, setting: TlsSetting) -> Diagnostic {
    setting.refusal::<Client>(source).at(attribute)
}
