//! Implements the contract's `host` interface, and routes `wasi:http` requests to the gateway.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use wasmtime::Result;
use wasmtime_wasi_http::{RequestOptions, WasiBody, WasiHttpHooks};

use super::state::{Binding, State};
use crate::contract::Object;
use crate::contract::bindings::tfbox::provider::host::{
    CreateError, EntryKind, Facility, Host, Level, Outlook,
};
use crate::contract::bindings::tfbox::provider::types;
use crate::files::Access;
use crate::gateway::Budget;
use crate::net::OwnTls;
use crate::operation;
use crate::policy::Origin;

impl types::Host for State {}

impl Host for State {
    fn log(&mut self, level: Level, message: String) -> Result<()> {
        self.operation().log(level, &message);
        Ok(())
    }

    fn log_level(&mut self) -> Result<Option<Level>> {
        Ok(operation::log_level())
    }

    async fn sleep(&mut self, nanoseconds: u64) -> Result<bool> {
        Ok(self.operation().sleep(Duration::from_nanos(nanoseconds)).await)
    }

    async fn still_in_use(&mut self, by: String, outlook: Outlook) -> Result<()> {
        self.operation().still_in_use(&by, outlook).await;
        Ok(())
    }

    fn do_without(&mut self, what: Facility, subject: String) -> Result<bool> {
        Ok(self.operation().do_without(what, &subject))
    }

    fn peer_certificates(&mut self, url: String) -> Result<Vec<Vec<u8>>> {
        let origin = url.parse().ok().and_then(|url| Origin::of(&url).ok());
        let chain = origin.and_then(|origin| self.operation().peers.chain_of(&origin));
        Ok(chain.unwrap_or_default().to_vec())
    }

    fn progress(&mut self, message: String) -> Result<()> {
        self.operation().progress(&message);
        Ok(())
    }

    fn checkpoint(&mut self, so_far: Object) -> Result<Result<(), String>> {
        Ok(self.operation().checkpoint(so_far))
    }

    fn idempotency_key(&mut self) -> Result<String> {
        Ok(self.operation().idempotency_key())
    }

    fn was_interrupted(&mut self) -> Result<bool> {
        Ok(self.operation().recording.get().is_some_and(|it| it.has_unrepeated_writes()))
    }

    async fn lock(&mut self, name: String) -> Result<Result<(), String>> {
        Ok(self.operation().lock(&name).await)
    }

    fn shared_get(&mut self, key: String) -> Result<Option<Vec<u8>>> {
        Ok(self.operation().shared.get(&key))
    }

    fn shared_swap(
        &mut self,
        key: String,
        expected: Option<Vec<u8>>,
        new: Vec<u8>,
    ) -> Result<Result<bool, String>> {
        Ok(self.operation().shared.swap(key, expected, new))
    }

    async fn create_with_mode(
        &mut self,
        path: String,
        kind: EntryKind,
        mode: u32,
    ) -> Result<Result<(), CreateError>> {
        let create = move |it: &Access| it.create_with_mode(&path, kind == EntryKind::Folder, mode);
        Ok(self.file_access().run(create).await.map_err(|error| match error.kind() {
            ErrorKind::NotFound => CreateError::NoFolder,
            ErrorKind::PermissionDenied => CreateError::Denied,
            _ => CreateError::Other(error.to_string()),
        }))
    }
}

pub(super) struct Outbound {
    pub(super) binding: Binding,
    pub(super) budget: Arc<Budget>,
    /// The settings for the next request.
    pub(super) own_tls: Option<OwnTls>,
}

type Pending<T> = Box<dyn Future<Output = wasmtime_wasi_http::Result<T>> + Send>;

impl WasiHttpHooks for Outbound {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(http::Response<WasiBody>, Pending<()>)> {
        let (operation, services) = (self.binding.current.get(), self.binding.services());
        let (budget, own_tls) = (self.budget.clone(), self.own_tls.take());
        Box::new(async move {
            let options = options.unwrap_or_default();
            let response =
                services.gateway.send(&operation, &budget, request, options, own_tls).await?;
            Ok((response, Box::new(async { Ok(()) }) as Pending<()>))
        })
    }

    /// The gateway sets `Host` itself, from the origin that it checked.
    fn set_host_header(&mut self) -> bool {
        false
    }

    /// Chunks that a guest has written but not yet sent count against no budget, so they are small.
    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        64 * 1024
    }
}
