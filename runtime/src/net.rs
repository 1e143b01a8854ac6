//! Connections, TLS, proxies and addresses. It knows nothing of what a request means.

mod addresses;
mod connect;
mod error;
mod pool;
mod proxies;
mod tls;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use connect::{Connection, Route};
pub(crate) use error::Error;

use crate::mask::Secrets;
use crate::policy::{Origin, Policy, Tls};
use crate::status::StatusTracker;
use connect::Connector;
use pool::Pool;

/// The certificates that a server presented, in DER.
pub(crate) type Chain = Arc<[Vec<u8>]>;

/// One provider's connections, and what it takes to make them.
pub(crate) struct Network {
    connector: Connector,
    pool: Pool,
}

/// Where a connection is to lead, and on what terms.
#[derive(Clone, Copy)]
pub(crate) struct Destination<'a> {
    pub(crate) origin: &'a Origin,
    /// The host's own requests may reach addresses that the policy does not grant.
    pub(crate) is_for_the_host: bool,
    pub(crate) skips_proxy: bool,
    pub(crate) timeout: Option<Duration>,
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

    /// Returns an idle connection that is still open. One that is `for_one_try` must also be fresh.
    pub(crate) async fn reuse(&self, origin: &Origin, for_one_try: bool) -> Option<Connection> {
        while let Some(mut idle) = self.pool.take(origin, for_one_try) {
            if idle.sender.ready().await.is_ok() {
                return Some(idle);
            }
        }
        None
    }

    pub(crate) fn keep(&self, origin: &Origin, connection: Connection) {
        self.pool.put(origin, connection);
    }

    /// Returns the password of a proxy that could put it into the reply, which it can't inside TLS.
    pub(crate) fn proxy_secrets(&self, to: Destination<'_>) -> Option<&Secrets> {
        let proxy = self.connector.proxy(to).ok()??;
        Some(&proxy.secrets).filter(|secrets| !to.origin.https && !secrets.is_empty())
    }
}
