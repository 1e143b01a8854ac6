//! Connections, TLS, proxies and addresses. This module doesn't interpret requests.

mod addresses;
mod connect;
mod error;
mod own_tls;
mod pool;
mod proxies;
mod tls;
mod verifier;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use addresses::{is_granted, is_link_local, open_tcp, open_udp};
pub(crate) use connect::{Connection, Route, Stream};
pub(crate) use error::Error;
pub(crate) use own_tls::OwnTls;
pub(crate) use verifier::system_roots;

use crate::mask::Secrets;
use crate::policy::{Origin, Policy, Tls};
use crate::status::StatusTracker;
use connect::Connector;
use pool::Pool;

/// The certificates that a server presented, in DER.
pub(crate) type Chain = Arc<[Vec<u8>]>;

/// One provider's connector and connection pool.
pub(crate) struct Network {
    connector: Connector,
    pool: Pool,
}

/// The target of a connection, and the options for opening it.
#[derive(Clone, Copy)]
pub(crate) struct Destination<'a> {
    pub(crate) origin: &'a Origin,
    /// The host's own requests may reach addresses that the policy does not grant.
    pub(crate) is_for_the_host: bool,
    pub(crate) skips_proxy: bool,
    pub(crate) timeout: Option<Duration>,
    pub(crate) own_tls: Option<&'a OwnTls>,
    /// The request carries a credential that the host manages.
    pub(crate) has_credential: bool,
}

impl Network {
    pub(crate) fn new(policy: &Policy, tls: &Tls) -> Result<Self, crate::Error> {
        Ok(Self { connector: Connector::new(policy, tls)?, pool: Pool::default() })
    }

    pub(crate) async fn connect(
        &self,
        status: &StatusTracker,
        to: Destination<'_>,
    ) -> Result<Connection, Error> {
        self.connector.connect(status, to).await
    }

    /// Returns an idle connection that is still open. With `for_one_try`, for a request that can't
    /// be retried, the connection must also have been used recently.
    pub(crate) async fn reuse(&self, to: Destination<'_>, for_one_try: bool) -> Option<Connection> {
        while let Some(mut idle) = self.pool.take(to, for_one_try) {
            if idle.sender.ready().await.is_ok() {
                return Some(idle);
            }
        }
        None
    }

    pub(crate) fn keep(&self, to: Destination<'_>, connection: Connection) {
        self.pool.put(to, connection);
    }

    /// Returns the proxy's password if the proxy could echo it in the reply, which TLS prevents.
    pub(crate) fn proxy_secrets(&self, to: Destination<'_>) -> Option<&Secrets> {
        let proxy = self.connector.proxy(to).ok()??;
        Some(&proxy.secrets).filter(|secrets| !to.origin.https && !secrets.is_empty())
    }
}
