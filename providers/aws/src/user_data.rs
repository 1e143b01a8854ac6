//! An instance's `user_data`, which the API sends and receives as base64.

use base64::prelude::{BASE64_STANDARD, Engine};

/// Encodes `text` unless it is already base64, as the native provider does.
pub fn encode(text: &str) -> String {
    let joined = text.replace(['\r', '\n'], "");
    if BASE64_STANDARD.decode(&joined).is_ok() { joined } else { BASE64_STANDARD.encode(text) }
}

/// Decodes the live value, or returns `written` if the two are equivalent.
pub fn decode(live: &str, written: &str) -> String {
    if encode(written) == live {
        return written.into();
    }
    let text = BASE64_STANDARD.decode(live).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    text.unwrap_or_else(|| live.into())
}
