//! tfbox's own subcommands. Every other command is passed to the engine.

mod call;
mod check;
mod completions;
mod grants;
mod inspect;
mod mirror;
mod new;
mod port;
mod publish;
mod recover;

use std::ffi::OsString;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use tfbox_engine::Invocation;

/// Runs Terraform and OpenTofu with their providers in a WebAssembly sandbox.
#[derive(Parser)]
#[command(
    name = "tfbox",
    version,
    arg_required_else_help = true,
    override_usage = "tfbox [-chdir=DIR] init | plan | apply | destroy | <any engine command> [ARGUMENTS]\n       \
                      tfbox <COMMAND>",
    after_help = "Any other command goes to the engine, with the providers in tfbox.toml sandboxed.\n\
                  `tfbox -help` lists the engine's commands."
)]
pub enum Command {
    Recover(recover::Recover),
    Inspect(inspect::Inspect),
    Call(call::Call),
    New(new::New),
    Check(check::Check),
    Port(port::Port),
    Publish(publish::Publish),
    Mirror(mirror::Mirror),
    Completions(completions::Completions),
    #[command(flatten)]
    MirrorProcess(mirror::Process),
}

/// Returns `None` for an engine command. Exits on a usage error, `--help` or `--version`.
pub fn parse(invocation: &Invocation) -> Option<Command> {
    let words = invocation.after_chdir();
    let is_ours = words.first().is_none_or(|first| {
        ["help", "--help", "--version", "-V"].map(OsString::from).contains(first)
            || Command::command().find_subcommand(first).is_some()
    });
    is_ours.then(|| Command::parse_from([OsString::from("tfbox")].iter().chain(words)))
}

impl Command {
    pub async fn run(self, invocation: &Invocation) -> Result<i32> {
        match self {
            Self::Recover(recover) => recover.run(invocation).await,
            Self::Inspect(inspect) => inspect.run(invocation.folder()).await,
            Self::Call(call) => call.run(invocation.folder()).await,
            Self::Completions(completions) => completions.run(),
            Self::New(new) => new.run(invocation.folder()),
            Self::Check(check) => check.run(invocation.folder()).await,
            Self::Mirror(mirror) => mirror.run(invocation).await,
            Self::MirrorProcess(process) => process.run().await,
            Self::Port(port) => port.run(invocation.folder()).await,
            Self::Publish(publish) => publish.run(invocation.folder()).await,
        }
    }
}
