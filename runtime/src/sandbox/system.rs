//! Implements the contract's `system` interface.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use wasmtime::component::Resource;
use wasmtime::{Result, ensure, format_err};
use wasmtime_wasi::p2::{DynPollable, subscribe};

use super::bindings::system::{self, Failure, FailureKind, Host, HostJob, HostSocket, TlsSettings};
use super::job::{Job, Outcome};
use super::state::State;
use crate::net::{self, OwnTls};
use crate::operation::Operation;
use crate::policy::Transport;
use crate::programs::{Command, Exit};
use crate::sockets::{Connected, MAX_PER_SEND, Socket};

pub struct SocketHandle(Arc<Socket>);

impl State {
    /// Begins work that stops with its operation. With `may_outlive`, it goes on after an operation
    /// that has ended well, as a read from a pooled connection must.
    fn begin<Work: Future<Output = io::Result<Outcome>> + Send + 'static>(
        &mut self,
        may_outlive: bool,
        work: impl FnOnce(Arc<Operation>) -> Work,
    ) -> Result<Resource<Job>> {
        let operation = self.operation();
        let work = work(operation.clone());
        let job = Job::spawn(async move {
            let denied = || Err(ErrorKind::PermissionDenied.into());
            if !operation.has_its_variables() {
                return denied();
            }
            tokio::select! {
                biased;
                () = operation.stop.ended(), if !may_outlive => denied(),
                result = operation.unless_stopped(work) => result.unwrap_or_else(denied),
            }
        });
        Ok(self.handles.push(job)?)
    }
}

impl Host for State {
    fn listed_variables(&mut self) -> Result<()> {
        let names = self.operation().variables_named_after_provider();
        names.into_iter().try_for_each(|name| self.missing_variable(name))
    }

    fn missing_variable(&mut self, name: String) -> Result<()> {
        // The provider may have unset one that it was given.
        if self.binding().services().environment.iter().all(|(given, _)| *given != name) {
            self.operation().miss_variable(&name);
        }
        Ok(())
    }

    fn report_modes(&mut self) -> Result<()> {
        self.files.reports_modes.store(true, Relaxed);
        Ok(())
    }

    fn system_roots(&mut self) -> Result<Vec<Vec<u8>>> {
        Ok(net::system_roots().iter().map(|root| root.to_vec()).collect())
    }

    fn use_tls(&mut self, it: TlsSettings) -> Result<()> {
        let settings =
            OwnTls::new((it.roots, it.has_system_roots), it.server_name, (it.chain, it.key));
        self.outbound.own_tls =
            Some(settings.ok_or_else(|| format_err!("its TLS settings are over 1 MiB"))?);
        Ok(())
    }

    fn connect(&mut self, transport: system::Transport, address: String) -> Result<Resource<Job>> {
        check_length(&address)?;
        let sockets = self.binding().services().sockets.clone();
        let transport = match transport {
            system::Transport::Tcp => Some(Transport::Tcp),
            system::Transport::Udp => Some(Transport::Udp),
            system::Transport::Unix => None,
        };
        self.begin(false, async move |operation| {
            sockets.connect(&operation, transport, &address).await.map(Outcome::Connected)
        })
    }

    fn resolve(&mut self, name: String) -> Result<Resource<Job>> {
        check_length(&name)?;
        let sockets = self.binding().services().sockets.clone();
        self.begin(false, async move |operation| {
            sockets.resolve(&operation, &name).await.map(Outcome::Addresses)
        })
    }

    fn run(&mut self, command: system::Command) -> Result<Resource<Job>> {
        let system::Command { words, variables, folder, input } = command;
        let services = self.binding().services().clone();
        let is_for_a_credential = variables.is_empty() && services.gateway.is_azure_login(&words);
        let command = Command { words, variables, folder, input, is_for_a_credential };
        let admitted = services.programs.admit(&self.operation(), command);
        self.begin(false, async move |operation| {
            let mut exit = services.programs.run(&operation, admitted?).await?;
            if is_for_a_credential {
                exit.output = services.gateway.screen_azure_login(&exit.output);
                exit.errors.retain(|_| exit.status != 0);
            }
            Ok(Outcome::Exited(exit))
        })
    }
}

/// The host keeps an address for as long as its job runs.
fn check_length(address: &str) -> Result<()> {
    ensure!(address.len() <= 4096, "it gave an address of over 4,096 bytes");
    Ok(())
}

impl HostSocket for State {
    fn send(
        &mut self,
        socket: Resource<SocketHandle>,
        bytes: Vec<u8>,
        is_for_any_call: bool,
    ) -> Result<Resource<Job>> {
        ensure!(bytes.len() <= MAX_PER_SEND, "it sent over 64 KiB to a socket at once");
        let socket = self.handles.get(&socket)?.0.clone();
        self.begin(true, async move |operation| {
            socket.send(&operation, &bytes, is_for_any_call).await.map(|()| Outcome::Sent)
        })
    }

    fn receive(&mut self, socket: Resource<SocketHandle>) -> Result<Resource<Job>> {
        let socket = self.handles.get(&socket)?.0.clone();
        self.begin(true, async move |operation| {
            socket.receive(&operation).await.map(Outcome::Received)
        })
    }

    fn shut_down(&mut self, socket: Resource<SocketHandle>) -> Result<Resource<Job>> {
        let socket = self.handles.get(&socket)?.0.clone();
        self.begin(true, async move |_| socket.shut_down().await.map(|()| Outcome::Sent))
    }

    fn drop(&mut self, socket: Resource<SocketHandle>) -> Result<()> {
        self.handles.delete(socket)?;
        Ok(())
    }
}

impl HostJob for State {
    fn subscribe(&mut self, job: Resource<Job>) -> Result<Resource<DynPollable>> {
        subscribe(&mut self.handles, job)
    }

    fn finish(&mut self, job: Resource<Job>) -> Result<Option<Result<system::Outcome, Failure>>> {
        let outcome = match self.handles.get_mut(&job)?.finish() {
            None => return Ok(None),
            Some(Err(cause)) => return Ok(Some(Err(failure(&cause)))),
            Some(Ok(outcome)) => outcome,
        };
        Ok(Some(Ok(match outcome {
            Outcome::Sent => system::Outcome::Sent,
            Outcome::Received(bytes) => system::Outcome::Received(bytes),
            Outcome::Addresses(all) => system::Outcome::Addresses(all),
            Outcome::Connected(Connected { socket, local, remote }) => {
                let socket = self.handles.push(SocketHandle(socket.into()))?;
                system::Outcome::Connected(system::Connected { socket, local, remote })
            }
            Outcome::Exited(Exit { status, output, errors, .. }) => {
                system::Outcome::Exited(system::Exit { status, output, errors })
            }
        })))
    }

    fn drop(&mut self, job: Resource<Job>) -> Result<()> {
        self.handles.delete(job)?;
        Ok(())
    }
}

fn failure(cause: &io::Error) -> Failure {
    let kind = match cause.kind() {
        // An error with a code is the system's, and not the policy's.
        ErrorKind::PermissionDenied if cause.raw_os_error().is_none() => FailureKind::Denied,
        ErrorKind::NotFound => FailureKind::NotFound,
        ErrorKind::ConnectionRefused => FailureKind::Refused,
        ErrorKind::ConnectionReset | ErrorKind::BrokenPipe => FailureKind::Reset,
        ErrorKind::TimedOut => FailureKind::TimedOut,
        _ => FailureKind::Other,
    };
    Failure { kind, message: cause.to_string() }
}
