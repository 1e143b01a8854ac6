//! Parses a request's URL.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use fluent_uri::{Uri, UriRef};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use super::{Error, ErrorKind, Request};

/// The characters that must be percent-encoded after a URL's authority.
const ILLEGAL: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'[')
    .add(b'\\')
    .add(b']')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

pub(super) struct Target {
    pub is_https: bool,
    /// The host, and the port if there is one.
    pub authority: String,
    /// The `Authorization` value for the URL's user name and password.
    pub credentials: Option<String>,
    uri: Uri<String>,
}

impl Target {
    pub fn of(request: &Request) -> Result<Self, Error> {
        Self::parse(&request.url).ok_or_else(|| {
            Error::new(ErrorKind::Invalid, request, "the URL is not a valid http or https one")
        })
    }

    pub fn parse(url: &str) -> Option<Self> {
        let uri = Uri::parse(legalize(url)).ok()?;
        let is_https = match uri.scheme().as_str().to_ascii_lowercase().as_str() {
            "https" => true,
            "http" => false,
            _ => return None,
        };
        let parts = uri.authority().filter(|parts| !parts.host().is_empty())?;
        let authority = match parts.port_to_u16().ok()? {
            Some(port) => format!("{}:{port}", parts.host()),
            None => parts.host().to_owned(),
        };
        let credentials = parts.userinfo().map(|userinfo| {
            let colon = if userinfo.as_str().contains(':') { "" } else { ":" };
            basic(&percent_decode_str(&format!("{userinfo}{colon}")).collect::<Vec<u8>>())
        });
        Some(Self { is_https, authority, credentials, uri })
    }

    pub fn path_and_query(&self) -> String {
        let path = self.uri.path().as_str();
        let path = if path.is_empty() { "/" } else { path };
        self.uri.query().map_or_else(|| path.into(), |query| format!("{path}?{query}"))
    }

    /// Resolves `reference` against this URL.
    pub fn join(&self, reference: &str) -> Option<String> {
        let reference = UriRef::parse(legalize(reference)).ok()?;
        Some(reference.resolve_against(&self.uri).ok()?.into_string())
    }

    /// Whether this server's secrets may be sent to `next`, which must be the same origin or its
    /// HTTPS upgrade.
    pub fn may_share_secrets_with(&self, next: &Self) -> bool {
        let is_upgrade = !self.is_https && next.is_https;
        (self.is_https == next.is_https || is_upgrade)
            && self.without_default_port().eq_ignore_ascii_case(next.without_default_port())
    }

    /// Whether `next` keeps the parts that identify the object: the last path segment and the
    /// query.
    pub fn may_have_moved_to(&self, next: &Self) -> bool {
        let kept = Vec::from_iter(next.parameters());
        self.last_segment() == next.last_segment() && self.parameters().all(|it| kept.contains(&it))
    }

    fn last_segment(&self) -> String {
        let path = self.uri.path().as_str().trim_end_matches('/');
        comparable(path.rsplit('/').next().unwrap_or_default())
    }

    fn parameters(&self) -> impl Iterator<Item = String> {
        let query = self.uri.query().map(|query| query.as_str()).unwrap_or_default();
        query.split('&').filter(|it| !it.is_empty()).map(comparable)
    }

    fn without_default_port(&self) -> &str {
        let default = if self.is_https { ":443" } else { ":80" };
        self.authority.strip_suffix(default).unwrap_or(&self.authority)
    }
}

/// Omits the user info and the query, which often hold secrets.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}{}", self.uri.scheme(), self.authority, self.uri.path())
    }
}

pub(super) fn basic(user_and_password: &[u8]) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(user_and_password))
}

/// Normalizes case and percent-encoding, since a server may change both in a redirect.
fn comparable(part: &str) -> String {
    percent_decode_str(part).decode_utf8_lossy().to_lowercase()
}

/// Drops the fragment, and percent-encodes illegal characters in the path and query.
fn legalize(url: &str) -> String {
    let url = url.split('#').next().unwrap_or_default();
    let authority_end = match url.split_once("//") {
        Some((scheme, rest)) if !scheme.contains(['/', '?']) => {
            url.len() - rest.len() + rest.find(['/', '?']).unwrap_or(rest.len())
        }
        _ => 0,
    };
    let (origin, rest) = url.split_at(authority_end);
    let mut legal = origin.to_owned();
    for (index, piece) in rest.split('%').enumerate() {
        if index > 0 {
            let digits = piece.bytes().take(2).filter(u8::is_ascii_hexdigit).count();
            legal += if digits == 2 { "%" } else { "%25" };
        }
        legal.extend(utf8_percent_encode(piece, ILLEGAL));
    }
    legal
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_url_cannot_hold_is_encoded_and_the_rest_is_left() {
        let target =
            Target::parse("http://[::1]:8080/a b/é/%2F/100%/*@/../x?f[a]={1}#top").unwrap();
        assert_eq!(target.authority, "[::1]:8080");
        assert_eq!(target.path_and_query(), "/a%20b/%C3%A9/%2F/100%25/*@/../x?f%5Ba%5D=%7B1%7D");
    }

    #[test]
    fn user_info_becomes_a_credential_and_is_never_printed() {
        let target = Target::parse("https://ann:p%40ss@example.test/a?key=secret").unwrap();
        assert_eq!(target.credentials, Some(basic(b"ann:p@ss")));
        assert_eq!(target.to_string(), "https://example.test/a");
    }

    #[test]
    fn only_absolute_http_urls_are_targets() {
        for url in ["", "/a", "example.test/a", "ftp://example.test", "http://", "http://a:99999"] {
            assert!(Target::parse(url).is_none(), "{url}");
        }
    }
}
