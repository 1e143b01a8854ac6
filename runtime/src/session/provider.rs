use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;
use tfbox_value::manifest::Manifest;
use tfbox_value::schema::ProviderSchema;

use super::Session;
use super::pool::{Pool, refusal};
use super::spent::Configured;
use crate::audit::{Event, Usage};
use crate::catalog::Catalog;
use crate::files::Files;
use crate::gateway::Gateway;
use crate::locks::Locks;
use crate::mask::GuestSecrets;
use crate::observer::Observer;
use crate::operation::{Capabilities, ProviderContext, Run, Verb};
use crate::policy::{Policy, Rules};
use crate::programs::Programs;
use crate::sandbox::{Component, Request, Runtime, Services};
use crate::sockets::Sockets;
use crate::{Error, ErrorKind, Provenance, credentials};

/// A component, loaded under a policy for one run. Clones share it.
#[derive(Clone)]
pub struct Provider(pub(super) Arc<Loaded>, Option<Arc<dyn Observer>>);

pub(crate) struct Loaded {
    pub(crate) context: Arc<ProviderContext>,
    /// The services for an instance that has no configuration.
    pub(crate) services: Arc<Services>,
    pub(crate) catalog: Catalog,
    manifest: Manifest,
    /// Holds the instance that returned the schema, until a session takes it over.
    pub(crate) described_by: Arc<Pool>,
    pub(crate) configured: Configured,
    is_used: AtomicBool,
}

impl Provider {
    /// Compiles `component`, or finds it in the cache, and asks it for its manifest and schema.
    /// Errors refer to the provider as `name`, and point to `[providers.NAME]` in `tfbox.toml`.
    pub async fn load(
        runtime: &Runtime,
        run: &Run,
        name: &str,
        component: impl AsRef<[u8]> + Send + 'static,
        policy: Policy,
    ) -> Result<Self, Error> {
        let component = Component::load(runtime, component, policy.limits.fuel.is_some());
        Self::start(run, name, component, policy).await
    }

    /// Like [`Self::load`], for a file that should have this SHA-256, in hex. If the runtime's cache
    /// has that component, the file is not read. Otherwise the caller must check [`Self::digest`].
    pub async fn load_file(
        runtime: &Runtime,
        run: &Run,
        name: &str,
        (path, digest): (&Path, &str),
        policy: Policy,
    ) -> Result<Self, Error> {
        let file = (path.into(), digest.into());
        let component = Component::load_file(runtime, file, policy.limits.fuel.is_some());
        Self::start(run, name, component, policy).await
    }

