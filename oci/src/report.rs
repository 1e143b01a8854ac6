//! How the calling program learns of progress and warnings.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::Reference;

#[derive(Clone, Copy)]
pub enum Access {
    Pull,
    Push,
}

pub trait Reporter: Sync {
    /// Reports the start of a transfer of `size` bytes. The result is dropped when it ends.
    fn transfer(&self, access: Access, reference: &Reference, size: u64) -> Box<dyn Transfer>;

    /// Reports that the credential for `host` can't be read, so the request continues without one.
    fn no_credential(&self, host: &str, cause: &anyhow::Error);
}

pub trait Transfer: Send + Sync {
    fn set_position(&self, bytes: u64);
}

/// Counts a transfer's bytes, to detect a stall. The default meter shows no progress.
#[derive(Clone, Default)]
pub(crate) struct Meter {
    position: Arc<AtomicU64>,
    shown: Option<Arc<dyn Transfer>>,
}

impl Meter {
    pub(crate) fn shown_by(transfer: Box<dyn Transfer>) -> Self {
        Self { position: Arc::default(), shown: Some(transfer.into()) }
    }

    pub(crate) fn position(&self) -> u64 {
        self.position.load(Relaxed)
    }

    pub(crate) fn set_position(&self, bytes: u64) {
        self.position.store(bytes, Relaxed);
        self.shown.iter().for_each(|it| it.set_position(bytes));
    }
}
