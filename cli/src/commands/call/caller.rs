//! Turns a call's JSON into the requests that the engine would make, and collects the responses.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde_json::value::RawValue;
use tfbox_conformance::{Client, Plan, decode_config, encode};
use tfbox_runtime::contract::{Object, Subject};
use tfbox_runtime::value::schema::{Block, ProviderSchema};
use tfbox_runtime::value::{Value, json, msgpack};

use super::Operation;
use super::input::Input;
use super::output::{self, Output};

pub struct Caller<'a> {
    pub client: &'a Client,
    pub schema: &'a ProviderSchema,
    /// The resource type, data source or function, or an empty string for the provider itself.
    pub name: &'a str,
    pub output: &'a mut Output,
}

impl<'a> Caller<'a> {
    pub async fn call(
        &mut self,
        operation: Operation,
        provider: &str,
        input: &Input,
    ) -> Result<()> {
        let (client, schema, name) = (self.client, self.schema, self.name);
        let provider = || decode_config(provider, &schema.provider.block).context("--provider");
        let block = match operation {
            Operation::Function => return self.function(&input.arguments).await,
            Operation::Validate if name.is_empty() => {
                let block = &schema.provider.block;
                return client.validate(Subject::Provider, &provider()?, block).await.map(drop);
            }
            Operation::ReadData => &self.named(&schema.data_source_schemas, "data source")?.block,
            _ => &self.named(&schema.resource_schemas, "resource type")?.block,
        };
        let config =
            || decode_config(text_of(&input.config, "config")?, block).context("--input: config");
        let state = || {
            let state = json::decode(text_of(&input.state, "state")?, &block.implied_type());
            anyhow::Ok(Object::new(encode(&state.context("--input: state")?, block)?))
        };
        if operation == Operation::Validate {
            return client
                .validate(Subject::Managed(name.into()), &config()?, block)
                .await
                .map(drop);
        }
        client.configure(&provider()?).await?;
        let result = match operation {
            Operation::Create => return self.apply(&Object::absent(), &config()?, block).await,
            Operation::Update => return self.apply(&state()?, &config()?, block).await,
            Operation::Delete => return self.apply(&state()?, &Value::Null, block).await,
            Operation::Read => client.read(name, state()?).await?.state,
            Operation::ReadData => client.read_data(name, &config()?, block).await?,
            Operation::Import => {
                let found = client.import(name, input.id.clone().context("--input needs `id`")?);
                found.await?.context("the provider found nothing to import")?.state
            }
            _ => {
                let prior = if input.state.is_some() { state()? } else { Object::absent() };
                let config = if input.config.is_some() { config()? } else { Value::Null };
                let plan = client.plan(name, &prior, &config, block).await?.response;
                self.output.set_paths("requires_replace", &plan.requires_replace);
                plan.planned.state
            }
        };
        self.output.set_value("state", &result, &block.implied_type())
    }

    async fn apply(&mut self, prior: &Object, config: &Value, block: &Block) -> Result<()> {
        let plan = self.client.plan(self.name, prior, config, block).await?;
        let Plan { response, .. } = &plan;
        if let Some(path) = response.requires_replace.first()
            && prior.exists()
            && response.planned.exists()
        {
            bail!(
                "changing {} needs a new object: delete this one and create another",
                output::path(path)
            );
        }
        let response = self.client.apply(plan).await;
        self.output.set_value("state", &response.new.state, &block.implied_type())?;
        self.client.accept(response.diagnostics)
    }

    async fn function(&mut self, arguments: &[Box<RawValue>]) -> Result<()> {
        let function = self.named(&self.schema.functions, "function")?;
        let parameters =
            function.parameters.iter().chain(function.variadic_parameter.iter().cycle());
        let encoded = arguments.iter().zip(parameters).map(|(argument, parameter)| {
            let value = json::decode(argument.get(), &parameter.ty)
                .and_then(|value| msgpack::encode(&value, &parameter.ty));
            value.with_context(|| format!("--input: the argument {}", parameter.name))
        });
        let encoded = encoded.collect::<Result<Vec<_>>>()?;
        let wanted = function.parameters.len();
        ensure!(
            encoded.len() == arguments.len() && encoded.len() >= wanted,
            "--input has {} `arguments`, and {} takes {wanted}",
            arguments.len(),
            self.name
        );
        let result = self.client.call_function(self.name, encoded).await?;
        self.output.set_value("result", &result, &function.return_type)
    }

    fn named<T>(&self, all: &'a BTreeMap<String, T>, kind: &str) -> Result<&'a T> {
        all.get(self.name).with_context(|| {
            let offered = if all.is_empty() {
                "none".into()
            } else {
                all.keys().cloned().collect::<Vec<_>>().join(", ")
            };
            match self.name {
                "" => format!("name the {kind} after the operation; the provider offers {offered}"),
                name => {
                    format!("the provider does not offer the {kind} {name}; it offers {offered}")
                }
            }
        })
    }
}

fn text_of<'a>(field: &'a Option<Box<RawValue>>, name: &str) -> Result<&'a str> {
    field.as_deref().map(RawValue::get).with_context(|| format!("--input needs `{name}`"))
}
