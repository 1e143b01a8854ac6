//! The few commands by which a provider uses the Azure CLI's login.

use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::Value;

const TOKEN_OPTIONS: [&str; 4] = ["--resource", "--scope", "--subscription", "--tenant"];

/// Whether the command only describes the CLI or its accounts, or prints an access token.
pub(crate) fn is_login_command(words: &[String]) -> bool {
    // The CLI reads a file in place of a word that has an `@`.
    let is_plain = |value: &str| {
        value.starts_with(|it: char| it.is_ascii_alphanumeric())
            && value.bytes().all(|it| it.is_ascii_alphanumeric() || b"-._:/".contains(&it))
    };
    match Vec::from_iter(words.iter().map(String::as_str))[..] {
        ["az", "version", "-o=json"] | ["az", "account", "show" | "list", "-o=json"] => true,
        ["az", "account", "get-access-token", ref options @ .., "-o=json"] => {
            options.chunks(2).all(
                |it| matches!(it, [name, value] if TOKEN_OPTIONS.contains(name) && is_plain(value)),
            )
        }
        _ => false,
    }
}

/// Returns what a login command printed, with a placeholder for any token. Output that isn't JSON
/// is dropped, since a token couldn't be found in it.
pub(crate) fn withhold_token(output: &[u8], hold: impl Fn(&str) -> String) -> Vec<u8> {
    let Ok(mut printed) = serde_json::from_slice::<Value>(output) else { return Vec::new() };
    if let Some(token) = printed["accessToken"].as_str().map(String::from) {
        // The CLI prints the expiry in local time, and a guest's local time is UTC.
        let seconds = printed["expires_on"].as_u64().or_else(|| expiry_claim(&token));
        if let Some(seconds) = seconds.filter(|it| *it <= u32::MAX.into()) {
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
            let time = humantime::format_rfc3339_micros(time).to_string();
            printed["expiresOn"] = time.trim_end_matches('Z').replace('T', " ").into();
        }
        printed["accessToken"] = hold(&token).into();
    }
    printed.to_string().into()
}

fn expiry_claim(token: &str) -> Option<u64> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_u64()
}
