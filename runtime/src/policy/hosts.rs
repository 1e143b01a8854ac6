use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use http::Method;
use serde::de::value::MapAccessDeserializer;
use serde::{Deserialize, Deserializer, de};
use url::Host;

use super::origin::{
    Origin, default_port, is_https, parse_host, parse_port, scheme, split_authority,
};
use super::{Endpoint, ParseError, PathPattern, Transport};

/// One entry of `allow_hosts`, such as `https://api.example.com`, `https://*.example.net/v1`,
/// `http://127.0.0.1:*`, `tcp://db.example.com:5432` or `unix:///run/docker.sock`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostGrant {
    scheme: Scheme,
    names: Names,
    /// `None` allows any port.
    port: Option<u16>,
    path: PathPattern,
    /// An empty list allows any method.
    methods: Vec<Method>,
    private: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Scheme {
    Web { https: bool },
    Socket(Transport),
    Unix,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Names {
    /// The path of a Unix socket.
    File(PathBuf),
    Exactly(Host),
    /// Every name with this suffix, which starts with a dot or is empty. Never an IP address.
    EndingIn(String),
}

impl HostGrant {
    /// Returns the `allow_hosts` line with one more entry.
    pub(crate) fn line_with(grants: &[Self], entry: &str) -> String {
        let granted: String = grants.iter().map(|grant| format!("{grant}, ")).collect();
        format!("allow_hosts = [{granted}{entry}]")
    }

    /// Returns whether this grant allows every request that `other` does.
    pub fn includes(&self, other: &Self) -> bool {
        let has_names = match (&self.names, &other.names) {
            (
                Names::EndingIn(suffix),
                Names::Exactly(Host::Domain(name)) | Names::EndingIn(name),
            ) => name.ends_with(suffix),
            (own, others) => own == others,
        };
        let has_methods = self.methods.is_empty()
            || (!other.methods.is_empty()
                && other.methods.iter().all(|it| self.methods.contains(it)));
        has_names
            && has_methods
            && self.scheme == other.scheme
            && (self.port.is_none() || self.port == other.port)
            && self.path.includes(&other.path)
    }

    pub(crate) fn covers_origin(&self, origin: &Origin) -> bool {
        self.scheme == Scheme::Web { https: origin.https }
            && self.covers_port_of(&origin.host, origin.port)
    }

    pub(crate) fn covers_endpoint(&self, endpoint: &Endpoint) -> bool {
        self.scheme == Scheme::Socket(endpoint.transport)
            && self.covers_port_of(&endpoint.host, endpoint.port)
    }

    /// Returns whether the grant allows some socket to `host`, and so a lookup of its name.
    pub(crate) fn covers_lookup(&self, host: &Host) -> bool {
        matches!(self.scheme, Scheme::Socket(_)) && self.covers_name(host)
    }

    pub(crate) fn unix_socket(&self) -> Option<&Path> {
        if let Names::File(path) = &self.names { Some(path) } else { None }
    }

    /// The one host that the grant names, unless it has a wildcard or is for a Unix socket.
    pub(crate) fn host(&self) -> Option<&Host> {
        if let Names::Exactly(host) = &self.names { Some(host) } else { None }
    }

    /// If the grant has a wildcard, the ending of the names that it covers.
    pub fn wildcard(&self) -> Option<&str> {
        if let Names::EndingIn(suffix) = &self.names { Some(suffix) } else { None }
    }

    pub(crate) fn port(&self) -> Option<u16> {
        self.port
    }

    pub(crate) fn methods(&self) -> &[Method] {
        &self.methods
    }

    pub(crate) fn says_private(&self) -> bool {
        self.private
    }

    pub(crate) fn shares_a_host_with(&self, other: &Self) -> bool {
        self.scheme == other.scheme && other.host().is_some_and(|host| self.covers_name(host))
    }

    pub(crate) fn crosses_a_network_in_the_clear(&self) -> bool {
        let url = url::Url::parse(&format!("http://{}", self.host_pattern()));
        self.scheme == Scheme::Web { https: false } && !url.is_ok_and(|it| super::is_loopback(&it))
    }

    /// The grant as a URL, without its methods.
    pub fn pattern(&self) -> String {
        let (host, port) = (self.host_pattern(), self.port);
        let port = port.map_or(":*".into(), |port| format!(":{port}"));
        match self.scheme {
            Scheme::Web { https } => {
                let port = if self.port == Some(default_port(https)) { "" } else { &port };
                format!("{}://{host}{port}{}", scheme(https), self.path)
            }
            Scheme::Socket(transport) => format!("{transport}://{host}{port}"),
            Scheme::Unix => format!("unix://{host}"),
        }
    }

    fn host_pattern(&self) -> String {
        match &self.names {
            Names::Exactly(host) => host.to_string(),
            Names::EndingIn(suffix) => format!("*{suffix}"),
            Names::File(path) => path.display().to_string(),
        }
    }

    /// Whether the grant is for requests, and not for a socket.
    pub fn is_for_http(&self) -> bool {
        matches!(self.scheme, Scheme::Web { .. })
    }

    fn covers_port_of(&self, host: &Host, port: u16) -> bool {
        self.covers_name(host) && self.port.is_none_or(|granted| granted == port)
    }

    fn covers_name(&self, host: &Host) -> bool {
        match (&self.names, host) {
            (Names::Exactly(granted), host) => granted == host,
            (Names::EndingIn(suffix), Host::Domain(name)) => name.ends_with(suffix),
            _ => false,
        }
    }

    pub(crate) fn covers(&self, origin: &Origin, method: &Method, path: &str) -> bool {
        self.covers_origin(origin)
            && (self.methods.is_empty() || self.methods.contains(method))
            && self.path.confines(path)
    }

    /// Returns whether the grant's names may resolve to a private or loopback address. They may if
    /// the grant sets `private`, or if they are names that public DNS doesn't serve.
    pub(crate) fn is_private(&self) -> bool {
        const SUFFIXES: [&str; 5] =
            [".localhost", ".local", ".localdomain", ".internal", ".home.arpa"];
        let (Names::Exactly(Host::Domain(name)) | Names::EndingIn(name)) = &self.names else {
            return self.private;
        };
        let is_one_label = !name.is_empty() && !name.contains('.');
        self.private || is_one_label || SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let Some((scheme, rest)) = text.split_once("://") else {
            return Err(format!(
                "start it with its scheme, as in \"https://{}\"",
                text.escape_debug()
            ));
        };
        let scheme = match &*scheme.to_ascii_lowercase() {
            "tcp" => Scheme::Socket(Transport::Tcp),
            "udp" => Scheme::Socket(Transport::Udp),
            "unix" => return Self::parse_unix(rest),
            other => Scheme::Web {
                https: is_https(other)
                    .map_err(|_| "the scheme must be https, http, tcp, udp or unix")?,
            },
        };
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (host, port) = split_authority(authority)?;
        let names = match host.strip_prefix("*.").map(parse_host).transpose()? {
            None if host == "*" => Names::EndingIn(String::new()),
            None => Names::Exactly(parse_host(host)?),
            Some(Host::Domain(parent)) => Names::EndingIn(format!(".{parent}")),
            Some(_) => return Err("a * can't stand for part of an address".into()),
        };
        let port = match (scheme, port) {
            (_, Some("*")) => None,
            (Scheme::Socket(_), None | Some("")) => {
                return Err("a socket needs a port, or :*".into());
            }
            _ => Some(parse_port(port, scheme == Scheme::Web { https: true })?),
        };
        if matches!(scheme, Scheme::Socket(_)) && !path.is_empty() {
            return Err(NOT_FOR_SOCKETS.into());
        }
        let path = path.parse().map_err(|ParseError(problem)| problem)?;
        Ok(Self { scheme, names, port, path, methods: Vec::new(), private: false })
    }

    fn parse_unix(path: &str) -> Result<Self, String> {
        if !path.starts_with('/') || path.contains(|it: char| it == '*' || it.is_control()) {
            return Err("give the socket's whole path, as in \"unix:///run/docker.sock\"".into());
        }
        let (names, path) = (Names::File(path.into()), PathPattern::default());
        Ok(Self {
            scheme: Scheme::Unix,
            names,
            port: None,
            path,
            methods: Vec::new(),
            private: false,
        })
    }
}

const NOT_FOR_SOCKETS: &str = "a socket has no paths or methods that tfbox could check";

impl FromStr for HostGrant {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse(text.trim())
            .map_err(|problem| ParseError(format!("{text:?} is not a host pattern: {problem}")))
    }
}

