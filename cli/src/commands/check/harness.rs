//! Starts runs of the provider. A cancel is for good, so each one takes a run of its own.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, ensure};
use tempfile::TempDir;
use tfbox_runtime::contract::{ConfigureRequest, Diagnostic, Severity, Subject, ValidateRequest};
use tfbox_runtime::journal::{Journal, NoState, Pending};
use tfbox_runtime::policy::Policy;
use tfbox_runtime::value::Value;
use tfbox_runtime::{Run, Runtime, Session};
use tokio_util::task::AbortOnDropHandle;

use crate::commands::requests::{FEATURES, encode};
use crate::component::Component;
use crate::stop::Stop;

pub struct Harness {
    component: Component,
    runtime: Runtime,
    name: String,
    policy: Policy,
    config: Value,
    stop: Stop,
    journals: TempDir,
}

/// One run, with a configured provider.
pub struct Trial {
    pub session: Session,
    pub run: Run,
    journal: Journal,
    wire: Arc<Wire>,
    _follows_signals: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Wire {
    sent: AtomicUsize,
    /// The number of the request to cancel at, from 1.
    cancel_at: AtomicUsize,
    cancelled_at: OnceLock<String>,
}

impl Harness {
    pub fn new(
        component: Component,
        runtime: Runtime,
        name: String,
        policy: Policy,
        config: Value,
        stop: Stop,
    ) -> Result<Self> {
        Ok(Self { component, runtime, name, policy, config, stop, journals: TempDir::new()? })
    }

    /// Runs that name the same journal are one after another on the same state.
    pub async fn start(&self, journal: &str) -> Result<Trial> {
        ensure!(!self.stop.run().is_cancelled(), "cancelled");
        let (run, wire) = (Run::new(), Arc::<Wire>::default());
        let journal = Journal::new(&self.journals.path().join("journals"), journal, NoState);
        run.keep_journal(journal.clone());
        let watched = wire.clone();
        run.watch_requests(move |run, request| {
            if watched.sent.fetch_add(1, SeqCst) + 1 == watched.cancel_at.load(SeqCst) {
                watched.cancelled_at.get_or_init(|| request.into());
                run.cancel();
            }
        });
        let (stop, follower) = (self.stop.clone(), run.clone());
        let follows_signals = AbortOnDropHandle::new(tokio::spawn(async move {
            stop.requested().await;
            follower.cancel();
            stop.insisted().await;
            follower.cancel_without_grace();
        }));

        let provider =
            self.component.load(&self.runtime, &run, &self.name, self.policy.clone()).await?;
        let (session, config) =
            (provider.session(), encode(&self.config, &provider.schema().provider.block)?);
        let request = ValidateRequest {
            subject: Subject::Provider,
            config: config.clone(),
            features: FEATURES,
        };
        accept(&session.validate(request).await?)?;
        let request =
            ConfigureRequest { engine_version: String::new(), config, features: FEATURES };
        accept(&session.configure(request).await?)?;
        Ok(Trial { session, run, journal, wire, _follows_signals: follows_signals })
    }
}

impl Trial {
    pub fn sent(&self) -> usize {
        self.wire.sent.load(SeqCst)
    }

    /// Cancels the run as the `number`th request from now leaves.
    pub fn cancel_at(&self, number: usize) {
        self.wire.cancel_at.store(self.sent() + number, SeqCst);
    }

    /// That request, if it came, and how many left after it.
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

/// Fails with the provider's errors, if it has any.
pub fn accept(diagnostics: &[Diagnostic]) -> Result<()> {
    let errors = diagnostics.iter().filter(|it| it.severity == Severity::Error);
    let errors: Vec<_> = errors.map(|it| format!("{}. {}", it.summary, it.detail)).collect();
    ensure!(errors.is_empty(), "{}", errors.join(" "));
    Ok(())
}
