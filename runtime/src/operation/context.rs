use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;

use super::{Operation, Run};
use crate::audit::{Event, Usage};
use crate::locks::Locks;
use crate::mask::GuestSecrets;
use crate::policy::{Grant, Origin, Policy, Rules, looks_secret};

/// What all of a provider's operations share.
pub(crate) struct ProviderContext {
    pub(crate) name: String,
    pub(crate) policy: Policy,
    /// Ends the time slice of every running guest, so that it notices a cancel.
    pub(crate) end_slices: Box<dyn Fn() + Send + Sync>,
    pub(crate) locks: Locks,
    pub(crate) run: Run,
    /// The secrets in the provider's configurations and in its latest requests.
    pub(crate) secrets: GuestSecrets,
    pub(crate) usage: Mutex<Usage>,
    /// The variables that are set, that the provider has looked for, and that it wasn't granted.
    pub(crate) missed_variables: Mutex<BTreeSet<String>>,
    /// The provider has reached an API whose "still in use" replies the gateway recognises.
    pub(crate) uses_a_known_cloud: AtomicBool,
    /// Held by the one write that may run, for a provider with `serial_writes`.
    pub(crate) write_turn: Arc<tokio::sync::Mutex<()>>,
    pub(crate) capabilities: OnceLock<Capabilities>,
}

/// What is known of a provider once it has described itself.
#[derive(Default)]
pub(crate) struct Capabilities {
    pub(crate) rules: Rules,
    pub(crate) serial_writes: bool,
    pub(crate) resume_create: bool,
    pub(crate) wind_down: bool,
    /// The provider itself reports a delete that is refused because the object is in use.
    pub(crate) reports_in_use: bool,
    /// How long an instance takes to be ready for its first call.
    pub(crate) start_time: Duration,
}

impl ProviderContext {
    pub(crate) fn capabilities(&self) -> &Capabilities {
        static NONE: LazyLock<Capabilities> = LazyLock::new(Capabilities::default);
        self.capabilities.get().unwrap_or(&NONE)
    }

    /// Whether tfbox would learn that a delete was refused because the object is in use.
    pub(crate) fn may_be_refused(&self) -> bool {
        let Capabilities { reports_in_use, rules, .. } = self.capabilities();
        *reports_in_use || !rules.blocked.is_empty() || self.uses_a_known_cloud.load(Relaxed)
    }

    /// Adds a line to the run's audit log, if it has one.
    pub(crate) fn audit(&self, operation: Option<&Operation>, event: Event<'_>) {
        if let Some(log) = self.run.audit_log() {
            let operation = operation.map(|it| (it.id, it.label.to_string(), it.label.type_name()));
            log.write(&self.name, operation, event, self.run.sensitive());
        }
    }

    /// Records that the provider reads a variable which is set and not granted.
    pub(crate) fn deny_variable(&self, operation: Option<&Operation>, name: &str) {
        let value = std::env::var(name).unwrap_or_default();
        let secret = looks_secret(name, &value);
        let mut grants = vec![Grant { secret, ..Grant::of_name("allow_env", name) }];
        // The provider is stopped before its first request, which would most likely go there.
        let url = value.trim().parse().ok().filter(|_| !secret);
        let origin = url.and_then(|url| Origin::of(&url).ok());
        grants.extend(origin.map(|it| Grant::of_name("allow_hosts", &it.to_string())));

        let asked = format!("reading the variable {name}");
        let event = Event::Denial { asked: &asked, grants: &grants };
        let mut usage = self.usage.lock();
        usage.count(&event);
        usage.note_denial(operation.map_or(u64::MAX, |it| it.id), &asked, &grants);
        self.audit(operation, event);
    }

    pub(crate) fn rules(&self) -> &Rules {
        &self.capabilities().rules
    }
}
