//! Slow work that a guest has begun through the `system` interface.

use std::io;

use futures_util::future::{MaybeDone, maybe_done};
use tokio_util::task::AbortOnDropHandle;
use wasmtime_wasi::p2::Pollable;

use crate::programs::Exit;
use crate::sockets::Connected;

pub(super) enum Outcome {
    Sent,
    Received(Vec<u8>),
    Addresses(Vec<String>),
    Connected(Connected),
    Exited(Exit),
}

/// The work runs as a task of its own, so that a cancel ends it even while the guest spins.
pub struct Job(MaybeDone<AbortOnDropHandle<io::Result<Outcome>>>);

impl Job {
    pub(super) fn spawn(work: impl Future<Output = io::Result<Outcome>> + Send + 'static) -> Self {
        Self(maybe_done(AbortOnDropHandle::new(tokio::spawn(work))))
    }

    pub(super) fn finish(&mut self) -> Option<io::Result<Outcome>> {
        let joined = std::pin::Pin::new(&mut self.0).take_output()?;
        Some(joined.unwrap_or_else(|panic| Err(io::Error::other(panic))))
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Job {
    async fn ready(&mut self) {
        if let MaybeDone::Future(_) = self.0 {
            (&mut self.0).await;
        }
    }
}