/// Prints the entry as TOML.
impl fmt::Display for HostGrant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let url = crate::text::quoted(&self.pattern());
        if self.methods.is_empty() && !self.private {
            return write!(f, "{url}");
        }
        write!(f, "{{ host = {url}")?;
        if !self.methods.is_empty() {
            write!(
                f,
                ", methods = {:?}",
                self.methods.iter().map(Method::as_str).collect::<Vec<_>>()
            )?;
        }
        f.write_str(if self.private { ", private = true }" } else { " }" })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GrantTable {
    host: String,
    path: Option<PathPattern>,
    methods: Option<Vec<String>>,
    #[serde(default)]
    private: bool,
}

impl TryFrom<GrantTable> for HostGrant {
    type Error = ParseError;

    fn try_from(table: GrantTable) -> Result<Self, ParseError> {
        let mut grant = Self { private: table.private, ..table.host.parse()? };
        if !grant.is_for_http() && (table.path.is_some() || table.methods.is_some()) {
            return Err(ParseError(NOT_FOR_SOCKETS.into()));
        }
        if let Some(path) = table.path {
            if grant.path != PathPattern::default() {
                return Err(ParseError("give the path in `host` or in `path`, not in both".into()));
            }
            grant.path = path;
        }
        if let Some(methods) = table.methods {
            if methods.is_empty() {
                return Err(ParseError("`methods` is empty: leave it out to allow all".into()));
            }
            grant.methods =
                methods.iter().map(|name| parse_method(name)).collect::<Result<_, _>>()?;
        }
        Ok(grant)
    }
}

impl<'de> Deserialize<'de> for HostGrant {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = HostGrant;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(r#"a host such as "https://api.example.com", or a table with `host`"#)
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<HostGrant, E> {
                text.parse().map_err(E::custom)
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<HostGrant, A::Error> {
                let table = GrantTable::deserialize(MapAccessDeserializer::new(map))?;
                table.try_into().map_err(de::Error::custom)
            }
        }

        input.deserialize_any(Visitor)
    }
}

pub(super) fn parse_method(name: &str) -> Result<Method, ParseError> {
    let method = name.trim().to_ascii_uppercase().parse();
    method.map_err(|_| ParseError(format!("{name:?} is not an HTTP method")))
}

#[cfg(test)]
mod tests;
