use tfbox_sdk::http::TlsSetting;
use tfbox_sdk::{Diagnostic, Partial, Result};

use crate::Http;
use crate::model::Retry;

const METHODS: [&str; 3] = ["GET", "HEAD", "POST"];

const CERTIFICATES: [(&str, TlsSetting); 3] = [
    ("ca_cert_pem", TlsSetting::Authority),
    ("client_cert_pem", TlsSetting::ClientCertificate),
    ("client_key_pem", TlsSetting::ClientCertificate),
];

/// Reports every error in the known values. The engine validates again just before the read, when
/// all values are known.
pub fn validate(config: &Partial) -> Result<()> {
    let refuse = |attribute: &str, setting: TlsSetting| {
        setting.refusal::<Http>(&format!("`{attribute}`")).at(attribute).report();
    };
    if config.get("insecure")? == Some(Some(true)) {
        refuse("insecure", TlsSetting::Insecure);
    }
    for (attribute, setting) in CERTIFICATES {
        if config.get::<Option<String>>(attribute)?.flatten().is_some() {
            refuse(attribute, setting);
        }
    }
    if let Some(Some(method)) = config.get::<Option<String>>("method")?
        && !METHODS.contains(&&*method)
    {
        invalid("method", &format!("Use GET, HEAD or POST, not {method:?}.")).report();
    }
    if config.get("request_timeout_ms")? == Some(Some(0_u64)) {
        invalid("request_timeout_ms", "It must be at least 1.").report();
    }
    if let Some(Some(Retry { min_delay_ms: Some(min), max_delay_ms: Some(max), .. })) =
        config.get("retry")?
        && max < min
    {
        invalid("retry", "`max_delay_ms` must be at least `min_delay_ms`.").report();
    }
    Ok(())
}

fn invalid(attribute: &str, detail: &str) -> Diagnostic {
    Diagnostic::error(format!("Invalid `{attribute}`")).detail(detail).at(attribute)
}
