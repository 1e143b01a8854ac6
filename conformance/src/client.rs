//! Stands in for the engine: it makes a provider's requests, and fails on the provider's errors.

use anyhow::Result;
use parking_lot::Mutex;
use tfbox_runtime::contract::{
    ApplyRequest, ApplyResponse, ConfigureRequest, Diagnostic, ImportRequest, Object, PlanRequest,
    PlanResponse, ReadDataRequest, ReadRequest, Severity, StoredState, Subject, UpgradeRequest,
    ValidateRequest,
};
use tfbox_runtime::value::Value;
use tfbox_runtime::value::schema::Block;
use tfbox_runtime::{Provider, Session};

use crate::requests::{self, FEATURES, encode};

/// One session of a provider. An error is a [`Rejected`] if the provider reported it, and a
/// [`tfbox_runtime::Error`] if the host did.
pub struct Client {
    session: Session,
    diagnostics: Mutex<Vec<Diagnostic>>,
}

pub struct Plan {
    pub request: PlanRequest,
    pub response: PlanResponse,
}

/// The provider answered with errors.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Rejected(String);

impl Client {
    pub fn new(provider: &Provider) -> Self {
        Self { session: provider.session(), diagnostics: Mutex::default() }
    }

    /// Validates the provider's configuration, and then sets it.
    pub async fn configure(&self, config: &Value) -> Result<()> {
        let block = &self.session.provider().schema().provider.block;
        let config = self.validate(Subject::Provider, config, block).await?;
        let request =
            ConfigureRequest { engine_version: String::new(), config, features: FEATURES };
        self.accept(self.session.configure(request).await?)
    }

    /// Returns the encoded configuration.
    pub async fn validate(
        &self,
        subject: Subject,
        config: &Value,
        block: &Block,
    ) -> Result<Vec<u8>> {
        let config = encode(config, block)?;
        let request = ValidateRequest { subject, config: config.clone(), features: FEATURES };
        self.accept(self.session.validate(request).await?)?;
        Ok(config)
    }

    /// Validates `config`, which is null for a delete, and plans the change to it from `prior`.
    pub async fn plan(
        &self,
        type_name: &str,
        prior: &Object,
        config: &Value,
        block: &Block,
    ) -> Result<Plan> {
        if !config.is_null() {
            self.validate(Subject::Managed(type_name.into()), config, block).await?;
        }
        let request = requests::plan_request(type_name, prior, config, block)?;
        let mut response = self.session.plan(request.clone()).await?;
        self.accept(std::mem::take(&mut response.diagnostics))?;
        Ok(Plan { request, response })
    }

    /// A failed apply has an object too, so the caller passes the diagnostics to [`Self::accept`].
    pub async fn apply(&self, Plan { request, response }: Plan) -> ApplyResponse {
        let PlanRequest { type_name, prior, config, .. } = request;
        let (prior, planned) = (prior.state, response.planned);
        let request =
            ApplyRequest { type_name, prior, planned, config, provider_meta: None, resume: None };
        self.session.apply(request).await.unwrap_or_else(|stopped| (*stopped).into())
    }

    pub async fn read(&self, type_name: &str, current: Object) -> Result<Object> {
        let type_name = type_name.into();
        let request = ReadRequest { type_name, current, provider_meta: None, features: FEATURES };
        let response = self.session.read(request).await?;
        self.accept(response.diagnostics)?;
        Ok(response.new)
    }

    /// Imports an object and reads it. Returns `None` if the import gives nothing of this type.
    pub async fn import(&self, type_name: &str, id: String) -> Result<Option<Object>> {
        let request =
            ImportRequest { type_name: type_name.into(), id, identity: None, features: FEATURES };
        let response = self.session.import_state(request).await?;
        self.accept(response.diagnostics)?;
        match response.imported.into_iter().find(|it| it.type_name == type_name) {
            Some(imported) => self.read(type_name, imported.object).await.map(Some),
            None => Ok(None),
        }
    }

    /// Validates a data source's configuration, and reads it.
    pub async fn read_data(
        &self,
        type_name: &str,
        config: &Value,
        block: &Block,
    ) -> Result<Vec<u8>> {
        let config = self.validate(Subject::Data(type_name.into()), config, block).await?;
        let type_name = type_name.into();
        let request =
            ReadDataRequest { type_name, config, provider_meta: None, features: FEATURES };
        let response = self.session.read_data(request).await?;
        self.accept(response.diagnostics)?;
        Ok(response.state)
    }

    pub async fn upgrade_state(
        &self,
        type_name: &str,
        version: i64,
        json: String,
    ) -> Result<Vec<u8>> {
        let (type_name, stored) = (type_name.into(), StoredState::Json(json));
        let response =
            self.session.upgrade_state(UpgradeRequest { type_name, version, stored }).await?;
        self.accept(response.diagnostics)?;
        Ok(response.upgraded)
    }

    pub async fn call_function(&self, name: &str, arguments: Vec<Vec<u8>>) -> Result<Vec<u8>> {
        self.session.call_function(name, arguments).await?.or_else(|error| {
            self.accept(vec![Diagnostic::error("The function failed", error.text)])
                .map(|()| Vec::new())
        })
    }

    /// Keeps the diagnostics, and fails if any is an error.
    pub fn accept(&self, diagnostics: Vec<Diagnostic>) -> Result<()> {
        let errors = diagnostics.iter().filter(|it| it.severity == Severity::Error);
        let errors = Vec::from_iter(errors.map(|it| format!("{}. {}", it.summary, it.detail)));
        self.diagnostics.lock().extend(diagnostics);
        if errors.is_empty() { Ok(()) } else { Err(Rejected(errors.join(" ")).into()) }
    }

    /// Returns all the errors and warnings so far.
    pub fn into_diagnostics(self) -> Vec<Diagnostic> {
        self.diagnostics.into_inner()
    }
}
