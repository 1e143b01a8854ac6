//! The operations on a managed resource that change nothing.

use std::sync::Arc;

use tfbox_value::{Value, msgpack};

use super::timeouts::{self, Timeouts};
use super::{Pool, Session, accept, admit};
use crate::catalog::{self, Fault, ResourceType, Unknowns};
use crate::contract::{
    Diagnostic, ImportRequest, ImportResponse, Object, PathStep, PlanRequest, PlanResponse,
    ReadRequest, ReadResponse, UpgradeRequest, UpgradeResponse,
};
use crate::observer::{Action, ObjectId, PlannedChange};
use crate::operation::{Deadline, Label, Operation, Running, Verb};
use crate::sandbox::Request;
use crate::{Error, text};

impl Session {
    /// Upgrades stored state to the current schema.
    pub async fn upgrade_state(
        &self,
        mut request: UpgradeRequest,
    ) -> Result<UpgradeResponse, Error> {
        let resource = self.catalog().resource(&request.type_name)?;
        let timeouts = timeouts::take_stored(resource, &mut request.stored);
        let pool = self.pool();
        let operation = pool.begin(Verb::Upgrade, request.type_name.clone());
        let mut response: UpgradeResponse =
            pool.call(&operation, Request::UpgradeState(request)).await?;
        accept(&operation, &mut response.diagnostics, &response.upgraded, |limits| {
            catalog::check(&response.upgraded, &resource.state, Unknowns::Refused, limits)
        })?;
        timeouts.put_back(&mut response.upgraded);
        self.announce_names(&response.upgraded);
        Ok(response)
    }

    /// Refreshes an object.
    pub async fn read(&self, mut request: ReadRequest) -> Result<ReadResponse, Error> {
        let resource = self.catalog().resource(&request.type_name)?;
        let timeouts = timeouts::take(resource, &mut request.current.state)?;
        let pool = self.pool();
        let operation = pool.begin_on(
            Verb::Read,
            &request.type_name,
            resource,
            &request.current.state,
            &timeouts,
        );
        timeouts::allow_own(&operation, &request.current.private);
        admit(&operation, [&request.current.state])?;
        let block = self.catalog().resource_block(&request.type_name)?;
        operation.learn_secrets(block, [&request.current.state]);
        let mut response = pool.read(&operation, resource, request).await?;
        timeouts.put_back(&mut response.new.state);
        self.announce_names(&response.new.state);
        Ok(response)
    }

    /// Plans a create, an update or a delete.
    pub async fn plan(&self, request: PlanRequest) -> Result<PlanResponse, Error> {
        let Some(observer) = self.provider.observer() else { return self.make_plan(request).await };
        let (type_name, prior) = (request.type_name.clone(), request.prior.state.clone());
        let mut response = self.make_plan(request).await?;
        let resource = self.catalog().resource(&type_name)?;
        if Diagnostic::any_error(&response.diagnostics) || prior == response.planned.state {
            return Ok(response);
        }
        let object = ObjectId::of(&type_name, &prior);
        let decode = |mut state| {
            timeouts::take(resource, &mut state).ok()?;
            msgpack::decode(&state, &resource.state).ok()
        };
        // Compare the decoded values, since one value has many encodings.
        if let Some((prior, planned)) = &decode(prior).zip(decode(response.planned.state.clone()))
            && prior != planned
        {
            let action = action(prior, planned, &response.requires_replace);
            let may_be_refused = self.provider.0.context.may_be_refused();
            let change = PlannedChange { object, action, prior, planned, may_be_refused };
            response.diagnostics.extend(observer.planned(change).await);
        }
        Ok(response)
    }

    async fn make_plan(&self, mut request: PlanRequest) -> Result<PlanResponse, Error> {
        let resource = self.catalog().resource(&request.type_name)?;
        timeouts::take(resource, &mut request.prior.state)?;
        timeouts::take(resource, &mut request.config)?;
        let timeouts = timeouts::take(resource, &mut request.proposed)?;
        let pool = self.pool();
        let operation = pool
            .begin(Verb::Plan, pool.subject(&request.type_name, resource, &request.prior.state));
        admit(&operation, [&request.prior.state, &request.proposed, &request.config])?;
        let block = self.catalog().resource_block(&request.type_name)?;
        operation.learn_secrets(block, [&request.prior.state, &request.config]);
        let is_delete = request.proposed == msgpack::NULL;
        if is_delete && !self.catalog().declared.capabilities.plan_destroy {
            // This is still supervised, so that a cancelled run can't finish its plan.
            return operation.supervise(async { Ok(plain_delete(request.prior)) }).await;
        }
        let mut response: PlanResponse = pool.call(&operation, Request::Plan(request)).await?;
        accept(&operation, &mut response.diagnostics, &response.planned.state, |limits| {
            resource.check(&response.planned, Unknowns::Allowed, limits)
        })?;
        timeouts.put_back(&mut response.planned.state);
        Ok(response)
    }

