//! Calls a guest of the `tfbox:provider` contract, which has one export for each request.

use wasmtime::Store;
use wasmtime::component::{Instance, InstancePre};

use super::bindings::{Request, Response};
use super::state::State;
use crate::catalog::not_offered;
use crate::contract::bindings::exports::tfbox::provider::{
    ephemeral, functions, identities, moves, provider,
};

/// Where a component has its exports.
pub(super) struct Indices {
    provider: provider::GuestIndices,
    functions: Option<functions::GuestIndices>,
    ephemeral: Option<ephemeral::GuestIndices>,
    moves: Option<moves::GuestIndices>,
    identities: Option<identities::GuestIndices>,
}

pub(super) struct Exports {
    provider: provider::Guest,
    functions: Option<functions::Guest>,
    ephemeral: Option<ephemeral::Guest>,
    moves: Option<moves::Guest>,
    identities: Option<identities::Guest>,
}

impl Indices {
    pub(super) fn new(linked: &InstancePre<State>) -> wasmtime::Result<Self> {
        Ok(Self {
            provider: provider::GuestIndices::new(linked)?,
            functions: functions::GuestIndices::new(linked).ok(),
            ephemeral: ephemeral::GuestIndices::new(linked).ok(),
            moves: moves::GuestIndices::new(linked).ok(),
            identities: identities::GuestIndices::new(linked).ok(),
        })
    }

    pub(super) fn load(
        &self,
        store: &mut Store<State>,
        instance: &Instance,
    ) -> wasmtime::Result<Exports> {
        Ok(Exports {
            provider: self.provider.load(&mut *store, instance)?,
            functions: self
                .functions
                .as_ref()
                .map(|it| it.load(&mut *store, instance))
                .transpose()?,
            ephemeral: self
                .ephemeral
                .as_ref()
                .map(|it| it.load(&mut *store, instance))
                .transpose()?,
            moves: self.moves.as_ref().map(|it| it.load(&mut *store, instance)).transpose()?,
            identities: self
                .identities
                .as_ref()
                .map(|it| it.load(&mut *store, instance))
                .transpose()?,
        })
    }
}

impl Exports {
    pub(super) async fn call(
        &self,
        store: &mut Store<State>,
        request: Request,
    ) -> wasmtime::Result<Response> {
        let (provider, operation) = (&self.provider, store.data().operation());
        let lacking = |what| not_offered(&operation.context.name, what);
        let ephemeral = || self.ephemeral.as_ref().ok_or_else(|| lacking("ephemeral resources"));
        Ok(match request {
            Request::Manifest => Response::Manifest(provider.call_manifest(store).await?),
            Request::Schema => Response::Schema(provider.call_schema(store).await?),
            Request::Validate(it) => {
                Response::Diagnostics(provider.call_validate(store, &it).await?)
            }
            Request::Configure(it) => {
                Response::Diagnostics(provider.call_configure(store, &it).await?)
            }
            Request::UpgradeState(it) => {
                Response::Upgrade(provider.call_upgrade_state(store, &it).await?)
            }
            Request::Read(it) => Response::Read(provider.call_read(store, &it).await?),
            Request::Plan(it) => Response::Plan(provider.call_plan(store, &it).await?),
            Request::Apply(it) => Response::Apply(provider.call_apply(store, &it).await?),
            Request::ImportState(it) => {
                Response::ImportState(provider.call_import_state(store, &it).await?)
            }
            Request::ReadData(it) => Response::ReadData(provider.call_read_data(store, &it).await?),
            Request::UpgradeIdentity(it) => {
                let identities = self.identities.as_ref();
                let identities =
                    identities.ok_or_else(|| lacking("upgrades of stored identities"))?;
                Response::Upgrade(identities.call_upgrade_identity(store, &it).await?)
            }
            Request::MoveState(it) => {
                let moves =
                    self.moves.as_ref().ok_or_else(|| lacking("moves between resource types"))?;
                Response::MoveState(moves.call_move_state(store, &it).await?)
            }
            Request::Call(it) => {
                let functions = self.functions.as_ref().ok_or_else(|| lacking("functions"))?;
                Response::Call(functions.call_call(store, &it.name, &it.arguments).await?)
            }
            Request::Open(it) => Response::Open(ephemeral()?.call_open(store, &it).await?),
            Request::Renew(it) => {
                Response::Renew(ephemeral()?.call_renew(store, &it.type_name, &it.private).await?)
            }
            Request::Close(it) => Response::Diagnostics(
                ephemeral()?.call_close(store, &it.type_name, &it.private).await?,
            ),
        })
    }
}
