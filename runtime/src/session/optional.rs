//! The operations of the contract's optional interfaces.

use super::timeouts::{self, Timeouts};
use super::{Session, accept, admit, blame};
use crate::Error;
use crate::catalog::{self, Unknowns, not_offered};
use crate::contract::{
    Diagnostic, FunctionError, MoveRequest, MoveResponse, OpenRequest, OpenResponse, RenewResponse,
    UpgradeRequest, UpgradeResponse,
};
use crate::operation::Verb;
use crate::sandbox::{FunctionRequest, LeaseRequest, Request};

impl Session {
    /// Calls a provider-defined function. This needs no [`Self::configure`].
    pub async fn call_function(
        &self,
        name: &str,
        arguments: Vec<Vec<u8>>,
    ) -> Result<Result<Vec<u8>, FunctionError>, Error> {
        let function = self.catalog().function(name)?;
        let pool = self.pool();
        let operation = pool.begin(Verb::Call, format!("function {name}"));
        admit(&operation, &arguments)?;
        let count = arguments.len();
        let result: Result<Vec<u8>, FunctionError> = pool
            .call(&operation, Request::Call(FunctionRequest { name: name.into(), arguments }))
            .await?;
        if let Ok(value) = &result {
            catalog::check(
                value,
                &function.return_type,
                Unknowns::Allowed,
                &operation.context.policy.limits,
            )
            .map_err(|fault| blame(&operation, fault))?;
            operation.check_placeholders(value)?;
        }
        Ok(result.map_err(|error| {
            let mut annotated = vec![Diagnostic::error("", error.text)];
            operation.annotate(&mut annotated);
            FunctionError {
                text: annotated.remove(0).detail,
                argument: error.argument.filter(|position| (*position as usize) < count),
            }
        }))
    }

    /// Opens an ephemeral resource.
    pub async fn open_ephemeral(&self, request: OpenRequest) -> Result<OpenResponse, Error> {
        let block = &self.catalog().ephemeral(&request.type_name)?.block;
        let ty = block.implied_type();
        let pool = self.pool();
        let operation = pool.begin(Verb::Open, format!("ephemeral.{}", request.type_name));
        admit(&operation, [&request.config])?;
        operation.learn_secrets(block, [&request.config]);
        let mut response: OpenResponse = pool.call(&operation, Request::Open(request)).await?;
        accept(&operation, &mut response.diagnostics, &response.opened, |limits| {
            catalog::check(
                &response.opened,
                &ty,
                Unknowns::allowed_if(response.deferred.is_some()),
                limits,
            )
        })?;
        Ok(response)
    }

    /// Renews an ephemeral resource's lease.
    pub async fn renew_ephemeral(
        &self,
        type_name: String,
        private: Vec<u8>,
    ) -> Result<RenewResponse, Error> {
        self.catalog().ephemeral(&type_name)?;
        let pool = self.pool();
        let operation = pool.begin(Verb::Renew, format!("ephemeral.{type_name}"));
        let mut response: RenewResponse =
            pool.call(&operation, Request::Renew(LeaseRequest { type_name, private })).await?;
        operation.annotate(&mut response.diagnostics);
        Ok(response)
    }

    /// Closes an ephemeral resource.
    pub async fn close_ephemeral(
        &self,
        type_name: String,
        private: Vec<u8>,
    ) -> Result<Vec<Diagnostic>, Error> {
        self.catalog().ephemeral(&type_name)?;
        let pool = self.pool();
        let operation = pool.begin(Verb::Close, format!("ephemeral.{type_name}"));
        let mut diagnostics: Vec<Diagnostic> =
            pool.call(&operation, Request::Close(LeaseRequest { type_name, private })).await?;
        operation.annotate(&mut diagnostics);
        Ok(diagnostics)
    }

    /// Turns another resource type's stored state into an object of this provider.
    pub async fn move_state(&self, mut request: MoveRequest) -> Result<MoveResponse, Error> {
        let resource = self.catalog().resource(&request.type_name)?;
        let source = self.catalog().resource(&request.source_type_name).ok();
        let taken = source.map(|source| timeouts::take_stored(source, &mut request.stored));
        let timeouts =
            taken.filter(|_| resource.host_timeouts && source.is_some_and(|it| it.host_timeouts));
        let pool = self.pool();
        let operation = pool.begin(Verb::Move, request.type_name.clone());
        let mut response: MoveResponse = pool.call(&operation, Request::MoveState(request)).await?;
        accept(&operation, &mut response.diagnostics, &response.moved.state, |limits| {
            resource.check(&response.moved, Unknowns::Refused, limits)
        })?;
        timeouts.unwrap_or_else(|| Timeouts::unset(resource)).put_back(&mut response.moved.state);
        Ok(response)
    }

    /// Upgrades a stored identity to the current identity schema.
    pub async fn upgrade_identity(
        &self,
        request: UpgradeRequest,
    ) -> Result<UpgradeResponse, Error> {
        let pool = self.pool();
        let ty =
            self.catalog().resource(&request.type_name)?.identity.as_ref().ok_or_else(|| {
                not_offered(self.provider.name(), "upgrades of stored identities")
            })?;
        let operation = pool.begin(Verb::Upgrade, format!("the identity of {}", request.type_name));
        let mut response: UpgradeResponse =
            pool.call(&operation, Request::UpgradeIdentity(request)).await?;
        accept(&operation, &mut response.diagnostics, &response.upgraded, |limits| {
            catalog::check(&response.upgraded, ty, Unknowns::Refused, limits)
        })?;
        Ok(response)
    }
}
