//! Parses the proxy variables by the rules of Go's `net/http`, since users have set them for native
//! providers. As in Go, `ALL_PROXY` is ignored.

use std::net::IpAddr;

use http::HeaderValue;
use ipnet::IpNet;
use percent_encoding::percent_decode_str;
use url::Host;

use crate::mask::Secrets;
use crate::policy::Origin;

const SOCKS_PORT: u16 = 1080;

pub(super) struct Proxies {
    /// The proxies for `http://` and `https://`. An invalid proxy is an error, and is never
    /// bypassed.
    by_scheme: [Option<Result<Proxy, String>>; 2],
    exempt: Vec<Exemption>,
}

pub(super) struct Proxy {
    pub(super) is_socks: bool,
    pub(super) at: Origin,
    /// A user's name and password.
    pub(super) login: Option<(String, String)>,
    pub(super) authorization: Option<HeaderValue>,
    pub(super) secrets: Secrets,
}

/// An entry of `NO_PROXY`.
enum Exemption {
    All,
    Range(IpNet),
    Address(IpAddr, Option<u16>),
    /// The subdomains of this name, and the name itself if the flag is set.
    Domain(String, bool, Option<u16>),
}

impl Proxies {
    pub(super) fn from_environment() -> Self {
        Self::new(|name| {
            let spellings = [name.to_owned(), name.to_lowercase()].into_iter();
            spellings.filter_map(|name| std::env::var(name).ok()).find(|value| !value.is_empty())
        })
    }

    fn new(variable: impl Fn(&str) -> Option<String>) -> Self {
        let proxy = |name| {
            let url = variable(name).filter(|url| !url.trim().is_empty())?;
            Some(
                Proxy::parse(url.trim())
                    .map_err(|problem| format!("{name} can't be used: {problem}")),
            )
        };
        let exempt = variable("NO_PROXY").unwrap_or_default().to_lowercase();
        Self {
            by_scheme: ["HTTP_PROXY", "HTTPS_PROXY"].map(proxy),
            exempt: exempt.split(',').filter_map(|entry| Exemption::parse(entry.trim())).collect(),
        }
    }

    pub(super) fn for_origin(&self, origin: &Origin) -> Option<&Result<Proxy, String>> {
        let is_loopback = origin.address().is_some_and(|it| it.is_loopback())
            || matches!(&origin.host, Host::Domain(name) if name == "localhost");
        let is_exempt = || is_loopback || self.exempt.iter().any(|entry| entry.covers(origin));
        self.by_scheme[usize::from(origin.https)].as_ref().filter(|_| !is_exempt())
    }
}

impl Proxy {
    /// No error quotes the URL, since it may hold a password. Everything before the last `@` is the
    /// login, so a password may contain any character.
    fn parse(url: &str) -> Result<Self, &'static str> {
        let is_scheme = |text: &str| text.bytes().all(|it| it.is_ascii_alphanumeric());
        let (scheme, rest) =
            url.split_once("://").filter(|it| is_scheme(it.0)).unwrap_or(("http", url));
        let (login, address) =
            rest.rsplit_once('@').map_or((None, rest), |(login, rest)| (Some(login), rest));
        let scheme = scheme.to_ascii_lowercase();
        let is_socks = matches!(&*scheme, "socks5" | "socks5h");
        if !is_socks && !matches!(&*scheme, "http" | "https") {
            return Err("its scheme must be http, https, socks5 or socks5h");
        }
        let url = format!("{}://{address}", if is_socks { "http" } else { &scheme });
        let url: http::Uri = url.parse().map_err(|_| "it is not a URL")?;
        let mut at = Origin::of(&url)?;
        if is_socks && url.port().is_none() {
            at.port = SOCKS_PORT;
        }
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login = login
            .map(|it| it.split_once(':').unwrap_or((it, "")))
            .map(|(name, password)| (decode(name), decode(password)));
        let mut secrets = Secrets::default();
        let pair = login.as_ref().map(|(name, password)| secrets.add_pair(name, password));
        let mut authorization =
            pair.and_then(|pair| HeaderValue::try_from(format!("Basic {pair}")).ok());
        authorization.iter_mut().for_each(|value| value.set_sensitive(true));
        Ok(Self { is_socks, at, login, authorization, secrets })
    }
}

