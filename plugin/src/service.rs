//! Implements the protocol's calls. Each one converts its request, makes one call on the session,
//! and converts the result.

use std::sync::Arc;

use futures_util::future::{self, Ready};
use futures_util::stream::{self, Once};
use tfbox_runtime::contract::{ApplyResponse, Diagnostic, Subject};
use tfbox_runtime::{Provider, Session};
use tonic::{Request, Response, Status, Streaming};

use crate::wire::proto::{self, provider_server};
use crate::wire::{self, Answer, Failed};

type Reply<T> = Result<Response<T>, Status>;

/// A stream of one message.
type Single<T> = Once<Ready<Result<T, Status>>>;

pub(crate) struct Service {
    session: Arc<Session>,
}

impl Service {
    pub(crate) fn new(provider: &Provider) -> Self {
        Self { session: Arc::new(provider.session()) }
    }

    fn provider(&self) -> &Provider {
        self.session.provider()
    }

    async fn validate<T: Answer<Vec<Diagnostic>>>(
        &self,
        subject: Subject,
        config: Option<proto::DynamicValue>,
        features: Option<proto::ClientCapabilities>,
    ) -> Reply<T> {
        reply(self.session.validate(wire::validate_request(subject, config, features)).await)
    }

    /// Builds the error response for a feature that the provider contract doesn't support.
    fn lacks<T: Failed>(&self, what: &str) -> T {
        let detail = format!("Provider {} does not offer {what}.", self.provider().name());
        T::failed(Diagnostic::error("Not offered by this provider", detail))
    }
}

fn reply<T: Answer<R>, R>(result: Result<R, tfbox_runtime::Error>) -> Reply<T> {
    Ok(Response::new(result.map_or_else(|error| T::failed(error.into()), T::of)))
}

fn single<T>(message: T) -> Reply<Single<T>> {
    Ok(Response::new(stream::once(future::ok(message))))
}

const LISTS: &str = "list resources";
const ACTIONS: &str = "actions";
const STORES: &str = "state stores";

#[tonic::async_trait]
impl provider_server::Provider for Service {
    async fn get_metadata(
        &self,
        _: Request<proto::get_metadata::Request>,
    ) -> Reply<proto::get_metadata::Response> {
        Ok(Response::new(wire::metadata(self.provider().schema())))
    }

    async fn get_provider_schema(
        &self,
        _: Request<proto::get_provider_schema::Request>,
    ) -> Reply<proto::get_provider_schema::Response> {
        // The engine can lose an interrupt that arrives before it walks its graph. It makes this
        // call first, so failing here stops the run.
        if self.provider().run().is_cancelled() {
            let refusal = Diagnostic::error("Operation cancelled", "The run was cancelled.");
            return Ok(Response::new(Failed::failed(refusal)));
        }
        Ok(Response::new(wire::provider_schema(self.provider().schema())))
    }

    async fn get_resource_identity_schemas(
        &self,
        _: Request<proto::get_resource_identity_schemas::Request>,
    ) -> Reply<proto::get_resource_identity_schemas::Response> {
        Ok(Response::new(wire::identity_schemas(self.provider().schema())))
    }

    async fn get_functions(
        &self,
        _: Request<proto::get_functions::Request>,
    ) -> Reply<proto::get_functions::Response> {
        let functions = wire::functions(self.provider().schema());
        Ok(Response::new(proto::get_functions::Response { functions, diagnostics: Vec::new() }))
    }

    async fn validate_provider_config(
        &self,
        request: Request<proto::validate_provider_config::Request>,
    ) -> Reply<proto::validate_provider_config::Response> {
        self.validate(Subject::Provider, request.into_inner().config, None).await
    }

    async fn validate_resource_config(
        &self,
        request: Request<proto::validate_resource_config::Request>,
    ) -> Reply<proto::validate_resource_config::Response> {
        let request = request.into_inner();
        self.validate(
            Subject::Managed(request.type_name),
            request.config,
            request.client_capabilities,
        )
        .await
    }

