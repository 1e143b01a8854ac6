//! Hands aws-config's requests and commands to a [`Runner`].

use aws_credential_types::Credentials;
use aws_credential_types::credential_fn::provide_credentials_fn;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpConnector,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;
use aws_smithy_types::body::SdkBody;
use bytes::Bytes;
use http::{Method, header};
use tokio::sync::{mpsc, oneshot};

use super::{Runner, keys};
use crate::mask::{Secrets, may_hold_secret};
use crate::members;
use crate::policy::credentials::Source;
use crate::text;

type Reply = http::Response<Bytes>;

#[derive(Clone, Debug)]
pub(super) struct Bridge(mpsc::UnboundedSender<Job>);

enum Job {
    Send(Box<http::Request<Bytes>>, oneshot::Sender<Result<Reply, String>>),
    Run(Source, oneshot::Sender<Result<Credentials, String>>),
}

impl Bridge {
    /// Runs the jobs that `work` submits until it finishes. aws-config reads endpoints from the
    /// environment even when told to ignore them, so requests to `ignored` ones are refused.
    pub(super) async fn serve<F: Future>(
        runner: Runner<'_>,
        ignored: &[String],
        work: impl FnOnce(Self) -> F,
    ) -> F::Output {
        let (sender, mut jobs) = mpsc::unbounded_channel();
        let serving = async {
            while let Some(job) = jobs.recv().await {
                match job {
                    Job::Send(request, done) => {
                        drop(done.send(send(runner, *request, ignored).await))
                    }
                    Job::Run(command, done) => {
                        drop(done.send(keys::from_command(&command, runner).await))
                    }
                }
            }
            std::future::pending().await
        };
        tokio::select! {
            output = Box::pin(work(Self(sender))) => output,
            never = serving => never,
        }
    }

    /// Returns a provider of the keys that `command` prints, or else of those in the environment.
    pub(super) fn provider(&self, command: Option<Source>) -> impl ProvideCredentials + use<> {
        let bridge = self.clone();
        provide_credentials_fn(move || {
            let (bridge, command) = (bridge.clone(), command.clone());
            async move {
                let keys = match command {
                    Some(command) => bridge.ask(|done| Job::Run(command, done)).await,
                    None => keys::from_variables()
                        .unwrap_or(Err("the variable AWS_ACCESS_KEY_ID is not set".into())),
                };
                keys.map_err(CredentialsError::provider_error)
            }
        })
    }

    async fn ask<T>(
        &self,
        job: impl FnOnce(oneshot::Sender<Result<T, String>>) -> Job,
    ) -> Result<T, String> {
        let (done, result) = oneshot::channel();
        let _ = self.0.send(job(done));
        result.await.unwrap_or(Err("the operation has ended".into()))
    }
}

impl HttpClient for Bridge {
    fn http_connector(
        &self,
        _: &HttpConnectorSettings,
        _: &RuntimeComponents,
    ) -> SharedHttpConnector {
        SharedHttpConnector::new(self.clone())
    }
}

impl HttpConnector for Bridge {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let bridge = self.clone();
        let exchange = async move {
            let request = request.try_into_http1x()?;
            let request =
                request.map(|body| Bytes::copy_from_slice(body.bytes().unwrap_or_default()));
            let reply = bridge.ask(|done| Job::Send(Box::new(request), done)).await?;
            Ok(HttpResponse::try_from(reply.map(SdkBody::from))?)
        };
        HttpConnectorFuture::new(async {
            exchange.await.map_err(|cause| ConnectorError::other(cause, None))
        })
    }
}

async fn send(
    runner: Runner<'_>,
    mut request: http::Request<Bytes>,
    ignored: &[String],
) -> Result<Reply, String> {
    let url = request.uri().to_string();
    if ignored.iter().any(|it| url.starts_with(it)) {
        return Err("an AWS_ENDPOINT_URL variable is set, and so is the setting to ignore it. Unset the variable".into());
    }
    request.headers_mut().remove(header::HOST);
    // Only local metadata services get plain HTTP requests other than POSTs and SSO calls.
    if url.starts_with("http:") && request.method() != Method::POST && !url.contains("/federation/")
    {
        let mut reply = runner.send(request, true).await?;
        if url.ends_with('/') && url.contains("/security-credentials") {
            reply.headers_mut().remove(header::CONTENT_LENGTH);
            reply = reply.map(first_role);
        }
        return Ok(reply);
    }
    let mut sent = Secrets::default();
    let headers = request.headers().iter().filter(|(name, _)| may_hold_secret(name.as_str()));
    headers.for_each(|(_, value)| sent.add(value.to_str().unwrap_or_default()));
    let fields = members::of(request.body()).into_iter().flatten();
    fields.filter(|it| may_hold_secret(it.name())).for_each(|it| sent.add(&it.value));

    let host = request.uri().host().unwrap_or_default().to_owned();
    let reply = runner.send(request, false).await?;
    if reply.status().is_success() {
        return Ok(reply);
    }
    // aws-config would omit the status, and would quote any secret in the error reply.
    let is_said = |name: &str| ["code", "error", "errordescription", "message"].contains(&name);
    let said = members::of(reply.body()).into_iter().flatten().filter(|it| is_said(it.name()));
    let said = String::from_iter(said.map(|it| format!(": {}", it.value)));
    Err(format!("{host} answered {}{}", reply.status(), text::line(&sent.hide_in(&said), 400)))
}

/// Returns the first role name. aws-config puts it in a URL as is, and panics if that is invalid.
fn first_role(names: Bytes) -> Bytes {
    let name = names.trim_ascii().iter().copied();
    name.take_while(|it| it.is_ascii_alphanumeric() || b"+=,.@_-".contains(it)).take(128).collect()
}
