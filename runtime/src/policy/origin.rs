use std::fmt;
use std::net::IpAddr;

use http::Uri;
use url::{Host, Url};

/// The domain suffixes of AWS's endpoints, across all of its partitions.
pub(crate) const AWS_SUFFIXES: [&str; 5] = [
    ".amazonaws.com",
    ".amazonaws.com.cn",
    ".amazonaws.eu",
    ".api.aws",
    ".api.amazonwebservices.com.cn",
];

/// The parts of AWS host names that indicate a customer's API, machine, cluster or search domain.
const AWS_CUSTOMERS: [&str; 9] = [
    ".execute-api.",
    ".appsync-api.",
    ".lambda-url.",
    ".elb.",
    ".compute.",
    ".compute-1.",
    ".eks.amazonaws.",
    ".es.amazonaws.",
    ".aoss.amazonaws.",
];

/// A scheme, host and port in canonical form. The gateway checks and connects to the same value, so
/// another spelling of an address can't bypass the check.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Origin {
    pub(crate) https: bool,
    pub(crate) host: Host,
    pub(crate) port: u16,
}

impl Origin {
    pub(crate) fn of(uri: &Uri) -> Result<Self, &'static str> {
        let https = is_https(uri.scheme_str().unwrap_or_default())?;
        let (host, port) = split_authority(uri.authority().map_or("", |all| all.as_str()))?;
        Ok(Self { https, host: parse_host(host)?, port: parse_port(port, https)? })
    }

    /// The value of the `Host` header.
    pub(crate) fn authority(&self) -> String {
        if self.port == default_port(self.https) {
            self.host.to_string()
        } else {
            format!("{}:{}", self.host, self.port)
        }
    }

    /// Returns this origin with its host replaced by `address`.
    pub(crate) fn at(&self, address: IpAddr) -> Self {
        Self { host: host_at(address), ..*self }
    }

    /// Returns whether this is one of AWS's own endpoints.
    pub(crate) fn is_aws(&self) -> bool {
        let Host::Domain(name) = &self.host else { return false };
        !self.is_an_aws_customers() && AWS_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
    }

    /// Returns whether this is an AWS host name at which a customer's own code answers.
    pub(crate) fn is_an_aws_customers(&self) -> bool {
        let Host::Domain(name) = &self.host else { return false };
        (name.contains(".amazonaws.com") || name.ends_with(".aws"))
            && AWS_CUSTOMERS.iter().any(|part| name.contains(part))
    }

    pub(crate) fn address(&self) -> Option<IpAddr> {
        address_of(&self.host)
    }
}

pub(super) fn host_at(address: IpAddr) -> Host {
    match address.to_canonical() {
        IpAddr::V4(address) => Host::Ipv4(address),
        IpAddr::V6(address) => Host::Ipv6(address),
    }
}

pub(crate) fn address_of(host: &Host) -> Option<IpAddr> {
    match *host {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", scheme(self.https), self.authority())
    }
}

/// Returns whether a URL's host is `localhost` or a loopback address.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

pub(super) fn is_https(scheme: &str) -> Result<bool, &'static str> {
    match scheme {
        "https" => Ok(true),
        "http" => Ok(false),
        _ => Err("the scheme must be https or http"),
    }
}

pub(super) fn scheme(https: bool) -> &'static str {
    if https { "https" } else { "http" }
}

pub(super) fn default_port(https: bool) -> u16 {
    if https { 443 } else { 80 }
}

pub(super) fn split_authority(authority: &str) -> Result<(&str, Option<&str>), &'static str> {
    if authority.contains('@') {
        return Err("a host can't have a user name or password");
    }
    Ok(match authority.rsplit_once(':') {
        Some((host, port)) if !port.ends_with(']') => (host, Some(port)),
        _ => (authority, None),
    })
}

pub(super) fn parse_port(port: Option<&str>, https: bool) -> Result<u16, &'static str> {
    match port {
        None | Some("") => Ok(default_port(https)),
        Some(digits) => digits.parse().map_err(|_| "the port must be a number up to 65535"),
    }
}

/// Follows the URL standard, for which `0x7f.1` is 127.0.0.1 and `Bücher.example` is punycode.
pub(crate) fn parse_host(text: &str) -> Result<Host, &'static str> {
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
    };
    match Host::parse(text.strip_suffix('.').unwrap_or(text)) {
        Ok(Host::Ipv6(address)) => {
            Ok(address.to_ipv4_mapped().map_or(Host::Ipv6(address), Host::Ipv4))
        }
        Ok(Host::Domain(name)) if name.contains('*') => {
            Err("a * may only be the whole first label, as in *.example.com")
        }
        Ok(Host::Domain(name)) if name.len() > 253 || !name.split('.').all(is_label) => {
            Err("the host is not a valid name")
        }
        Ok(host) => Ok(host),
        Err(_) => Err("the host is not a valid name or address"),
    }
}