    async fn validate_data_resource_config(
        &self,
        request: Request<proto::validate_data_resource_config::Request>,
    ) -> Reply<proto::validate_data_resource_config::Response> {
        let request = request.into_inner();
        self.validate(Subject::Data(request.type_name), request.config, None).await
    }

    async fn validate_ephemeral_resource_config(
        &self,
        request: Request<proto::validate_ephemeral_resource_config::Request>,
    ) -> Reply<proto::validate_ephemeral_resource_config::Response> {
        let request = request.into_inner();
        self.validate(Subject::Ephemeral(request.type_name), request.config, None).await
    }

    async fn configure_provider(
        &self,
        request: Request<proto::configure_provider::Request>,
    ) -> Reply<proto::configure_provider::Response> {
        reply(self.session.configure(request.into_inner().into()).await)
    }

    async fn upgrade_resource_state(
        &self,
        request: Request<proto::upgrade_resource_state::Request>,
    ) -> Reply<proto::upgrade_resource_state::Response> {
        reply(self.session.upgrade_state(request.into_inner().into()).await)
    }

    async fn upgrade_resource_identity(
        &self,
        request: Request<proto::upgrade_resource_identity::Request>,
    ) -> Reply<proto::upgrade_resource_identity::Response> {
        reply(self.session.upgrade_identity(request.into_inner().into()).await)
    }

    async fn read_resource(
        &self,
        request: Request<proto::read_resource::Request>,
    ) -> Reply<proto::read_resource::Response> {
        reply(self.session.read(request.into_inner().into()).await)
    }

    async fn plan_resource_change(
        &self,
        request: Request<proto::plan_resource_change::Request>,
    ) -> Reply<proto::plan_resource_change::Response> {
        reply(self.session.plan(request.into_inner().into()).await)
    }

    /// Runs in its own task, so that an in-flight write gets its response even if the engine exits.
    async fn apply_resource_change(
        &self,
        request: Request<proto::apply_resource_change::Request>,
    ) -> Reply<proto::apply_resource_change::Response> {
        let (session, request) = (self.session.clone(), request.into_inner().into());
        let applied = tokio::spawn(async move { session.apply(request).await }).await;
        let applied =
            applied.map_err(|panic| Status::internal(format!("a fault in tfbox: {panic}")))?;
        self.provider().run().expected_engine_stop().await;
        reply(Ok(applied.unwrap_or_else(|stopped| ApplyResponse::from(*stopped))))
    }

    async fn import_resource_state(
        &self,
        request: Request<proto::import_resource_state::Request>,
    ) -> Reply<proto::import_resource_state::Response> {
        reply(self.session.import_state(request.into_inner().into()).await)
    }

    async fn move_resource_state(
        &self,
        request: Request<proto::move_resource_state::Request>,
    ) -> Reply<proto::move_resource_state::Response> {
        reply(self.session.move_state(request.into_inner().into()).await)
    }

    async fn read_data_source(
        &self,
        request: Request<proto::read_data_source::Request>,
    ) -> Reply<proto::read_data_source::Response> {
        reply(self.session.read_data(request.into_inner().into()).await)
    }

    async fn open_ephemeral_resource(
        &self,
        request: Request<proto::open_ephemeral_resource::Request>,
    ) -> Reply<proto::open_ephemeral_resource::Response> {
        reply(self.session.open_ephemeral(request.into_inner().into()).await)
    }

    async fn renew_ephemeral_resource(
        &self,
        request: Request<proto::renew_ephemeral_resource::Request>,
    ) -> Reply<proto::renew_ephemeral_resource::Response> {
        let request = request.into_inner();
        reply(
            self.session
                .renew_ephemeral(request.type_name, request.private.unwrap_or_default())
                .await,
        )
    }

    async fn close_ephemeral_resource(
        &self,
        request: Request<proto::close_ephemeral_resource::Request>,
    ) -> Reply<proto::close_ephemeral_resource::Response> {
        let request = request.into_inner();
        reply(
            self.session
                .close_ephemeral(request.type_name, request.private.unwrap_or_default())
                .await,
        )
    }

