//! The `tfbox` command.

mod address;
mod commands;
mod component;
mod config;
mod driver;
mod folders;
mod hidden;
mod hint;
mod invocation;
mod logging;
mod mirror;
mod oci;
mod port;
mod progress;
mod say;
mod stop;
mod store;
mod terminal;
mod versions;

use std::ffi::OsString;

use anyhow::Result;

fn main() {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let code = run(arguments).unwrap_or_else(|error| {
        say::error(format_args!("{error:#}"));
        1
    });
    std::process::exit(code);
}

fn run(arguments: Vec<OsString>) -> Result<i32> {
    if arguments.first().is_some_and(|first| first == driver::watcher::ARGUMENT) {
        return driver::watcher::watch(&arguments[1..]);
    }
    logging::start()?;
    let threads =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let invocation = driver::Invocation::parse(arguments);
    let code = threads.block_on(async {
        match commands::parse(&invocation) {
            Some(command) => command.run(&invocation).await,
            None => driver::drive(&invocation).await,
        }
    });
    // A compilation or a name lookup that was cancelled may still be running.
    threads.shutdown_background();
    progress::clear();
    code
}
