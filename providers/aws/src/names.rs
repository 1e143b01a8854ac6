//! Generates names from `name_prefix`.

use tfbox_sdk::host;

/// The native provider's suffix length, which fills a load balancer's 32-character name.
const SUFFIX: usize = 26;

/// Returns `name`, or generates one if it is empty. A create that is rerun after a crash generates
/// the same name.
pub fn choose(name: &str, prefix: Option<&str>) -> String {
    if !name.is_empty() {
        return name.into();
    }
    let key = host::idempotency_key();
    let suffix = key.chars().filter(char::is_ascii_hexdigit).take(SUFFIX);
    prefix.unwrap_or("terraform-").chars().chain(suffix).collect()
}

/// Recovers the prefix of a generated name, so that an import doesn't force a replacement.
pub fn prefix_of(name: &str) -> Option<String> {
    let (prefix, suffix) = name.split_at_checked(name.len().checked_sub(SUFFIX)?)?;
    suffix.chars().all(|it| it.is_ascii_hexdigit()).then(|| prefix.into())
}
