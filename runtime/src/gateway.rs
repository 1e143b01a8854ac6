//! A provider's only way to the network. Every request passes the same steps, in order.
//!
//! The gateway follows no redirect: a guest that does makes a new request, which is judged anew.

mod addresses;
mod allow;
mod budget;
mod connect;
mod failure;
mod pool;
mod request;
mod tls;
mod wire;

use std::sync::Arc;

use http_body_util::{BodyExt, Full};
use wasmtime_wasi_http::{RequestOptions, WasiBody};

pub(crate) use budget::Budget;

use crate::Error;
use crate::operation::Operation;
use crate::policy::Policy;
use connect::Connector;
use failure::Failure;
use pool::Pool;
use request::Request;

/// A server's whole answer.
pub(crate) type Reply = http::Response<bytes::Bytes>;

/// One provider's connections, and what it takes to make them.
pub(crate) struct Gateway {
    connector: Connector,
    pool: Pool,
}

impl Gateway {
    pub(crate) fn new(policy: &Policy) -> Result<Self, Error> {
        Ok(Self { connector: Connector::new(&policy.tls)?, pool: Pool::default() })
    }
}

pub(crate) async fn send(
    operation: &Operation,
    budget: &Arc<Budget>,
    request: http::Request<WasiBody>,
    options: RequestOptions,
) -> wasmtime_wasi_http::Result<http::Response<WasiBody>> {
    let reply = tokio::select! {
        biased;
        () = operation.ended.cancelled() => Err(Failure::Cancelled),
        reply = pass(operation, budget, request, options) => reply,
    };
    match reply {
        Ok(reply) => Ok(reply.map(|body| Full::new(body).map_err(Into::into).boxed_unsync())),
        Err(failure) => Err(failure.report(operation)),
    }
}

async fn pass(
    operation: &Operation,
    budget: &Arc<Budget>,
    request: http::Request<WasiBody>,
    options: RequestOptions,
) -> Result<Reply, Failure> {
    check_latch(operation)?;
    let _open = budget.open_request()?;
    let (head, body) = request.into_parts();
    let mut request = Request::new(head, options)?;
    operation.trail.lock().requested(&request.summary);
    allow::check(&operation.scope.policy.allow_hosts, &request)?;
    request.body =
        budget.collect(body, None, |_| Failure::Invalid("its body was not finished")).await?;
    wire::exchange(operation, budget, &request).await
}

fn check_latch(operation: &Operation) -> Result<(), Failure> {
    if operation.scope.run.is_cancelled() || operation.ended.is_cancelled() {
        return Err(Failure::Cancelled);
    }
    Ok(())
}
