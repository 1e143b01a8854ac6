//! Sends tfbox's and the providers' logs where the engine sends a provider's.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;

use anyhow::{Context, Result};
use tfbox_engine::variable;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::prelude::*;

pub fn start() -> Result<()> {
    let Some(level) = variable("TF_LOG_PROVIDER").or_else(|| variable("TF_LOG")) else {
        return Ok(());
    };
    if level.eq_ignore_ascii_case("off") {
        return Ok(());
    }
    // Like the engine, treat an unknown level as "trace".
    let level = level.to_string_lossy().parse().unwrap_or(Level::TRACE);
    let writer = match variable("TF_LOG_PATH") {
        Some(path) => {
            let file = OpenOptions::new().create(true).append(true).mode(0o600).open(&path);
            BoxMakeWriter::new(file.with_context(|| format!("TF_LOG_PATH: {}", path.display()))?)
        }
        None => BoxMakeWriter::new(std::io::stderr),
    };
    // Other crates' traces hold whole requests, credentials included.
    let ours = Targets::new().with_target("tfbox", level);
    let log = tracing_subscriber::fmt()
        .with_max_level(level)
        .with_writer(writer)
        .log_internal_errors(false);
    log.finish().with(ours).init();
    Ok(())
}
