use std::fmt;
use std::net::IpAddr;

use url::Host;

use super::origin::{host_at, parse_host, split_authority};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transport {
    Tcp,
    Udp,
}

/// The far end of a TCP or UDP socket, in canonical form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Endpoint {
    pub(crate) transport: Transport,
    pub(crate) host: Host,
    pub(crate) port: u16,
}

impl Endpoint {
    /// Parses a host with its port.
    pub(crate) fn parse(transport: Transport, address: &str) -> Result<Self, &'static str> {
        let (host, port) = split_authority(address)?;
        let port = port.and_then(|it| it.parse().ok());
        // Go takes a missing host to mean this machine.
        let host = parse_host(if host.is_empty() { "127.0.0.1" } else { host })?;
        Ok(Self { transport, host, port: port.ok_or("the port must be a number up to 65535")? })
    }

    /// Returns this endpoint with its host replaced by `address`.
    pub(crate) fn at(&self, address: IpAddr) -> Self {
        Self { host: host_at(address), ..*self }
    }
}

impl fmt::Display for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tcp => "tcp",
            Self::Udp => "udp",
        })
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}:{}", self.transport, self.host, self.port)
    }
}