    async fn call_function(
        &self,
        request: Request<proto::call_function::Request>,
    ) -> Reply<proto::call_function::Response> {
        let request = request.into_inner();
        let arguments =
            request.arguments.into_iter().map(|argument| wire::value(Some(argument))).collect();
        reply(self.session.call_function(&request.name, arguments).await)
    }

    async fn stop_provider(
        &self,
        _: Request<proto::stop_provider::Request>,
    ) -> Reply<proto::stop_provider::Response> {
        self.provider().run().cancel_for_engine();
        Ok(Response::new(proto::stop_provider::Response::default()))
    }

    async fn generate_resource_config(
        &self,
        _: Request<proto::generate_resource_config::Request>,
    ) -> Reply<proto::generate_resource_config::Response> {
        Ok(Response::new(self.lacks("its own generation of configuration")))
    }

    type ListResourceStream = Single<proto::list_resource::Event>;

    async fn list_resource(
        &self,
        _: Request<proto::list_resource::Request>,
    ) -> Reply<Self::ListResourceStream> {
        single(self.lacks(LISTS))
    }

    async fn validate_list_resource_config(
        &self,
        _: Request<proto::validate_list_resource_config::Request>,
    ) -> Reply<proto::validate_list_resource_config::Response> {
        Ok(Response::new(self.lacks(LISTS)))
    }

    async fn validate_action_config(
        &self,
        _: Request<proto::validate_action_config::Request>,
    ) -> Reply<proto::validate_action_config::Response> {
        Ok(Response::new(self.lacks(ACTIONS)))
    }

    async fn plan_action(
        &self,
        _: Request<proto::plan_action::Request>,
    ) -> Reply<proto::plan_action::Response> {
        Ok(Response::new(self.lacks(ACTIONS)))
    }

    type InvokeActionStream = Single<proto::invoke_action::Event>;

    async fn invoke_action(
        &self,
        _: Request<proto::invoke_action::Request>,
    ) -> Reply<Self::InvokeActionStream> {
        single(self.lacks(ACTIONS))
    }

    async fn validate_state_store_config(
        &self,
        _: Request<proto::validate_state_store_config::Request>,
    ) -> Reply<proto::validate_state_store_config::Response> {
        Ok(Response::new(self.lacks(STORES)))
    }

    async fn configure_state_store(
        &self,
        _: Request<proto::configure_state_store::Request>,
    ) -> Reply<proto::configure_state_store::Response> {
        Ok(Response::new(self.lacks(STORES)))
    }

    type ReadStateBytesStream = Single<proto::read_state_bytes::ResponseChunk>;

    async fn read_state_bytes(
        &self,
        _: Request<proto::read_state_bytes::Request>,
    ) -> Reply<Self::ReadStateBytesStream> {
        single(self.lacks(STORES))
    }

    async fn write_state_bytes(
        &self,
        _: Request<Streaming<proto::write_state_bytes::RequestChunk>>,
    ) -> Reply<proto::write_state_bytes::Response> {
        Ok(Response::new(self.lacks(STORES)))
    }

    async fn lock_state(
        &self,
        _: Request<proto::lock_state::Request>,
    ) -> Reply<proto::lock_state::Response> {
        Ok(Response::new(self.lacks(STORES)))
    }

    async fn unlock_state(
        &self,
        _: Request<proto::unlock_state::Request>,
    ) -> Reply<proto::unlock_state::Response> {
        Ok(Response::new(self.lacks(STORES)))
    }

    async fn get_states(
        &self,
        _: Request<proto::get_states::Request>,
    ) -> Reply<proto::get_states::Response> {
        Ok(Response::new(self.lacks(STORES)))
    }

    async fn delete_state(
        &self,
        _: Request<proto::delete_state::Request>,
    ) -> Reply<proto::delete_state::Response> {
        Ok(Response::new(self.lacks(STORES)))
    }
}
