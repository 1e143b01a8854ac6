//! A provider's operations, as callers see them.

mod answer;
mod apply;
mod arrival;
mod change;
mod create;
mod delete;
mod disposition;
mod exclusive;
mod idle;
mod messages;
mod optional;
mod planned;
mod pool;
mod provider;
mod resources;
mod shared;
mod siblings;
mod spent;
mod spill;
mod timeouts;
mod update;
mod verdict;

use std::sync::Arc;

use parking_lot::Mutex;
use tfbox_value::msgpack;

pub use apply::ApplyError;
pub use provider::Provider;

use crate::Error;
use crate::catalog::{self, Catalog, Fault, Unknowns};
use crate::contract::{
    ConfigureRequest, Diagnostic, ReadDataRequest, ReadDataResponse, Subject, ValidateRequest,
};
use crate::credentials::BlockKeys;
use crate::gateway::TokenUrls;
use crate::operation::{Operation, Verb};
use crate::policy::Limits;
use crate::sandbox::{Request, Services};
use pool::Pool;

/// One configuration of a [`Provider`], and the instances that run under it. Sessions share no
/// guest memory. Operations may run at the same time; dropping one's future kills it.
///
/// An `Err` comes from the host. The provider's own errors are diagnostics in an `Ok`, and the rest
/// of such a response means nothing. Any other response has been checked against the schema.
pub struct Session {
    provider: Provider,
    pool: Mutex<Arc<Pool>>,
}

impl Session {
    pub(crate) fn new(provider: Provider) -> Self {
        Self {
            pool: Mutex::new(provider.0.described_by.succeeded_by(&provider.0.services, None)),
            provider,
        }
    }

    /// The provider that this session belongs to.
    pub fn provider(&self) -> &Provider {
        &self.provider
    }

    /// Checks a block's configuration. This needs no [`Self::configure`].
    pub async fn validate(&self, mut request: ValidateRequest) -> Result<Vec<Diagnostic>, Error> {
        let mut host_diagnostics = Vec::new();
        let (subject, block) = match &request.subject {
            Subject::Provider => {
                self.provider.0.configured.end_plans_with(&request.config);
                self.take_block_keys(&mut request.config)?;
                (self.subject(), &self.catalog().declared.provider.block)
            }
            Subject::Data(name) => (name.clone(), &self.catalog().data_source(name)?.block),
            Subject::Ephemeral(name) => (name.clone(), &self.catalog().ephemeral(name)?.block),
            Subject::Managed(name) => {
                host_diagnostics =
                    timeouts::take(self.catalog().resource(name)?, &mut request.config)?.validate();
                (name.clone(), self.catalog().resource_block(name)?)
            }
        };
        let pool = self.pool();
        let operation = pool.begin(Verb::Validate, subject);
        admit(&operation, [&request.config])?;
        operation.learn_secrets(block, [&request.config]);
        let mut diagnostics: Vec<Diagnostic> =
            pool.call(&operation, Request::Validate(request)).await?;
        // A required argument may have its default from a variable.
        let missed = operation.missed_variables().filter(|_| Diagnostic::any_error(&diagnostics));
        missed.into_iter().for_each(|missed| operation.status.note(missed));
        operation.annotate(&mut diagnostics);
        diagnostics.extend(host_diagnostics);
        Ok(diagnostics)
    }

    /// Sets the configuration that later operations run under.
    pub async fn configure(&self, mut request: ConfigureRequest) -> Result<Vec<Diagnostic>, Error> {
        let block = &self.catalog().declared.provider.block;
        self.provider.0.context.secrets.learn(block, &request.config);
        let context = &self.provider.0.context;
        context.run.sensitive().learn(block, &request.config, true);
        self.provider.0.configured.end_plans_with(&request.config);
        let mut token_urls = TokenUrls::default();
        let settings = msgpack::decode(&request.config, &block.implied_type());
        token_urls.add_from("", &settings.unwrap_or_default());
        let (keys, usual) = (self.take_block_keys(&mut request.config)?, &self.provider.0.services);
        let services = Arc::new(Services {
            component: usual.component.clone(),
            files: usual.files.clone(),
            sockets: usual.sockets.clone(),
            programs: usual.programs.clone(),
            environment: keys.as_ref().map_or(&usual.environment, |it| &it.environment).clone(),
            gateway: usual.gateway.for_block(keys, token_urls),
        });
        // A running instance's environment can't change, so a new environment needs new instances.
        let pool = match services.environment == usual.environment {
            true => self.pool().succeeded_by(&services, Some(request)),
            false => Pool::new(context, &services, Some(request)),
        };
        *self.pool.lock() = pool.clone();
        self.provider.0.configured.add(&pool);
        let operation = pool.begin(Verb::Configure, self.subject());
        let mut diagnostics = pool.configure(&operation).await?;
        operation.annotate(&mut diagnostics);
        Ok(diagnostics)
    }

    /// Reads a data source.
    pub async fn read_data(&self, request: ReadDataRequest) -> Result<ReadDataResponse, Error> {
        let block = &self.catalog().data_source(&request.type_name)?.block;
        let ty = block.implied_type();
        let pool = self.pool();
        let operation = pool.begin(Verb::Read, format!("data.{}", request.type_name));
        admit(&operation, [&request.config])?;
        operation.learn_secrets(block, [&request.config]);
        let mut response: ReadDataResponse =
            pool.call(&operation, Request::ReadData(request)).await?;
        accept(&operation, &mut response.diagnostics, &response.state, |limits| {
            catalog::check(
                &response.state,
                &ty,
                Unknowns::allowed_if(response.deferred.is_some()),
                limits,
            )
        })?;
        self.announce_names(&response.state);
        Ok(response)
    }

    fn take_block_keys(&self, config: &mut Vec<u8>) -> Result<Option<BlockKeys>, Error> {
        let (context, Services { gateway, files, .. }) =
            (&self.provider.0.context, &*self.provider.0.services);
        BlockKeys::take(context, &gateway.credentials, &files.root_module, config)
    }

    fn catalog(&self) -> &Catalog {
        &self.provider.0.catalog
    }

    fn pool(&self) -> Arc<Pool> {
        self.pool.lock().clone()
    }

    fn subject(&self) -> String {
        format!("provider {}", self.provider.name())
    }
}

/// Refuses a request whose values are too large.
fn admit<'a>(
    operation: &Operation,
    values: impl IntoIterator<Item = &'a Vec<u8>>,
) -> Result<(), Error> {
    let limits = &operation.context.policy.limits;
    let verdict = values.into_iter().try_for_each(|value| catalog::check_size(value, limits));
    verdict.map_err(|fault| blame(operation, fault))
}

/// Validates and annotates a response for the caller. Unless it reports an error, it must pass
/// `check`, and its `value` must hold no placeholder.
fn accept(
    operation: &Operation,
    diagnostics: &mut Vec<Diagnostic>,
    value: &[u8],
    check: impl FnOnce(&Limits) -> Result<(), Fault>,
) -> Result<(), Error> {
    if !Diagnostic::any_error(diagnostics) {
        check(&operation.context.policy.limits)
            .map_err(|fault| blame(operation, fault))
            .and_then(|()| operation.check_placeholders(value))
            .map_err(|error| operation.annotate_error(error))?;
    }
    operation.annotate(diagnostics);
    Ok(())
}

fn blame(operation: &Operation, fault: Fault) -> Error {
    match fault {
        Fault::TooLarge { .. } | Fault::TooManyParts { .. } => {
            operation.over_limit("limits.value", &fault.to_string())
        }
        Fault::Malformed(_) | Fault::Unknown => operation.bad_response(fault),
    }
}
