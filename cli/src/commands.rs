//! tfbox's own subcommands. Every other command is passed to the engine.

mod allow;
mod audit;
mod call;
mod check;
mod completions;
mod grant_options;
mod grants;
mod inspect;
mod mirror;
mod new;
mod port;
mod publish;
mod recover;
mod sandbox;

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
    after_help = "Any other command goes to the engine, terraform or tofu, with the providers in tfbox.toml sandboxed.\n\
                  `tfbox -help` lists the engine's commands.\n\n\
                  Example, in the folder of a configuration:\n  \
                  tfbox init     # also writes a starter tfbox.toml\n  \
                  tfbox plan\n  \
                  tfbox allow    # if the plan was denied something\n  \
                  tfbox apply"
)]
pub enum Command {
    Sandbox(sandbox::Sandbox),
    Allow(allow::Allow),
    Grants(grants::Grants),
    Audit(audit::Audit),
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
            Self::Sandbox(sandbox) => sandbox.run(invocation).await,
            Self::Allow(allow) => allow.run(invocation),
            Self::Grants(grants) => grants.run(invocation).await,
            Self::Audit(audit) => audit.run(invocation),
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
