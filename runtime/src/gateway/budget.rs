use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use http_body::Body;
use http_body_util::BodyExt;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::failure::{Failure, Limit};
use crate::policy::Limits;

const TOO_LARGE: Failure = Failure::Limit(Limit::Body);

/// One instance's limits on open requests, and on the body bytes that the host buffers for it.
pub(crate) struct Budget {
    requests: Semaphore,
    bytes_left: AtomicU64,
}

/// Bytes that count against a budget until the last reader drops them.
struct Charged {
    bytes: Vec<u8>,
    budget: Arc<Budget>,
}

impl Budget {
    pub(crate) fn new(limits: &Limits) -> Arc<Self> {
        Arc::new(Self {
            requests: Semaphore::new(limits.requests as usize),
            bytes_left: limits.body.into(),
        })
    }

    /// Adds the allowance for one more operation.
    pub(crate) fn grow(&self, limits: &Limits) {
        self.requests.add_permits(limits.requests as usize);
        let add = |left: u64| Some(left.saturating_add(limits.body).min(u64::MAX / 2));
        let _ = self.bytes_left.fetch_update(Relaxed, Relaxed, add);
    }

    pub(super) fn open_request(&self) -> Result<SemaphorePermit<'_>, Failure> {
        self.requests.try_acquire().map_err(|_| Failure::Limit(Limit::OpenRequests))
    }

    /// Replaces `body` with an edited copy, which is charged to the budget instead.
    pub(super) fn replace(
        self: &Arc<Self>,
        body: &mut Bytes,
        copy: Vec<u8>,
    ) -> Result<(), Failure> {
        *body = Bytes::new();
        self.charge(copy.len())?;
        *body = Bytes::from_owner(Charged { bytes: copy, budget: self.clone() });
        Ok(())
    }

    fn charge(&self, bytes: usize) -> Result<(), Failure> {
        let charge = |left: u64| left.checked_sub(bytes as u64);
        self.bytes_left.fetch_update(Relaxed, Relaxed, charge).map(drop).map_err(|_| TOO_LARGE)
    }

    /// Reads a whole body. `timeout` is the timeout for each chunk.
    pub(super) async fn collect<B: Body<Data = Bytes>>(
        self: &Arc<Self>,
        body: B,
        timeout: Option<Duration>,
        broken: impl Fn(B::Error) -> Failure,
    ) -> Result<Bytes, Failure> {
        if body.size_hint().lower() > self.bytes_left.load(Relaxed) {
            return Err(TOO_LARGE);
        }
        let mut body = pin!(body);
        let mut whole = Charged { bytes: Vec::new(), budget: self.clone() };
        while let Some(frame) = super::wire::within(timeout, body.frame()).await? {
            let Ok(part) = frame.map_err(&broken)?.into_data() else { continue };
            self.charge(part.len())?;
            whole.bytes.extend_from_slice(&part);
        }
        Ok(Bytes::from_owner(whole))
    }
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Charged {
    fn drop(&mut self) {
        self.budget.bytes_left.fetch_add(self.bytes.len() as u64, Relaxed);
    }
}
