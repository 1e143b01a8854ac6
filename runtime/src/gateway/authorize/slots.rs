//! Finds a credential's placeholder in the value of its header.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{AUTHORIZATION, HeaderName};

use crate::gateway::Request;
use crate::gateway::family::{Effect, Issue};
use crate::policy::credentials::{Credential, Kind, MARK};

/// Where in the header's value the credential is inserted.
#[derive(Debug, PartialEq)]
pub(super) enum Slot {
    /// The host writes the whole value.
    Whole,
    /// Between this prefix and suffix, as in a provider's custom scheme.
    Between(String, String),
    /// As the user name in basic authentication, with this password.
    Name(String),
    /// As the password in basic authentication, with the provider's own user name if it has one.
    Password(Option<String>),
}

/// Whether the value carries no credential, as with a bare `Bearer`.
pub(super) fn is_empty(header: &HeaderName, value: &str) -> bool {
    let value = value.trim().to_ascii_lowercase();
    value.is_empty()
        || header == AUTHORIZATION && ["basic", "basic og==", "bearer", "token"].contains(&&*value)
}

pub(super) fn fills_unasked(credential: &Credential, request: &Request) -> bool {
    // With a bearer token added, a token request could create a token as an object.
    let is_login = request.effect == Some(Effect::Login) && request.issue == Some(Issue::Session);
    let names_a_client = || {
        request.members().iter().any(|it| ["clientassertion", "clientsecret"].contains(&it.name()))
    };
    match &credential.kind {
        Kind::Login { .. } | Kind::Azure(_) => false,
        Kind::OAuth2(_) => !is_login,
        Kind::Header { prefix, .. } => !is_login || prefix != "Bearer ",
        Kind::Basic { .. } => !is_login || !names_a_client(),
        Kind::Aws(_) => true,
    }
}

pub(super) fn find(credential: &Credential, value: &str) -> Option<Slot> {
    let (placeholder, value) = (credential.placeholder(), value.trim());
    // A placeholder that the user chose may also occur inside the provider's own credential.
    let is_unique = placeholder.starts_with(MARK);
    let has_own_token = matches!(credential.kind, Kind::OAuth2(_) | Kind::Aws(_));
    if let Some((name, password)) = basic_pair(value) {
        let is_a_name =
            |it: &String| !it.is_empty() && credential.name_placeholder().as_ref() != Some(it);
        return match () {
            () if password == placeholder && has_own_token => Some(Slot::Whole),
            () if password == placeholder => Some(Slot::Password(Some(name).filter(is_a_name))),
            () if name == placeholder && (is_unique || password.is_empty()) => {
                Some(Slot::Name(password))
            }
            () => None,
        };
    }
    let (before, after) = value.rsplit_once(&placeholder)?;
    let is_own_prefix = matches!(&credential.kind, Kind::Header { prefix, .. } if prefix == before);
    let is_scheme =
        before.strip_suffix(' ').is_some_and(|it| it.bytes().all(|it| it.is_ascii_alphanumeric()));
    let is_whole = matches!(credential.kind, Kind::Basic { .. } | Kind::Aws(_));
    match (before, after) {
        ("", "") => Some(Slot::Whole),
        (_, "") if is_own_prefix || is_scheme && is_whole => Some(Slot::Whole),
        _ if is_unique || is_scheme && after.is_empty() => {
            Some(Slot::Between(before.into(), after.into()))
        }
        _ => None,
    }
}

pub(super) fn basic_pair(value: &str) -> Option<(String, String)> {
    let (_, encoded) =
        value.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"))?;
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
    pair.split_once(':').map(|(name, password)| (name.into(), password.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slot(keys: &str, value: &str) -> Option<Slot> {
        let credential: Credential =
            toml::from_str(&format!("hosts = ['https://a.test']\n{keys}")).unwrap();
        let value = value.replace("PLACEHOLDER", &credential.placeholder());
        let pair = value.strip_prefix("Basic ").map(super::super::fill::basic);
        find(&credential, &pair.unwrap_or(value))
    }

    #[test]
    fn a_chosen_word_counts_only_where_it_is_the_whole_secret() {
        let keys = "bearer_env = 'A'\nplaceholder = 'admin'";
        assert_eq!(slot(keys, "admin"), Some(Slot::Whole));
        assert_eq!(slot(keys, "Bearer admin"), Some(Slot::Whole));
        assert_eq!(slot(keys, "token admin"), Some(Slot::Between("token ".into(), "".into())));
        assert_eq!(slot(keys, "Basic admin:"), Some(Slot::Name("".into())));
        assert_eq!(slot(keys, "Basic ann:admin"), Some(Slot::Password(Some("ann".into()))));
        for own in ["Bearer admin2", "Bearer not-admin", "Basic admin:own", "Key user=admin"] {
            assert_eq!(slot(keys, own), None, "{own}");
        }
    }

    #[test]
    fn a_made_up_placeholder_counts_in_any_scheme() {
        let between = Slot::Between("Token token=\"".into(), "\"".into());
        assert_eq!(slot("bearer_env = 'A'", "Token token=\"PLACEHOLDER\""), Some(between));
        assert_eq!(slot("bearer_env = 'A'", "Basic PLACEHOLDER:X"), Some(Slot::Name("X".into())));
    }
}