impl std::fmt::Display for Proxy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.is_socks {
            true => write!(f, "socks5://{}:{}", self.at.host, self.at.port),
            false => self.at.fmt(f),
        }
    }
}

impl Exemption {
    fn parse(entry: &str) -> Option<Self> {
        if entry == "*" {
            return Some(Self::All);
        }
        if let Ok(range) = entry.parse() {
            return Some(Self::Range(range));
        }
        let (host, port) = match entry.rsplit_once(':') {
            Some((host, port)) if entry.parse::<IpAddr>().is_err() => {
                (host, Some(port.parse().ok()?))
            }
            _ => (entry, None),
        };
        if let Ok(address) = host.trim_matches(['[', ']']).parse::<IpAddr>() {
            return Some(Self::Address(address.to_canonical(), port));
        }
        let below = host.strip_prefix("*.").or_else(|| host.strip_prefix('.'));
        let Host::Domain(name) = Host::parse(below.unwrap_or(host)).ok()? else { return None };
        Some(Self::Domain(name.trim_end_matches('.').into(), below.is_none(), port))
    }

    fn covers(&self, origin: &Origin) -> bool {
        let has_port = |port: &Option<u16>| port.is_none_or(|port| port == origin.port);
        match (self, &origin.host) {
            (Self::All, _) => true,
            (Self::Range(range), _) => origin.address().is_some_and(|it| range.contains(&it)),
            (Self::Address(address, port), _) => {
                origin.address() == Some(*address) && has_port(port)
            }
            (Self::Domain(name, is_included, port), Host::Domain(host)) => {
                let rest = host.strip_suffix(name);
                rest.is_some_and(|it| it.ends_with('.') || it.is_empty() && *is_included)
                    && has_port(port)
            }
            (Self::Domain(..), _) => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_proxied(no_proxy: &str, url: &str) -> bool {
        let proxies = Proxies::new(|name| {
            Some(if name == "NO_PROXY" { no_proxy } else { "proxy.test:3128" }.into())
        });
        proxies.for_origin(&Origin::of(&url.parse().unwrap()).unwrap()).is_some()
    }

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (no_proxy, exempt, proxied) in [
            ("", "http://127.9.9.9:1", "http://a.localhost"),
            ("", "http://[::1]", "http://10.0.0.1"),
            ("", "http://LOCALHOST:8", "http://localhost.test"),
            ("a.test", "http://b.a.test", "http://ba.test"),
            (" x , A.test ", "https://a.test", "http://a.test.test"),
            (".a.test", "http://b.a.test", "http://a.test"),
            ("*.a.test", "http://c.b.a.test", "http://a.test"),
            ("a.test:443", "https://a.test", "http://a.test"),
            ("10.0.0.1", "http://10.0.0.1:8", "http://10.0.0.10"),
            ("10.0.0.1:8", "http://10.0.0.1:8", "http://10.0.0.1"),
            ("10.1.2.3/8", "http://10.200.0.1", "http://11.0.0.1"),
            ("fd00::/8", "http://[fd12::1]", "http://[fe12::1]"),
            ("fd00::1", "http://[fd00::1]:8", "http://[fd00::2]"),
            ("[fd00::1]:8", "http://[fd00::1]:8", "http://[fd00::1]"),
            ("bücher.test", "http://xn--bcher-kva.test", "http://bucher.test"),
        ] {
            assert!(!is_proxied(no_proxy, exempt), "{no_proxy}: {exempt}");
            assert!(is_proxied(no_proxy, proxied), "{no_proxy}: {proxied}");
        }
        assert!(!is_proxied("a.test, *", "http://10.0.0.1"));
    }

    #[test]
    fn a_password_may_hold_any_character() {
        for (url, shown, password) in [
            ("http://ann:p@ss@proxy.test:1", "http://proxy.test:1", "p@ss"),
            ("ann:p%40/#?:s@proxy.test/", "http://proxy.test", "p@/#?:s"),
            ("SOCKS5://ann:a://b@proxy.test", "socks5://proxy.test:1080", "a://b"),
        ] {
            let proxy = Proxy::parse(url).unwrap();
            assert_eq!(proxy.to_string(), shown);
            assert_eq!(proxy.login, Some(("ann".into(), password.into())));
        }
        assert!(Proxy::parse("ftp://proxy.test").is_err());
    }
}
