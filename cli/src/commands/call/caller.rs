//! Makes the calls that the engine would make for one operation.

use std::collections::BTreeMap;

use anyhow::{Context, anyhow};
use serde_json::value::RawValue;
use tfbox_runtime::contract::{
    ApplyResponse, ConfigureRequest, Diagnostic, ImportRequest, Object, PlanRequest, PlanResponse,
    ReadDataRequest, ReadRequest, Subject, ValidateRequest,
};
use tfbox_runtime::value::schema::Block;
use tfbox_runtime::value::{Value, json, msgpack};
use tfbox_runtime::{Provider, Session};

use super::Operation;
use super::input::Input;
use super::output::{self, Output};
use crate::commands::requests::{self, FEATURES, encode};

pub struct Caller<'a> {
    provider: &'a Provider,
    session: Session,
    name: String,
    pub output: Output,
}

/// Why an operation ended early.
pub enum Halt {
    /// The output has an error from the provider.
    Diagnosed,
    Host(tfbox_runtime::Error),
    Usage(anyhow::Error),
}

impl From<tfbox_runtime::Error> for Halt {
    fn from(error: tfbox_runtime::Error) -> Self {
        Self::Host(error)
    }
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Usage(error)
    }
}

impl<'a> Caller<'a> {
    pub fn new(provider: &'a Provider, name: Option<String>) -> Self {
        Self {
            provider,
            session: provider.session(),
            name: name.unwrap_or_default(),
            output: Output::default(),
        }
    }

    pub async fn call(
        &mut self,
        operation: Operation,
        provider_config: &str,
        input: &Input,
    ) -> Result<(), Halt> {
        let schema = self.provider.schema();
        let block = match operation {
            Operation::Function => return self.function(&input.arguments).await,
            Operation::Validate if self.name.is_empty() => {
                return self
                    .validate(Subject::Provider, provider_config, &schema.provider.block)
                    .await
                    .map(drop);
            }
            Operation::ReadData => &self.named(&schema.data_source_schemas, "data source")?.block,
            _ => &self.named(&schema.resource_schemas, "resource type")?.block,
        };
        let (config, state) =
            (text_of(input.config.as_deref(), "config"), text_of(input.state.as_deref(), "state"));
        if operation == Operation::Validate {
            return self
                .validate(Subject::Managed(self.name.clone()), config?, block)
                .await
                .map(drop);
        }
        self.configure(provider_config).await?;
        match operation {
            Operation::ReadData => self.read_data(config?, block).await,
            Operation::Import => {
                self.import(input.id.clone().context("--input needs `id`")?, block).await
            }
            Operation::Read => {
                self.read(Object::new(encode(&decode(state?, block)?, block)?), block).await
            }
            Operation::Create => self.apply(None, Some(config?), block).await,
            Operation::Update => self.apply(Some(state?), Some(config?), block).await,
            Operation::Delete => self.apply(Some(state?), None, block).await,
            _ => {
                let (_, plan) = self.plan(state.ok(), config.ok(), block).await?;
                self.output.set_paths("requires_replace", &plan.requires_replace);
                self.show(&plan.planned.state, block)
            }
        }
    }

    async fn configure(&mut self, config: &str) -> Result<(), Halt> {
        let block = &self.provider.schema().provider.block;
        let config = encode(&self.validate(Subject::Provider, config, block).await?, block)?;
        let request =
            ConfigureRequest { engine_version: String::new(), config, features: FEATURES };
        self.take(self.session.configure(request).await?)
    }

    async fn validate(
        &mut self,
        subject: Subject,
        config: &str,
        block: &Block,
    ) -> Result<Value, Halt> {
        let option = if subject == Subject::Provider { "--provider" } else { "--input: config" };
        let config = requests::config(config, block).context(option)?;
        let request =
            ValidateRequest { subject, config: encode(&config, block)?, features: FEATURES };
        self.take(self.session.validate(request).await?)?;
        Ok(config)
    }

    async fn plan(
        &mut self,
        state: Option<&str>,
        config: Option<&str>,
        block: &Block,
    ) -> Result<(PlanRequest, PlanResponse), Halt> {
        let prior = state.map_or(Ok(Value::Null), |state| decode(state, block))?;
        let config = match config {
            Some(config) => {
                self.validate(Subject::Managed(self.name.clone()), config, block).await?
            }
            None => Value::Null,
        };
        let request = requests::plan_request(&self.name, &prior, &config, block)?;
        let mut response = self.session.plan(request.clone()).await?;
        self.take(std::mem::take(&mut response.diagnostics))?;
        Ok((request, response))
    }

