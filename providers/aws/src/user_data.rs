//! An instance's `user_data`, which travels as base64.

use base64::prelude::{BASE64_STANDARD, Engine};

/// Text that is base64 already is sent as it is, as the native provider does.
pub fn encode(text: &str) -> String {
    let joined = text.replace(['\r', '\n'], "");
    if BASE64_STANDARD.decode(&joined).is_ok() { joined } else { BASE64_STANDARD.encode(text) }
}

/// What AWS has, spelt as `written` if that means the same.
pub fn decode(live: &str, written: &str) -> String {
    if encode(written) == live {
        return written.into();
    }
    let text = BASE64_STANDARD.decode(live).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    text.unwrap_or_else(|| live.into())
}