    async fn start(
        run: &Run,
        name: &str,
        component: impl Future<Output = Result<Arc<Component>, Error>>,
        policy: Policy,
    ) -> Result<Self, Error> {
        policy.check().map_err(|problem| {
            Error::new(ErrorKind::Policy, "The policy contradicts itself", problem.to_string())
        })?;
        let component = tokio::select! {
            component = component => component?,
            () = run.cancelled() => return Err(Error::cancelled(format_args!("compiling provider {name}"))),
        };
        run.keep_visible(&format!("[providers.{name}"));
        let files = Files::new(&policy, run.hidden_files())?;
        let services = Arc::new(Services {
            sockets: Sockets::new(&policy, files.root_module.clone()).into(),
            programs: Programs::new(files.root_module.clone()).into(),
            files: files.into(),
            environment: credentials::environment(&policy, None, None),
            gateway: Gateway::new(&policy)?,
            component: component.clone(),
        });
        let context = Arc::new(ProviderContext {
            name: name.into(),
            policy,
            end_slices: Box::new(move || component.end_slices()),
            locks: Locks::default(),
            run: run.clone(),
            secrets: GuestSecrets::default(),
            usage: Mutex::default(),
            missed_variables: Mutex::default(),
            uses_a_known_cloud: false.into(),
            write_turn: Arc::default(),
            capabilities: OnceLock::new(),
        });

        let pool = Pool::new(&context, &services, None);
        let operation = pool.begin(Verb::Describe, format!("provider {name}"));
        let started = Instant::now();
        let manifest: String = pool.call(&operation, Request::Manifest).await?;
        let start_time = started.elapsed();
        let schema: Result<String, _> = pool.call(&operation, Request::Schema).await?;
        let schema = schema.map_err(|diagnostics| refusal(&operation, diagnostics))?;
        let manifest: Manifest = serde_json::from_str(&manifest).map_err(|cause| {
            operation.bad_response(format!("the manifest is not valid: {cause}"))
        })?;
        let rules = Rules::new(&context.policy, &manifest.rules).map_err(|cause| {
            operation.bad_response(format!("a rule in the manifest is not valid: {cause}"))
        })?;

        let catalog =
            Catalog::new(name, &schema).map_err(|problem| operation.bad_response(problem))?;
        let capabilities = &catalog.declared.capabilities;
        context.capabilities.get_or_init(|| Capabilities {
            reports_in_use: services.component.calls("still-in-use"),
            rules,
            serial_writes: match context.policy.parallel_writes {
                Some(false) => capabilities.serial_writes || services.component.is_process(),
                given => given.is_none() && capabilities.serial_writes,
            },
            resume_create: capabilities.resume_create,
            wind_down: capabilities.wind_down,
            start_time,
        });
        let loaded = Loaded {
            context,
            services,
            catalog,
            manifest,
            described_by: pool,
            configured: Configured::default(),
            is_used: false.into(),
        };
        Ok(Self(Arc::new(loaded), None))
    }

    /// Returns a handle to this provider whose sessions report their changes to `observer`.
    pub fn observed_by(&self, observer: Arc<dyn Observer>) -> Self {
        Self(self.0.clone(), Some(observer))
    }

    pub(super) fn observer(&self) -> Option<&Arc<dyn Observer>> {
        self.1.as_ref()
    }

    /// The name that the provider was loaded under.
    pub fn name(&self) -> &str {
        &self.0.context.name
    }

    /// The SHA-256 of the component, in hex.
    pub fn digest(&self) -> &str {
        &self.0.services.component.digest
    }

    /// What the component says that it was built from, if it is a port.
    pub fn provenance(&self) -> Option<&Provenance> {
        self.0.services.component.provenance.as_ref()
    }

    /// Whether a session has been started.
    pub fn is_used(&self) -> bool {
        self.0.is_used.load(Relaxed)
    }

    /// The provider's description of itself. Its text is untrusted: see [`crate::text`].
    pub fn manifest(&self) -> &Manifest {
        &self.0.manifest
    }

    /// The schema that a [`Session`]'s values follow: the provider's own, with a `timeouts` block
    /// on every resource.
    pub fn schema(&self) -> &ProviderSchema {
        &self.0.catalog.served
    }

    /// The schema just as the provider gave it.
    pub fn declared_schema(&self) -> &ProviderSchema {
        &self.0.catalog.declared
    }

    /// The interfaces that the component imports.
    pub fn imports(&self) -> Vec<String> {
        self.0.services.component.imports()
    }

    /// The interfaces that the component exports.
    pub fn exports(&self) -> Vec<String> {
        self.0.services.component.exports()
    }

    /// The run that the provider belongs to.
    pub fn run(&self) -> &Run {
        &self.0.context.run
    }

    /// Records, as a denial, that the provider would read a variable which isn't granted.
    pub fn deny_variable(&self, name: &str) {
        self.0.context.deny_variable(None, name);
    }

    /// Returns the provider's usage so far, and also writes it to the audit log.
    pub fn summarize(&self) -> Usage {
        let usage = self.0.context.usage.lock().clone();
        self.0.context.audit(None, Event::Summary(&usage));
        usage
    }

    /// Starts a session. Each `provider` block needs its own.
    pub fn session(&self) -> Session {
        self.0.is_used.store(true, Relaxed);
        Session::new(self.clone())
    }
}
