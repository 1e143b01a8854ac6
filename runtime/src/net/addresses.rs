//! Resolves a name and connects. Addresses are checked after resolution, and only those are
//! dialled.

use std::fmt::Display;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use futures_util::future::select_ok;
use tokio::net::{TcpStream, UdpSocket};
use url::Host;

use super::Error;
use crate::policy::{Endpoint, HostGrant, Origin, address_of};

/// How long one address is tried before the next is tried in parallel.
const HEAD_START: Duration = Duration::from_millis(250);
const MAX_ADDRESSES: usize = 8;

/// The machine's resolver and sockets, or a test's.
pub(super) trait Network: Sync {
    type Stream: Send;

    fn resolve(
        &self,
        name: &str,
        port: u16,
    ) -> impl Future<Output = io::Result<Vec<SocketAddr>>> + Send;
    fn dial(&self, address: SocketAddr) -> impl Future<Output = io::Result<Self::Stream>> + Send;
}

pub(super) struct System;

impl Network for System {
    type Stream = TcpStream;

    async fn resolve(&self, name: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        Ok(tokio::net::lookup_host((name, port)).await?.collect())
    }

    async fn dial(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(stream)
    }
}

/// What a guest connects to: an HTTP origin, or the far end of a socket.
pub(crate) trait Target: Display + Sync + Sized {
    fn host_and_port(&self) -> (&Host, u16);
    fn at(&self, address: IpAddr) -> Self;
    fn is_covered_by(&self, grant: &HostGrant) -> bool;
    /// The words before the target in a denial.
    const ASKED: &str;
}

impl Target for Origin {
    const ASKED: &str = "a request to";

    fn host_and_port(&self) -> (&Host, u16) {
        (&self.host, self.port)
    }

    fn at(&self, address: IpAddr) -> Self {
        self.at(address)
    }

    fn is_covered_by(&self, grant: &HostGrant) -> bool {
        grant.covers_origin(self)
    }
}

impl Target for Endpoint {
    const ASKED: &str = "a socket to";

    fn host_and_port(&self) -> (&Host, u16) {
        (&self.host, self.port)
    }

    fn at(&self, address: IpAddr) -> Self {
        self.at(address)
    }

    fn is_covered_by(&self, grant: &HostGrant) -> bool {
        grant.covers_endpoint(self)
    }
}

pub(crate) async fn open_tcp(to: &Endpoint, grants: &[HostGrant]) -> Result<TcpStream, Error> {
    open(&System, to, Some(grants)).await
}

/// UDP can't tell which address answers, so this takes IPv4 if there is a choice.
pub(crate) async fn open_udp(to: &Endpoint, grants: &[HostGrant]) -> Result<UdpSocket, Error> {
    let addresses = resolve(&System, to, Some(grants)).await?;
    let open = async {
        let address = addresses.into_iter().min_by_key(SocketAddr::is_ipv6);
        let address = address.ok_or(io::ErrorKind::NotFound)?;
        let socket =
            UdpSocket::bind(if address.is_ipv6() { "[::]:0" } else { "0.0.0.0:0" }).await?;
        socket.connect(address).await.map(|()| socket)
    };
    open.await.map_err(|cause| Error::Connect { peer: to.to_string(), cause })
}

/// Connects to `target`. With `grants`, its name may resolve only to addresses that they allow. A
/// proxy is the user's own choice, so it is opened without `grants`.
pub(super) async fn open<N: Network>(
    network: &N,
    target: &impl Target,
    grants: Option<&[HostGrant]>,
) -> Result<N::Stream, Error> {
    let addresses = resolve(network, target, grants).await?;
    let tries = addresses.into_iter().take(MAX_ADDRESSES).zip(0..).map(|(address, turn)| {
        Box::pin(async move {
            if turn > 0 {
                tokio::time::sleep(HEAD_START * turn).await;
            }
            network.dial(address).await
        })
    });
    let connected = select_ok(tries).await.map(|(stream, _)| stream);
    connected.map_err(|cause| Error::Connect { peer: target.to_string(), cause })
}

/// Returns at least one address.
async fn resolve<T: Target>(
    network: &impl Network,
    target: &T,
    grants: Option<&[HostGrant]>,
) -> Result<Vec<SocketAddr>, Error> {
    let (host, port) = target.host_and_port();
    if let Some(address) = address_of(host) {
        return Ok(vec![SocketAddr::new(address, port)]);
    }
    let name = host.to_string();
    let unresolved = |cause| Error::Resolve { name: name.clone(), cause };
    let mut addresses = network.resolve(&name, port).await.map_err(unresolved)?;
    let first = addresses.first().ok_or_else(|| unresolved(io::ErrorKind::NotFound.into()))?.ip();
    let Some(grants) = grants else { return Ok(addresses) };
    addresses.retain(|address| is_granted(address.ip(), target, grants));
    if !addresses.is_empty() {
        return Ok(addresses);
    }
    let (kind, entry) = match reach(first) {
        Reach::LinkLocal => ("link-local", format!("\"{}\"", target.at(first))),
        _ => ("private", format!("{{ host = \"{target}\", private = true }}")),
    };
    let asked = format!("{} {target}, which resolves to the {kind} address {first}", T::ASKED);
    Err(Error::Ungranted { asked, line: HostGrant::line_with(grants, &entry), entry })
}

/// Returns whether a target that is granted by its name may lead to `address`.
pub(crate) fn is_granted(address: IpAddr, target: &impl Target, grants: &[HostGrant]) -> bool {
    let by_address = || grants.iter().any(|grant| target.at(address).is_covered_by(grant));
    let by_name = || grants.iter().any(|grant| target.is_covered_by(grant) && grant.is_private());
    match reach(address) {
        Reach::Public => true,
        Reach::Private => by_name() || by_address(),
        Reach::LinkLocal => by_address(),
    }
}

