//! One of the example's resources, and the object that state would hold for it.

use anyhow::{Result, bail, ensure};
use tfbox_runtime::contract::Object;
use tfbox_runtime::value::schema::Schema;
use tfbox_runtime::value::{Path, Value, difference, msgpack};

use super::harness::Trial;
use super::plans;
use crate::Plan;

pub struct Resource<'a> {
    pub address: String,
    pub type_name: String,
    pub schema: &'a Schema,
    pub config: Value,
    /// The configuration for an in-place update, if there is one.
    pub updated: Option<Value>,
    pub object: Object,
    /// Descriptions of objects that may be orphaned on the server, which the check can't delete.
    pub leftovers: Vec<String>,
    /// Whether a create failed and left nothing in state, so that only the journal records it.
    pub has_lost_a_create: bool,
}

impl Resource<'_> {
    pub fn decode(&self, state: &[u8]) -> Result<Value> {
        Ok(msgpack::decode(state, &self.schema.block.implied_type())?)
    }

    pub fn difference(&self, expected: &[u8], actual: &[u8]) -> Result<Option<Path>> {
        let ty = self.schema.block.implied_type();
        Ok(difference(&self.decode(expected)?, &self.decode(actual)?, &ty))
    }

    /// Plans the change from `prior` to `config`, which is null for a delete.
    pub async fn plan(&self, trial: &Trial, prior: &Object, config: &Value) -> Result<Plan> {
        let block = &self.schema.block;
        let plan = trial.client.plan(&self.type_name, prior, config, block).await?;
        let planned = &plan.response.planned;
        ensure!(
            planned.exists() != config.is_null(),
            "the plan must be null for a delete, and only then"
        );
        if !config.is_null() && !plan.response.legacy_type_system {
            plans::check(
                block,
                [config, &self.decode(&prior.state)?, &self.decode(&planned.state)?],
            )?;
        }
        Ok(plan)
    }

    /// Returns the path of an attribute that a plan for `config` would change in `prior`.
    pub async fn pending_change(
        &self,
        trial: &Trial,
        prior: &Object,
        config: &Value,
    ) -> Result<Option<Path>> {
        let plan = self.plan(trial, prior, config).await?.response;
        self.difference(&prior.state, &plan.planned.state)
    }

    /// Plans and applies as the engine does, and checks that the result matches the plan.
    pub async fn change(&mut self, trial: &Trial, config: &Value) -> Result<()> {
        let shown = self.plan(trial, &self.object, config).await?.response;
        if self.difference(&self.object.state, &shown.planned.state)?.is_none() {
            return Ok(());
        }
        let plan = self.plan(trial, &self.object, config).await?;
        let planned = plan.response.planned.state.clone();
        if let Some(path) = self.difference(&shown.planned.state, &planned)? {
            bail!("planning again, as the engine does when it applies, gives another `{path}`");
        }
        let response = trial.client.apply(plan).await;
        self.object = response.new;
        self.has_lost_a_create |= !config.is_null() && !self.object.exists();
        trial.client.accept(response.diagnostics)?;
        match self.difference(&planned, &self.object.state)? {
            Some(path) if !response.legacy_type_system => {
                bail!("the result departs from the plan at `{path}`")
            }
            _ => Ok(()),
        }
    }

    pub async fn create(&mut self, trial: &Trial) -> Result<()> {
        self.change(trial, &self.config.clone()).await
    }

    pub async fn read(&self, trial: &Trial, object: &Object) -> Result<Object> {
        trial.client.read(&self.type_name, object.clone()).await
    }

    /// Reads the object, which must exist.
    pub async fn refresh(&mut self, trial: &Trial) -> Result<()> {
        let found = self.read(trial, &self.object).await?;
        ensure!(found.exists(), "a read says that the object in state is gone");
        self.object = found;
        Ok(())
    }

    /// Deletes the object, if there is one. Returns whether a read confirmed that it is gone.
    pub async fn delete(&mut self, trial: &Trial) -> Result<bool> {
        let old = self.object.clone();
        if !old.exists() {
            return Ok(true);
        }
        self.change(trial, &Value::Null).await?;
        self.confirm_gone(trial, old).await
    }

    /// Returns whether a read finds the object gone. Finding the object is an error only if the
    /// read sent a request, since otherwise the provider may just be echoing its state.
    pub async fn confirm_gone(&mut self, trial: &Trial, old: Object) -> Result<bool> {
        let sent = trial.sent();
        let found = self.read(trial, &old).await?;
        if found.exists() && trial.sent() > sent {
            self.leftovers.push(self.describe(&old));
            bail!("the delete is reported as done, and a read still finds the object");
        }
        Ok(!found.exists())
    }

    pub fn describe(&self, object: &Object) -> String {
        let is_shown = self.schema.block.attributes.get("id").is_some_and(|id| !id.sensitive);
        let state = self.decode(&object.state).unwrap_or_default();
        match state.get("id").filter(|_| is_shown) {
            Some(Value::String(id)) => format!("{} with id {id}", self.address),
            Some(Value::Number(id)) => format!("{} with id {id}", self.address),
            _ => self.address.clone(),
        }
    }
}
