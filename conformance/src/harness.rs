//! Starts runs of the provider. Cancellation is permanent, so each cancel check needs a new run.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, ensure};
use futures_util::future::BoxFuture;
use tempfile::TempDir;
use tfbox_runtime::journal::{Hint, Hints, Journal, NoState, Pending};
use tfbox_runtime::value::Value;
use tfbox_runtime::{Provider, Run};
use tokio_util::task::AbortOnDropHandle;

use crate::Client;

/// Loads the provider under test, for each run.
pub trait Loader: Send + Sync {
    fn load<'a>(&'a self, run: &'a Run) -> BoxFuture<'a, Result<Provider>>;
}

pub struct Harness {
    loader: Box<dyn Loader>,
    config: Value,
    outer: Run,
    journals: TempDir,
}

/// One run, with a configured provider.
pub struct Trial {
    pub client: Client,
    pub run: Run,
    journal: Journal,
    wire: Arc<Wire>,
    _follows_outer: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Wire {
    sent: AtomicUsize,
    /// The number of the request to cancel at, from 1.
    cancel_at: AtomicUsize,
    cancelled_at: OnceLock<String>,
}

/// A harness's journals are deleted with it, so the user can't settle their entries.
struct NoHints;

impl Hints for NoHints {
    fn text(&self, _: Hint<'_>) -> Option<String> {
        None
    }
}

impl Harness {
    /// `config` is the provider's configuration. Cancelling `outer` cancels every run started here.
    pub fn new(loader: impl Loader + 'static, config: Value, outer: &Run) -> Result<Self> {
        Ok(Self {
            loader: Box::new(loader),
            config,
            outer: outer.clone(),
            journals: TempDir::new()?,
        })
    }

    /// Starts a run. Runs that name the same journal act as consecutive runs on the same state.
    pub(crate) async fn start(&self, journal: &str) -> Result<Trial> {
        ensure!(!self.outer.is_cancelled(), "cancelled");
        let (run, wire) = (Run::new(), Arc::<Wire>::default());
        let journal = Journal::new(&self.journals.path().join("journals"), journal, NoState);
        let journal = journal.with_hints(NoHints);
        run.keep_journal(journal.clone());
        let watched = wire.clone();
        run.watch_requests(move |run, request| {
            if watched.sent.fetch_add(1, SeqCst) + 1 == watched.cancel_at.load(SeqCst) {
                watched.cancelled_at.get_or_init(|| request.into());
                run.cancel();
            }
        });
        let (outer, follower) = (self.outer.clone(), run.clone());
        let follows_outer = AbortOnDropHandle::new(tokio::spawn(async move {
            outer.cancelled().await;
            follower.cancel();
            outer.grace_ended().await;
            follower.cancel_without_grace();
        }));

        let client = Client::new(&self.loader.load(&run).await?);
        client.configure(&self.config).await?;
        Ok(Trial { client, run, journal, wire, _follows_outer: follows_outer })
    }
}

impl Trial {
    pub fn sent(&self) -> usize {
        self.wire.sent.load(SeqCst)
    }

    /// Cancels the run when the `number`th request from now is sent.
    pub fn cancel_at(&self, number: usize) {
        self.wire.cancel_at.store(self.sent() + number, SeqCst);
    }

    /// Returns the request that triggered the cancel, if any, and how many were sent after it.
    pub fn cancelled_at(&self) -> Option<(String, usize)> {
        let request = self.wire.cancelled_at.get()?.clone();
        Some((request, self.sent() - self.wire.cancel_at.load(SeqCst)))
    }

    /// Ends the run, and returns the creates that its journal still has.
    pub async fn close(&self) -> Result<Vec<Pending>> {
        self.run.idle().await;
        let mut pending = self.journal.close(false).await?;
        pending.retain(|entry| entry.is_create);
        Ok(pending)
    }
}