    /// Finds existing objects by an id or an identity. Each still needs a [`Self::read`].
    pub async fn import_state(&self, request: ImportRequest) -> Result<ImportResponse, Error> {
        self.catalog().resource(&request.type_name)?;
        let pool = self.pool();
        self.announce_name(&request.id);
        let id = text::line(&pool.context.run.hide_sensitive(&request.id), 100);
        let operation = pool.begin(Verb::Import, format!("{} {id}", request.type_name));
        let mut response: ImportResponse =
            pool.call(&operation, Request::ImportState(request)).await?;
        let unknowns = Unknowns::allowed_if(response.deferred.is_some());
        let states =
            Vec::from_iter(response.imported.iter().flat_map(|it| it.object.state.clone()));
        accept(&operation, &mut response.diagnostics, &states, |limits| {
            response.imported.iter_mut().try_for_each(|imported| {
                let resource = self.catalog().resource(&imported.type_name);
                let resource =
                    resource.map_err(|cause| Fault::Malformed(tfbox_value::Error::new(cause)))?;
                resource.check(&imported.object, unknowns, limits)?;
                if let Some((journal, id)) =
                    self.provider.run().journal().zip(catalog::id_of(&imported.object.state))
                {
                    journal.note_import(&imported.type_name, id);
                }
                Timeouts::unset(resource).put_back(&mut imported.object.state);
                self.announce_names(&imported.object.state);
                Ok(())
            })
        })?;
        if Diagnostic::any_error(&response.diagnostics) {
            response.imported.clear();
        }
        Ok(response)
    }

    /// See [`crate::Run::watch_unprintable_names`].
    pub(super) fn announce_names(&self, object: &[u8]) {
        if self.provider.run().name_watcher().is_some() {
            catalog::printed_names(object).for_each(|name| self.announce_name(&name));
        }
    }

    fn announce_name(&self, name: &str) {
        let watcher = self.provider.run().name_watcher();
        watcher.filter(|_| name.contains(char::is_control)).inspect(|watcher| watcher(name));
    }
}

impl Pool {
    /// Begins an operation whose deadline the object's `timeouts` block may set.
    pub(super) fn begin_on(
        &self,
        verb: Verb,
        type_name: &str,
        resource: &Arc<ResourceType>,
        state: &[u8],
        timeouts: &Timeouts,
    ) -> Running {
        let label = Label { verb, subject: self.subject(type_name, resource, state) };
        let deadline = Deadline::new(verb, timeouts.limit(verb), &self.context.policy.timeouts);
        let checkpoints = matches!(verb, Verb::Create | Verb::Update).then(|| resource.clone());
        Operation::begin(&self.context, &self.shared, label, deadline, checkpoints)
    }

    pub(super) async fn read(
        self: &Arc<Self>,
        operation: &Arc<Operation>,
        resource: &ResourceType,
        request: ReadRequest,
    ) -> Result<ReadResponse, Error> {
        let mut response: ReadResponse = self.call(operation, Request::Read(request)).await?;
        let is_gone = !response.new.exists() && !Diagnostic::any_error(&response.diagnostics);
        if is_gone && self.may_mistake_a_refusal(operation) {
            return Err(operation.annotate_error(operation.gone_after_refusal()));
        }
        accept(operation, &mut response.diagnostics, &response.new.state, |limits| {
            resource.check(&response.new, Unknowns::allowed_if(response.deferred.is_some()), limits)
        })?;
        Ok(response)
    }

    pub(super) fn subject(&self, type_name: &str, resource: &ResourceType, state: &[u8]) -> String {
        match catalog::id_of(state).filter(|_| resource.shows_id) {
            Some(id) => {
                format!(
                    "{type_name} [id={}]",
                    text::line(&self.context.run.hide_sensitive(&id), 80)
                )
            }
            None => type_name.into(),
        }
    }
}

fn action(prior: &Value, planned: &Value, requires_replace: &[Vec<PathStep>]) -> Action {
    // The engine ignores a path whose value is unchanged.
    let changes = |path: &Vec<PathStep>| match path.first() {
        Some(PathStep::Attribute(name)) => prior.get(name) != planned.get(name),
        _ => true,
    };
    match (prior, planned) {
        (Value::Null, _) => Action::Create,
        (_, Value::Null) => Action::Delete,
        _ if requires_replace.iter().any(changes) => Action::Replace,
        _ => Action::Update,
    }
}

fn plain_delete(prior: Object) -> PlanResponse {
    PlanResponse {
        planned: Object { private: prior.private, ..Object::absent() },
        requires_replace: Vec::new(),
        legacy_type_system: false,
        deferred: None,
        diagnostics: Vec::new(),
    }
}
