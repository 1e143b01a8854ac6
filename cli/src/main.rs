//! The `tfbox` command. `docs/architecture.md` describes its layers.

mod commands;
mod driver;
mod folders;
mod host;
mod init;
mod mirror;
mod ordering;
mod project;
mod stop;
mod supervisor;
mod ui;

use std::ffi::OsString;

use anyhow::Result;
use tfbox_engine::Invocation;

use supervisor::watcher;

fn main() {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let code = run(arguments).unwrap_or_else(|error| {
        ui::say::error(format_args!("{error:#}"));
        1
    });
    std::process::exit(code);
}

fn run(arguments: Vec<OsString>) -> Result<i32> {
    if arguments.first().is_some_and(|first| first == watcher::ARGUMENT) {
        return watcher::watch(&arguments[1..]);
    }
    if arguments.first().is_some_and(|first| first == project::component::COMPILER_ARGUMENT) {
        return Ok(tfbox_runtime::serve_as_compiler(&arguments[1..])?);
    }
    ui::logging::start()?;
    let threads =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let invocation = Invocation::parse(arguments);
    let code = threads.block_on(async {
        match commands::parse(&invocation) {
            Some(command) => command.run(&invocation).await,
            None => driver::drive(&invocation).await,
        }
    });
    // A compilation or a name lookup that was cancelled may still be running.
    threads.shutdown_background();
    ui::progress::clear();
    code
}