    async fn apply(
        &mut self,
        state: Option<&str>,
        config: Option<&str>,
        block: &Block,
    ) -> Result<(), Halt> {
        let (request, plan) = self.plan(state, config, block).await?;
        if let Some(path) = plan
            .requires_replace
            .first()
            .filter(|_| request.prior.exists() && plan.planned.exists())
        {
            return Err(anyhow!(
                "changing {} needs a new object: delete this one and create another",
                output::path(path)
            )
            .into());
        }
        let request = requests::apply_request(request, plan.planned);
        let response = self
            .session
            .apply(request)
            .await
            .unwrap_or_else(|stopped| ApplyResponse::from(*stopped));
        self.show(&response.new.state, block)?;
        self.take(response.diagnostics)
    }

    async fn read(&mut self, current: Object, block: &Block) -> Result<(), Halt> {
        let request = ReadRequest {
            type_name: self.name.clone(),
            current,
            provider_meta: None,
            features: FEATURES,
        };
        let response = self.session.read(request).await?;
        self.take(response.diagnostics)?;
        self.show(&response.new.state, block)
    }

    async fn import(&mut self, id: String, block: &Block) -> Result<(), Halt> {
        let request =
            ImportRequest { type_name: self.name.clone(), id, identity: None, features: FEATURES };
        let response = self.session.import_state(request).await?;
        self.take(response.diagnostics)?;
        let found = response.imported.into_iter().find(|imported| imported.type_name == self.name);
        self.read(found.context("the provider found nothing to import")?.object, block).await
    }

    async fn read_data(&mut self, config: &str, block: &Block) -> Result<(), Halt> {
        let config =
            encode(&self.validate(Subject::Data(self.name.clone()), config, block).await?, block)?;
        let request = ReadDataRequest {
            type_name: self.name.clone(),
            config,
            provider_meta: None,
            features: FEATURES,
        };
        let response = self.session.read_data(request).await?;
        self.take(response.diagnostics)?;
        self.show(&response.state, block)
    }

    async fn function(&mut self, arguments: &[Box<RawValue>]) -> Result<(), Halt> {
        let function = self.named(&self.provider.schema().functions, "function")?;
        let parameters =
            function.parameters.iter().chain(function.variadic_parameter.iter().cycle());
        let encoded = arguments.iter().zip(parameters).map(|(argument, parameter)| {
            let value = json::decode(argument.get(), &parameter.ty)
                .and_then(|value| msgpack::encode(&value, &parameter.ty));
            value.with_context(|| format!("--input: the argument {}", parameter.name))
        });
        let encoded = encoded.collect::<anyhow::Result<Vec<_>>>()?;
        let wanted = function.parameters.len();
        if encoded.len() != arguments.len() || encoded.len() < wanted {
            return Err(anyhow!(
                "--input has {} `arguments`, and {} takes {wanted}",
                arguments.len(),
                self.name
            )
            .into());
        }
        match self.session.call_function(&self.name, encoded).await? {
            Ok(result) => Ok(self.output.set_value("result", &result, &function.return_type)?),
            Err(error) => self.take(vec![Diagnostic::error("The function failed", error.text)]),
        }
    }

    fn named<T>(&self, all: &'a BTreeMap<String, T>, kind: &str) -> anyhow::Result<&'a T> {
        all.get(&self.name).with_context(|| {
            let offered = if all.is_empty() {
                "none".into()
            } else {
                all.keys().cloned().collect::<Vec<_>>().join(", ")
            };
            match self.name.as_str() {
                "" => format!("name the {kind} after the operation; the provider offers {offered}"),
                name => {
                    format!("the provider does not offer the {kind} {name}; it offers {offered}")
                }
            }
        })
    }

    fn take(&mut self, diagnostics: Vec<Diagnostic>) -> Result<(), Halt> {
        self.output.diagnostics.extend(diagnostics);
        if self.output.failed() { Err(Halt::Diagnosed) } else { Ok(()) }
    }

    fn show(&mut self, state: &[u8], block: &Block) -> Result<(), Halt> {
        Ok(self.output.set_value("state", state, &block.implied_type())?)
    }
}

fn text_of<'a>(field: Option<&'a RawValue>, name: &str) -> anyhow::Result<&'a str> {
    field.map(RawValue::get).with_context(|| format!("--input needs `{name}`"))
}

fn decode(state: &str, block: &Block) -> anyhow::Result<Value> {
    json::decode(state, &block.implied_type()).context("--input: state")
}