pub(crate) fn is_link_local(address: IpAddr) -> bool {
    matches!(reach(address), Reach::LinkLocal)
}

enum Reach {
    Public,
    /// This machine, or its network.
    Private,
    /// The addresses at which cloud metadata services serve a machine's credentials.
    LinkLocal,
}

fn reach(address: IpAddr) -> Reach {
    let embedded =
        |high: u16, low: u16| reach(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into());
    match address {
        IpAddr::V4(address) => match address.octets() {
            [169, 254, ..] | [100, 100, 100, 200] | [168, 63, 129, 16] | [192, 0, 0, 192] => {
                Reach::LinkLocal
            }
            [0 | 10 | 127 | 224.., ..]
            | [100, 64..=127, ..]
            | [172, 16..=31, ..]
            | [192, 168, ..]
            | [192, 0, 0, _]
            | [198, 18 | 19, ..] => Reach::Private,
            _ => Reach::Public,
        },
        IpAddr::V6(address) => match address.segments() {
            // IPv4 that is mapped, translated by NAT64, or tunnelled by 6to4.
            [0, 0, 0, 0, 0, 0xffff, high, low]
            | [0x64, 0xff9b, .., high, low]
            | [0x2002, high, low, ..] => embedded(high, low),
            [0xfe80..=0xfebf, ..] => Reach::LinkLocal,
            // Those of AWS, Google, Oracle, Akamai, Scaleway and Alibaba.
            [0xfd00, 0xec2, ..]
            | [0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254]
            | [0xfd00, 0xc1, 0, 0, 0, 0, 0xa9fe, 0xa9fe]
            | [0xfd00, 0xa9fe, 0xa9fe, 0, 0, 0, 0, 1]
            | [0xfd00, 0x42, 0, 0, 0, 0, 0, 0x42]
            | [0xfd00, 0x100, 0, 0, 0, 0, 0x100, 0x200] => Reach::LinkLocal,
            [0x2000..=0x3fff, ..] => Reach::Public,
            _ => Reach::Private,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Resolves every name to the same addresses, and "connects" by returning the address.
    struct Fixed(&'static [&'static str]);

    impl Network for Fixed {
        type Stream = IpAddr;

        async fn resolve(&self, _: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
            Ok(self
                .0
                .iter()
                .map(|address| SocketAddr::new(address.parse().unwrap(), port))
                .collect())
        }

        async fn dial(&self, address: SocketAddr) -> io::Result<IpAddr> {
            Ok(address.ip())
        }
    }

    async fn dialled(
        url: &str,
        grants: &str,
        addresses: &'static [&'static str],
    ) -> Result<String, String> {
        let policy: crate::policy::Policy =
            toml::from_str(&format!("allow_hosts = [{grants}]")).unwrap();
        let origin = Origin::of(&url.parse().unwrap()).unwrap();
        match open(&Fixed(addresses), &origin, Some(&policy.allow_hosts)).await {
            Ok(address) => Ok(address.to_string()),
            Err(Error::Ungranted { line, .. }) => Err(line),
            Err(other) => panic!("{other}"),
        }
    }

    const API: &str = "https://api.example.com";
    const BY_NAME: &str = r#""https://api.example.com""#;
    const PRIVATE: &str = r#"{ host = "https://api.example.com", private = true }"#;

    #[tokio::test]
    async fn a_public_name_may_not_lead_inside() {
        const INSIDE: &[&str] = &[
            "127.0.0.1",
            "0.0.0.0",
            "10.1.2.3",
            "172.31.0.1",
            "192.168.1.1",
            "100.64.0.1",
            "169.254.0.7",
            "::1",
            "::",
            "fd12::1",
            "fe80::1",
            "::ffff:10.0.0.1",
            "64:ff9b::7f00:1",
            "2002:a00:1::",
        ];
        for address in INSIDE.chunks(1) {
            assert!(dialled(API, BY_NAME, address).await.is_err(), "{address:?}");
            assert!(dialled(API, r#""https://*""#, address).await.is_err(), "{address:?}");
        }
    }

    #[tokio::test]
    async fn only_the_addresses_that_pass_are_dialled() {
        assert_eq!(
            dialled(API, BY_NAME, &["10.0.0.1", "203.0.113.9"]).await.unwrap(),
            "203.0.113.9"
        );
    }

    #[tokio::test]
    async fn the_line_in_a_denial_allows_the_address() {
        for address in [&["10.0.0.1"], &["169.254.0.7"], &["fe80::1"]] {
            let line = dialled(API, BY_NAME, address).await.unwrap_err();
            let grants = line.strip_prefix("allow_hosts = [").unwrap().strip_suffix(']').unwrap();
            assert_eq!(dialled(API, grants, address).await.unwrap(), address[0]);
        }
    }

    #[tokio::test]
    async fn a_private_grant_stops_short_of_link_local() {
        assert!(dialled(API, PRIVATE, &["169.254.0.7"]).await.is_err());
    }

    #[tokio::test]
    async fn a_name_that_is_private_by_its_form_needs_no_more() {
        for url in ["http://localhost", "https://api.corp.internal", "http://gitea"] {
            assert_eq!(
                dialled(url, &format!("{url:?}"), &["127.0.0.1"]).await.unwrap(),
                "127.0.0.1"
            );
        }
        assert!(dialled("https://localhost", r#""https://*""#, &["127.0.0.1"]).await.is_err());
    }
}
