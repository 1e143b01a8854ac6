//! Names that are made from `name_prefix`.

use tfbox_sdk::host;

/// As long as the native provider's, which fills a load balancer's 32 characters.
const SUFFIX: usize = 26;

/// `name`, or else a new one. A create that is run again after a crash picks the same.
pub fn choose(name: &str, prefix: Option<&str>) -> String {
    if !name.is_empty() {
        return name.into();
    }
    let key = host::idempotency_key();
    let suffix = key.chars().filter(char::is_ascii_hexdigit).take(SUFFIX);
    prefix.unwrap_or("terraform-").chars().chain(suffix).collect()
}

/// The prefix that a name was made from, so that an import needs no replacement.
pub fn prefix_of(name: &str) -> Option<String> {
    let (prefix, suffix) = name.split_at_checked(name.len().checked_sub(SUFFIX)?)?;
    suffix.chars().all(|it| it.is_ascii_hexdigit()).then(|| prefix.into())
}
