//! The plugin process that a mirror's launcher execs. It relays the engine's calls to the server.

use std::io::{Write, stdout};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tfbox_engine::Address;
use tfbox_engine::process::Process;
use tfbox_plugin::Handshake;
use tfbox_runtime::{Run, text};
use tokio::net::UnixStream;
use tokio::time::sleep;

use super::log;
use crate::folders::FILE_NAME;
use crate::host::run_directory::{POLL, RunDirectory, Server};
use crate::host::sockets;
use crate::stop::Stop;
use crate::ui::say;

const LOG_INTERVAL: Duration = Duration::from_millis(100);

pub async fn run(source: Address) -> Result<i32> {
    let Err(error) = relay(source).await else { return Ok(0) };
    // Before the handshake, the first line of standard output is all that the engine shows.
    say::result(format_args!("tfbox: {}", text::line(&format!("{error:#}"), 2000)))?;
    Ok(1)
}

async fn relay(source: Address) -> Result<()> {
    // Ctrl-C reaches this process too, but the engine still needs responses, so it must not exit.
    let stop = Stop::listen(&Run::new())?;
    let folder = sockets::private_folder()?;
    let handshake = Handshake::new(&folder.path().join("plugin.sock"))?;
    let engine = Process::parent()?;
    let run_directory = RunDirectory::of(engine)?;
    // This write fails if the engine has already exited, in which case `engine` is another process.
    writeln!(stdout(), "{}", handshake.line())?;

    let (place, run) = (run_directory.clone(), stop.run().clone());
    let provider = async move {
        // The engine wraps a line unless it is indented, which would break a suggested command.
        let indented = |error| format!("\ntfbox: {error:#}").replace('\n', "\n  ");
        connect(&source, &place, engine, &run).await.map_err(indented)
    };
    let pass_on_cancel = async {
        stop.requested().await;
        if let Err(cause) = run_directory.cancel() {
            say::warning(format_args!("could not pass the cancel on: {cause}"));
        }
        std::future::pending().await
    };
    let pass_on_log = async {
        loop {
            sleep(LOG_INTERVAL).await;
            let _ = log::forward(&run_directory);
        }
    };
    tokio::select! {
        biased;
        () = pass_on_cancel => {}
        () = tfbox_plugin::relay(handshake, provider) => drop(log::forward(&run_directory)),
        () = engine.ended() => {}
        () = pass_on_log => {}
    }
    Ok(())
}

async fn connect(
    source: &Address,
    run_directory: &RunDirectory,
    engine: Process,
    run: &Run,
) -> Result<UnixStream> {
    let sockets = loop {
        ensure!(!run.is_cancelled() && !run_directory.is_cancelled(), "the run was cancelled");
        match run_directory.server()? {
            Server::Running => {}
            Server::Ended => bail!("the process that runs this run's providers has ended"),
            // The server stays in the engine's process group, to get Ctrl-C while no relay runs.
            Server::NotStarted(lock) => drop(
                Command::new(std::env::current_exe()?)
                    .args(["mirror-host", &engine.name()])
                    .env("TFBOX_ENGINE", engine.command_line()?.0)
                    .stdin(lock)
                    .stdout(Stdio::null())
                    .stderr(log::file(run_directory)?)
                    .spawn()
                    .context("can't start the process that runs the providers")?,
            ),
        }
        match run_directory.verdict() {
            Some(verdict) => break verdict.map_err(anyhow::Error::msg)?,
            None => sleep(POLL).await,
        }
    };
    let found = sockets.iter().find(|(it, _)| it.parse().is_ok_and(|it| source.meets(&it)));
    let (_, socket) = found.with_context(|| {
        format!(
            "{source} comes from a tfbox mirror, but no provider in {FILE_NAME} has that source.\n\
             Add one, or take it out of the mirror and the CLI configuration."
        )
    })?;
    UnixStream::connect(socket).await.context("can't reach the process that runs the providers")
}
