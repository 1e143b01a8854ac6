//! The TCP, UDP and Unix sockets that `allow_hosts` grants, and the lookups of their names.
//!
//! The host can't read their protocols. So it checks only the address, and a change that is stopped
//! after it has sent bytes is in doubt.

mod socket;

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::net::UnixStream;
use tokio::sync::Semaphore;
use url::Host;

pub(crate) use socket::{MAX_PER_SEND, Socket};

use crate::audit::Event;
use crate::operation::Operation;
use crate::paths::resolve::real;
use crate::policy::{Endpoint, Grant, HostGrant, Policy, Transport, address_of, parse_host};
use crate::{net, text};
use socket::Link;

const MAX_REMEMBERED: usize = 1024;

/// What all of a provider's instances share.
pub(crate) struct Sockets {
    root_module: PathBuf,
    /// One permit for each socket that may be open.
    slots: Arc<Semaphore>,
    /// The latest lookups, since some drivers resolve a name themselves and then dial an address.
    resolved: Mutex<VecDeque<(IpAddr, Host)>>,
}

pub(crate) struct Connected {
    pub(crate) socket: Socket,
    pub(crate) local: String,
    pub(crate) remote: String,
}

impl Sockets {
    pub(crate) fn new(policy: &Policy, root_module: PathBuf) -> Self {
        let slots = Arc::new(Semaphore::new(policy.limits.sockets as usize));
        Self { root_module, slots, resolved: Mutex::default() }
    }

    /// Opens a socket. With no `transport` it is a Unix socket, and `address` is its path.
    pub(crate) async fn connect(
        &self,
        operation: &Operation,
        transport: Option<Transport>,
        address: &str,
    ) -> io::Result<Connected> {
        let Ok(slot) = self.slots.clone().try_acquire_owned() else {
            let table = operation.advice().table();
            operation.refuse(format!(
                "the number of open sockets passed limits.sockets. If the work is really that large, \
                 raise it in {table}."
            ));
            return Err(ErrorKind::PermissionDenied.into());
        };
        let (name, link, [local, remote]) = match transport {
            Some(transport) => {
                let to = Endpoint::parse(transport, address).map_err(io::Error::other)?;
                self.connect_to(operation, &to).await?
            }
            None => self.connect_to_file(operation, address).await?,
        };
        Ok(Connected { socket: Socket::new(name, link, slot), local, remote })
    }

    async fn connect_to(
        &self,
        operation: &Operation,
        to: &Endpoint,
    ) -> io::Result<(String, Link, [String; 2])> {
        let (grants, name) =
            (&operation.context.policy.allow_hosts, shown(operation, &to.to_string()));
        if !self.is_granted(to, grants) {
            return Err(deny(operation, &format!("a socket to {name}"), &name));
        }
        let opened = audited(operation, &name, async {
            let opened = match to.transport {
                Transport::Tcp => net::open_tcp(to, grants).await.map(|stream| {
                    let ends = [stream.local_addr(), stream.peer_addr()];
                    (Link::stream(stream), ends)
                }),
                Transport::Udp => net::open_udp(to, grants).await.map(|socket| {
                    let ends = [socket.local_addr(), socket.peer_addr()];
                    (Link::Datagrams(socket), ends)
                }),
            };
            opened.map_err(|error| match error {
                net::Error::Ungranted { asked, line, entry } => {
                    let grant = Grant::new("allow_hosts", entry);
                    operation.deny(&asked, operation.advice().to_grant(&line, grant));
                    ErrorKind::PermissionDenied.into()
                }
                net::Error::Connect { cause, .. } => cause,
                other => io::Error::other(other),
            })
        });
        let (link, [local, remote]) = opened.await?;
        Ok((name, link, [local?.to_string(), remote?.to_string()]))
    }

    fn is_granted(&self, to: &Endpoint, grants: &[HostGrant]) -> bool {
        let is_named = |to: &Endpoint| grants.iter().any(|grant| grant.covers_endpoint(to));
        let leads_there = |(address, name): &(IpAddr, Host)| {
            let by_name = Endpoint { host: name.clone(), ..*to };
            to.at(*address) == *to
                && is_named(&by_name)
                && net::is_granted(*address, &by_name, grants)
        };
        is_named(to) || self.resolved.lock().iter().any(leads_there)
    }

    async fn connect_to_file(
        &self,
        operation: &Operation,
        path: &str,
    ) -> io::Result<(String, Link, [String; 2])> {
        let asked = self.root_module.join(path);
        let name = shown(operation, &format!("unix://{}", asked.display()));
        let mut granted =
            operation.context.policy.allow_hosts.iter().filter_map(HostGrant::unix_socket);
        let Some(granted) = granted.find(|granted| real(granted) == real(&asked)) else {
            return Err(deny(operation, &format!("a socket to {name}"), &name));
        };
        let stream = audited(operation, &name, UnixStream::connect(granted)).await?;
        Ok((name, Link::stream(stream), [String::new(), path.into()]))
    }

    /// Looks up a name that a socket's grant covers. Any other lookup could carry data out.
    pub(crate) async fn resolve(
        &self,
        operation: &Operation,
        name: &str,
    ) -> io::Result<Vec<String>> {
        let host = parse_host(name).map_err(|_| ErrorKind::NotFound)?;
        if let Some(address) = address_of(&host) {
            return Ok(vec![address.to_string()]);
        }
        if !operation.context.policy.allow_hosts.iter().any(|grant| grant.covers_lookup(&host)) {
            let name = shown(operation, &host.to_string());
            return Err(deny(operation, &format!("looking up {name}"), &format!("tcp://{name}:*")));
        }
        let found = tokio::net::lookup_host((name, 0)).await.map_err(|_| ErrorKind::NotFound)?;
        let addresses = Vec::from_iter(found.map(|it| it.ip()));
        let mut resolved = self.resolved.lock();
        resolved.retain(|(address, other)| *other != host || !addresses.contains(address));
        addresses.iter().for_each(|address| resolved.push_front((*address, host.clone())));
        resolved.truncate(MAX_REMEMBERED);
        Ok(addresses.iter().map(IpAddr::to_string).collect())
    }
}

fn shown(operation: &Operation, name: &str) -> String {
    text::line(&operation.context.run.hide_sensitive(name), 300)
}

fn deny(operation: &Operation, asked: &str, entry: &str) -> io::Error {
    let entry = text::quoted(entry);
    let line = HostGrant::line_with(&operation.context.policy.allow_hosts, &entry);
    let caution =
        "tfbox can't read what is sent to a socket, so the provider could write there in a plan.";
    let remedy = operation.advice().to_grant(&line, Grant::new("allow_hosts", entry));
    operation.deny(asked, remedy.after(caution));
    ErrorKind::PermissionDenied.into()
}

async fn audited<T>(
    operation: &Operation,
    name: &str,
    connect: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    let request = format!("connect {name}");
    operation.audit(Event::Request {
        request: &request,
        host: name.into(),
        write: false,
        action: None,
    });
    operation.status.requested(&request);
    let _waiting = operation.status.wait_to_connect(name);
    let result = connect.await;
    let text = result
        .as_ref()
        .map_or_else(|cause| text::line(&cause.to_string(), 400), |_| "connected".into());
    operation.audit(Event::Result { request: &request, result: &text });
    if result.is_err() {
        operation.status.failed(text);
    }
    result
}
